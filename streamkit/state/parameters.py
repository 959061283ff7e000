"""Parameters: declared once, with type, range and help, and checked at construction."""

import contextlib
import dataclasses
import functools
import inspect
import math
import numbers
import re
import reprlib
import textwrap
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, Literal

from streamkit.errors import ParameterError, unknown


@dataclasses.dataclass(frozen=True)
class Range:
    """The numbers that a parameter allows: `low` and `high` included, `above` and `below` not."""

    low: float = -math.inf
    high: float = math.inf
    above: float = -math.inf
    below: float = math.inf

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high and self.above < value < self.below

    def __str__(self) -> str:
        bounds = {">=": self.low, ">": self.above, "<=": self.high, "<": self.below}
        finite = [f"{sign} {bound:,}" for sign, bound in bounds.items() if math.isfinite(bound)]
        return " and ".join(finite)


type Count = Annotated[int, Range(0)]
type ClusterCount = Annotated[int, Range(1, 1_000), "The number of clusters."]
type Horizon = Annotated[
    int | None, Range(10, 10**15), "How many rows the model remembers; none for all."
]
type BatchSize = Annotated[int, Range(1, 100_000), "Rows from one update to the next."]
type Seed = Annotated[
    int | None, Range(0, 2**32 - 1), "Fixes all random draws; none for fresh ones each time."
]

_KEYWORDS = {"none": None, "true": True, "false": False}
_KIND_NAMES = {
    int: "an integer",
    float: "a number",
    str: "text",
    bool: "true or false",
    types.NoneType: "none",
}


@dataclasses.dataclass(frozen=True)
class Parameter:
    """One constructor argument. With no `kinds` and no `choices`, any value passes."""

    name: str
    default: Any
    kinds: tuple[type, ...] = ()
    choices: tuple[Any, ...] = ()
    range: Range = dataclasses.field(default_factory=Range)
    help: str = ""

    @property
    def allowed(self) -> str:
        """The allowed values, in words."""
        words = [str(choice) for choice in self.choices]
        for kind in self.kinds:
            name = _KIND_NAMES.get(kind, f"a {kind.__name__}")
            words.append(f"{name} {self.range}".strip() if kind in (int, float) else name)
        return ", or ".join(dict.fromkeys(words)) or "anything"

    @property
    def about(self) -> str:
        """Its help, and what it allows."""
        allowed = f"Allowed: {self.allowed}." * bool(self.kinds or self.choices)
        return f"{self.help} {allowed}".strip()

    def parse(self, text: str) -> Any:
        """The value that `text` stands for after `name=`."""
        for choice in self.choices:
            if text.lower() == str(choice).lower():
                return choice
        if text.lower() in _KEYWORDS:
            return _KEYWORDS[text.lower()]
        if str not in self.kinds:
            for number in (int, float):
                with contextlib.suppress(ValueError):
                    return number(text)
        return text

    def check(self, value: Any, owner: str) -> Any:
        """The value as a plain Python object, if it is allowed."""
        if not (self.kinds or self.choices) or any(value == choice for choice in self.choices):
            return value
        if isinstance(value, numbers.Real) and not isinstance(value, bool):
            number: Any = value
            if number in self.range and int in self.kinds and number == int(number):
                return int(number)
            if number in self.range and float in self.kinds:
                return float(number)
        elif isinstance(value, tuple(kind for kind in self.kinds if kind is not int)):
            return value
        got = reprlib.repr(value)  # Lists that share their items can have an endless repr.
        raise ParameterError(f"{owner}: {self.name} must be {self.allowed}; got {got:.200}")


def unaliased(hint: Any) -> Any:
    """What a name from a `type` statement stands for."""
    return unaliased(hint.__value__) if isinstance(hint, typing.TypeAliasType) else hint


def _read_hint(parameter: Parameter, hint: Any) -> Parameter:
    hint = unaliased(hint)
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (Annotated, typing.Union, types.UnionType):
        return functools.reduce(_read_hint, arguments, parameter)
    if origin is Literal:
        return dataclasses.replace(parameter, choices=parameter.choices + arguments)
    if isinstance(hint, Range):
        return dataclasses.replace(parameter, range=hint)
    if isinstance(hint, str):
        return dataclasses.replace(parameter, help=hint)
    kind = origin or hint
    if isinstance(kind, type) and kind is not Any and kind not in parameter.kinds:
        return dataclasses.replace(parameter, kinds=(*parameter.kinds, kind))
    return parameter


@functools.cache
def _parameters(constructor: Callable[..., None], owner: type) -> dict[str, Parameter]:
    hints: dict[str, Any] = {}
    if issubclass(owner, Configurable):
        source = constructor if has_own_constructor(owner) else owner
        hints = typing.get_type_hints(source, include_extras=True)
    _, *arguments = inspect.signature(constructor).parameters.values()
    return {
        argument.name: _read_hint(
            Parameter(argument.name, argument.default), hints.get(argument.name)
        )
        for argument in arguments
        if argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    }


def parameters_of(cls: Any) -> dict[str, Parameter]:
    """The constructor arguments of any class, by name."""
    return _parameters(cls.__init__, cls)


def has_own_constructor(cls: type) -> bool:
    return any(
        "__init__" in vars(base) and "__dataclass_fields__" not in vars(base)
        for base in cls.__mro__
        if issubclass(base, Configurable)
    )


def _checking(constructor: Callable[..., None], owner: type) -> Callable[..., None]:
    @functools.wraps(constructor)
    def checked(self: object, *args: Any, **kwargs: Any) -> None:
        parameters, label = _parameters(constructor, owner), type(self).__name__
        for name in kwargs.keys() - parameters.keys():
            if not inspect.getfullargspec(constructor).varkw:
                raise unknown(f"{label} parameter", name, parameters)
        try:
            call = inspect.signature(constructor).bind(self, *args, **kwargs)
        except TypeError as error:
            raise ParameterError(f"{label}: {error}") from None
        for name, value in call.arguments.items():
            if name in parameters and value is not parameters[name].default:
                call.arguments[name] = parameters[name].check(value, label)
        constructor(*call.args, **call.kwargs)
        # river's clone and repr read each argument back under its own name.
        for name, parameter in parameters.items():
            if type(self) is owner and not hasattr(self, name):
                setattr(self, name, call.arguments.get(name, parameter.default))

    return checked


def _document(cls: Any) -> None:
    """For `help`: a plain signature, and the parameters in the docstring, as numpydoc has them."""
    parameters, signature = parameters_of(cls).values(), inspect.signature(cls.__init__)
    plain = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    cls.__init__.__signature__ = inspect.Signature(plain)
    text = inspect.cleandoc(cls.__doc__ or "")
    if parameters and not text.startswith(f"{cls.__name__}(") and "Parameters\n---" not in text:
        entries = [
            f"{each.name}\n    {textwrap.fill(each.about, 92, subsequent_indent='    ')}"
            for each in parameters
        ]
        idea = idea_of(text)
        section = "\n".join(["Parameters", "-" * 10, *entries])
        cls.__doc__ = f"{idea}\n\n{section}\n\n{text[len(idea) :].strip()}"


def idea_of(docstring: str) -> str:
    """The text up to its first section or example."""
    return re.split(r"^(?:\w.*\n-{3,}$|>>> )", docstring, maxsplit=1, flags=re.MULTILINE)[0].strip()


@typing.dataclass_transform(eq_default=False)
class Configurable:
    """A class whose annotated attributes are its parameters, as in a dataclass.

    `radius: Annotated[float, Range(above=0), "Help."] = 1.0` gives the constructor argument, its
    check, and its text in `help` and `streamkit describe`. Checks that span parameters go in
    `__post_init__`.
    A class may write its own `__init__` instead; the annotations there count in the same way.
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if not has_own_constructor(cls):
            dataclasses.dataclass(cls, eq=False, repr=False)
        if "__init__" in vars(cls):
            cls.__init__ = _checking(cls.__init__, cls)  # type: ignore[method-assign]
            with contextlib.suppress(NameError):  # An annotation names what is not defined yet.
                _document(cls)

    @property
    def settings(self) -> dict[str, Any]:
        """The value of each parameter."""
        return {name: getattr(self, name) for name in parameters_of(type(self))}
