"""An experiment file, which holds the arguments of `evaluate` in TOML."""

import os
import tomllib
from pathlib import Path
from typing import Any

from streamkit import registry
from streamkit.errors import InputError, ParameterError

_RENAMED = {"learners": "learner", "streams": "stream"}


def read_experiment(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The arguments in a file. Its paths start from its folder, and its runs are kept beside it."""
    path = Path(path).expanduser()
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    for key in _RENAMED:
        if not isinstance(given.get(key), dict | list):
            raise ParameterError(f"{path} needs a table [{key}]")
        entries = given[key]
        if isinstance(entries, list):
            entries = dict(registry.short_name(str(each)) for each in entries)
        given[key] = {
            name: _located(entry, path.parent, _RENAMED[key]) for name, entry in entries.items()
        }
    given["keep_runs"] = path.parent / str(given.get("keep_runs", f"{path.stem}.runs"))
    return {_RENAMED.get(key, key): value for key, value in given.items()}


def _located(entry: Any, folder: Path, kind: str) -> Any:
    """With the path of a data file or a Python file made to start from the folder."""
    if isinstance(entry, dict) and kind in entry:
        return entry | {kind: _located(entry[kind], folder, kind)}
    if not isinstance(entry, str):
        return entry
    text = os.path.expanduser(os.path.expandvars(entry))
    if text.startswith("$"):
        raise ParameterError(f"{entry}: that environment variable is not set")
    is_path = registry.split(text)[0].partition(":")[0].endswith(".py") or (
        kind == "stream" and registry.names_file(text) and text != "-"
    )
    return str(folder / text) if is_path else text
