"""The times of rows, as seconds on the local clock."""

import datetime
import math
import numbers
import reprlib
from typing import Any

import numpy as np

from streamkit.arrays import Floats
from streamkit.errors import InputError
from streamkit.rows.chunk import Chunk

_EPOCH = datetime.datetime(1970, 1, 1)
LATEST = 1e11
"""In seconds, the year 5138. Larger numbers count thousandths, millionths or billionths."""


def in_seconds(counts: Any) -> Any:
    """Times since 1970, in whichever of the usual units."""
    for _ in range(3):
        counts = counts / (1 + 999 * (abs(counts) > LATEST))
    return counts


def to_seconds(time: Any) -> float:
    """A zone is dropped, since people and scheduled jobs follow the local clock."""
    if type(time) is float and abs(time) <= LATEST:
        return time
    if time is None or time != time:
        return math.nan
    try:
        if isinstance(time, np.datetime64):
            return float((time - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
        if isinstance(time, numbers.Real) and abs(seconds := in_seconds(float(time))) <= LATEST:
            return float(seconds)
        if not isinstance(moment := time, datetime.datetime):
            moment = datetime.datetime.fromisoformat(str(time))
        return float((moment.replace(tzinfo=None) - _EPOCH).total_seconds())
    except ValueError, OverflowError:
        raise InputError(
            f"t must be a datetime, ISO text or seconds since 1970; got {reprlib.repr(time)}"
        ) from None


def seconds_of(X: Any, t: Any, n_rows: int) -> Floats:
    """The times `t`, or else those that X has as a chunk or in its index, or else NaN."""
    if t is None and isinstance(X, Chunk):
        return np.full(n_rows, np.nan) if X.times is None else X.times
    if t is None and hasattr(getattr(X, "index", None), "tz_localize"):
        t = X.index
    if t is None:
        return np.full(n_rows, np.nan)
    if isinstance(t, str) or not hasattr(t, "__len__") or len(t) != n_rows:
        raise InputError(f"t must have one time for each of the {n_rows:,} rows")
    if getattr(getattr(t, "dtype", None), "str", "")[1:2] == "M":
        return np.asarray((np.asarray(t) - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    return np.fromiter(map(to_seconds, t), np.float64, n_rows)
