"""The cost of k-means against k, from one pass over a stream."""

import dataclasses
import logging
import os
from collections.abc import Callable

import numpy as np

from streamkit.arrays import Floats
from streamkit.blocks.kmeans import MAX_ITERATIONS, add_center, kmeans
from streamkit.blocks.nearest import nearest_centers
from streamkit.blocks.remote import remote_rows
from streamkit.contracts.learner import Learner
from streamkit.contracts.parameters import Parameter, Range, Seed, parameters_of
from streamkit.contracts.stream import Stream
from streamkit.errors import InputError
from streamkit.plots.figure import COLORS, literal, new_figure, save_figure
from streamkit.registry import make_stream
from streamkit.rows.feature_map import FeatureMap

_MAX_K = Parameter("max_k", 10, (int,), range=Range(2, 100))
_LIMIT = Parameter("limit", None, (int, type(None)), range=Range(1))
_MOST_ROWS, _LEAST_ROWS, _MOST_VALUES = 20_000, 2_000, 2_000_000
# The restarts for each k are cut from 10 to 2 as rows x features x k nears this.
_EFFORT = 20_000_000
# At an elbow, the cost has fallen this many times as steeply as it does afterwards.
_BEND = 1.75


@dataclasses.dataclass(frozen=True)
class Elbow:
    """The mean squared distance from a row to its centre for each k, and the rows behind it."""

    costs: dict[int, float]
    n_rows: int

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
        bend = int(np.argmin(y - x * y[-1] / x[-1]))
        if bend in (0, len(ks) - 1):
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
    stream: Stream | str,
    max_k: int = 10,
    limit: int | None = None,
    seed: int | None = 1,
    progress: Callable[[int], object] = int,
) -> Elbow:
    """The cost of k-means for k = 1 to `max_k` on the first `limit` rows, in bounded memory.

    `seed` fixes the sample and k-means++, and `progress` is called with each number of rows read.
    """
    max_k, limit = _MAX_K.check(max_k, "elbow"), _LIMIT.check(limit, "elbow")
    source = make_stream(stream) if isinstance(stream, str) else stream
    coreset = _Coreset(parameters_of(_Coreset)["seed"].check(seed, "elbow"))
    for chunk in source.chunks(coreset.batch_size, limit or source.default_limit):
        coreset.learn_many(chunk)
        progress(len(chunk))
    coreset.flush()
    points, weights = coreset.query()
    if n_remote := int(np.count_nonzero(remote := remote_rows(points))):
        logging.getLogger("streamkit").info(
            "Left out %d row%s far beyond all others.", n_remote, "s" * (n_remote > 1)
        )
    return Elbow(_costs(points[~remote], weights[~remote], max_k, coreset.rng), coreset.n_rows)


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
