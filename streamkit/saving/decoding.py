"""From a tree of JSON values and the bytes of its arrays to plain data and records."""

import collections
from collections.abc import Iterator
from typing import Any

import numpy as np

from streamkit.errors import InputError
from streamkit.saving.archive import MAX_DEPTH, too_deep
from streamkit.saving.encoding import BIT_GENERATORS, FACTORIES, MAPPINGS, SEQUENCES, Node
from streamkit.saving.migrations import FORMAT_1_VERSION
from streamkit.saving.record import Record
from streamkit.saving.store import Store


class Deserializer:
    """Decodes one model, in the order in which it was encoded."""

    def __init__(self, arrays: bytes, parts: Iterator[bytes]) -> None:
        self._arrays, self._parts = arrays, parts
        self._n_bytes = 0
        self._shared: dict[int, Any] = {}
        self._depth = 0

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            raise InputError("it is damaged: a list stands in place of a value")
        if not isinstance(node, dict):
            return node
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise too_deep()
        value = self._contents(node)
        self._depth -= 1
        return value

    def _contents(self, node: Node) -> Any:
        match node["type"]:
            case "same":
                return self._shared[node["as"]]
            case "float":
                return float(node["value"])
            case "bytes":
                return bytes.fromhex(node["hex"])
            case "array":
                return self._share(node, self._array(node))
            case "parts":
                return self._share(
                    node, Store(zip(map(str, node["keys"]), self._parts, strict=False))
                )
            case "scalar":
                return self._array(node)[()]
            case "generator":
                return self._share(node, self._generator(node))
            case "namedtuple":
                return Record(node["class"], self._fields(node), None)
            case "object":
                return self._object(node)
            case tag if tag in MAPPINGS:
                return self._mapping(node)
            case tag if tag in SEQUENCES:
                return self._sequence(node)
        raise InputError(f"it is damaged: {node['type']!r:.40} is no type of this format")

    def _share(self, node: Node, value: Any) -> Any:
        """Called before a container is filled, since its items may refer to it."""
        if "id" in node:
            self._shared[node["id"]] = value
        return value

    def _fields(self, node: Node) -> dict[str, Any]:
        return {name: self.decode(field) for name, field in node["fields"].items()}

    def _array(self, node: Node) -> Any:
        dtype = np.lib.format.descr_to_dtype(self.decode(node["dtype"]))
        # Each byte is used once, so that a small file cannot fill the memory.
        if dtype.hasobject or not dtype.itemsize or node["offset"] != self._n_bytes:
            raise InputError("it is damaged: an array has a wrong type or offset")
        array: Any = np.ndarray(
            node["shape"], dtype, self._arrays, node["offset"], order=node["order"]
        )
        self._n_bytes += array.nbytes
        return array.copy(order="K")

    def _sequence(self, node: Node) -> Any:
        kind, items = SEQUENCES[node["type"]], map(self.decode, node["items"])
        if kind in (tuple, frozenset):
            return kind(items)
        options = {"maxlen": node["maxlen"]} if kind is collections.deque else {}
        container = self._share(node, kind(**options))
        (container.update if kind is set else container.extend)(items)
        return container

    def _mapping(self, node: Node) -> Any:
        mapping = self._share(node, MAPPINGS[node["type"]]())
        if "default" in node:
            mapping.default_factory = FACTORIES[node["default"]]
        for pair in node["items"]:
            key, value = map(self.decode, pair)
            mapping[key] = value
        return mapping

    def _generator(self, node: Node) -> np.random.Generator:
        state, seed = self.decode(node["state"]), self.decode(node["seed"])
        if state["bit_generator"] not in BIT_GENERATORS:
            raise InputError("it is damaged: a generator is of no known kind")
        sequence = np.random.SeedSequence(**seed, pool_size=4)
        bits = getattr(np.random, state["bit_generator"])(sequence)
        bits.state = state
        return np.random.Generator(bits)

    def _object(self, node: Node) -> Record:
        version = node.get("version", FORMAT_1_VERSION)
        if type(version) is not int or version < 1:
            raise InputError("it is damaged: a state version is no positive integer")
        record: Record = self._share(node, Record(node["class"], None, version))
        record.fields = self.decode(node["state"]) if "state" in node else self._fields(node)
        return record
