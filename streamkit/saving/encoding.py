"""From objects to a tree of JSON values and the bytes of its arrays."""

import collections
import functools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from streamkit.errors import InputError
from streamkit.saving.archive import MAX_DEPTH
from streamkit.saving.classes import Name, name_of, package_of
from streamkit.saving.store import Store
from streamkit.state.state import State

Node = dict[str, Any]
Place = tuple[object, ...]
"""The attributes, keys and positions that lead to a value."""

SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, frozenset, collections.deque)}
MAPPINGS = {
    kind.__name__: kind
    for kind in (dict, collections.OrderedDict, collections.Counter, collections.defaultdict)
}
FACTORIES = {kind.__name__: kind for kind in (int, float, list, set, dict)}
BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")

_IMMUTABLE = (tuple, frozenset, float, bytes, np.generic)


_name_of = functools.lru_cache(maxsize=256)(name_of)


class Serializer:
    """Encodes one model. An object that is reached twice is written once."""

    def __init__(self) -> None:
        self.arrays: list[bytes] = []
        self.objects: list[State] = []
        self.parts: list[tuple[Store, str]] = []
        self._n_bytes = 0
        # Each object is kept alive, so that no other can take its id.
        self._seen: dict[int, tuple[object, Node, int]] = {}
        self._packages = {"streamkit"}
        self._name_of: Callable[[type], Name] = _name_of

    def encode(self, value: Any, place: Place) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if len(place) > MAX_DEPTH:
            raise _refusal(place[:4], f"it is nested more than {MAX_DEPTH} levels deep")
        if id(value) in self._seen:
            _, first, number = self._seen[id(value)]
            first["id"] = number
            return {"type": "same", "as": number}
        node: Node = {}
        if not isinstance(value, _IMMUTABLE):
            self._seen[id(value)] = value, node, len(self._seen)
        node.update(self._contents(value, place))
        return node

    def _contents(self, value: Any, place: Place) -> Node:
        kind = type(value)
        if kind is float:
            return {"type": "float", "value": repr(value)}
        if kind is bytes:
            return {"type": "bytes", "hex": value.hex()}
        if kind is Store:
            self.parts += [(value, key) for key in value]
            return {"type": "parts", "keys": list(value)}
        if kind is np.ndarray or isinstance(value, np.generic):
            return self._array(value, place)
        if kind in SEQUENCES.values():
            return self._sequence(value, place)
        if kind in MAPPINGS.values():
            return self._mapping(value, place)
        if kind is np.random.Generator and type(value.bit_generator).__name__ in BIT_GENERATORS:
            return self._generator(value.bit_generator, place)
        if _is_named_tuple(value) and package_of(kind) in self._packages:
            fields = self._fields(value._asdict(), place)
            return {"type": "namedtuple", "class": self._name_of(kind), "fields": fields}
        if isinstance(value, State) and not isinstance(value, dict | list | set | tuple):
            return self._object(value, place)
        raise _refusal(
            place,
            f"it is a {kind.__qualname__}. A model may hold arrays, numbers, text, containers, "
            "NumPy generators, its own package's NamedTuples and subclasses of streamkit.State",
        )

    def _array(self, value: Any, place: Place) -> Node:
        array = np.asarray(value)
        if array.dtype.hasobject:
            raise _refusal(place, "it is an array of Python objects")
        order: Any = "F" if np.isfortran(array) else "C"
        is_plain = array.dtype.names is None and array.dtype.metadata is None
        descr = array.dtype.str if is_plain else np.lib.format.dtype_to_descr(array.dtype)
        dtype = self.encode(descr, (*place, "dtype"))
        offset = self._n_bytes
        self.arrays.append(array.tobytes(order))
        self._n_bytes += array.nbytes
        tag = "array" if array is value else "scalar"
        return {"type": tag, "dtype": dtype, "shape": array.shape, "order": order, "offset": offset}

    def _items(self, items: Iterable[Any], place: Place) -> list[Any]:
        return [self.encode(item, (*place, [index])) for index, item in enumerate(items)]

    def _fields(self, fields: Mapping[str, Any], place: Place) -> Node:
        return {name: self.encode(field, (*place, name)) for name, field in fields.items()}

    def _sequence(self, value: Any, place: Place) -> Node:
        node = {"type": type(value).__name__, "items": self._items(value, place)}
        return node | {"maxlen": value.maxlen} if isinstance(value, collections.deque) else node

    def _mapping(self, value: Any, place: Place) -> Node:
        node: Node = {"type": type(value).__name__}
        if factory := getattr(value, "default_factory", None):
            if factory not in FACTORIES.values():
                raise _refusal(place, f"its default must be one of {', '.join(FACTORIES)}")
            node["default"] = factory.__name__
        node["items"] = [
            [self.encode(part, (*place, [pair[0]])) for part in pair] for pair in value.items()
        ]
        return node

    def _generator(self, bits: Any, place: Place) -> Node:
        # The seed is what spawn() goes on from.
        seed = bits.seed_seq.state if bits.seed_seq else {}
        seed.pop("pool_size", None)
        return {"type": "generator", **self._fields({"state": bits.state, "seed": seed}, place)}

    def _object(self, value: State, place: Place) -> Node:
        self._packages.update(map(package_of, type(value).__mro__))
        self.objects.append(value)
        cls = type(value)
        node = {"type": "object", "class": self._name_of(cls), "version": cls.state_version}
        state: Any = value.__getstate__()
        restores_itself = hasattr(value, "__setstate__")
        if isinstance(state, tuple) and not restores_itself:
            state = (state[0] or {}) | state[1]  # The attributes, and those in __slots__.
        if state is None or (type(state) is dict and all(type(name) is str for name in state)):
            return node | {"fields": self._fields(state or {}, place)}
        if not restores_itself:
            raise _refusal(place, "without __setstate__, __getstate__ must return its attributes")
        return node | {"state": self.encode(state, (*place, "__getstate__()"))}


def _is_named_tuple(value: object) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


def _refusal(place: Place, reason: str) -> InputError:
    steps = (f".{step}" if isinstance(step, str) else repr(step) for step in place[1:])
    return InputError(f"cannot save {place[0]}{''.join(steps)}: {reason}")
