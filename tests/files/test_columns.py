import logging
import statistics

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import streamkit
from streamkit.preprocessing.spread import spreads
from tests.files.reading import assert_same, read, table


def scaled(tmp_path, **columns):
    return read(tmp_path, pd.DataFrame(columns).to_csv(index=False), scale="auto")


def test_each_kind_of_column_is_named(tmp_path, caplog):
    caplog.set_level(logging.INFO, "streamkit")
    rng, n = np.random.default_rng(1), 300
    frame = pd.DataFrame(
        {
            "n": np.arange(n),
            "user_id": rng.integers(10**6, size=n),
            "when": pd.date_range("2024-01-01", periods=n, freq="h"),
            "ts": 1_700_000_000 + rng.integers(99, size=n),
            "note": [f"note {i}" for i in range(n)],
            "hour": np.arange(n) % 24,
            "site": rng.choice(["a", "b"], n),
            "void": None,
            "class": rng.integers(2, size=n),
        }
    )
    assert set(read(tmp_path, frame.to_csv())) == {"hour", "site=a", "site=b", "y"}
    assert caplog.messages == [
        "Numeric: hour",
        "Nominal: site",
        "Label: class",
        "Left out as dates or times: when, ts",
        "Left out as row identifiers: index, n, user_id",
        "Left out as free text or identifiers, unless their values come to repeat: note",
        "Left out while they are empty: void",
        "Scaling: none; the values are left as they are",
    ]
    assert set(table(tmp_path / "data.csv", columns=["n", "ts", "class"])) == {"n", "ts", "class"}


def test_levels_are_capped(tmp_path, caplog):
    caplog.set_level(logging.INFO, "streamkit")
    found = read(tmp_path, "k,v\n" + "".join(f"v{i},1\ncommon,2\n" * 2 for i in range(150)))
    assert len(found) == 1 + 100
    assert sum(values[-2] for name, values in found.items() if name != "v") == 0
    assert "first 100 levels" in caplog.text


def test_the_label_may_stand_anywhere(tmp_path):
    expected = {"a": [1, 3], "b": [2, 4], "y": [7, -1]}
    assert_same(read(tmp_path, "g,a,b\n7,1,2\n-1,3,4\n", label="g"), expected)
    assert_same(read(tmp_path, "a,b,label\n1,2,7.0\n3,4,-1\n"), expected)
    assert list(read(tmp_path, "a,label\n1,2\n", label="none")) == ["a", "label"]


@pytest.mark.parametrize(
    ("labels", "flags"),
    [("0 1", [0, 1]), ("normal. smurf.", [0, 1]), ("0 1 2 noise", [0, 0, 0, 1])],
)
def test_which_labels_are_anomalies(tmp_path, labels, flags):
    (path := tmp_path / "a.csv").write_text("x,class\n1," + "\n1,".join(labels.split()))
    stream = streamkit.make_stream(path)
    assert stream.is_anomaly(next(stream.chunks()).labels).tolist() == flags


def test_units_and_a_spike_do_not_decide(tmp_path):
    a, b = np.random.default_rng(1).normal(size=(2, 200))
    b[0] = 1e12
    found = scaled(tmp_path, a=a * 1e-3, b=b * 1e4, rare=(np.arange(200) % 99 == 5) * 500)
    assert found["a"].std() == pytest.approx(found["b"][1:].std(), rel=0.3)
    assert found["rare"].max() == 1


def plain_spread(column):
    values = sorted(column[~np.isnan(column)])
    middle = statistics.median_low(values) if values else np.nan
    others = [value for value in values if value != middle]
    if len(others) < 8:
        return np.nan
    if 2 * len(others) < len(values):
        values = sorted([middle, *others])
    return max(values[-2], middle) - min(values[1], middle)


@given(
    arrays(
        float,
        st.tuples(st.integers(0, 23), st.integers(0, 6)),
        elements=st.sampled_from([np.nan, 0, 0, 0, 1, -2.5, 70]),
        fill=st.nothing(),
    )
)
def test_the_spreads_of_many_columns_are_those_of_each(rows):
    np.testing.assert_array_equal(spreads(rows)[1], list(map(plain_spread, rows.T)))


def test_columns_that_share_a_unit_are_left_alone(tmp_path, data):
    path = data / "rbf/moa_rbf_d20_s1.csv.gz"
    assert_same(table(path, scale="auto"), table(path))


def test_a_column_that_varies_late_gets_a_unit_and_stays_put(tmp_path):
    a, late = np.random.default_rng(1).random((2, 21_000))
    late[:15_000] = 0
    found = scaled(tmp_path, a=a, late=7e6 + late * 1e6)["late"]
    assert np.ptp(found[:15_000]) < 0.1
    assert np.ptp(found) == pytest.approx(1, rel=0.2)
