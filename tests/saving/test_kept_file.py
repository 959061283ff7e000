"""A model that was saved once must open, answer and learn in every later release."""

import collections
import importlib
import pkgutil

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import streamkit
import streamkit_plugins
from streamkit import registry
from streamkit.saving import classes
from tests.saving.make_kept_file import FEATURES, FOLDER, answers


@pytest.fixture(scope="module", params=[1, 2])
def kept(request):
    return streamkit.load(FOLDER / f"format-{request.param}.sk")


@pytest.mark.parametrize("name", registry.installed("learner"))
def test_each_format_still_opens(kept, name):
    if (learner := kept.learners.get(name)) is None:
        assert (name, len(kept.learners)) == ("novelty", 8)  # Format 1 came before it.
        return
    assert type(learner) is registry.find("learner", name)
    np.testing.assert_allclose(answers(learner, kept.later), kept.answers[name], rtol=1e-6)
    learner.learn_many(streamkit.Chunk(kept.later, features=FEATURES))
    learner.flush()
    assert learner.n_rows == 3_117
    after = answers(learner, kept.later)
    if isinstance(learner, streamkit.Clusterer):
        blobs = kept.later.argmax(axis=1)
        assert adjusted_rand_score(blobs, after) > 0.5
    else:
        assert answers(learner, kept.later + 30).min() > after.max()


@pytest.mark.parametrize("package", [streamkit, streamkit_plugins])
def test_no_two_classes_of_a_package_would_be_saved_under_one_name(package):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    for base in (streamkit.State, tuple):
        ours = {c for c in classes.subclasses(base) if classes.package_of(c) == package.__name__}
        names = collections.Counter(cls.__qualname__ for cls in ours)
        assert [name for name, count in names.items() if count > 1] == []
