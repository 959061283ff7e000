"""Which files a `--stream` names."""

import glob
import os
import re
from collections.abc import Iterable

from streamkit.errors import InputError, ParameterError

STANDARD_INPUT = "-"


def is_file_source(text: str) -> bool:
    """Whether the text is `-`, a path or a glob, rather than a name with options."""
    name = re.sub(r"^[A-Za-z]:[\\/]", "/", text).partition(":")[0]
    return text == STANDARD_INPUT or os.path.exists(text) or bool(re.search(r"[./\\*?\[]", name))


def name_of(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path


def is_live(path: str) -> bool:
    """Whether it is a pipe of any kind."""
    return path == STANDARD_INPUT or not os.path.isfile(path)


def expand(source: str) -> list[str]:
    """The paths that a source stands for, with part-2 before part-10."""
    pattern = os.path.expanduser(source)
    if os.path.isdir(pattern):
        paths = glob.glob(os.path.join(glob.escape(pattern), "**", "*.parquet"), recursive=True)
        # Spark keeps unfinished files in folders such as _temporary.
        paths = [path for path in paths if f"{os.sep}_" not in path[len(pattern) - 1 :]]
        if not paths:
            raise InputError(f"{source} is a folder with no .parquet file; name files, or a glob")
    elif source == STANDARD_INPUT or os.path.exists(pattern):
        return [pattern]
    else:
        paths = glob.glob(pattern, recursive=True)
    paths = [path for path in paths if not os.path.isdir(path)]
    if not paths:
        raise InputError(f"{source}: no such file")
    return sorted(paths, key=lambda path: (re.sub(r"\d+", lambda n: n[0].zfill(20), path), path))


def check_distinct(paths: Iterable[str]) -> None:
    """Refuse a file that is named twice, since its rows would count twice."""
    seen: dict[str, str] = {}
    for path in paths:
        if (real := os.path.realpath(path)) in seen:
            raise ParameterError(f"{seen[real]} and {path} are the same file; give it once")
        seen[real] = path
