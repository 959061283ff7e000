"""The file: an uncompressed ZIP archive of one JSON document and the bytes of its arrays."""

import json
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from streamkit.errors import InputError
from streamkit.output.paths import replacing

FORMAT = 2
DOCUMENT, ARRAYS = "model.json", "arrays.bin"
MAX_BYTES = {DOCUMENT: 2**28, ARRAYS: 2**34}
MAX_DEPTH = 100
"""How deeply containers and objects may be nested."""

_SIGNATURE = b"PK\x03\x04"


def write(path: str | os.PathLike[str], tree: Any, arrays: Sequence[bytes], private: bool) -> None:
    document = {"streamkit_format": FORMAT, "model": tree}
    members = {DOCUMENT: [json.dumps(document, separators=(",", ":")).encode()], ARRAYS: arrays}
    with replacing(path, private) as file, zipfile.ZipFile(file, "w") as archive:
        for name, pieces in members.items():
            # ZipInfo has a fixed date, so equal models give equal files.
            member = zipfile.ZipInfo(name)
            member.file_size = sum(map(len, pieces))
            _check_size(member)
            with archive.open(member, "w") as target:
                target.writelines(pieces)


def read(path: str | os.PathLike[str]) -> tuple[Any, bytes]:
    """The model's tree and the bytes of its arrays, with their checksums verified."""
    with Path(path).expanduser().open("rb") as file:
        if file.read(len(_SIGNATURE)) != _SIGNATURE:
            raise InputError("it is not a saved model, or it is damaged")
        with zipfile.ZipFile(file) as archive:
            if DOCUMENT not in archive.namelist():
                raise InputError("it is not a saved model, or it is damaged")
            try:
                document = json.loads(_member(archive, DOCUMENT))
            except RecursionError:
                raise too_deep() from None
            if (version := document["streamkit_format"]) > FORMAT:
                raise InputError(
                    f"it has format {version}, from a newer streamkit than this one, which reads "
                    f"up to format {FORMAT}; upgrade streamkit-ml"
                )
            return document["model"], _member(archive, ARRAYS)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    _check_size(member)
    if member.compress_type != zipfile.ZIP_STORED or member.compress_size != member.file_size:
        raise InputError(f"it is damaged: {name} must be stored without compression")
    return archive.read(member)


def _check_size(member: zipfile.ZipInfo) -> None:
    if member.file_size > (limit := MAX_BYTES[member.filename]):
        raise InputError(
            f"the model is too large: {member.filename} takes {member.file_size:,} bytes, "
            f"and the limit is {limit:,}"
        )


def too_deep() -> InputError:
    return InputError(f"it is nested more than {MAX_DEPTH} levels deep")
