"""ATPC on real tables, shapes and text embeddings, beside batch methods."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import Table
from benchmarks.real import KINDS, final_and_live, real_sets
from streamkit_plugins import ATPC

SEEDS = (1, 2, 3)


def _reduced(rows):
    from sklearn.decomposition import PCA

    return PCA(24, random_state=0).fit_transform(rows) if rows.shape[1] > 24 else rows


def _peers(rows, k):
    """The labels of HDBSCAN and EVoC, and of k-means and Genie, which are told k."""
    from evoc import EVoC
    from fast_hdbscan import HDBSCAN
    from sklearn.cluster import KMeans

    yield HDBSCAN(min_cluster_size=15).fit_predict(_reduced(rows))
    yield EVoC(random_state=0).fit_predict(rows.astype(np.float32)) if rows.shape[1] > 3 else None
    yield KMeans(k, n_init=3, random_state=0).fit_predict(rows)
    try:
        from genieclust import Genie
    except ImportError:  # It has no build for Python 3.15, so the extra leaves it out.
        yield None
    else:
        yield Genie(n_clusters=k).fit_predict(_reduced(rows))


def _scores(rows, labels):
    k = len(set(labels) - {-1})
    free, told = (
        np.mean([final_and_live(ATPC(n_clusters=n, seed=s), rows, labels) for s in SEEDS], axis=0)
        for n in (None, k)
    )
    peers = [np.nan if f is None else adjusted_rand_score(labels, f) for f in _peers(rows, k)]
    return [*free, *peers[:2], *told, *peers[2:]]


def _cells(scores):
    return ["" if np.isnan(score) else f"{score:.2f}" for score in scores]


def tables():
    lines = []
    for kind in KINDS:
        scores = []
        for name, rows, labels in real_sets(kind):
            scores.append(_scores(rows, labels))
            lines.append([name, "{:,} by {}".format(*rows.shape), *_cells(scores[-1])])
        lines.append([f"**Mean of the {kind}**", "", *_cells(np.mean(scores, axis=0))])
    yield Table(
        "Quality on real data",
        "The adjusted Rand index (ARI) against the published labels, with noise as a class. ATPC "
        "has its defaults, sees the shuffled rows once, and is the mean of three seeds. Its first "
        "column scores the last model on all rows. *Live* scores the answers that it gave to the "
        "second half before learning it. ATPC's constants were chosen on these sets. The peers are "
        "batch methods with all rows in memory. HDBSCAN (`fast-hdbscan`, `min_cluster_size=15`) "
        "and Genie get at most 24 principal components. EVoC is made for many dimensions, and is "
        "not run on the shapes. The last four columns are told the true number of clusters, k.",
        [
            "Set",
            "Size",
            "ATPC",
            "Live",
            "HDBSCAN",
            "EVoC",
            "ATPC, told k",
            "Live",
            "k-means",
            "Genie",
        ],
        lines,
    )
