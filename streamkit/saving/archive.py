"""The file: an uncompressed ZIP archive of one JSON document and the bytes of its arrays."""

import contextlib
import itertools
import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from streamkit.errors import InputError

FORMAT = 2
DOCUMENT, ARRAYS, PARTS = "model.json", "arrays.bin", "parts/"
MAX_BYTES = {DOCUMENT: 2**28, ARRAYS: 2**34}
MAX_DEPTH = 100
"""How deeply containers and objects may be nested."""

_SIGNATURE = b"PK\x03\x04"


def write(file: IO[bytes], tree: Any, arrays: Sequence[bytes], parts: Iterable[bytes] = ()) -> None:
    """Each of the `parts` is a saved model of its own, and only one is in memory at a time."""
    document = json.dumps({"streamkit_format": FORMAT, "model": tree}, separators=(",", ":"))
    members = itertools.chain(
        [(DOCUMENT, [document.encode()]), (ARRAYS, arrays)],
        ((f"{PARTS}{index}", [part]) for index, part in enumerate(parts)),
    )
    with zipfile.ZipFile(file, "w") as archive:
        for name, pieces in members:
            # ZipInfo has a fixed date, so equal models give equal files.
            member = zipfile.ZipInfo(name)
            member.file_size = sum(map(len, pieces))
            _check_size(member)
            with archive.open(member, "w") as target:
                target.writelines(pieces)


@contextlib.contextmanager
def reading(file: IO[bytes]) -> Iterator[tuple[Any, bytes, Iterator[bytes]]]:
    """The model's tree, the bytes of its arrays, and its parts, with their checksums verified."""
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
        parts = (_member(archive, f"{PARTS}{index}") for index in itertools.count())
        yield document["model"], _member(archive, ARRAYS), parts


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    _check_size(member)
    if member.compress_type != zipfile.ZIP_STORED or member.compress_size != member.file_size:
        raise InputError(f"it is damaged: {name} must be stored without compression")
    return archive.read(member)


def _check_size(member: zipfile.ZipInfo) -> None:
    if member.file_size > (limit := MAX_BYTES.get(member.filename, MAX_BYTES[ARRAYS])):
        raise InputError(
            f"the model is too large: {member.filename} takes {member.file_size:,} bytes, "
            f"and the limit is {limit:,}"
        )


def too_deep() -> InputError:
    return InputError(f"it is nested more than {MAX_DEPTH} levels deep")
