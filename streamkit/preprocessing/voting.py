"""The role of a column, by its name and its first values."""

import collections
import re
from collections.abc import Mapping, Sequence

import numpy as np

from streamkit.arrays import Floats, Ints
from streamkit.files import values
from streamkit.files.cells import Array, Origin

_VOTERS = 40
_FEWEST_COUNTS = 8

_VERDICT = re.compile(
    r"(?i:^((is|has)[\W_]?)?(anomal(y|ous)|outlier|attack|fraud)([\W_]?(flag|label))?$)"
)
_FLAGS = {"0", "1", "-1", "0.0", "1.0", "true", "false", "yes", "no", *values.VERDICTS}
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])id|^index|^unnamed: 0)$|[a-z]I[Dd]$")
_DATE = re.compile(r"(?i:(^|[\W_])(date|datetime|timestamp))$")
_TIME = re.compile(r"(?i:time|date|epoch|stamp|(^|[\W_])ts($|[\W_])|_at$|^t$)")
_TELLING = re.compile("|".join(each.pattern for each in (_IDENTIFIER, _TIME, _VERDICT)))


def n_voters(origin: Origin) -> int:
    """A pipe shows only one value."""
    return 1 if origin.live else _VOTERS


def voters(cells: Array, origin: Origin) -> tuple[Ints, list[str]]:
    """The rows and the text of the values that decide."""
    return values.first_values(cells, n_voters(origin))


def is_unix_time(number: float) -> bool:
    """From 1998 to 2096, in seconds or a thousandth, millionth or billionth of one."""
    return any(9e8 <= number / 1000**power < 4e9 for power in range(4))


def unit_of(voters: Sequence[str]) -> str:
    """The commonest unit. Nought is often written without one."""
    parts = map(values.split_unit, voters)
    units = [unit for digits, unit in parts if unit or digits.strip("0.,")]
    return next((unit for unit, _ in collections.Counter(units).most_common(1)), "")


def is_counter(name: str, numbers: Floats) -> bool:
    """Whether the known values of a column only count rows or time, up or down."""
    steps = np.diff(numbers := numbers[~np.isnan(numbers)])
    if len(numbers) < _FEWEST_COUNTS or numbers[-1] == numbers[0]:
        return False
    steps *= np.sign(numbers[-1] - numbers[0])
    if is_unix_time(numbers[0]):  # Events may share a second, or be logged a little late.
        return bool(np.abs(steps).sum() <= max(len(steps) ** 0.5 / 2, 1.001) * steps.sum())
    if steps.min() < 0 or 2 * np.count_nonzero(steps) <= len(steps):
        return False
    # A table that is sorted by a measurement rises too, but in fractions and uneven steps.
    is_even = np.mean(np.isclose(steps, np.median(steps))) >= 0.9
    return bool(is_even or _TIME.search(name) or not np.any(numbers % 1))


def role_of(name: str, voters: Sequence[str], chosen: bool) -> str:
    """By the majority of the values, so that a typo makes a bad row and not a nominal column.

    The name of a column that the user has `chosen` does not count against it.
    """
    if not chosen and _VERDICT.fullmatch(name) and _FLAGS.issuperset(map(str.lower, voters)):
        return "label"
    if 2 * sum(map(values.is_number, voters)) < len(voters):
        return "date" if 2 * sum(map(values.is_date, voters)) > len(voters) else "text"
    first = values.to_number(voters[0], ".")
    if chosen or first is None:
        return "number"
    if _DATE.search(name) or (_TIME.search(name) and is_unix_time(first)):
        return "date"
    return "identifier" if _IDENTIFIER.search(name) and first.is_integer() else "number"


def plainly_numeric(columns: Mapping[str, Array], count: int) -> set[str]:
    """The columns that need no vote of their own: plain numbers, under a name that says nothing."""
    names = [name for name in columns if not _TELLING.search(name)]
    heads = [columns[name][:count] for name in names]
    found = zip(names, values.map_columns(values.are_plain_numbers, heads, ".,"), strict=True)
    return {name for name, plain in found if 2 * np.count_nonzero(plain) > len(plain)}
