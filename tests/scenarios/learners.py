"""The registered learners by what they do, and the rows that many scenarios share."""

import numpy as np

import streamkit
from streamkit import registry
from streamkit.state.parameters import parameters_of

CLASSES = {name: registry.find("learner", name) for name in registry.installed("learner")}
LEARNERS = list(CLASSES)
CLUSTERERS = [name for name, cls in CLASSES.items() if issubclass(cls, streamkit.Clusterer)]
DETECTORS = [name for name in LEARNERS if name not in CLUSTERERS]
ROW_DETECTORS = [name for name in DETECTORS if not hasattr(CLASSES[name], "n_lags")]


def having(parameter):
    return [name for name, cls in CLASSES.items() if parameter in parameters_of(cls)]


def needs_count(name):
    return getattr(CLASSES[name], "n_clusters", None) is not None


def by_position(names):
    """Those that group rows by where they lie, wherever the origin is."""
    return [name for name in names if not CLASSES[name].depends_on_origin]


def make(name, **wishes):
    """The learner with its defaults, but for those of the wishes that it has a parameter for.

    One that finds the number of clusters by itself is not told.
    """
    known = parameters_of(CLASSES[name]).keys() - (() if needs_count(name) else {"n_clusters"})
    return CLASSES[name](**{key: value for key, value in wishes.items() if key in known})


def taught(name, rows, **wishes):
    learner = make(name, **wishes)
    learner.learn_many(rows)
    learner.flush()
    return learner


def answers(learner, rows):
    many = learner.predict_many if isinstance(learner, streamkit.Clusterer) else learner.score_many
    return many(rows)


def three_blobs(n_rows=3_000, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=n_rows)
    return rng.normal(np.array([[0, 0], [10, 0], [0, 10]])[labels], 0.5), labels


def blobs_around_origin(n_rows=3_000, seed=0):
    """Three blobs that differ in direction too, so that they are easy for every clusterer."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=n_rows)
    return rng.normal(10 * np.eye(3)[labels], 0.5), labels


def dicts(rows, names="abcdef"):
    return [dict(zip(names, row, strict=False)) for row in rows.tolist()]
