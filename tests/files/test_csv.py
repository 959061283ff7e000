import bz2
import csv
import gzip
import io
import logging

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamkit import InputError, ParameterError
from streamkit.files.lines import MAX_LINE
from streamkit.output.spreadsheet import as_text
from tests.files.reading import assert_same, piped, read, table

CLEAN = "a,b,kind\n1.5,-2000.25,x\n3,4,y\n5,,x\n7,8.5,y\n"
EXPECTED = {
    "a": [1.5, 3, 5, 7],
    "b": [-2000.25, 4, np.nan, 8.5],
    "kind=x": [1, 0, 1, 0],
    "kind=y": [0, 1, 0, 1],
}
SEMICOLONS = CLEAN.replace(",", ";")
FORMS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("2000", "2.000"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("2000", "2\u00a0000"),
    "thousands commas": CLEAN.replace("-2000.25", '"-2,000.25"'),
    "quoted decimal commas": 'a,b,kind\n"1,5","-2000,25",x\n3,4,y\n5,,x\n7,"8,5",y\n',
    "minus sign": CLEAN.replace("-", "\u2212"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "blank rows": "\n" + CLEAN.replace("y\n", "y\n\n  \n,,\n"),
    "title": "Pumps, 2024\n\n" + CLEAN,
    "padded title": "Pump report;;\nExported:;2024-05-01;\n;;\n" + SEMICOLONS,
    "comments": "# made by hand, twice\n" + CLEAN + "# end\n",
    "numpy header": "# " + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "spaces": CLEAN.replace(",", " , "),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "quotes": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "header again": CLEAN.replace("5,,x", "a,b,kind\n5,,x"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "a period after a level": CLEAN.replace("8.5,y", "8.5,y."),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_reads_like_the_clean_file(tmp_path, form):
    assert_same(read(tmp_path, FORMS[form]), EXPECTED)
    with piped((tmp_path / "data.csv").read_bytes(), [7, 1, 2]):
        assert_same(table("-"), EXPECTED)


@given(
    st.lists(st.text('ab,;"\n \t#', max_size=6), min_size=3, max_size=12),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.lists(st.integers(1, 60), min_size=1, max_size=4),
)
def test_what_the_csv_module_writes_is_read_back(notes, delimiter, quoting, sizes):
    text = io.StringIO()
    rows = [[number + 0.5, note, -number] for number, note in enumerate(notes)]
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([["a", "note", "b"], *rows])
    with piped(text.getvalue().encode(), sizes):
        found = table("-", label="note")
    numbers = np.arange(len(notes))
    labels = [note.strip() or None for note in notes]
    assert_same(found, {"a": numbers + 0.5, "b": -numbers, "y": labels})


@given(
    st.lists(
        st.sampled_from(["", ",,", "a,n,b", '1,"x\n\ny",2', ",x,2", '1,5" pipe,2']), max_size=9
    ),
    st.lists(st.integers(1, 90), min_size=1, max_size=3),
)
def test_a_bad_row_is_found_on_its_line_whatever_comes_before(lines, sizes):
    text = "\n".join(["a,n,b", "1,x,2", *lines, "1,x,oops", '1,"x\ny",2\n'])
    line = text[: text.index("oops")].count("\n") + 1
    with piped(text.encode(), sizes), pytest.raises(InputError, match=f"line {line}, column 'b'"):
        table("-")


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1,2\n3,4\n", {}, {"c1": [1, 3], "c2": [2, 4]}),
        ("1  2\n3 4\n", {}, {"c1": [1, 3], "c2": [2, 4]}),
        ("A title\n1,2.5\n3,4\n", {}, {"c1": [1, 3], "c2": [2.5, 4]}),
        ("1,p\n3,q\n", {"label": "last"}, {"c1": [1, 3], "y": ["p", "q"]}),
        ("1,normal.\n3,smurf.\n", {}, {"c1": [1, 3], "y": ["normal.", "smurf."]}),
        ("1,normal\n2,normal\n", {"label": "none"}, {"c1": [1, 2], "c2=normal": [1, 1]}),
        ("v,k\n1,Udp\n2,UDP\n", {}, {"v": [1, 2], "k=Udp": [1, 1]}),
        ("v,k\n1,m\n2,M\n3,m\n4,m\n", {"columns": "k"}, {"k=m": [1, 0, 1, 1], "k=M": [0, 1, 0, 0]}),
        ("v,class\n1,Ok\n2,OK\n", {}, {"v": [1, 2], "y": ["Ok", "Ok"]}),
        ("#7,2\n#8,4\n", {"id": 1}, {"c2": [2, 4]}),
        ("1,2\n3,4\n", {"header": "yes"}, {"1": [3], "2": [4]}),
        ("0,1,2\n3,4,5\n", {}, {"0": [3], "1": [4], "2": [5]}),
        ("0,1,2\n3,4,5\n", {"header": "no"}, {"c1": [0, 3], "c2": [1, 4], "c3": [2, 5]}),
        ("land,2019,2020\nfr,4,5\n", {}, {"2019": [4], "2020": [5]}),
        ("wert\n1,5\n2,5\n", {}, {"wert": [1.5, 2.5]}),
        ("a;b\n1,234;2,500\n", {}, {"a": [1.234], "b": [2.5]}),
        ('a,b\n"1,234",2\n', {"decimal": "point"}, {"a": [1234], "b": [2]}),
        ('"a, m",b,c\n1,2,3\n', {"columns": "a, m,B"}, {"a, m": [1], "b": [2]}),
        ("é,b\n1,2\n".encode("utf-16"), {"encoding": "utf-16"}, {"é": [1], "b": [2]}),
    ],
)
def test_headers_and_options(tmp_path, text, options, expected):
    assert_same(read(tmp_path, text, **options), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,4o\n5,6\n", r"data.csv, line 3, column 'b': '4o' is not a number"),
        ("a,b\n1,o\n3,4\n5,6\n", "line 2, column 'b'"),
        ('a,n,b\n1,"x\ny",2\n\n3,z,inf\n', "line 5, column 'b'"),
        ("a,b\n1,2\n3\n", "line 3: the row has 1 cells.*'b'"),
        ("a,b\n1,2\n3,4,5\n", "line 3: the row has 3 cells"),
        ('a,b\n1,2\n3,"4\n5,6\n', "line 3: a quote"),
        ("a,b\nkg,m\n1,2\n3,4\n", "line 2, column 'a'"),
        ("a,b\n1 kg,2\n2 kg,3\n3 g,4\n", "line 4, column 'a'.*unit"),
        ("n,b\np,2\nq,4\nTotal,6\n", "line 4.*totals"),
        ('a,b\n"1,234",2\n', "line 2, column 'a'.*--decimal"),
        ("a;b\n1.234;2\n987;3\n", "line 2, column 'a'.*--decimal"),
        ("a;b\n1,5;2,5\n1.5;3\n", "line 3, column 'a'.*--decimal"),
        ("a,a\n1,2\n", "2 columns are named 'a'"),
        ("é,b\n1,2\n".encode("cp1252"), "--encoding"),
        ("a,b\n1,2\n".encode("utf-16-le"), "--encoding"),
        (b"a,b\n1,x\n2,\xe9\n", "line 3.*--encoding"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        (b"PK\x03\x04 and so on", "Excel"),
        (bz2.compress(CLEAN.encode()), "bzip2"),
        ("k,k=a\na,1.5\na,2.5\n", "both give a feature named 'k=a'"),
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("who,what\nann,sings\nbob,paints\n", "no numeric or nominal column"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_limits(tmp_path):
    with pytest.raises(InputError, match=r"line 2 is longer than the limit"):
        read(tmp_path, "a\n" + "1" * (MAX_LINE + 1))
    for delimiter in ", ":
        with pytest.raises(InputError, match="line 1: more columns than the limit of 20,000"):
            read(tmp_path, delimiter.join(["1.5"] * 20_001))


def test_skipping_loses_only_the_bad_rows(tmp_path, caplog):
    caplog.set_level(logging.INFO, "streamkit")
    found = read(tmp_path, 'a,b\n1,2\nx,3\n4\n5,"6\n7,8\n9,1\n', on_error="skip")
    assert_same(found, {"a": [1, 7, 9], "b": [2, 8, 1]})
    assert "Skipped 3 bad rows" in caplog.text


def test_an_unknown_column_suggests_the_closest(tmp_path):
    with pytest.raises(ParameterError, match="did you mean 'kind'"):
        read(tmp_path, CLEAN, label="kynd")


def test_the_columns_in_an_error_cannot_steer_the_terminal(tmp_path):
    with pytest.raises(ParameterError, match=r"choices: \\x1b\[2J, b"):
        read(tmp_path, "\x1b[2J,b\n1,2\n", label="kynd")


def test_formulas_become_text_and_numbers_stay():
    texts = ["=1+1", "@x", " -a", "\tb", "-1.5", "a=b"]
    assert list(map(as_text, texts)) == ["'=1+1", "'@x", "' -a", "'\tb", "-1.5", "a=b"]
