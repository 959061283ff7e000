"""The cost of k-means against k, from one pass over a stream."""

import dataclasses
import logging
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from streamkit.arrays import Bools, Floats
from streamkit.blocks.kmeans import MAX_ITERATIONS, add_center, kmeans, refine, seed_centers
from streamkit.blocks.nearest import nearest_centers
from streamkit.blocks.remote import remote_rows
from streamkit.contracts.learner import Learner
from streamkit.errors import InputError
from streamkit.plots.figure import COLORS, literal, new_figure, save_figure
from streamkit.preprocessing.steps import teach
from streamkit.registry import make_stream
from streamkit.state.feature_map import FeatureMap
from streamkit.state.parameters import Parameter, Range, Seed, parameters_of
from streamkit.streams.pairs import is_table, table_stream

_MAX_K = Parameter("max_k", 10, (int,), range=Range(2, 100))
_LIMIT = Parameter("limit", None, (int, type(None)), range=Range(1))
_MOST_ROWS, _LEAST_ROWS, _MOST_VALUES = 20_000, 2_000, 2_000_000
# The restarts for each k are cut from 10 to 2 as rows x features x k nears this.
_EFFORT = 20_000_000
# At an elbow, the cost has fallen this many times as steeply as it does afterwards.
_BEND = 1.75
# A dip of less than this share of the cost may be the luck of k-means.
_LEAST_DIP = 0.01
# A far group with less than this share of the rows is no cluster.
_LEAST_CLUSTER = 0.0075
# A stray has over three times the reach that is enough for 95% of the rows.
_STRAY_REACH, _USUAL_SHARE = 3.0, 0.95
_CELLS = 50


@dataclasses.dataclass(frozen=True)
class Elbow:
    """The mean squared distance from a row to its centre for each k, and the rows behind it.

    Of the `n_rows` that were read, the costs leave out `n_strays`, which lie far from the others.
    """

    costs: dict[int, float]
    n_rows: int
    n_strays: int = 0

    @property
    def k(self) -> int | None:
        """The k at which the curve bends, or None if it falls smoothly.

        Without clusters the cost is about a power of k, a straight line on logarithmic axes. The
        elbow is the point furthest below that line.
        """
        ks, costs = list(self.costs), np.array(list(self.costs.values()))
        if not costs.all():
            return ks[int(costs.argmin())]
        x, y = np.log(ks), np.log(costs / costs[0])
        dips = x * y[-1] / x[-1] - y
        if dips[bend := int(dips.argmax())] < _LEAST_DIP:
            return None
        before = (y[bend - 1] - y[bend]) / (x[bend] - x[bend - 1])
        after = (y[bend] - y[-1]) / (x[-1] - x[bend])
        return ks[bend] if before > _BEND * after else None

    def plot(self, path: str | os.PathLike[str], title: str = "") -> None:
        """Draw the curve as PNG, SVG or PDF, as the name says."""
        figure, (axes,) = new_figure()
        axes.plot(list(self.costs), list(self.costs.values()), marker="o", markersize=4)
        if (k := self.k) is not None:
            spot, color = (k, self.costs[k]), COLORS[1]
            axes.plot(*spot, "o", markersize=12, fillstyle="none", color=color, clip_on=False)
            axes.annotate(f"elbow: k = {k}", spot, (9, 11), textcoords="offset points", color=color)
        axes.set(xlabel="clusters (k)", ylabel="mean squared distance to the centre")
        axes.set_ylim(bottom=0)
        axes.set_title(literal(title), loc="left")
        axes.locator_params("x", integer=True)
        save_figure(figure, path)


class _Coreset(Learner[tuple[Floats, Floats]]):
    """A weighted sample whose k-means costs estimate the stream's without bias.

    Half of a row's chance to stay goes by its squared distance from the mean, so that small, far
    clusters stay (Bachem, Lucic and Krause, "Scalable k-means clustering via lightweight
    coresets", 2018).
    """

    seed: Seed = 1
    batch_size = 10_000

    def init(self, n_features: int) -> None:
        self.points: Floats = np.empty((0, n_features))
        self.weights: Floats = np.empty(0)
        self.rng = np.random.default_rng(self.seed)

    def update(self, X: Floats, w: Floats) -> None:
        points, weights = np.concatenate([self.points, X]), np.concatenate([self.weights, w])
        size = min(max(_MOST_VALUES // X.shape[1], _LEAST_ROWS), _MOST_ROWS)
        if len(points) > 2 * size:
            shares = weights / weights.sum()
            costs = shares * nearest_centers(points, (shares @ points)[np.newaxis])[1]
            chances = np.minimum(size * (shares + costs / (costs.sum() or 1)) / 2, 1)
            stays = self.rng.random(len(points)) < chances
            points, weights = points[stays], weights[stays] / chances[stays]
        self.points, self.weights = points, weights

    def query(self) -> tuple[Floats, Floats]:
        return self.points, self.weights

    def remap(self, mapping: FeatureMap) -> None:
        self.points = mapping.points(self.points)

    def _empty_answer(self) -> tuple[Floats, Floats]:
        raise InputError("the stream has no rows")


def elbow(
    stream: Any,
    max_k: int = 10,
    limit: int | None = None,
    seed: int | None = 1,
    progress: Callable[[int], object] = int,
) -> Elbow:
    """The cost of k-means for k = 1 to `max_k` on the first `limit` rows, in bounded memory.

    The stream is text, a `Stream`, a data frame or a matrix.
    `seed` fixes the sample and k-means++, and `progress` is called with each number of rows read.
    """
    max_k, limit = _MAX_K.check(max_k, "elbow"), _LIMIT.check(limit, "elbow")
    source = make_stream(stream) if isinstance(stream, str) else stream
    source = table_stream(source) if is_table(source) else source
    coreset = _Coreset(parameters_of(_Coreset)["seed"].check(seed, "elbow"))
    for chunk in source.windows(coreset.batch_size, limit or source.default_limit):
        teach(coreset, chunk)
        progress(len(chunk))
    coreset.flush()
    points, weights = coreset.query()
    strays = _strays(points, weights, coreset.rng)
    if n_strays := round(weights[strays].sum()):
        rows = f"{n_strays:,} far row{'s' * (n_strays > 1)}"
        logging.getLogger("streamkit").info(f"Left out {rows}: too few in any place for a cluster.")
    costs = _costs(points[~strays], weights[~strays], max_k, coreset.rng)
    return Elbow(costs, coreset.n_rows, n_strays)


def _strays(points: Floats, weights: Floats, rng: np.random.Generator) -> Bools:
    """The few far rows whose squared distances would hide the bend, or make one of their own.

    A row's reach is how far it must go to find enough rows for a cluster. It is measured through
    small cells: some spread out, for far groups, and some at random, for the dense parts.
    """
    drawn = points[rng.choice(len(points), _CELLS, p=weights / weights.sum())]
    spread = seed_centers(points, weights, _CELLS, rng)
    centers, cells, sizes, _ = refine(points, weights, np.vstack([spread, drawn]), 1)
    gaps = np.array([np.linalg.norm(centers - center, axis=1) for center in centers])
    reach = _quantile(gaps, _LEAST_CLUSTER, sizes)[cells]
    reach += np.linalg.norm(points - centers[cells], axis=1)
    usual = _quantile(reach, _USUAL_SHARE, weights)
    # In a short stream one row is enough for a cluster, so only `remote_rows` finds it.
    strays: Bools = (reach > _STRAY_REACH * usual) | remote_rows(points)
    return strays


def _quantile(values: Floats, share: float, weights: Floats) -> Any:
    return np.quantile(values, share, axis=-1, weights=weights, method="inverted_cdf")


def _costs(
    points: Floats, weights: Floats, max_k: int, rng: np.random.Generator
) -> dict[int, float]:
    best = kmeans(points, weights, 1, rng)
    costs = {1: best.cost}
    for k in range(2, max_k + 1):
        if not best.cost:
            break
        restarts = min(max(_EFFORT // (points.size * k), 2), 10)
        runs = (
            kmeans(points, weights, k, rng, restarts),
            add_center(points, weights, best.centers, MAX_ITERATIONS),
        )
        best = min(runs, key=lambda run: run.cost)
        costs[k] = best.cost
    return costs
