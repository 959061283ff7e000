"""Weka's ARFF. river's and SciPy's readers take neither mixed dense and sparse rows nor a pipe."""

import dataclasses
import re
from collections.abc import Iterator

import numpy as np

from streamkit.errors import InputError
from streamkit.files.cells import Cells, Origin, check_names, from_rows, heading
from streamkit.files.delimited import split_regular
from streamkit.files.lines import MAX_LINE, UNDECODED, WRONG_ENCODING, Lines
from streamkit.files.values import to_text
from streamkit.rows.columns import MAX_FEATURES

_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_UNCOMMENTED = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_VALUE = re.compile(rf"((?:{_QUOTED}|[^,])*+),")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_ROLES = {"numeric": "number", "real": "number", "integer": "number"}
_ROLES |= {"string": "free text", "date": "date"}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def _content(line: str) -> str:
    return (_UNCOMMENTED.findall(line)[0] if "%" in line else line).strip()


def _values(text: str) -> list[str]:
    return _VALUE.findall(f"{text},") if "'" in text or '"' in text else text.split(",")


def _unquoted(value: str) -> str:
    value = value.strip()
    if value[:1] in ("'", '"') and value[1:].endswith(value[0]):
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value[1:-1]).strip()
    return value


def _read_header(lines: Lines) -> Origin:
    attributes: list[tuple[str, str]] = []
    levels = {}
    while len(attributes) <= MAX_FEATURES:
        place, line = lines.origin.place(lines.number), lines.next_line()
        if not line:
            raise InputError(f"{lines.origin.name} has no @data line")
        if (line := _content(line)).lower() == "@data":
            break
        if UNDECODED.search(line):
            raise InputError(f"{place}: {WRONG_ENCODING}")
        if match := _ATTRIBUTE.fullmatch(line):
            name, kind = _unquoted(match[1]), match[2]
            while kind[0] == "{" and kind[-1] != "}":
                if (
                    (more := _content(line := lines.next_line())).startswith("@")
                    or not line
                    or len(kind) > MAX_LINE
                ):
                    raise InputError(f"{place}: the levels of {name!r} are not closed by }}")
                kind = f"{kind} {more}".strip()
            if kind[0] + kind[-1] == "{}":
                levels[name] = list(map(_unquoted, _WORD.findall(kind[1:-1])))
                attributes.append((name, "text"))
            elif role := _ROLES.get(re.split(r"\W", kind)[0].lower()):
                attributes.append((name, role))
            else:
                raise InputError(f"{place}: {name!r} has the unsupported type {kind!r:.40}")
        elif line and not line.lower().startswith("@relation"):
            raise InputError(f"{place}: expected @attribute or @data; got {line!r:.60}")
    if not attributes:
        raise InputError(f"{lines.origin.name} has no @attribute line")
    check_names([name for name, _ in attributes], lines.origin.name)
    # ARFF does not mark the class. Weka takes the last attribute, and LibSVM data has Y first.
    usual = [name for name in levels if name.lower() == "class"] + [attributes[-1][0]]
    usual += [name for name, _ in attributes[:1] if name.lower() == "y"]
    label = next((name for name in usual if name in levels), None)
    return dataclasses.replace(
        lines.origin, delimiter=",", roles=dict(attributes), levels=levels, label=label
    )


def _split_row(line: str, absent: list[str | None]) -> list[str | None] | str:
    """The row, or its fault. `absent` is what a sparse row leaves out."""
    if UNDECODED.search(line):
        return WRONG_ENCODING
    if re.search(r",\s*\{[^{},]*\}$", line):
        return "rows with a {weight} are not supported"
    if line[0] + line[-1] == "{}":
        row = absent.copy()
        for entry in filter(str.strip, _values(line[1:-1])):
            index, *value = entry.split(maxsplit=1)
            if not (value and re.fullmatch(r"[0-9]{1,9}", index) and int(index) < len(row)):
                return f"{entry.strip()!r:.40} is not the index of an attribute and its value"
            row[int(index)] = _unquoted(value[0])
        return row
    values = _values(line if "," in line else ",".join(re.findall(rf"{_QUOTED}|\S+", line)))
    if len(values) < len(absent) or any(map(str.strip, values[len(absent) :])):
        return f"the row has {len(values)} values for {len(absent)} attributes"
    return list(map(_unquoted, values))


def _with_declared_levels(cells: Cells) -> Cells:
    """As in Weka, a row with any other level is bad."""
    faults = dict(cells.faults)
    for name, levels in cells.origin.levels.items():
        text = to_text(cells.columns[name], ("", "?", *levels))
        for row in np.flatnonzero(text.is_valid()):
            fault = f"column {name!r} has {text[row].as_py()!r:.60}, which its @attribute lacks"
            faults.setdefault(int(cells.lines[row]), fault)
    return dataclasses.replace(cells, faults=faults)


def read_arff(lines: Lines) -> Iterator[Cells]:
    origin = _read_header(lines)
    names = list(origin.roles)
    absent = [
        "0" if role == "number" else origin.levels.get(name, [None])[0]
        for name, role in origin.roles.items()
    ]
    yield heading(origin, names)
    first = lines.number
    while text := lines.next_block(len(names)):
        is_plain = not any(special in text for special in '{%"\\')
        cells = split_regular(text, "'", origin, names, first) if is_plain else None
        if cells and not cells.columns[names[0]].null_count:
            yield _with_declared_levels(cells).written_as(lines.latest(text))
        else:
            contents = enumerate(map(_content, text.split("\n")), first)
            rows = ((number, _split_row(line, absent)) for number, line in contents if line)
            for cells in from_rows(origin, names, rows):
                yield _with_declared_levels(cells).written_as(lines.latest(text))
        first = lines.number
