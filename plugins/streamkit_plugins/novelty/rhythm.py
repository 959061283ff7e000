"""A daily or weekly rhythm, for the features in which it has proved itself."""

import math
from typing import Annotated

import numpy as np

from streamkit import FeatureMap, Floats, Ints, Range, Shape, State, inner_kernel, kernel

DAY = 86_400
FEWEST_TIMES = 16

_WIDTHS = np.array([300, 600, 900, 1_200, 1_800, 3_600, 7_200, 10_800, 14_400, 21_600, 43_200, DAY])
_CYCLES = 3
_NONE, _DAILY, _WEEKLY = range(3)
# A rhythm must bring the errors down to this share of those without it, and a weekly one to the
# second share of a daily one's. Errors are cubed, so that a short, high job counts.
_PROOF, _WEEKLY_PROOF = 0.5, 0.7
# One that is in use stays up to this share, so that a long fault does not disprove it.
_DISPROOF = 0.7
# An error counts up to this many standard deviations, or up to what a rhythm has foretold.
_LARGEST_ERROR = 3.0
_ERROR_MEMORY = 7 * DAY


@inner_kernel
def _usual(profile: Floats, phase: int, j: int, otherwise: float) -> float:
    """The median of the last three cycles, so that one odd day is not expected again."""
    a, b, c = profile[phase, 0, j], profile[phase, 1, j], profile[phase, 2, j]
    if np.isnan(c):
        return float(otherwise if np.isnan(a) else a if np.isnan(b) else (a + b) / 2)
    return float(max(min(a, b), min(max(a, b), c)))


@inner_kernel
def _phases(profile: Floats, slot: int) -> tuple[int, int]:
    """The lines of the profile for a slot of time: the day's come first, and then the week's."""
    per_day = len(profile) // 8
    return slot % per_day, per_day + slot % (7 * per_day)


@inner_kernel
def _slot(profile: Floats, time: float) -> int:
    # A tenth of a slot early still counts, since clocks that tick on the hour jitter around it.
    return math.floor(time * (len(profile) // 8) / DAY + 0.1)


@kernel
def _offsets(profile: Floats, periods: Ints, mean: Floats, times: Floats, guess: float) -> Floats:
    offsets = np.zeros((len(times), len(mean)))
    for row in range(len(times)):
        day, week = _phases(profile, _slot(profile, guess if np.isnan(times[row]) else times[row]))
        for j in range(len(mean)):
            if periods[j] != _NONE:
                usual = _usual(profile, day, j, mean[j])
                usual = _usual(profile, week, j, usual) if periods[j] == _WEEKLY else usual
                offsets[row, j] = usual - mean[j]
    return offsets


@kernel
def _learn(
    profile: Floats,
    errors: Floats,
    X: Floats,
    times: Floats,
    scaling: Floats,
    slot: int,
    count: int,
) -> tuple[int, int]:
    """Judge each way to foretell the rows, and add them. The latest `slot` has `count` rows."""
    for row in range(len(X)):
        if np.isnan(times[row]):
            continue
        now = _slot(profile, times[row])
        day, week = _phases(profile, now)
        kept = math.exp(-max(now - slot, 0) * DAY / (len(profile) // 8) / _ERROR_MEMORY)
        slot, count = now, count + 1 if now == slot else 1
        for j in range(X.shape[1]):
            value, mean = X[row, j], scaling[0, j]
            if count == 1:
                daily = _usual(profile, day, j, mean)
                weekly = _usual(profile, week, j, daily)
                most = max(_LARGEST_ERROR / scaling[1, j], abs(daily - mean), abs(weekly - mean))
                for period, foretold in enumerate((mean, daily, weekly)):
                    error = min(abs(value - foretold), most, 1e90) ** 3
                    errors[period, j] = kept * errors[period, j] + error
            for phase in (day, week):
                if count == 1:
                    profile[phase, 2, j], profile[phase, 1, j] = (
                        profile[phase, 1, j],
                        profile[phase, 0, j],
                    )
                    profile[phase, 0, j] = value
                else:
                    profile[phase, 0, j] += (value - profile[phase, 0, j]) / count
    return slot, count


class Rhythm(State):
    """Each feature's mean in each slot of the day and of the week, for the last three of either.

    `errors` has how badly the mean, the day and the week have foretold each feature, and `periods`
    which of them is in use.
    """

    class Form:
        profile: Annotated[Floats, Shape("8 * per_day", _CYCLES, "features")]
        errors: Annotated[Floats, Shape(3, "features")]
        periods: Annotated[Ints, Shape("features"), Range(_NONE, _WEEKLY)]
        mean: Annotated[Floats, Shape("features"), Range()]
        slot: Annotated[int, Range(-(10**12), 10**12)]
        count: Annotated[int, Range(0)]

        @staticmethod
        def its_day_has_slots(rhythm: Rhythm) -> bool:
            return len(rhythm.profile) >= 8

    def __init__(self, interval: float, n_features: int) -> None:
        """Slots are about as wide as the `interval` between rows, and at least five minutes."""
        width = _WIDTHS[min(int(_WIDTHS.searchsorted(0.9 * interval)), len(_WIDTHS) - 1)]
        self.profile = np.full((8 * (DAY // width), _CYCLES, n_features), np.nan)
        self.errors, self.mean = np.zeros((3, n_features)), np.zeros(n_features)
        self.periods: Ints = np.zeros(n_features, np.int64)
        self.slot = self.count = 0

    def learn(self, X: Floats, times: Floats, scaling: Floats) -> None:
        state = self.profile, self.errors
        self.slot, self.count = _learn(*state, X, times, scaling, self.slot, self.count)
        plain, daily, weekly = self.errors
        is_weekly = (weekly < _PROOF * plain) & (weekly < _WEEKLY_PROOF * daily)
        proven = np.where(is_weekly, _WEEKLY, (daily < _PROOF * plain) * _DAILY)
        stays = self.periods.choose(self.errors) < _DISPROOF * plain
        self.periods = np.where(proven, proven, self.periods * stays)
        self.mean = scaling[0].copy()

    def offsets(self, times: Floats) -> Floats:
        """How far each feature usually is from its mean. An unknown time is taken to be now."""
        now = self.slot * DAY / (len(self.profile) // 8)
        return _offsets(self.profile, self.periods, self.mean, times, now)

    def remap(self, mapping: FeatureMap) -> None:
        is_known = mapping.factor != 0
        self.profile = np.where(is_known, mapping.points(self.profile), np.nan)
        self.errors = np.ascontiguousarray(
            self.errors[:, mapping.source] * abs(mapping.factor) ** 3
        )
        self.periods, self.mean = self.periods[mapping.source] * is_known, mapping.points(self.mean)
