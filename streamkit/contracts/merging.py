"""What a merge of two learners involves, besides their sketches."""

import copy
from collections.abc import Callable
from typing import Any

from streamkit.errors import ParameterError


def check(learner: Any, other: Any, follows_features: bool) -> None:
    """Raise `ParameterError` unless the two agree in class, parameters and features."""
    refusal = f"{type(learner).__name__} cannot merge"
    if not learner.can_merge():
        raise ParameterError(refusal)
    if type(other) is not type(learner):
        raise ParameterError(f"{refusal} with {type(other).__name__}")
    for key, value in learner.settings.items():
        if key != "seed" and value != getattr(other, key):
            values = f"{value!r} and {getattr(other, key)!r}"
            raise ParameterError(f"{refusal} models that differ in {key}: {values}")
    ours, theirs = set(learner._intake.array_names), set(other._intake.array_names)
    if ours and theirs and ours != theirs:
        if not ours & theirs:
            raise ParameterError(f"{refusal} models that share no feature")
        if not follows_features:
            differing = ", ".join(sorted(map(repr, ours ^ theirs)))
            raise ParameterError(f"{refusal} models that differ in {differing}")


def merge(merge_sketches: Callable[[Any, Any], None], learner: Any, other: Any) -> None:
    """Give both the same features, merge their sketches, and add up their rows."""
    learner.check_merge(other)
    other = copy.deepcopy(other)
    other.flush()
    learner.flush()
    if not learner.n_rows:
        vars(learner).update(vars(other), **learner.settings)
    elif other.n_rows:
        ours, theirs = learner._intake, other._intake
        ours.admit(theirs.array_names, named=not theirs.unnamed)
        ours.presence.merge(theirs.presence)
        theirs.presence = ours.presence
        learner._adopt(theirs.donors.rows, other.features, at_once=True)
        other._adopt(ours.donors.rows, learner.features, at_once=True)
        merge_sketches(learner, other)
        learner.n_rows += other.n_rows
        learner.n_incomplete += other.n_incomplete
        learner._merged(other)
        ours.donors.merge(theirs.donors)
        learner._answer = None
        learner.flush()
