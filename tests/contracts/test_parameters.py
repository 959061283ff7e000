from typing import Annotated, Literal

import numpy as np
import pytest

from streamkit import ParameterError, Range
from streamkit.state.parameters import Configurable, parameters_of


class Declared(Configurable):
    size: Annotated[int | None, Range(1, 10), "How many."] = 3
    share: Annotated[float, Range(above=0, below=1)] = 0.5
    mode: Literal["fast", "none"] = "fast"
    name: str = "x"


class Written(Configurable):
    def __init__(self, size: Annotated[int, Range(1, 10)] = 3, anything=None):
        self.size, self.anything = size, anything


@pytest.mark.parametrize("cls", [Declared, Written])
@pytest.mark.parametrize("size", [0, 11, 2.5, True, "3", np.nan, np.inf])
def test_the_error_gives_the_name_and_the_range(cls, size):
    with pytest.raises(ParameterError, match="size must be an integer >= 1 and <= 10"):
        cls(size)


def test_open_bounds_are_left_out():
    with pytest.raises(ParameterError, match="share must be a number > 0 and < 1"):
        Declared(share=1)


@pytest.mark.parametrize("cls", [Declared, Written])
def test_a_misspelt_name_gets_the_closest(cls):
    with pytest.raises(ParameterError, match="did you mean 'size'"):
        cls(sizes=2)


def test_numbers_become_plain_python():
    made = Declared(np.int8(4), np.float32(0.25))
    assert [(value, type(value)) for value in (made.size, made.share)] == [(4, int), (0.25, float)]


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [("size", "NONE", None), ("size", "1e1", 10), ("mode", "None", "none"), ("name", "12", "12")],
)
def test_text_is_read_by_the_parameters_type(name, text, value):
    assert Declared(**{name: parameters_of(Declared)[name].parse(text)}).settings[name] == value
