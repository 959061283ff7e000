import csv
import io

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from river.stream import iter_arff

from streamkit import Chunk, InputError, Stream, make_stream
from streamkit.cli import main
from streamkit.output.export import write_arff, write_csv


class Given(Stream):
    parts: list
    names: tuple = ()

    def blocks(self):
        return iter(self.parts)

    def label_name(self, label):
        return self.names[label]


def written(writer, *parts, names=()):
    file = io.BytesIO()
    writer(Given(list(parts), names), file, None)
    return io.StringIO(file.getvalue().decode())


def generate(*arguments):
    return CliRunner().invoke(main, ["generate", "--stream", *map(str, arguments)])


@given(st.lists(st.floats(allow_infinity=False), min_size=1))
def test_floats_read_back_exactly(values):
    _, *rows = csv.reader(written(write_csv, Chunk(np.array(values)[:, None])))
    assert [float(text or "nan").hex() for (text,) in rows] == [value.hex() for value in values]


def test_text_stays_text():
    chunk = Chunk(np.array([[1, np.nan]] * 2), np.arange(2), ("=it's, so", "label"))
    names = ("@x", None)
    rows = list(csv.reader(written(write_csv, chunk, names=names)))
    assert rows == [["'=it's, so", "label", "label_"], ["1", "", "'@x"], ["1", "", ""]]
    arff = written(write_arff, chunk, names=names).read()
    assert "@attribute '=it\\'s, so' numeric" in arff
    assert arff.endswith("@attribute label_ {'@x'}\n\n@data\n1,?,'@x'\n1,?,?\n")


def test_a_level_and_a_column_may_come_late_in_a_file(tmp_path):
    early = ['{"a": 1.5, "k": "p", "label": "x"}'] * 12_000
    late = ['{"a": 2, "label": "x"}', '{"a": 3, "k": "q", "b": 7, "label": "y"}']
    (path := tmp_path / "in.jsonl").write_text("\n".join(early + late))
    header, *rows = generate(path).stdout.splitlines()
    assert header == "a,b,k=p,k=q,label"
    assert rows == ["1.5,,1,0,x"] * 12_000 + ["2,,,,x", "3,7,0,1,y"]
    assert generate(path, "--limit", 10_001).stdout.count("\n") == 10_002


def test_a_late_feature_of_another_stream_is_refused():
    with pytest.raises(InputError, match="'x1' first appears after row 4,000"):
        written(write_csv, Chunk(np.ones((4_000, 1))), Chunk(np.ones((1, 2))))


def test_arff_declares_clusters_born_late_and_noise_last(tmp_path):
    text, path = "rbf:birth_death=true,event_interval=4500", tmp_path / "rbf.arff"
    assert generate(text, "--limit", 5_000, "--seed", 3, "--output", path).exit_code == 0
    assert "{0,1,2,3,4,5,noise}" in path.read_text()
    rows = make_stream(text, seed=3).take(5_000)
    expected = [(x, "noise" if y == -1 else str(y)) for x, y in rows]
    assert list(iter_arff(str(path), target="label")) == expected


def test_an_endless_stream_stops_at_its_default_limit():
    assert generate("rbf").stdout.count("\n") == 50_001


def test_a_file_keeps_its_values_and_is_never_replaced(tmp_path):
    path, content = tmp_path / "in.csv", "a,b,label\n0.1,5000,x\n0.25,-70,y\n0.5,3,x\n"
    path.write_text(content)
    assert generate(path).stdout == content
    assert generate(path, "--limit", 1, "--output", path).exit_code == 2
    assert generate(f"kdd:path={path}", "--output", path).exit_code != 0
    assert path.read_text() == content
