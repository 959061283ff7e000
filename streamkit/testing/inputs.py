"""The promises about awkward input: units, bad values, unknown values and parameters."""

import math
import numbers
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from streamkit.state.parameters import Parameter, parameters_of
from streamkit.testing.check import BrokenPromise, Check, NotJudged, require
from streamkit.testing.sameness import require_same
from streamkit.testing.subject import TOLERANCE, Subject


def require_as_good(subject: Subject, quality: float, usual: float, circumstance: str) -> None:
    if usual < subject.chance + 2 * TOLERANCE:
        raise NotJudged(f"{subject.measure} is only {usual:.2f} to begin with")
    require(
        quality >= usual - TOLERANCE,
        f"{subject.measure} falls from {usual:.2f} to {quality:.2f} {circumstance}",
    )


@Check
def check_units(subject: Subject) -> str | None:
    """Units do not matter."""
    rows = subject.rows()
    usual = subject.quality(subject.taught(rows))
    changes = [(1e-6, 0.0), (1e6, 0.0)] * (not subject.cls.fixed_spread)
    changes += [(1.0, 1e9 * subject.unit)] * (not subject.cls.depends_on_origin)
    for factor, offset in changes:
        change = f"{offset:g} is added" if offset else f"rows are multiplied by {factor:g}"
        quality = subject.quality(subject.taught(rows * factor + offset), factor, offset)
        require_as_good(subject, quality, usual, f"when {change}")
        rescaled = subject.taught(rows)
        rescaled.rescale(dict.fromkeys(subject.names, (factor, offset)))
        quality = subject.quality(subject.taught(rows * factor + offset, rescaled), factor, offset)
        require_as_good(subject, quality, usual, f"when {change} in mid-stream (see remap)")
    excuses = ["excused from the shift: depends_on_origin"] * subject.cls.depends_on_origin
    excuses += ["excused from other units: fixed_spread"] * bool(subject.cls.fixed_spread)
    return "; ".join(excuses) or None


@Check
def check_bad_input(subject: Subject) -> None:
    """Bad input loses nothing."""
    rows, more = subject.rows(subject.n_rows + 17), subject.rows()
    clean, offended = subject.taught(rows), subject.taught(rows)
    for bad in (math.inf, -math.inf, "text"):
        x = subject.dicts(rows[:1])[0] | {"x1": bad}
        _require_refusal(offended.learn_one, x, f"learn_one with x1={bad!r}", "x1")
    chunk = subject.named(more)
    chunk.points[-1, 1] = math.inf
    _require_refusal(offended.learn_many, chunk, "learn_many with x1=inf", "x1")
    require_same(
        subject, subject.taught(more, clean), subject.taught(more, offended), "after a refused call"
    )
    usual = subject.quality(clean)
    for position, value in ((len(rows) - 1, 1e90), (len(rows) - 1, -1e9), (0, 1e90)):
        spiked = rows.copy()
        spiked[position, 1] = value
        learner = subject.taught(more, subject.taught(spiked))
        while (quality := subject.quality(learner)) < usual - TOLERANCE:
            if learner.n_rows > subject.patience:
                break
            subject.taught(subject.rows(), learner)
        harm = (
            f"{learner.n_rows - position:,} rows after one value of {value:g} in row {position:,}"
        )
        require_as_good(subject, quality, usual, harm)


def _require_refusal(call: Callable[[Any], object], given: Any, what: str, name: str) -> None:
    try:
        call(given)
    except ValueError as error:
        require(name in str(error), f"the error for {what} does not name {name}: {error}")
    else:
        raise BrokenPromise(f"{what} raises no ValueError")


@Check
def check_missing(subject: Subject) -> None:
    """Missing is not zero, and a new feature is adopted."""
    offset = 0.0 if subject.cls.depends_on_origin else 100.0
    rows = subject.rows() + offset
    usual = subject.quality(subject.taught(rows), offset=offset)
    gappy = rows.copy()
    gappy[10::10, 0] = np.nan
    with_nan, with_none, without = subject.taught(gappy), subject.new(), subject.new()
    for x in subject.dicts(gappy):
        known = {name: value for name, value in x.items() if not math.isnan(value)}
        with_none.learn_one(dict.fromkeys(x) | known)
        without.learn_one(known)
    require_same(subject, with_nan, with_none, "between NaN and None")
    require_same(subject, with_nan, without, "between NaN and an absent key")
    quality = subject.quality(with_nan, offset=offset)
    require_as_good(subject, quality, usual, "when one row in ten lacks a value")

    widened = subject.taught(rows[:, :-1])
    while widened.n_rows < subject.patience:
        subject.taught(subject.rows() + offset, widened)
        require(widened.features == subject.names, "a feature that appears later is not adopted")
        if (quality := subject.quality(widened, offset=offset)) >= usual - TOLERANCE:
            return
    require_as_good(subject, quality, usual, "after a feature appears in mid-stream (see remap)")


@Check
def check_parameters(subject: Subject) -> None:
    """Parameters are checked at construction."""
    rows = subject.rows(1_000)
    subject.answers(subject.taught(rows))  # A crash here is no parameter's fault.

    def build(changes: dict[str, Any]) -> Any:
        return subject.new(**changes)

    _require_refusal(build, {"misspelt": 1}, "an unknown parameter", "misspelt")
    for name, parameter in parameters_of(subject.cls).items():
        for value in _awkward_values(parameter, subject.settings[name]):
            try:
                learner = build({name: value})
            except ValueError as error:
                require(name in str(error), f"the error for {name}={value!r} is only: {error}")
                continue
            try:
                subject.answers(subject.taught(rows, learner))
            except Exception as error:
                raise BrokenPromise(
                    f"{name}={value!r} is accepted, and fails later with {error!r}; "
                    "handle it, or rule it out by the parameter's type and Range"
                ) from error


def _awkward_values(parameter: Parameter, usual: object) -> Iterator[object]:
    """Each choice, None, and both sides of the lower bound: all must be refused, or work."""
    yield from parameter.choices
    if type(None) in parameter.kinds:
        yield None
    if {int, float} & {*parameter.kinds} or isinstance(usual, numbers.Real):
        lowest = max(parameter.range.low, parameter.range.above)
        yield from ("text", lowest - 1, lowest) if math.isfinite(lowest) else ("text", -1, 0)
