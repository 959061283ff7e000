"""Where a result goes: checked before the work that produces it, and replaced in one step."""

import contextlib
import functools
import os
import secrets
import shutil
import zipfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import IO

lazy import filelock

from streamkit import registry
from streamkit.errors import InputError, ParameterError
from streamkit.files.sources import STANDARD_INPUT, expand


def check_output_path(path: str | os.PathLike[str], suffixes: Collection[str] = ()) -> Path:
    """The path, if it ends in one of the suffixes, if any, and a file can be written there."""
    target = Path(path).expanduser()
    if suffixes and target.suffix.lower() not in suffixes:
        problem = f"the name must end in {' or '.join(suffixes)}"
    elif target.is_dir():
        problem = "it is a folder"
    elif not target.parent.is_dir():
        problem = f"there is no folder {target.parent}"
    elif not os.access(target if target.exists() else target.parent, os.W_OK):
        problem = "permission denied"
    else:
        return target
    raise ParameterError(f"cannot write {path}: {problem}")


def check_replaceable(path: str | os.PathLike[str]) -> Path:
    """The path, if `replacing` can put a new file in its place."""
    target = check_output_path(path)
    if target.exists() and not target.is_file():
        raise ParameterError(f"cannot write {path}: it is not an ordinary file")
    if not os.access(folder := target.resolve().parent, os.W_OK):
        raise ParameterError(f"cannot write {path}: no new file can be made in {folder}")
    return target


def check_model_path(path: str | os.PathLike[str]) -> Path:
    """The path, if a model can be saved there without replacing anything but a model."""
    target = check_replaceable(path)
    if target.exists() and target.stat().st_size:
        with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(target) as archive:
            if "model.json" in archive.namelist():
                return target
        raise ParameterError(f"cannot write {path}: it exists, and is no saved model")
    return target


def check_apart(outputs: Sequence[Path], streams: Collection[str]) -> None:
    """Refuse outputs that would overwrite each other, or a file that one of the streams reads."""
    inputs = [path for text in streams for path in _paths_in(text) if os.path.exists(path)]
    reading_stdin = STANDARD_INPUT in streams
    for index, output in enumerate(outputs):
        if output.resolve() in (other.resolve() for other in outputs[:index]):
            raise ParameterError(f"cannot write {output}: it is given for two outputs")
        if output.exists() and (
            any(map(output.samefile, inputs))
            or (reading_stdin and os.path.samestat(output.stat(), os.fstat(0)))
        ):
            raise ParameterError(f"cannot write {output}: it is also an input")


def _paths_in(text: str) -> list[str]:
    """The files of a path or a glob, or the values in `NAME:key=value`, which may be paths."""
    if registry.names_file(text):
        return expand(text)
    return [os.path.expanduser(option.partition("=")[2]) for option in text.split(",")]


@contextlib.contextmanager
def naming(path: object) -> Iterator[None]:
    """Say which file an error is about, as that of a full disk does not."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename is None:
            error.filename = str(path)
        raise


def lock_of(path: Path) -> Path:
    target = path.resolve()
    return target.with_name(f".{target.name[:200]}.lock")


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other commands from writing this file, through a hidden one beside it."""
    lock = filelock.FileLock(lock_of(path), blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"{path} is in use by another streamkit command") from None
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str], private: bool = False) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `path` once it is complete and on the disk.

    A `private` one can be read by its owner only. Any other keeps the mode of the old file.
    """
    target = check_replaceable(path).resolve()
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    opener = functools.partial(os.open, mode=0o600 if private else 0o666)
    try:
        with naming(path), open(draft, "xb", opener=opener) as file:
            if target.exists() and not private:
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))
