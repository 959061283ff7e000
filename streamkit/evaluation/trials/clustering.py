"""The evaluation of a clusterer, window by window."""

import collections
import math
from typing import SupportsFloat

import numpy as np

from streamkit.arrays import NOISE, Bools, Ints
from streamkit.blocks.agreement import adjusted_rand
from streamkit.contracts.clustering import Clustering
from streamkit.contracts.measure import Measure, Window
from streamkit.evaluation.adapters.learners import ClustererAdapter
from streamkit.evaluation.result.run import Run
from streamkit.evaluation.trials.protocol import Protocol
from streamkit.evaluation.trials.trial import Trial
from streamkit.preprocessing.steps import Prepared
from streamkit.rows.chunk import Chunk

MAX_JOINED_CELLS = 1_000_000


class JoinedCounts:
    """How many rows of each true label went to each cluster, over all windows."""

    def __init__(self) -> None:
        self._cells: collections.Counter[complex] = collections.Counter()

    def add(self, truth: Ints, found: Ints) -> None:
        if len(self._cells) <= MAX_JOINED_CELLS:
            # A complex number sorts as a pair, and far faster than a row of a matrix.
            pairs, counts = np.unique(truth + 1j * found, return_counts=True)
            self._cells.update(dict(zip(pairs.tolist(), counts.tolist(), strict=True)))

    def ari(self) -> float:
        """NaN if there were no rows, or too many labels and clusters to keep count of."""
        if not 0 < len(self._cells) <= MAX_JOINED_CELLS:
            return math.nan
        pairs, cells = np.array(list(self._cells)), np.array(list(self._cells.values()))
        true_sizes, found_sizes = (
            np.bincount(np.unique(side, return_inverse=True)[1], cells).astype(np.int64)
            for side in (pairs.real, pairs.imag)
        )
        return adjusted_rand(cells, true_sizes, found_sizes)


class ClusteringTrial(Trial):
    def __init__(
        self, run: Run, clusterer: ClustererAdapter, protocol: Protocol, labelled: bool
    ) -> None:
        super().__init__(run, clusterer)
        self._protocol = protocol
        self._measures = protocol.measures(labelled)
        self._joined = JoinedCounts() if labelled else None
        self._n_left_out = 0
        each = self._measures.items()
        run.smaller_is_better = [n for n, x in each if not getattr(x, "bigger_is_better", True)]
        run.skips_unassigned = [n for n, x in each if getattr(x, "skips_unassigned", False)]
        run.needs_labels = [n for n, x in each if getattr(x, "needs_labels", False)]

    def _step(self, chunk: Chunk) -> dict[str, float] | None:
        learns_first = self._protocol.name == "moa"
        before = chunk.before if isinstance(chunk, Prepared) and chunk.before else chunk
        is_due, has_learned = not self._n_unscored, self.run.points > self._key_start
        scored = self._score(before) if is_due and has_learned and not learns_first else None
        self.stopwatch.time(lambda: self._adapter.learn(chunk, flush=learns_first), len(chunk))
        if is_due and learns_first and len(chunk) == self._protocol.window:
            scored = self._score(chunk)
        if scored is None:
            return None
        # Only now, so that a window whose learning was interrupted counts nowhere.
        figures, window, found, unassigned = scored
        self.run.one_cluster_windows += len(np.unique(found[found != NOISE])) == 1
        for name, measure in self._measures.items():
            if isinstance(measure, Measure) and (flaw := measure.flaw(window)):
                counts = self.run.flaws.setdefault(name, {})
                counts[flaw] = counts.get(flaw, 0) + 1
        if self._joined:
            # No two keys share a label or a cluster.
            self._joined.add(window.truth + (self._n_keys << 32), found + (self._n_keys << 32))
            self.run.one_class_windows += int(np.ptp(window.truth) == 0)
            unassigned &= window.truth != NOISE
        self._n_left_out += int(np.count_nonzero(unassigned))
        return figures

    def _score(self, chunk: Chunk) -> tuple[dict[str, float], Window, Ints, Bools] | None:
        """The figures, the window, each row's cluster, and whether it is in none."""
        view = self._adapter.view(chunk, self.stopwatch.time)
        if not len(view.points):
            return None
        window, clustering = self._protocol.window_of(chunk, view), view.clustering
        found = window.assigned(clustering, view.assigned)
        figures: dict[str, float] = {"rows": len(window)}
        figures |= {name: self._measured(name, window, clustering) for name in self._measures}
        if self._protocol.name == "moa":
            unassigned = np.count_nonzero(clustering.covers(window.points), axis=1) == 0
        else:
            unassigned = found == NOISE
        figures |= {"clusters": len(clustering), "unassigned": float(np.mean(unassigned))}
        return figures, window, found, unassigned

    def _measured(self, name: str, window: Window, clustering: Clustering) -> float:
        try:
            value = self._measures[name](window, clustering)
            if not isinstance(value, SupportsFloat) or getattr(value, "ndim", 0) > 0:
                raise TypeError(f"{name} must return one number; got {type(value).__name__}")
            return float(value)
        except Exception as error:
            self.run.fail(error, ("measure", name))
            raise

    def _summarise(self) -> None:
        run = self.run
        rows = np.array(run.windows.get("rows", ()))
        run.left_out = self._n_left_out / float(rows.sum() or 1)
        for name in (*self._measures, "clusters", "unassigned"):
            values = np.array(run.windows.get(name, ()))
            defined = ~np.isnan(values)
            run.undefined[name] = int(np.count_nonzero(~defined))
            run.mean[name] = (
                float(np.average(values[defined], weights=rows[defined]))
                if defined.any()
                else math.nan
            )
        if self._joined:
            run.mean["ari-joined"] = self._joined.ari()
