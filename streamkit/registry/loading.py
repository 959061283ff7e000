"""Importing other people's classes, with an error that says whose they are and what is wrong."""

import importlib
import inspect
import pkgutil
from typing import Any, Literal

from streamkit.errors import ParameterError, unknown
from streamkit.registry.crashes import in_one_line

type Kind = Literal["learner", "stream", "measure"]
KINDS: tuple[Kind, ...] = ("learner", "stream", "measure")

# Each is imported only when its kind is asked for.
_BASES: dict[Kind, tuple[str, ...]] = {
    "learner": ("river.base:Clusterer", "river.base:AnomalyDetector"),
    "stream": ("river.datasets.base:Dataset",),
    "measure": ("streamkit:Measure",),
}
_ADVISED_BASE: dict[Kind, str] = {
    "learner": "streamkit.Clusterer or streamkit.Detector, or river's Clusterer or "
    "AnomalyDetector, or be an estimator in scikit-learn's style",
    "stream": "streamkit.Stream",
    "measure": "streamkit.Measure",
}


class WrongKind(ParameterError):
    """A name stands for something, but not for a class of the kind that was asked for."""

    @classmethod
    def given(cls, name: str, kind: Kind, wanted: Kind) -> WrongKind:
        return cls(f"{name} is a {kind}, and only a {wanted} is taken here; see `streamkit list`")


def _is_a(kind: Kind, found: Any) -> bool:
    bases = tuple(map(pkgutil.resolve_name, _BASES[kind]))
    is_estimator_class = kind == "learner" and is_estimator(found)
    return isinstance(found, type) and (issubclass(found, bases) or is_estimator_class)


def is_estimator(thing: Any) -> bool:
    """Whether a class or an object works on matrices, as scikit-learn's do."""
    methods = ("predict", "fit_predict", "score_and_learn")
    return hasattr(thing, "get_params") and any(hasattr(thing, name) for name in methods)


def load_class(kind: Kind, module: str, attribute: str, label: str) -> type[Any]:
    """A class of the right kind from a module. Errors call it `label`."""
    try:
        imported = importlib.import_module(module)
        found: Any = imported
        for part in attribute.split("."):
            found = getattr(found, part, None)
    except (Exception, SystemExit) as error:
        raise ParameterError(f"cannot load {label}: {in_one_line(error)}") from error
    if found is None:
        classes = (name for name, value in vars(imported).items() if isinstance(value, type))
        raise ParameterError(f"cannot load {label}: {unknown('class', attribute, classes)}")
    if not _is_a(kind, found):
        for other in KINDS:
            if _is_a(other, found):
                raise WrongKind.given(label, other, kind)
        raise WrongKind(f"{label} is no {kind}: it must subclass {_ADVISED_BASE[kind]}")
    if inspect.isabstract(found):
        lacking = ", ".join(sorted(vars(found)["__abstractmethods__"]))
        raise ParameterError(f"{label} is not complete: it must define {lacking}")
    cls: type[Any] = found
    return cls
