"""A label column, as the integers that measures take."""

import logging
import re
from collections.abc import Hashable, Sequence

import numpy as np

from streamkit.arrays import NOISE, Bools, Ints
from streamkit.errors import InputError
from streamkit.files.cells import Array
from streamkit.files.values import to_text, word_of

MAX_LABELS = 10_000

_NORMAL = {"normal", "benign", "inlier", "ok", "false", "no"}
_ANOMALOUS = {"anomaly", "anomalous", "outlier", "attack", "true", "yes"}


class Labels:
    """Numbers the labels as they first appear. `noise` and `-1` are noise."""

    def __init__(self) -> None:
        self._codes: dict[Hashable, int] = {}
        self.names: dict[int, Hashable] = {}
        self._were_anomalies: set[int] = set()
        self._first_spellings: dict[str, tuple[str, str]] = {}
        self._has_told = False

    def of_values(self, values: Sequence[Hashable]) -> Ints:
        codes = {value: self._code(str(value), False) for value in dict.fromkeys(values)}
        return np.fromiter(map(codes.__getitem__, values), np.int64)

    def of_cells(self, cells: Array, declared: bool) -> Ints:
        text = to_text(cells, ("", "?")).fill_null("").dictionary_encode()
        codes = [self._code(label, declared) for label in text.dictionary.to_pylist()]
        return np.array(codes, dtype=np.int64)[np.asarray(text.indices, dtype=np.int64)]

    def _code(self, text: str, declared: bool) -> int:
        whole = not declared and re.fullmatch(r"(0|-?[1-9][0-9]{0,17})([.,]0+)?", text)
        name = int(whole[1]) if whole else text or None
        key = name if whole or declared else self._spelling(text)
        if key not in self._codes:
            if len(self._codes) >= MAX_LABELS:
                raise InputError(f"the label has more than {MAX_LABELS:,} distinct values")
            # A declared -1 is a class, as in {1, -1}.
            code = NOISE if name == NOISE or text.lower() == "noise" else len(self._codes)
            self._codes[key], self.names[code] = code, name
        return self._codes[key]

    def _spelling(self, text: str) -> str:
        """`Setosa` and `SETOSA` are `setosa`, but nobody writes `hId` for `hid`."""
        word = word_of(text)
        is_plain = text in (text.lower(), text.upper(), text.capitalize(), text.title())
        key = word if is_plain else text.rstrip(".")
        first, first_key = self._first_spellings.setdefault(word, (text, key))
        if first.rstrip(".") != text.rstrip(".") and not self._has_told:
            self._has_told, taken = True, "one class" if key == first_key else "two classes"
            logging.getLogger("streamkit").info(
                f"The labels {first!r:.60} and {text!r:.60} differ only in case, and are {taken}."
            )
        return key

    def is_anomaly(self, labels: Ints) -> Bools:
        """Noise; the 1 of 0 and 1; a label that says so; or any but one that says normal."""
        known = {code: name for code, name in self.names.items() if name is not None}
        words = {code: word_of(str(name)) for code, name in known.items()}
        if set(words.values()) <= {"0", "1"}:
            anomalous = [code for code, word in words.items() if word == "1"]
        elif _NORMAL.intersection(words.values()):
            anomalous = [code for code, word in words.items() if word not in _NORMAL]
        else:
            anomalous = [code for code, word in words.items() if word in _ANOMALOUS]
        if not self._were_anomalies <= {*anomalous}:
            raise InputError(
                "the labels began as 0 or 1, and then took other values; mark anomalies by 1"
            )
        self._were_anomalies = {*anomalous}
        return np.isin(labels, [NOISE, *anomalous])
