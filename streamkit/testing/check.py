"""A check: one promise, tried on one learner, with a failure that says how to see it again."""

import inspect
import os
import shlex
from collections.abc import Callable
from typing import Any

from streamkit.contracts.learner import Learner
from streamkit.errors import ParameterError
from streamkit.registry import local_files, make_learner
from streamkit.registry.crashes import in_one_line
from streamkit.state.parameters import parameters_of
from streamkit.testing.subject import Subject

NOT_JUDGED = "not judged"


class BrokenPromise(AssertionError):
    """A learner failed a check."""


class NotJudged(Exception):
    """A check cannot tell, since it compares with a result that is no better than chance."""


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise BrokenPromise(otherwise)


class Check:
    """Call it with a learner or its text form. The learner is only a pattern, and stays as it is.

    It returns a remark if some or all of the check does not apply, and otherwise None.
    """

    def __init__(self, attempt: Callable[[Subject], str | None]) -> None:
        self._attempt = attempt
        self.__name__, self.__doc__ = attempt.__name__, attempt.__doc__
        self.name = attempt.__name__.removeprefix("check_").replace("_", "-")
        self.promise = str(attempt.__doc__).splitlines()[0]

    def __repr__(self) -> str:
        return self.__name__

    def __call__(self, learner: Learner[Any] | str) -> str | None:
        pattern = make_learner(learner) if isinstance(learner, str) else learner
        if not isinstance(pattern, Learner):
            raise ParameterError(
                f"the checks need a streamkit.Clusterer or streamkit.Detector; got {learner!r}"
            )
        try:
            return self._attempt(Subject(pattern))
        except NotJudged as reason:
            return f"{NOT_JUDGED}: {reason}"
        except Exception as error:
            text = learner if isinstance(learner, str) else _text_form(pattern)
            raise BrokenPromise(
                f"{self.promise}\n{_finding(error)}\n"
                f"To see it again: streamkit check {shlex.quote(text)} --only {self.name}"
            ) from (None if isinstance(error, BrokenPromise) else error)


def _finding(error: Exception) -> str:
    if isinstance(error, BrokenPromise):
        return f"But {error}."
    return f"But it raised {in_one_line(error)}"


def _text_form(learner: Learner[Any]) -> str:
    cls = type(learner)
    name = f"{cls.__module__}.{cls.__name__}"
    module = inspect.getmodule(cls)
    file = getattr(module, "__file__", None)
    # A command sees neither the current folder nor a test's sys.path.
    if file and (local_files.path_of(cls.__module__) or not getattr(module, "__package__", "")):
        name = f"{os.path.relpath(file)}:{cls.__name__}"
    changed = [
        f"{key}={value}"
        for key, parameter in parameters_of(cls).items()
        if (value := getattr(learner, key, parameter.default)) != parameter.default
    ]
    return f"{name}:{','.join(changed)}".removesuffix(":")
