"""Models on disk, as arrays and JSON. docs/saved-models.md describes the format."""

import os
from typing import Any

from streamkit.errors import InputError, StreamkitError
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
    encoder = Serializer()
    tree = encoder.encode(obj, (type(obj).__name__,))
    try:
        check_forms(encoder.objects)  # A file that would not load must not replace one that does.
    except StreamkitError as error:
        raise InputError(f"cannot save {path}: {error}") from error
    archive.write(path, tree, encoder.arrays, private)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. Nothing is imported but streamkit and installed plugins."""
    try:
        tree, arrays = archive.read(path)
        builder = Builder()
        model = builder.build(Deserializer(arrays).decode(tree))
        if not isinstance(model, State):
            raise InputError("it holds no model")
        check_forms(builder.objects)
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
