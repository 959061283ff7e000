"""The user's choice of columns, matched to the names in a file."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from streamkit.errors import ParameterError, unknown
from streamkit.files.cells import Origin
from streamkit.terminal import printable

LABEL_NAMES = ("class", "label", "labels", "class_label", "true_label", "ground_truth")
KEYS = ("label", "id", "by", "time", "columns", "ignore")

Choices = dict[str, list[str]]
"""For each of `KEYS` that was given, the names that it was given."""


def entries(options: Mapping[str, Any]) -> Choices:
    """The choices as they were typed."""
    given = {key: options[key] for key in KEYS if options.get(key) is not None}
    for key, value in given.items():
        if isinstance(value, str | int):
            given[key] = str(value).split(",") if key in ("columns", "ignore") else [value]
    return {key: [str(name).strip() for name in names] for key, names in given.items()}


def names_column(choice: object) -> bool:
    """False for None, and for `none` in any case."""
    return str(choice).lower() not in ("none", "")


def resolve(typed: Choices, names: Sequence[str], origin: Origin) -> Choices:
    """The choices in the file's own spelling. `none` chooses no column."""
    choices = {
        key: [
            _find(key, entry, names, origin)
            for entry in _rejoined(given, names)
            if entry in names or names_column(entry)
        ]
        for key, given in typed.items()
    }
    for name in choices.get("columns", []):
        if name in choices.get("ignore", []):
            raise ParameterError(f"column {name!r} is in both --columns and --ignore")
    return choices


def _rejoined(given: list[str], names: Sequence[str]) -> list[str]:
    """The entries, with a name that holds a comma made whole again."""
    for name in names:
        parts = [part.strip() for part in name.split(",")]
        for start in range(len(given) if len(parts) > 1 else 0):
            if given[start : start + len(parts)] == parts:
                given = [*given[:start], name, *given[start + len(parts) :]]
    return given


def _find(key: str, entry: str, names: Sequence[str], origin: Origin) -> str:
    if entry in names:
        return entry
    if len(alike := [name for name in names if name.casefold() == entry.casefold()]) == 1:
        return alike[0]
    position = {"first": "1", "last": "-1"}.get(entry, entry)
    if position.removeprefix("-").isdecimal() and 0 < abs(number := int(position)) <= len(names):
        return names[number - 1 if number > 0 else number]
    if origin.open_ended and key in ("columns", "ignore", "keep"):
        logging.getLogger("streamkit").info(f"--{key}: {entry!r} is not in the first rows.")
        return entry
    hint = " (it has no header, so name a position from 1, or last)" * origin.headerless
    problem = printable(str(unknown("column", entry, names)))
    raise ParameterError(f"--{key}, {origin.name}{hint}: {problem:.500}")


def usual_label(choices: Choices, names: Sequence[str], origin: Origin) -> list[str]:
    """The label when none is given: an ARFF's class, or a column that is called so."""
    usual = [origin.label, *(name for name in names if name.lower() in LABEL_NAMES)]
    taken = {None, *choices.get("columns", []), *choices.get("ignore", [])}
    return [str(name) for name in usual if name not in taken][:1]


def chosen_role(choices: Choices, name: str) -> str | None:
    """The role of a column that the choices keep from being a feature."""
    for key in ("label", "by", "id"):
        if name in choices.get(key, []):
            return key
    if name in choices.get("time", []):
        return "date"
    if name in choices.get("ignore", []) or name not in choices.get("columns", [name]):
        return "ignored"
    return None
