"""What halving and doubling each of ATPC's constants does."""

from unittest import mock

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import Table, moa_stream
from benchmarks.real import KINDS, real_sets
from benchmarks.suites.atpc_quality import mean_ari, predictions_of
from streamkit_plugins import ATPC
from streamkit_plugins.atpc import constants

SEEDS = (1, 2)


def _final(rows, labels, seed):
    model = ATPC(seed=seed)
    model.learn_many(rows)
    model.flush()
    return adjusted_rand_score(labels[:5_000], model.predict_many(rows[:5_000]))


def _scores(sets, streams):
    still = [[_final(*each[1:], seed) for each in kind for seed in SEEDS] for kind in sets]
    moving = [mean_ari(s, predictions_of(s.points, seed=seed)) for s in streams for seed in SEEDS]
    return np.array([np.mean(scores) for scores in (*still, moving)])


def tables():
    sets, streams = (
        [list(real_sets(kind)) for kind in KINDS],
        [moa_stream("d2"), moa_stream("events_d5")],
    )
    usual = _scores(sets, streams)
    lines = [["All as they are", "", *(f"{score:.2f}" for score in usual)]]
    for name, value in list(vars(constants).items()):
        if name.isupper():
            changes = []
            for factor in (0.5, 2):
                with mock.patch.object(constants, name, type(value)(factor * value)):
                    changes.append(np.round(100 * (_scores(sets, streams) - usual)).astype(int))
            lines.append(
                [f"`{name}`", f"{value:,}", *map("{:+d}, {:+d}".format, *changes, strict=True)]
            )
    yield Table(
        "Halving and doubling each constant",
        "The change in mean ARI, in hundredths, when a constant of `atpc/constants.py` is halved, "
        "and when it is doubled. The real sets are scored on their first 5,000 rows after one "
        "pass, and *Drift* is the prequential ARI on MOA's `d2` and `events_d5`. Each is the mean "
        "of two seeds, so changes of up to 3 are chance. Constants for pauses and floods show on "
        "none of these streams, and `BALANCE` acts only with `n_clusters`.",
        ["Constant", "Value", "Tables", "Shapes", "Texts", "Drift"],
        lines,
    )
