"""Saved models that wait in a temporary file, until they are needed or written."""

import sqlite3
import weakref
from collections.abc import Iterable, Iterator

from streamkit.errors import InputError


class Store:
    """Bytes by key. The file has no name, and goes with the process."""

    def __init__(self, items: Iterable[tuple[str, bytes]] = ()) -> None:
        self._file = sqlite3.connect("", check_same_thread=False, autocommit=True)
        weakref.finalize(self, self._file.close)
        self._file.execute("PRAGMA journal_mode = OFF")
        self._file.execute("CREATE TABLE parts (key TEXT PRIMARY KEY, data BLOB)")
        for key, data in items:
            self[key] = data

    def __reduce__(self) -> tuple[type, tuple[list[tuple[str, bytes]]]]:
        return Store, ([(key, self[key]) for key in self],)

    def __iter__(self) -> Iterator[str]:
        return iter([key for (key,) in self._file.execute("SELECT key FROM parts ORDER BY key")])

    def __getitem__(self, key: str) -> bytes:
        if (
            row := self._file.execute("SELECT data FROM parts WHERE key = ?", [key]).fetchone()
        ) is None:
            raise InputError(f"the saved model is damaged: it lacks the part {key!r:.60}")
        return bytes(row[0])

    def __setitem__(self, key: str, data: bytes) -> None:
        try:
            self._file.execute("REPLACE INTO parts VALUES (?, ?)", [key, data])
        except sqlite3.OperationalError as error:
            raise OSError(f"cannot keep idle models in a temporary file: {error}") from None

    def discard(self, key: str) -> None:
        self._file.execute("DELETE FROM parts WHERE key = ?", [key])
