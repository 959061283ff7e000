"""The settings of a learner or stream, and their form in JSON."""

import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from river import base

from streamkit.state.parameters import parameters_of


def settings_of(thing: Any) -> dict[str, Any]:
    """The constructor arguments of a learner, stream or measure; for a pipeline, its steps."""
    if isinstance(steps := getattr(thing, "steps", None), Mapping):
        return dict(steps)
    if hasattr(thing, "get_params"):
        return dict(thing.get_params(deep=False))
    names = parameters_of(type(thing))
    return {name: getattr(thing, name) for name in names if hasattr(thing, name)}


def jsonable(value: Any) -> Any:
    """NaN becomes None. A model inside a model becomes its class and settings."""
    if isinstance(value, np.generic | np.ndarray):
        return jsonable(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, base.Base):
        cls = type(value)
        return {"class": f"{cls.__module__}.{cls.__qualname__}", **jsonable(settings_of(value))}
    return os.fspath(value) if isinstance(value, os.PathLike) else repr(value)
