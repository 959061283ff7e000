import collections
import gzip
import itertools
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import minmax_scale

from streamkit import InputError
from streamkit_generators import KDD
from tests.streams.rows import first_rows, record

CLEAN = record(c0=2, c4=10) + record("smurf.", c0=4, c1="icmp", c11=1) + record("mscan.", c0=3)


@pytest.fixture
def file_of(tmp_path):
    def write(content):
        path = tmp_path / "records"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def kinds(data):
    lines = (data / "kdd/kddcup.names").read_text().splitlines()[1:]
    return dict(line.rstrip(".").split(": ") for line in lines if line)


@pytest.mark.parametrize(("name", "n_labels"), [("kddcup.data_10_percent", 23), ("corrected", 38)])
def test_rows_equal_those_of_pandas_and_scikit_learn(data, kinds, name, n_labels):
    path = data / f"kdd/{name}.gz"
    frame = pd.read_csv(path, names=[*kinds, "label"])
    continuous = [column for column, kind in kinds.items() if kind == "continuous"]
    stream = KDD(path) if name == "corrected" else KDD()
    points, labels = first_rows(stream)
    assert list(stream.features) == continuous
    assert (stream.n_samples, stream.n_features, len(set(labels))) == (len(frame), 34, n_labels)
    assert np.abs(points - minmax_scale(frame[continuous])).max() < 1e-12
    assert [f"{stream.label_name(label)}." for label in labels.tolist()] == frame["label"].tolist()
    assert (stream.is_anomaly(labels) == (frame["label"] != "normal.")).all()


def test_categories_are_those_of_the_contest(data, file_of):
    stream = KDD(data / "kdd/corrected.gz", labels="category", nominal=True, scaled=False)
    counts = collections.Counter(map(stream.label_name, first_rows(stream)[1].tolist()))
    assert counts == {"normal": 60_593, "probe": 4_166, "dos": 229_853, "u2r": 228, "r2l": 16_189}
    words = (data / "kdd/training_attack_types").read_text().split()
    attacks = file_of("".join(record(f"{attack}.") for attack in words[::2]))
    assert [y for _, y in KDD(attacks, labels="category")] == words[1::2]


def test_options(file_of):
    path = file_of(CLEAN)
    assert [x["duration"] for x, _ in KDD(path)] == [0, 1, 0.5]
    assert [x["duration"] for x, _ in KDD(path, scaled=False)] == [2, 4, 3]
    assert [y for _, y in KDD(path, labels="binary")] == ["normal", "attack", "attack"]
    stream = pickle.loads(pickle.dumps(KDD(path, nominal=True)))
    _, (x, y), _ = stream
    ones = {"duration", "logged_in", "protocol_type=icmp", "service=http", "flag=SF"}
    assert {name: value for name, value in x.items() if value} == dict.fromkeys(ones, 1)
    assert (len(x), y) == (stream.n_features, "smurf")


def test_a_changed_file_is_scaled_anew(file_of):
    stream = KDD(file_of(CLEAN))
    assert stream.n_samples == 3
    file_of(CLEAN + record(c0=6))
    assert [x["duration"] for x, _ in stream] == [0, 0.5, 0.25, 1]


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(CLEAN.encode(), mtime=0),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.replace(".\n", "\n").rstrip(),
        CLEAN.replace(",", ", ").replace(" tcp", '"tcp"'),
        "duration,protocol_type,service\n" + CLEAN,
        "duration;protocol_type\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace("\n", "\t\n  \n") + "\t" * 41,
    ],
    ids=["gzip", "windows", "blanks", "no full stops", "padded", "header", "semicolons", "tabs"],
)
def test_other_spellings_give_the_same_rows(file_of, content):
    expected = list(KDD(file_of(CLEAN), nominal=True))
    assert list(KDD(file_of(content), nominal=True)) == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1,2,3\n", "expected 42 values between commas, found 3"),
        (record(c4="many"), "src_bytes cannot be 'many'"),
        (record(c4=""), "src_bytes cannot be ''"),
        (record(c5="inf"), "dst_bytes cannot be inf"),
        (record(c5="nan"), "dst_bytes cannot be nan"),
        (record(c0=-1), "duration cannot be -1"),
        (record("smurfs."), "label cannot be 'smurfs'"),
        (record(c2="gemini"), "service cannot be 'gemini'"),
        ("0" * 3_000_000, "it has over 10,000 bytes"),
    ],
    ids=itertools.count(),
)
def test_a_bad_record_is_named_by_its_line(file_of, line, cause):
    path = file_of(record() * 12_000 + "\n\n" + line + record() * 9)
    with pytest.raises(InputError, match=f"line 12,003, .*{cause}"):
        first_rows(KDD(path, nominal=True))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n", "holds no rows"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged at or after line 1"),
        (bytes(range(256)), "line 1, is not a KDD Cup"),
        ("duration,service,protocol_type\n" + CLEAN, "'service' where protocol_type belongs"),
    ],
    ids=["empty", "cut short", "binary", "other order"],
)
def test_a_wrong_file_is_refused(file_of, content, cause):
    with pytest.raises(InputError, match=cause):
        first_rows(KDD(file_of(content)))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no file .*absent\.gz"):
        first_rows(KDD(tmp_path / "absent.gz"))


def test_memory_does_not_grow_with_the_file(file_of):
    def peak(n_rows):
        stream = KDD(file_of(record() * n_rows))
        tracemalloc.start()
        try:
            assert sum(map(len, stream.chunks())) == n_rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(200_000) < 1.2 * peak(50_000)
