"""A crash in other people's code, told in one line that says where to look."""

import sys
import traceback

from streamkit.registry import local_files

_NOT_TO_BLAME = {"streamkit", "numpy", "scipy", "numba", "click", *sys.stdlib_module_names}


def in_one_line(error: BaseException) -> str:
    """The error, and the last line that ran outside streamkit and its libraries."""
    places = [
        f" ({frame.f_code.co_filename}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if _is_authors(frame.f_globals.get("__name__", ""))
    ]
    return f"{type(error).__name__}: {' '.join(str(error).split())}{''.join(places[-1:])}"


def _is_authors(module: str) -> bool:
    return bool(local_files.path_of(module)) or module.partition(".")[0] not in _NOT_TO_BLAME
