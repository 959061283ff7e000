"""Models on disk, as arrays and JSON. docs/saved-models.md describes the format."""

import io
import os
from pathlib import Path
from typing import IO, Any

from streamkit.errors import InputError, StreamkitError
from streamkit.output.paths import replacing
from streamkit.saving import archive
from streamkit.saving.building import Builder
from streamkit.saving.checking import check_forms
from streamkit.saving.decoding import Deserializer
from streamkit.saving.encoding import Serializer
from streamkit.state.state import State


def save(obj: State, path: str | os.PathLike[str], *, private: bool = True) -> None:
    """Write a learner, or a `State` that holds learners, to a file.

    Whatever goes wrong, the file is afterwards either as it was or complete. It may hold
    input rows, so only its owner can read it, unless it is not `private`.
    """
    if not isinstance(obj, State):
        raise InputError(
            f"cannot save a {type(obj).__name__}: only a streamkit learner or State can be saved "
            "(of a pipeline, save model[-1])"
        )
    serializer = Serializer()
    tree = serializer.encode(obj, (type(obj).__name__,))
    try:
        check_forms(
            serializer.objects
        )  # A file that would not load must not replace one that does.
    except StreamkitError as error:
        raise InputError(f"cannot save {path}: {error}") from error
    with replacing(path, private) as file:
        archive.write(
            file, tree, serializer.arrays, (store[key] for store, key in serializer.parts)
        )


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. Nothing is imported but streamkit and installed plugins."""
    with Path(path).expanduser().open("rb") as file:
        return _read(file, path, is_trusted=False, classes={})


def pack(obj: State) -> bytes:
    """The bytes of a part of a larger model."""
    serializer, file = Serializer(), io.BytesIO()
    archive.write(file, serializer.encode(obj, (type(obj).__name__,)), serializer.arrays)
    return file.getvalue()


def unpack(data: bytes, name: str, is_trusted: bool, classes: dict[Any, type]) -> Any:
    """The part again. It `is_trusted` if this process has packed it.

    `classes` keeps those that it looks up, for the next part.
    """
    return _read(io.BytesIO(data), name, is_trusted, classes)


def _read(file: IO[bytes], path: object, is_trusted: bool, classes: dict[Any, type]) -> Any:
    try:
        with archive.reading(file) as (tree, arrays, parts):
            builder = Builder(classes)
            model = builder.build(Deserializer(arrays, parts).decode(tree))
        if not isinstance(model, State):
            raise InputError("it holds no model")
        check_forms(() if is_trusted else builder.objects)
    except StreamkitError as error:
        raise InputError(f"cannot load {path}: {error}") from error
    except OSError as error:
        if error.filename is not None:
            raise
        raise InputError(f"cannot load {path}: it is damaged ({error})") from error
    except Exception as error:
        # Damage can surface as almost any error of zipfile, json, NumPy or a conversion.
        raise InputError(f"cannot load {path}: it is damaged ({error!r:.200})") from error
    return model
