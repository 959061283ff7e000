"""Bookkeeping around the four operations that a learner's author writes.

The author's code handles only the sketch. These wrappers keep the rest of the learner in step,
whether an operation is called by the base class or directly by a user.
"""

import copy
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from streamkit.contracts.merging import merge
from streamkit.errors import ParameterError
from streamkit.state.parameters import Parameter, parameters_of

Operation = Callable[..., Any]


def _init(operation: Operation, learner: Any, n_features: int) -> None:
    learner._begin(n_features)
    operation(learner, n_features)


def _update(operation: Operation, learner: Any, X: Any, w: Any = None) -> None:
    learner._before_update(X)
    learner._answer = None
    learner.n_rows += len(X)
    operation(learner, X, np.ones(len(X)) if w is None else w)


def _query(operation: Operation, learner: Any) -> Any:
    answer = operation(learner) if learner.n_rows else learner._empty_answer()
    if not isinstance(answer, wanted := learner._answer_type):
        owner, got = type(learner).__name__, type(answer).__name__
        raise ParameterError(f"{owner}: query must return a streamkit.{wanted.__name__}; got {got}")
    learner._answered(answer)
    return answer


def _wrapped(operation: Operation, bookkeeping: Operation, name: str) -> Operation:
    @functools.wraps(operation)
    def wrapper(learner: Any, *args: Any, **kwargs: Any) -> Any:
        if getattr(type(learner), name) is not wrapper:
            # A subclass calls through super(), and its own wrapper keeps the books.
            return operation(learner, *args, **kwargs)
        return bookkeeping(operation, learner, *args, **kwargs)

    return wrapper


def wrap_operations(cls: type) -> None:
    """Wrap those of `init`, `update`, `query` and `merge` that the class has been given."""
    for bookkeeping in (_init, _update, _query, merge):
        name = bookkeeping.__name__.lstrip("_")
        operation = getattr(cls, name)
        inherited = name not in vars(cls) and hasattr(operation, "__wrapped__")
        if not inherited and not operation.__qualname__.startswith("Sketch."):
            setattr(cls, name, _wrapped(operation, bookkeeping, name))


class _Fixed:
    """A parameter that is checked whenever it is set, and fixed once state is built on it."""

    def __init__(self, owner: Any, parameter: Parameter) -> None:
        self._owner, self._parameter, self._name = owner, parameter, parameter.name
        self.__doc__ = ""  # `help` has the parameters in the class's docstring.

    def __get__(self, learner: Any, _: type) -> Any:
        default = self._parameter.default
        return default if learner is None else vars(learner).get(self._name, default)

    def __set__(self, learner: Any, value: Any) -> None:
        held, name, label = vars(learner), self._name, type(learner).__name__
        if name in held and (value := self._parameter.check(value, label)) != held[name]:
            if learner.features and name not in learner._mutable_attributes:
                raise ParameterError(
                    f"{label}: {name} cannot change once the model has learned; "
                    f"start a new one with clone({{{name!r}: {value!r}}})"
                )
            vars(trial := copy.copy(learner))[name] = value
            getattr(self._owner, "__post_init__", id)(trial)
            learner._answer = None
        held[name] = value


def fix_parameters(cls: type) -> None:
    """For a class with a form: its kernels trust that arrays and parameters agree."""
    for name, parameter in parameters_of(cls).items():
        setattr(cls, name, _Fixed(cls, parameter))
