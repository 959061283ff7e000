"""Labelled real sets, and how a clusterer is scored on them."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import data_folder

KINDS = ("tables", "shapes", "texts")
_MIXED_UNITS = ("gas", "segment")


def real_sets(kind: str) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each set's name, rows and labels. Embeddings get length 1, and mixed units variance 1."""
    for path in sorted((data_folder() / "real" / kind).glob("*.npz")):
        with np.load(path) as arrays:
            rows, labels = arrays["X"].astype(float), arrays["y"].astype(int)
        if kind == "texts":
            rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        if path.stem in _MIXED_UNITS:
            rows = (rows - rows.mean(axis=0)) / (rows.std(axis=0) + (np.ptp(rows, axis=0) == 0))
        yield path.stem, rows, labels


def final_and_live(model, rows: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The ARI after one pass, and that of the second half's answers before it was learned."""
    half, answers = len(rows) // 2, []
    model.learn_many(rows[:half])
    for chunk in np.split(rows[half:], range(100, len(rows) - half, 100)):
        answers.append(model.predict_many(chunk))
        model.learn_many(chunk)
    model.flush()
    final = adjusted_rand_score(labels, model.predict_many(rows))
    return final, adjusted_rand_score(labels[half:], np.concatenate(answers))
