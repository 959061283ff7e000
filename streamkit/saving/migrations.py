"""The one place that knows the older states of streamkit's own classes.

A migration takes a record, with all that it holds still as it was saved, and returns a record of
a later version or of another class. It uses no class of today, so it never has to change.
"""

from collections.abc import Callable

from streamkit.saving.record import Record

FORMAT_1_VERSION = 1
"""Format 1 wrote no versions, and all its objects have this one."""

MIGRATIONS: dict[tuple[str, int | None], Callable[[Record], Record]] = {}
"""By the name and the version of the record that each takes."""


def migrated(record: Record) -> Record:
    """The record after all migrations that apply to it in turn."""
    while migration := MIGRATIONS.get((record.name, record.version)):
        record = migration(record)
    return record
