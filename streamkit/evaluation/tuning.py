"""Lists and ranges of a parameter's values, and the candidates that a budget allows."""

import itertools
import math
import re
from collections.abc import Mapping

import numpy as np
lazy from scipy.stats import qmc

from streamkit.errors import ParameterError

CLASSES = re.compile(r"(?<![^\[,\s])classes(?![^\],\s])")
"""As a value, or an item of a list, the stream's true number of classes."""

_NUMBER = r"\s*([-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?)\s*"
_RANGE = re.compile(rf"{_NUMBER}\.\.{_NUMBER}", re.IGNORECASE)
# A range whose ends are this many times apart is searched by ratios.
_WIDE = 10


def is_search_space(text: str) -> bool:
    """Whether a value is a list, as `[1,2,5]`, or a range, as `0.01..1`."""
    return text.startswith("[") or bool(_RANGE.fullmatch(text))


def _listed(name: str, text: str) -> list[str]:
    values = [each.strip() for each in text[1:-1].split(",")]
    if not (text.endswith("]") and all(values)):
        raise ParameterError(f"write the values of {name} as [a,b,c]; got {text!r:.60}")
    return values


def _value_at(name: str, text: str, share: float) -> str:
    if not (ends := _RANGE.fullmatch(text)):
        values = _listed(name, text)
        return values[int(share * len(values))]
    low, high = map(float, ends.groups())
    if not low < high < math.inf:
        raise ParameterError(f"the range of {name} must rise; got {text}")
    is_whole = high - low > 1 and all(end.lstrip("+-").isdigit() for end in ends.groups())
    if is_whole:
        low, high = low - 0.499, high + 0.499
    is_wide = low > 0 and high >= _WIDE * low
    value = low * (high / low) ** share if is_wide else low + share * (high - low)
    return str(round(value)) if is_whole else repr(float(f"{value:.4g}"))


def candidates(options: Mapping[str, str], budget: int) -> list[dict[str, str]]:
    """Up to `budget` choices for the open options: all there are, or a Latin hypercube."""
    spaces = {name: text for name, text in options.items() if is_search_space(text)}
    if all(text.startswith("[") for text in spaces.values()):
        lists = [_listed(*each) for each in spaces.items()]
        if math.prod(map(len, lists)) <= budget:
            return [dict(zip(spaces, each, strict=True)) for each in itertools.product(*lists)]
    sampler = qmc.LatinHypercube(len(spaces), scramble=False, rng=np.random.default_rng(0))
    drawn = (
        tuple(_value_at(*space, share) for space, share in zip(spaces.items(), row, strict=True))
        for row in sorted(sampler.random(budget).tolist())
    )
    return [dict(zip(spaces, each, strict=True)) for each in dict.fromkeys(drawn)]
