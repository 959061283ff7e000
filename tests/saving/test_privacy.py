"""What `fit` and `merge` write holds no input row, and no file holds text that is not in use."""

import stat
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import streamkit
from streamkit.blocks.blur import blurred
from streamkit_plugins import KMeans
from tests.running.sensors import answers, blobs, cli

LEARNERS = ["atpc", "kmeans", "fcm", "clustream", "clustree", "denstream", "gaussian"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def salaries(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    pay = rng.lognormal(11, 0.4, n_rows) * rng.choice([1, 8], n_rows)
    return pd.DataFrame({"pay": pay, "bonus": rng.lognormal(5, 1, n_rows)})


def n_readable(path, frame):
    """How many of the rows' values are among the model's numbers, scaled or not."""
    with zipfile.ZipFile(path) as archive:
        data = archive.read("arrays.bin")
    held = np.concatenate([np.frombuffer(data[at:][: (len(data) - at) // 8 * 8]) for at in (0, 4)])
    held = np.sort(held[np.isfinite(held)])
    values = np.append(frame.to_numpy(), streamkit.load(path).transform_many(frame).points)
    above = held[np.minimum(held.searchsorted(values - 1e-12 * np.abs(values)), len(held) - 1)]
    return np.count_nonzero(np.isclose(above, values, rtol=1e-11, atol=0))


@pytest.mark.parametrize("n_rows", [60, 5_000])
@pytest.mark.parametrize("learner", LEARNERS)
def test_fit_and_merge_write_no_input_value(learner, n_rows):
    frames = [salaries(n_rows, seed) for seed in (0, 1)]
    for name, frame in zip("ab", frames, strict=True):
        frame.to_csv(f"{name}.csv", index=False)
    told = cli("fit", "--learner", learner, "--stream", "a.csv", "--output", "a.sk").stderr
    assert "may hold" not in told
    cli("run", "--learner", f"{learner}:horizon=none", "--stream", "b.csv", "--checkpoint", "b.sk")
    cli("merge", "a.sk", "b.sk", "--output", "both.sk")
    assert n_readable("b.sk", frames[1]) > 50
    assert n_readable("a.sk", frames[0]) == n_readable("both.sk", pd.concat(frames)) == 0


def test_a_learner_that_needs_rows_says_so():
    told = cli("fit", "--learner", "jlsmkc", "--stream", "rbf", "--limit", 300, "--output", "m.sk")
    assert "JLSMKC may hold input rows" in told.stderr


@pytest.mark.parametrize("n_rows", [3, 20, 60, 2_000])
def test_no_text_of_an_unused_column_is_saved(n_rows):
    frame = salaries(n_rows).assign(site="north", secret_class="secret")
    frame["email"] = [f"secret{row % (n_rows - 1)}@example.org" for row in range(n_rows)]
    frame["note"], frame["key"] = "secret", [f"secret-{row}" for row in range(n_rows)]
    frame.to_csv("a.csv", index=False)
    options = ["--learner", "kmeans", "--stream", "a.csv", "--ignore", "note", "--id", "key"]
    cli("fit", *options, "--label", 4, "--output", "a.sk")
    cli("run", *options, "--label", 4, "--checkpoint", "b.sk")
    for path in ("a.sk", "b.sk"):
        assert b"north" in (data := Path(path).read_bytes())
        assert b"secret" not in data.replace(b"secret_class", b"")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_what_holds_rows_is_for_its_owner_only():
    Path("saved.sk").touch(0o644)
    streamkit.save(streamkit.make_learner("kmeans"), "saved.sk")
    cli("run", "--learner", "kmeans", "--stream", "rbf", "--limit", 9, "--checkpoint", "run.sk")
    cli("fit", "--learner", "jlsmkc", "--stream", "rbf", "--limit", 9, "--output", "rows.sk")
    for path in ("saved.sk", "run.sk", "rows.sk"):
        assert stat.S_IMODE(Path(path).stat().st_mode) == 0o600


def test_a_fitted_model_learns_on_under_its_ids():
    frame, groups = blobs(12_000)
    frame[:6_000].to_csv("a.csv", index=False)
    cli("fit", "--learner", "atpc", "--stream", "a.csv", "--output", "m.sk")
    before = streamkit.load("m.sk").predict_many(frame[6_000:])
    later = frame[6_000:].to_csv(index=False)
    found = answers(cli("run", "--checkpoint", "m.sk", "--stream", "-", input=later)).cluster
    assert np.mean(found.to_numpy() == before.to_numpy()) > 0.99
    assert adjusted_rand_score(groups[6_000:], found) > 0.99


@pytest.mark.parametrize("dims", [1, 3, 100])
def test_blurred_rows_are_spread_as_the_real_ones(dims):
    rng = np.random.default_rng(0)
    groups = rng.integers(4, size=3_000)
    rows = np.column_stack(
        [rng.normal(50 * groups[:, None], 1, (3_000, dims)), np.full(3_000, 0.1)]
    )
    made_up = blurred(rows)
    assert not np.isin(made_up[:, :-1], rows).any()
    assert (made_up[:, -1] == 0.1).all()
    assert (made_up[:, :-1] - 50 * groups[:, None]).std() == pytest.approx(1, abs=0.1)


def test_notes_that_repeat_only_at_first_are_not_saved():
    notes = ["ok"] * 40 + [f"SECRET {number}" for number in range(2_000)]
    values = np.random.default_rng(0).normal(size=len(notes))
    pd.DataFrame({"a": values, "note": notes}).to_csv("a.csv", index=False)
    cli("fit", "--learner", "kmeans", "--stream", "a.csv", "--output", "m.sk")
    assert b"SECRET" not in Path("m.sk").read_bytes()


class Hoarder(KMeans):
    def update(self, X, w):
        self.latest = X.copy()
        super().update(X, w)


def test_a_subclass_must_promise_anew_that_it_keeps_no_rows(monkeypatch):
    assert Hoarder.keeps_rows
    monkeypatch.setattr(Hoarder, "keeps_rows", False)
    with pytest.raises(streamkit.testing.BrokenPromise, match="an input row is left"):
        streamkit.testing.check_saving(Hoarder())
