"""Values are read as they were meant, or refused by name."""

import logging

import numpy as np
import openpyxl
import pandas as pd
import pytest

from streamkit import InputError
from tests.files.reading import assert_same, piped, read, table


def column(*cells):
    return "v,other\n" + "".join(f'"{cell}",{index % 2}\n' for index, cell in enumerate(cells))


@pytest.mark.parametrize(
    "cells",
    [
        ("$1,038.93", "-$477.80", "$0"),
        ("$1,038.93", "($477.80)", "0"),
        ("1.038,93 €", "-477,80 €", "0 €"),
        ("¥1038.93", "¥-477.8", "¥0"),
        ("CHF 1'038.93", "CHF -477.80", "CHF 0"),
        ("R$ 1.038,93", "R$ 477,80-", "0"),
        ("1038.93 kg", "-477.8 kg", "0 kg"),
        ("1038.93°C", "\u2212477.8°C", "0°C"),
        ("1038.93ms", "-477.8ms", "0ms"),
        ("1038.93 m/s", "-477.8 m/s", "0"),
        ("1038.93%", "-477.8 %", "0"),
    ],
)
def test_a_column_may_have_one_unit(tmp_path, cells):
    assert read(tmp_path, column(*cells))["v"].tolist() == [1038.93, -477.8, 0]


@pytest.mark.parametrize(
    "cells",
    [("50%", "7%", "0.5"), ("0.5", "0.7", "50%"), ("$5", "$6", "€7"), ("5 s", "6 s", "7 ms")],
)
def test_two_units_in_a_column_are_refused(tmp_path, cells):
    with pytest.raises(InputError, match=r"line 4, column 'v'.*unit"):
        read(tmp_path, column(*cells))
    with piped(column(*cells).encode(), [9]), pytest.raises(InputError, match="line 4, column 'v'"):
        table("-")


def test_names_that_begin_with_a_digit_are_levels(tmp_path):
    assert {"v=2xx", "v=5xx"} < set(read(tmp_path, column(*["2xx", "5xx"] * 4)))


def test_each_file_has_its_own_decimal_mark(tmp_path):
    (tmp_path / "p1.csv").write_text("a,b\n40.8,2.026\n")
    (tmp_path / "p2.csv").write_text("a;b\n43,350;2,065\n")
    (tmp_path / "p3.csv").write_text("a\tb\n1.5\t1,000.5\n")
    assert_same(table(tmp_path / "p*"), {"a": [40.8, 43.35, 1.5], "b": [2.026, 2.065, 1000.5]})


@pytest.mark.parametrize("delimiter", "\t|;")
@pytest.mark.parametrize("n_rows", [1, 200_000])
def test_points_that_may_part_thousands_are_refused(tmp_path, delimiter, n_rows):
    text = ("a,b\n" + "4.039,1\n" * n_rows + "956,2\n").replace(",", delimiter)
    with pytest.raises(InputError, match=r"column 'a'.*--decimal"):
        read(tmp_path, text, on_error="skip")
    assert read(tmp_path, text, decimal="comma")["a"][[0, -1]].tolist() == [4039, 956]


def test_words_and_then_numbers_are_no_levels(tmp_path):
    text = column(*["OFF"] * 500, *np.arange(100) * 37 % 100 * 1.5)
    with pytest.raises(InputError, match="line 2, column 'v': 'OFF' is not a number"):
        read(tmp_path, text)
    assert read(tmp_path, text, on_error="skip")["v"][-1] == 94.5


def test_a_ragged_row_is_no_comment(tmp_path):
    for text in ("id,a,b\n#1,2,3\n#2\n", "id,a,b\nx,2,3\n#2,4\n", "id,a,b\n# 1,2,3\n# 2,4\n"):
        with pytest.raises(InputError, match="line 3: the row has"):
            read(tmp_path, text)
    assert_same(read(tmp_path, "a,b,c\n1,2,3\n#paused, sorry\n"), {"a": [1], "b": [2], "c": [3]})


@pytest.mark.parametrize("n_between", [0, 300])
def test_a_stray_quote_swallows_no_rows(tmp_path, n_between):
    text = 'a,note\n1,ok\n2,"6 inch\n' + "3,ok\n" * n_between + '4,pipe 6"\n5,ok\n'
    with pytest.raises(InputError, match="line 3: a quote"):
        read(tmp_path, text)
    assert len(read(tmp_path, text, on_error="skip")["a"]) == n_between + 3


STEPS = np.random.default_rng(0).integers(1, 60, 300)


@pytest.mark.parametrize(
    "values",
    [
        1_700_000_000 + STEPS.cumsum(),
        1_700_000_000 + np.arange(300) // 5,
        1_700_000_000.5 + 30 * np.arange(300) + STEPS,
        1_700_000_000_000 - STEPS.cumsum(),
        5_000 + STEPS.cumsum(),
        np.arange(300) / 10,
    ],
)
def test_a_time_or_serial_number_is_left_out_under_any_name(tmp_path, values):
    text = pd.DataFrame({"v": STEPS, "created": values}).to_csv(index=False)
    assert list(read(tmp_path, text)) == ["v"]


def test_a_sorted_measurement_and_a_large_one_stay(tmp_path):
    frame = pd.DataFrame({"v": np.sort(np.sqrt(STEPS + np.arange(300))), "bytes": 1.7e9 + STEPS})
    assert list(read(tmp_path, frame.to_csv(index=False))) == ["bytes", "v"]


@pytest.mark.parametrize("name", ["anomaly", "is_anomaly", "Outlier", "isFraud"])
def test_a_column_of_verdicts_is_never_learned(tmp_path, name):
    assert_same(read(tmp_path, f"v,{name}\n5,0\n6,1\n"), {"v": [5, 6], "y": [0, 1]})
    assert_same(read(tmp_path, f"v,{name},class\n5,0,a\n"), {"v": [5], "y": ["a"]})
    assert name in read(tmp_path, f"v,{name}\n5,0.25\n")
    assert name in read(tmp_path, f"v,{name}\n5,0\n", label="none")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_excels_unicode_text(tmp_path, encoding):
    data = "\ufeffé\tb\r\n1\t2\r\n".encode(encoding)
    assert_same(read(tmp_path, data, "a.txt"), {"é": [1], "b": [2]})


def test_a_workbook(tmp_path, caplog):
    caplog.set_level(logging.INFO, "streamkit")
    book, when = openpyxl.Workbook(), pd.Timestamp("2024-05-01").to_pydatetime()
    for row in (["Pumps"], [], ["day", "a", "b"], [when, 4.039, 1], [when, 956], [when, "x", 3]):
        book.active.append(row)
    book.create_sheet("Cover", 0).append(["A report"])
    book.copy_worksheet(book.worksheets[1])
    book.save(path := tmp_path / "a.xlsx")
    assert_same(table(path, on_error="skip"), {"a": [4.039, 956], "b": [1, np.nan]})
    assert "row 6, column 'a'" in caplog.text
    assert "only the first sheet" in caplog.text


@pytest.mark.parametrize("ending", ["", "/**/*.parquet"])
def test_a_partitioned_folder_has_its_columns_and_no_index(tmp_path, ending):
    frame = pd.DataFrame({"v": [1.5, 2.5] * 2, "site": ["a b"] * 2 + ["c"] * 2, "year": 2024})
    frame.index = pd.Index([7.5, 3, 9, 1], name="reading")
    frame.to_parquet(tmp_path / "parts", partition_cols=["year", "site"])
    expected = {"v": frame.v, "year": frame.year, "site=a b": [1, 1, 0, 0], "site=c": [0, 0, 1, 1]}
    assert_same(table(f"{tmp_path}/parts{ending}"), expected)


@pytest.mark.parametrize("levels", ["{x y z}", "{x, y,\n  % a remark\n z}", "{'x',\"y\" , z }"])
def test_arff_as_weka_reads_it(tmp_path, levels):
    text = f"@relation r\n@attribute k {levels}\n@attribute n integer[0,9]\n@data\ny,3\n"
    assert_same(read(tmp_path, text, "a.arff"), {"k=x": [0], "k=y": [1], "k=z": [0], "n": [3]})
    with pytest.raises(InputError, match="column 'k' has 'w', which its @attribute lacks"):
        read(tmp_path, text + "w,4\n", "a.arff")
