"""Declared forms: the built-in ones are complete, and what breaks one is refused."""

import ast
import inspect
import json
import zipfile
from typing import NamedTuple

import numpy as np
import pytest

import streamkit
from streamkit import registry
from streamkit.models.model import Model
from streamkit.saving.checking import form_of
from streamkit.state.parameters import parameters_of
from tests.running.sensors import LEARNERS, cli, sensors

BUILT_IN = [
    name for name, (plugin, *_) in registry.installed("learner").items() if plugin.is_built_in
]


def rewrite(path, change):
    with zipfile.ZipFile(path) as file:
        text, arrays = file.read("model.json").decode(), file.read("arrays.bin")
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("model.json", change(text))
        file.writestr("arrays.bin", arrays)


def trained(text):
    rng, learner = np.random.default_rng(1), streamkit.make_learner(text)
    learner.learn_many(rng.normal(10 * np.eye(3)[rng.integers(3, size=617)], 0.5))
    return learner


def fields_of(value):
    return value._asdict() if isinstance(value, tuple) else value.__getstate__()


def parts(value):
    """The value and all the objects that it holds."""
    if isinstance(value, streamkit.State) or hasattr(value, "_fields"):
        yield value
        value = fields_of(value)
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts(item)


def assigned_in(cls):
    """Also the attributes that only a rare branch sets."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("streamkit_plugins")]
    return {
        node.attr
        for base in ours
        for node in ast.walk(ast.parse(inspect.getsource(base)))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if ast.unparse(node.value) == "self"
    }


def refusal(model, path, monkeypatch):
    """What loading says of a model that was saved unchecked."""
    with monkeypatch.context() as patch:
        patch.setattr("streamkit.saving.check_forms", lambda objects: None)
        streamkit.save(model, path)
    with pytest.raises(streamkit.InputError, match="cannot load") as caught:
        streamkit.load(path)
    return str(caught.value)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_has_exactly_the_attributes_that_it_declares(name):
    learner = trained(name)
    for part in parts(learner):
        declared = {*form_of(type(part)), *(parameters_of(type(part)) if part is learner else ())}
        assert {*fields_of(part), *assigned_in(type(part))} == declared, type(part)


def test_a_model_has_exactly_the_attributes_that_it_declares():
    model = Model.around(trained("kmeans"))
    for part in (model, model.progress):
        assert vars(part).keys() == form_of(type(part)).keys()


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.filterwarnings("ignore:Setting the")  # Arrays in tuples cannot be replaced.
def test_every_array_of_a_built_in_has_a_type_and_a_shape(name, tmp_path, monkeypatch):
    learner, path = trained(name), tmp_path / "model.sk"
    arrays = [
        array
        for part in parts(learner)
        for array in fields_of(part).values()
        if isinstance(array, np.ndarray) and part is not learner._intake.batch  # It saves copies.
    ]
    assert len(arrays) > 5
    for array in arrays:
        shape, dtype = array.shape, array.dtype
        array.shape = (*shape, 1)
        assert "number of axes" in refusal(learner, path, monkeypatch)
        array.shape, array.dtype = shape, f"u{dtype.itemsize}"
        assert "must be an array of" in refusal(learner, path, monkeypatch)
        array.dtype = dtype


def changed(holder, place, change):
    name, _, rest = place.partition(".")
    old = getattr(holder, name)
    new = changed(old, rest, change) if rest else change(old) if callable(change) else change
    if isinstance(holder, tuple):
        return holder._replace(**{name: new})
    vars(holder)[name] = new
    return holder


@pytest.mark.parametrize(
    ("name", "place", "change", "words"),
    [
        ("kmeans", "batch_size", 0, "batch_size must be an integer >= 1"),
        ("kmeans", "n_clusters", 50, "KMeans.fed_at must be 116 (2 * n_clusters + 16); got 26"),
        ("kmeans", "slots", lambda old: old + 10**9, "KMeans.slots must be >= 0 and < 13"),
        ("kmeans", "slots", lambda old: old[1:], "axis 0 of KMeans.slots must be 5"),
        ("kmeans", "identities.next_id", 1, "KMeans.ids must be >= 0 and < 1"),
        ("kmeans", "halves.centers", lambda old: old[:, 1:], "'features' of KMeans.halves"),
        ("kmeans", "halves.centers", lambda old: old * np.nan, "centers must be finite"),
        ("kmeans", "halves.weights", lambda old: old[1:], "axis 0 of KMeans.halves.weights"),
        ("kmeans", "first_rows", 5, "first_rows must be MicroClusters; got int"),
        ("kmeans", "n_rows", -1, "n_rows must be >= 0"),
        ("kmeans", "n_rows", 10**30, "n_rows must be int"),
        ("kmeans", "events", ["birth"], "events[0] must be Event"),
        ("kmeans", "_intake.array_names", (0, 1, 1), "the rule that its names agree"),
        ("kmeans", "_intake.donors.sample.span", 0, "span must be >= 1"),
        ("clustream", "max_micro_clusters", 3, "must be at least n_clusters"),
        ("clustream", "max_micro_clusters", 200, "'slots' of CluStream.summary must be 200"),
        ("clustree", "tree.children", lambda old: old.clip(max=1), "its nodes form a tree"),
        ("denstream", "summary.ids", lambda old: old[1:], "axis 0 of DenStream.summary.ids"),
        ("gaussian", "covariance", "diagonal", "its covariance is as chosen"),
        ("gaussian", "sample.n_seen", -5, "n_seen must be >= 0"),
        ("jlsmkc", "sample.n_seen", 0, "its sample has seen its rows"),
        ("jlsmkc", "representer.pool.terms", lambda old: old[:, 1:], "axis 1 of JLSMKC.repr"),
    ],
)
def test_one_edited_field_is_refused_by_name(name, place, change, words, tmp_path, monkeypatch):
    learner = changed(trained(name), place, change)
    assert words in refusal(learner, tmp_path / "model.sk", monkeypatch)


def test_a_parameter_with_an_endless_repr_is_refused_briefly(tmp_path, monkeypatch):
    learner = trained("kmeans")
    for _ in range(40):
        vars(learner)["seed"] = [learner.seed] * 10
    assert len(refusal(learner, tmp_path / "model.sk", monkeypatch)) < 500


def test_a_checkpoint_with_more_slots_than_columns_is_refused(tmp_path):
    def widened(text):
        document = json.loads(text)
        document["model"]["fields"]["encoder"]["fields"]["schema"]["fields"]["n_slots"] = 10**6
        return json.dumps(document)

    sensors(100).to_csv(source := tmp_path / "sensors.csv", index=False)
    cli("run", *LEARNERS, "--stream", source, "--checkpoint", path := tmp_path / "model.sk")
    rewrite(path, widened)
    with pytest.raises(streamkit.InputError, match="each slot has one column"):
        streamkit.load(path)


def test_what_would_not_load_is_not_saved(tmp_path):
    streamkit.save(learner := trained("kmeans"), path := tmp_path / "model.sk")
    del learner.fed_at
    with pytest.raises(streamkit.InputError, match=r"cannot save .*KMeans\.fed_at is missing"):
        streamkit.save(learner, path)
    assert len(streamkit.load(path).fed_at) == 26


class Loose(NamedTuple):
    size: int


class Careless(streamkit.Clusterer):
    def init(self, n_features):
        self.loose = Loose("no number")

    def update(self, X, w):
        self.report("drift")

    def query(self):
        return streamkit.Clustering([])


def test_a_plugin_that_declares_nothing_is_held_to_nothing(tmp_path):
    (learner := Careless()).learn_one({"x": 1.0})
    streamkit.save(learner, tmp_path / "model.sk")
    loaded = streamkit.load(tmp_path / "model.sk")
    assert (loaded.loose, loaded.events) == (learner.loose, learner.events)
