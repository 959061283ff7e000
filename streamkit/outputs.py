"""Where a result goes: checked before the work that produces it, and replaced in one step."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import IO

from streamkit import registry
from streamkit.errors import ParameterError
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
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `path` once it is complete and on the disk."""
    target = check_replaceable(path).resolve()
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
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
