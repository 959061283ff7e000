"""Whether objects have the parameters and the form that their classes declare."""

import functools
import numbers
import operator
import re
import types
import typing
from collections.abc import Iterable, Sized
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from streamkit.contracts.learner import Learner
from streamkit.errors import InputError, ParameterError
from streamkit.state.form import Index, Shape, Size, Sizes
from streamkit.state.parameters import Configurable, Range, parameters_of, unaliased
from streamkit.state.state import State

_SIZE = re.compile(r"(?:(\d+) \* )?([\w.]+)(?: \+ (\d+))?")
_NUMBERS: dict[Any, type] = {int: numbers.Integral, float: numbers.Real}


def _forms(cls: type) -> list[type]:
    return [vars(base)["Form"] for base in reversed(cls.__mro__) if "Form" in vars(base)]


@functools.cache
def form_of(cls: type) -> dict[str, Any]:
    """The annotation of each declared attribute, those of base classes first."""
    hints: dict[str, Any] = {}
    for form in [cls] if issubclass(cls, tuple) else _forms(cls):
        hints |= typing.get_type_hints(form, include_extras=True)
    return hints


def check_forms(objects: Iterable[State]) -> None:
    """Raise `InputError` or `ParameterError` for the first object that is not as declared."""
    checked: dict[int, _Check] = {}
    for each in objects:
        if id(each) not in checked:
            _Check(each, type(each).__name__, checked)


def _check_parameters(owner: Configurable) -> None:
    cls, held = type(owner), vars(owner)
    parameters = {name: each for name, each in parameters_of(cls).items() if name in held}
    for name, parameter in parameters.items():
        if (value := held[name]) is not parameter.default:
            allowed = parameter.check(value, cls.__name__)
            held[name] = allowed if type(value) is float else value  # 5.0 may stand for 5.
    if "Form" in vars(cls):  # Other constructors may do more than check.
        cls(**{name: held[name] for name in parameters})


class _Check:
    """Checks one object, and keeps the sizes that its names were found to have."""

    def __init__(self, owner: Any, place: str, checked: dict[int, _Check]) -> None:
        self._owner, self._checked, checked[id(owner)] = owner, checked, self
        self._sizes: dict[str, int] = {}
        if isinstance(owner, Configurable):
            _check_parameters(owner)
        cls: type = type(owner)
        for name, hint in form_of(cls).items():
            if hasattr(owner, name):
                self._value(getattr(owner, name), hint, f"{place}.{name}")
            elif isinstance(owner, Learner) and not (owner.n_rows or owner.features):
                return  # `init` has yet to run.
            else:
                raise InputError(f"{place}.{name} is missing")
        for form in _forms(cls):
            for name, rule in vars(form).items():
                if isinstance(rule, staticmethod) and not rule(owner):
                    raise InputError(f"{place} breaks the rule that {name.replace('_', ' ')}")

    def _value(self, value: Any, hint: Any, place: str, markers: tuple[Any, ...] = ()) -> None:
        hint = unaliased(hint)
        kind, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if kind is Annotated:
            self._value(value, arguments[0], place, (*arguments[1:], *markers))
        elif kind in (typing.Union, types.UnionType):
            fitting = [option for option in arguments if _is_a(value, option)]
            self._value(value, (fitting or arguments)[0], place, markers)
        elif not _is_a(value, hint):
            got = (
                f"an array of {value.dtype}" if type(value) is np.ndarray else type(value).__name__
            )
            raise InputError(f"{place} must be {_type_name(hint)}; got {got}")
        elif isinstance(value, State) or hasattr(kind, "_fields"):
            self._nested(value, place, markers)
        elif value is not None:
            for marker in markers:
                self._marker(value, marker, place)
            if arguments and kind in (dict, list, set, tuple):
                self._items(value, arguments, place)

    def _items(self, value: Any, hints: tuple[Any, ...], place: str) -> None:
        if isinstance(value, dict):
            for key, item in value.items():
                self._items((key, item), hints, f"{place}[{key!r:.40}]")
            return
        if not isinstance(value, tuple) or hints[-1] is ...:
            hints = hints[:1] * len(value)
        self._agree(len(hints), len(value), f"the length of {place}")
        for index, (item, hint) in enumerate(zip(value, hints, strict=True)):
            self._value(item, hint, f"{place}[{index}]")

    def _nested(self, value: Any, place: str, markers: tuple[Any, ...]) -> None:
        inner = self._checked.get(id(value)) or _Check(value, place, self._checked)
        wanted: dict[str, Size] = {"features": "features"} if "features" in inner._sizes else {}
        for marker in markers:
            wanted |= marker.sizes if isinstance(marker, Sizes) else {}
        for name, size in wanted.items():
            self._agree(size, inner._size(name), f"the size {name!r} of {place}")

    def _marker(self, value: Any, marker: Any, place: str) -> None:
        if isinstance(marker, Shape):
            self._agree(len(marker.axes), value.ndim, f"the number of axes of {place}")
            for axis, size in enumerate(marker.axes):
                self._agree(size, value.shape[axis], f"axis {axis} of {place}")
        if isinstance(marker, Index):
            marker = Range(low=marker.low, below=self._size(marker.stop))
        if isinstance(marker, Range) and np.size(value):
            for extreme in (np.min(value), np.max(value)):
                if extreme not in marker:
                    raise InputError(f"{place} must be {str(marker) or 'finite'}; got {extreme}")

    def _agree(self, size: Size, found: int, what: str) -> None:
        if (wanted := self._size(size, found)) != found:
            meaning = f" ({size})" if isinstance(size, str) else ""
            raise InputError(f"{what} must be {wanted}{meaning}; got {found}")

    def _size(self, size: Size, found: int | None = None) -> int:
        """A name that is still free takes its size from what was `found`."""
        if isinstance(size, int):
            return size
        if not (parts := _SIZE.fullmatch(size)):
            raise ParameterError(f"a size must look like '2 * slots + 1'; got {size!r}")
        factor, name, offset = int(parts[1] or 1), parts[2], int(parts[3] or 0)
        if hasattr(self._owner, name.partition(".")[0]):
            held = operator.attrgetter(name)(self._owner)
            return factor * (len(held) if isinstance(held, Sized) else int(held)) + offset
        if found is not None:
            self._sizes.setdefault(name, max(found - offset, 0) // factor)
        if name not in self._sizes:
            raise ParameterError(f"{type(self._owner).__name__} has no size {name!r} so far")
        return factor * self._sizes[name] + offset


def _dtype(hint: Any) -> Any:
    """The scalar type of an array annotation, or None."""
    if typing.get_origin(hint) not in (np.ndarray, NDArray):
        return None
    last = typing.get_args(hint)[-1]
    return (typing.get_args(last) or [last])[0]


def _type_name(hint: Any) -> str:
    dtype = _dtype(hint)
    return f"an array of {dtype.__name__}" if dtype else getattr(hint, "__name__", str(hint))


def _is_a(value: Any, hint: Any) -> bool:
    hint = unaliased(hint)
    kind, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind is Annotated:
        return _is_a(value, arguments[0])
    if kind is Literal:  # Only the type: a plugin may report events of kinds of its own.
        return type(value) in map(type, arguments)
    if dtype := _dtype(hint):
        return type(value) is np.ndarray and value.dtype == dtype
    if kind in _NUMBERS and isinstance(value, int):  # A kernel takes no more than 64 bits.
        return not isinstance(value, bool) and value.bit_length() < 64
    return kind is Any or isinstance(value, _NUMBERS.get(kind, kind))
