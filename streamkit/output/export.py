"""Writes a stream as CSV or ARFF. Every number reads back as the same float."""

import itertools
import re
import shutil
import tempfile
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamkit.arrays import NOISE, Ints
from streamkit.contracts.stream import Stream
from streamkit.errors import InputError
from streamkit.output.spreadsheet import csv_cell
from streamkit.rows.chunk import Chunk
from streamkit.streams.table import TableStream

_CHUNK_ROWS = 4_000
_CHUNK_CELLS = 250_000
_ARFF_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "\t": r"\t"})


def write_csv(stream: Stream, file: IO[bytes], limit: int | None) -> None:
    """A header, then the rows with the label last, if there is one. Unknown values are empty."""
    first, chunks = _peek(stream, limit)
    names = _column_names(first)[: None if first.labels is not None else -1]
    file.write(f"{','.join(map(csv_cell, names))}\n".encode())

    def field(label: int) -> str:
        name = stream.label_name(label)
        return "" if name is None else csv_cell(str(name))

    # With one column, an empty value would be a blank line, which readers skip.
    missing = "" if len(names) > 1 else '""'
    for chunk in chunks:
        file.write(_lines(chunk, missing, field))


def write_arff(stream: Stream, file: IO[bytes], limit: int | None) -> None:
    """ARFF for MOA and Weka. The label is last, and noise is its last value, as MOA expects."""
    first, chunks = _peek(stream, limit)
    values: dict[int, str] = {}

    def field(label: int) -> str:
        name = stream.label_name(label)
        if name is None:
            return "?"
        values[label] = "noise" if name == NOISE else _arff_word(str(name))
        return values[label]

    # The header lists the labels, which are known only after the last row.
    with tempfile.TemporaryFile() as rows:
        for chunk in chunks:
            if chunk.labels is None:
                # MOA takes the last column for the class, and must not take a feature.
                unlabeled = Chunk(chunk.points, np.zeros(len(chunk), dtype=np.int64))
                rows.write(_lines(unlabeled, "?", lambda _: "?"))
            else:
                rows.write(_lines(chunk, "?", field))
        order = sorted(values, key=lambda label: (label == NOISE, label))
        classes = dict.fromkeys(values[label] for label in order) or ["unknown"]
        file.write(_arff_header(type(stream).__name__, _column_names(first), classes).encode())
        rows.seek(0)
        shutil.copyfileobj(rows, file)


def _peek(stream: Stream, limit: int | None) -> tuple[Chunk, Iterator[Chunk]]:
    """The first chunk, which fixes the columns, and all chunks."""
    if isinstance(stream, TableStream):
        chunks = stream.uniform_blocks(limit)
    else:
        chunks = stream.chunks(_CHUNK_ROWS, limit)
    first = next(chunks, None)
    if first is None:
        raise InputError("the stream has no rows")
    step = 1 + _CHUNK_CELLS // first.points.shape[1]
    aligned = (_aligned(chunk, first) for chunk in itertools.chain([first], chunks))
    return first, (each[at : at + step] for each in aligned for at in range(0, len(each), step))


def _aligned(chunk: Chunk, first: Chunk) -> Chunk:
    """The chunk with the columns of the first."""
    if chunk.features == first.features:
        return chunk
    columns: dict[Hashable, int] = {name: at for at, name in enumerate(first.features or ())}
    points = np.full((len(chunk), len(columns)), np.nan)
    for name, values in zip(chunk.features or (), chunk.points.T, strict=True):
        if name not in columns:
            raise InputError(
                f"{name!r} first appears after row {len(first):,}, too late for the header"
            )
        points[:, columns[name]] = values
    return Chunk(points, chunk.labels, first.features)


def _column_names(chunk: Chunk) -> list[str]:
    """The features, then a name for the label that none of them has."""
    features, label = [str(name) for name in chunk.features or ()], "label"
    while label in features:
        label += "_"
    return [*features, label]


def _lines(chunk: Chunk, missing: str, field: Callable[[int], str]) -> Any:
    """The rows as bytes. All values are formatted in one call, however many columns there are."""
    nothing, comma, newline, unknown = _texts(["", ",", "\n", missing])
    points = chunk.points.ravel()
    known = pa.py_buffer(np.packbits(~np.isnan(points), bitorder="little"))
    values = pa.Array.from_buffers(pa.float64(), len(points), [known, pa.py_buffer(points)])
    texts = pc.coalesce(values.cast(pa.string()), unknown)
    starts = _integers(np.arange(len(chunk) + 1) * chunk.points.shape[1])
    rows = pc.binary_join(pa.LargeListArray.from_arrays(starts, texts), comma)
    endings = newline if chunk.labels is None else _endings(chunk.labels, field)
    _, offsets, text = pc.binary_join_element_wise(rows, endings, nothing).buffers()
    return text[: np.frombuffer(offsets, dtype=np.int32)[len(chunk)]]


def _endings(labels: Ints, field: Callable[[int], str]) -> Any:
    distinct, positions = np.unique(labels, return_inverse=True)
    return _texts([f",{field(label)}\n" for label in distinct.tolist()]).take(_integers(positions))


def _integers(values: Ints) -> Any:
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(values)])


def _texts(texts: list[str]) -> Any:
    """What `pa.array` gives, without its import of pandas, which outlasts most jobs."""
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(
        len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    )


def _arff_word(text: str) -> str:
    return (
        text if re.fullmatch(r"[\w.-]+", text, re.ASCII) else f"'{text.translate(_ARFF_ESCAPES)}'"
    )


def _arff_header(relation: str, names: list[str], classes: Iterable[str]) -> str:
    *features, label = map(_arff_word, names)
    lines = [
        f"@relation {_arff_word(relation)}\n",
        *(f"@attribute {name} numeric" for name in features),
        f"@attribute {label} {{{','.join(classes)}}}\n",
        "@data\n",
    ]
    return "\n".join(lines)
