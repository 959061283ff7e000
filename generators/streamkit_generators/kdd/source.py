"""Where the standard file is, and how to get it."""

import hashlib
import os
from pathlib import Path
from typing import Any

lazy import pooch
lazy from rich.console import Console
lazy from rich.progress import Progress

from streamkit import InputError

FILE_NAME = "kddcup.data_10_percent.gz"
URL = "https://ndownloader.figshare.com/files/5976042"
SHA256 = "8045aca0d84e70e622d1148d7df782496f6333bf6eb979a1b0837c42a9fd9561"


def is_standard(path: Path) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == SHA256


def _cached_file() -> Path:
    return Path(pooch.os_cache("streamkit"), FILE_NAME)


def local_file() -> Path | None:
    """The copy in $STREAMKIT_DATA/kdd, or else the one in the cache."""
    folder = os.environ.get("STREAMKIT_DATA")
    if folder and (path := Path(folder, "kdd", FILE_NAME).expanduser()).is_file():
        return path
    return path if (path := _cached_file()).is_file() else None


def download() -> Path:
    """Fetch the file into the cache. It appears there only once its checksum is right."""
    path = _cached_file()
    if os.environ.get("STREAMKIT_OFFLINE"):
        raise _unavailable("STREAMKIT_OFFLINE is set")
    console = Console(stderr=True)
    try:
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            downloader = pooch.HTTPDownloader(progressbar=_Bar(progress))
            pooch.retrieve(URL, SHA256, path.name, path.parent, downloader=downloader)
    except OSError as error:
        raise _unavailable(f"the download failed with {type(error).__name__}") from error
    except ValueError as error:
        raise _unavailable("the download had the wrong checksum") from error
    return path


def _unavailable(reason: str) -> InputError:
    return InputError(
        f"the KDD Cup data is not on this machine, and {reason}. Save {URL} as {_cached_file()} "
        f"or as $STREAMKIT_DATA/kdd/{FILE_NAME}, or name a copy with kdd:path=FILE"
    )


class _Bar:
    """A rich progress bar with the methods of tqdm's that pooch calls."""

    total = 0

    def __init__(self, progress: Any) -> None:
        self._progress, self._task = progress, progress.add_task(FILE_NAME, total=None)

    def update(self, n_bytes: int) -> None:
        self._progress.update(self._task, advance=n_bytes, total=self.total or None)

    def reset(self) -> None:
        self._progress.reset(self._task)

    def close(self) -> None:
        self._progress.stop()
