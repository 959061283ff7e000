"""From plain data with records to today's objects."""

import collections
from typing import Any

from streamkit.errors import InputError
from streamkit.saving.classes import class_named, package_of
from streamkit.saving.migrations import migrated
from streamkit.saving.record import Record
from streamkit.state.state import State


class Builder:
    """Builds one model. Containers are refilled in place, so that what was shared stays shared."""

    def __init__(self, classes: dict[Any, type] | None = None) -> None:
        """`classes` are those that were looked up for earlier parts of the same model."""
        self.objects: list[State] = []
        # Each source is kept alive, so that no other can take its id.
        self._built: dict[int, tuple[Any, Any]] = {}
        self._packages = {"streamkit"}
        self._classes = {} if classes is None else classes

    def _class(self, base: type, **name: str) -> Any:
        if (key := (base, *name.items())) not in self._classes:
            self._classes[key] = class_named(name, base)
        return self._classes[key]

    def build(self, value: Any) -> Any:
        if id(value) in self._built:
            return self._built[id(value)][1]
        if isinstance(value, Record):
            record = migrated(value)
            return self._tuple(record) if record.version is None else self._object(record, value)
        if type(value) in (tuple, frozenset):
            return type(value)(map(self.build, value))
        if isinstance(value, dict | set | list | collections.deque):
            self._built[id(value)] = value, value
            self._refill(value)
        return value

    def _refill(self, container: Any) -> None:
        is_mapping = isinstance(container, dict)
        items = list(map(self.build, container.items() if is_mapping else container))
        container.clear()
        fill = container.update if isinstance(container, dict | set) else container.extend
        fill(dict(items) if is_mapping else items)

    def _tuple(self, record: Record) -> Any:
        cls = self._class(tuple, **record.cls)
        if package_of(cls) not in self._packages:
            raise InputError(f"it holds a {cls.__name__}, which none of its plugins defines")
        fields = cls._field_defaults | self.build(record.fields)
        return tuple.__new__(cls, [fields[name] for name in cls._fields])

    def _object(self, record: Record, source: Record) -> Any:
        cls: Any = self._class(State, **record.cls)
        _check_version(cls, record.version)
        self._packages.update(map(package_of, cls.__mro__))
        value = cls.__new__(cls)
        self._built[id(source)] = source, value  # Before its fields, which may refer to it.
        self.objects.append(value)
        state = self.build(record.fields)
        if record.version != cls.state_version:
            state = cls.upgrade_state(state, record.version)
        if hasattr(value, "__setstate__"):
            value.__setstate__(state)
        else:
            for name, field in state.items():
                object.__setattr__(value, name, field)  # Also for slots and frozen dataclasses.
        return value


def _check_version(cls: Any, version: Any) -> None:
    held = f"it holds a {cls.__name__} of state version {version}"
    if version > cls.state_version:
        raise InputError(
            f"{held}, and the installed one reads up to version {cls.state_version}; "
            f"upgrade {package_of(cls)}"
        )
    if version < cls.state_version and not hasattr(cls, "upgrade_state"):
        raise InputError(
            f"{held}, and the installed one has version {cls.state_version} and no "
            "upgrade_state to convert it"
        )
