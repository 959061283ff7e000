"""State versions, a plugin's own conversion, and migrations on records."""

from typing import NamedTuple

import numpy as np
import pytest

import streamkit
from streamkit.models.model import Model
from streamkit.saving.migrations import MIGRATIONS
from streamkit.saving.record import Record
from tests.saving.test_forms import rewrite
from tests.saving.test_values import Box


class Sums(NamedTuple):
    total: streamkit.Floats


class Tally(streamkit.State):
    def __init__(self, n_features):
        self.sums = Sums(np.zeros(n_features))


class Mean(streamkit.Clusterer):
    def init(self, n_features):
        self.tally = Tally(n_features)

    def update(self, X, w):
        self.tally.sums.total[:] += X.sum(axis=0)

    def query(self):
        return streamkit.Clustering([self.tally.sums.total / self.n_rows])


@pytest.fixture
def learner():
    learner = Mean()
    learner.learn_many([[1.0, 2.0], [3.0, 6.0]])
    return learner


@pytest.fixture
def path(learner, tmp_path):
    streamkit.save(learner, tmp_path / "model.sk")
    return tmp_path / "model.sk"


def test_a_newer_state_is_refused(learner, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Tally, "state_version", 3)
        streamkit.save(learner, path)
    with pytest.raises(streamkit.InputError, match=r"Tally of state version 3.*1; upgrade tests"):
        streamkit.load(path)


def test_an_older_state_needs_a_conversion(path, monkeypatch):
    monkeypatch.setattr(Tally, "state_version", 2)
    with pytest.raises(streamkit.InputError, match=r"version 1.*version 2 and no upgrade_state"):
        streamkit.load(path)


def test_upgrade_state_converts_older_states_only(path, monkeypatch):
    def upgrade_state(cls, state, version):
        return {"sums": Sums(10 * state["sums"].total), "came_from": version}

    monkeypatch.setattr(Tally, "state_version", 2)
    monkeypatch.setattr(Tally, "upgrade_state", classmethod(upgrade_state), raising=False)
    streamkit.save(streamkit.load(path), path)
    loaded = streamkit.load(path)
    assert (loaded.centers, loaded.tally.came_from) == ({0: {0: 20.0, 1: 40.0}}, 1)


def test_setstate_may_convert_without_a_version(path, monkeypatch):
    def restore(self, state):
        self.tally = state.pop("counter")
        vars(self).update(state)

    rewrite(path, lambda text: text.replace('"tally"', '"counter"'))
    monkeypatch.setattr(Mean, "__setstate__", restore, raising=False)
    assert streamkit.load(path).centers == {0: {0: 2.0, 1: 4.0}}


def test_migrations_replace_classes_that_are_gone(learner, path, monkeypatch):
    def renamed(old):
        return Record.new(f"{__name__}.Mean", old.fields, 2)

    def rebuilt(old):
        total = old["tally"]["sums"]["total"]
        sums = Record.new(f"{__name__}.Sums", {"total": -total}, None)
        tally = Record.new(f"{__name__}.Tally", {"sums": sums}, 1)
        return Record(old.cls, old.fields | {"tally": tally}, 3)

    streamkit.save(Box(model=Model.around(learner), again={learner}, log=learner.events), path)
    for name in ("Mean", "Tally", "Sums"):
        rewrite(path, lambda text, name=name: text.replace(f'"{name}"', f'"Old{name}"'))
    monkeypatch.setattr(Mean, "state_version", 3)
    monkeypatch.setitem(MIGRATIONS, ("tests.OldMean", 1), renamed)
    monkeypatch.setitem(MIGRATIONS, ("tests.Mean", 2), rebuilt)
    loaded = streamkit.load(path)
    (mean,) = loaded.model.learners
    assert mean.centers == {0: {0: -2.0, 1: -4.0}}
    assert loaded.again == {mean}
    assert loaded.log is mean.events


def test_a_registered_learner_is_migrated_by_name_and_then_checked(path, monkeypatch):
    def emptied(old):
        return Record(old.cls, old.fields | {"n_clusters": 0}, 2)

    streamkit.save(learner := streamkit.make_learner("kmeans"), path)
    monkeypatch.setattr(type(learner), "state_version", 2)
    monkeypatch.setitem(MIGRATIONS, ("streamkit-ml:kmeans", 1), emptied)
    with pytest.raises(streamkit.InputError, match="n_clusters must be"):
        streamkit.load(path)
