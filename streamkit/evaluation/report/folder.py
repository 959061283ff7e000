"""A report's folder, in which only the files of an earlier report are replaced."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

lazy from matplotlib.figure import Figure

from streamkit.errors import ParameterError
from streamkit.output.paths import check_output_path, write_text
from streamkit.plots.figure import save_figure

_INDEX = "report.md"
_LIST = re.compile(rb"<!-- streamkit report, with: ([\w .-]*) -->")


def check_folder(path: str | os.PathLike[str]) -> Path:
    """The path, if a report can be written there."""
    folder = Path(path).expanduser()
    if folder.exists() and not folder.is_dir():
        raise ParameterError(f"cannot write to {path}: it is not a folder")
    check_output_path(folder / _INDEX if folder.exists() else folder)
    _earlier_files(folder)
    return folder


def _earlier_files(folder: Path) -> set[str]:
    if not (index := folder / _INDEX).exists():
        return set()
    if not (listed := _LIST.match(index.read_bytes())):
        raise ParameterError(f"cannot write {index}: it exists, and is no report of streamkit")
    return set(listed[1].decode().split())


def write_report(
    path: str | os.PathLike[str],
    markdown: str,
    tables: Mapping[str, str],
    pictures: Mapping[str, Figure],
    format: str,
) -> list[Path]:
    files: dict[str, str | Figure] = {}
    for suffix, some in (("tex", tables), (format, pictures)):
        for name, content in some.items():
            stem = re.sub(r"[^\w-]+", "-", name.lower(), flags=re.ASCII)[:100]
            stem += f"-{len(files)}" * (f"{stem}.{suffix}" in files)
            files[f"{stem}.{suffix}"] = content
    earlier = _earlier_files(folder := check_folder(path))
    for name in files.keys() - earlier:
        if (folder / name).exists():
            raise ParameterError(f"cannot write {folder / name}: it is from no earlier report")
    folder.mkdir(exist_ok=True)
    for name in earlier:
        (folder / name).unlink(missing_ok=True)
    files = {_INDEX: f"<!-- streamkit report, with: {' '.join(files)} -->\n\n{markdown}", **files}
    for name, each in files.items():
        if isinstance(each, str):
            write_text(folder / name, each)
        else:
            save_figure(each, folder / name)
    return [folder / name for name in files]
