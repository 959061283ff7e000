"""Balls that travel through the unit cube in straight legs.

A centre is computed from its leg when a row needs it, so nothing is done between two turns.
"""

import bisect
import math

import numpy as np

from streamkit import Floats, Ints, inlined, kernel

ROWS_PER_MOVE = 10
TRAVEL_PER_PACE = 0.01
_STEP_PER_PACE = TRAVEL_PER_PACE * ROWS_PER_MOVE
_FREE_TARGETS = 10

# The columns of `legs` and `paths`. A leg leaves ORIGIN at the move START, takes N_STEPS of STEP,
# and gives way to the next at the move TURN. `paces` holds the mean pace and its range.
_RADIUS, _START, _N_STEPS, _TURN = range(4)
_ORIGIN, _STEP = range(2)


@inlined
def _turn(legs: Floats, paths: Floats, ball: int, paces: Floats, rng: np.random.Generator) -> None:
    """Start a ball's next leg towards a random target. It is cut short at a wall."""
    radius, n_axes = legs[ball, _RADIUS], paths.shape[2]
    for axis in range(n_axes):
        paths[ball, _ORIGIN, axis] += legs[ball, _N_STEPS] * paths[ball, _STEP, axis]
    fitting, n_steps, attempt = 0.0, 0.0, 0
    while fitting == 0 and attempt <= _FREE_TARGETS:
        # A cornered ball could draw for ever, so its last target is one that it can reach.
        margin, squares = radius if attempt == _FREE_TARGETS else 0.0, 0.0
        for axis in range(n_axes):
            way = margin + rng.random() * (1 - 2 * margin) - paths[ball, _ORIGIN, axis]
            paths[ball, _STEP, axis] = way
            squares += way * way
        pace = paces[0] + (2 * rng.random() - 1) * paces[1]
        pace = pace if pace >= 1 else paces[0]
        fitting = n_steps = np.floor(math.sqrt(squares) / _STEP_PER_PACE * pace) or 1.0
        for axis in range(n_axes):
            paths[ball, _STEP, axis] = step = paths[ball, _STEP, axis] / n_steps
            room = ((1 - radius if step > 0 else radius) - paths[ball, _ORIGIN, axis]) / step
            if step != 0 and room < fitting:
                fitting = np.floor(room) if room > 0 else 0.0
        attempt += 1
    rests = fitting == n_steps or fitting == 0  # As in MOA, it waits one move at its target.
    legs[ball, _START], legs[ball, _N_STEPS] = legs[ball, _TURN], fitting
    legs[ball, _TURN] += fitting + rests


@kernel
def _locate(
    legs: Floats,
    paths: Floats,
    paces: Floats,
    rng: np.random.Generator,
    rows: Ints,
    balls: Ints,
    centers: Floats,
) -> None:
    next_turn = 0.0
    for index in range(len(balls)):
        ball, move = balls[index], rows[index] // ROWS_PER_MOVE
        while next_turn <= move:  # Turns draw numbers, so they are taken in order of time.
            due, next_turn = 0, np.inf
            for other in range(len(legs)):
                if legs[other, _TURN] < next_turn:
                    due, next_turn = other, legs[other, _TURN]
            if next_turn <= move:
                _turn(legs, paths, due, paces, rng)
        taken = move - legs[ball, _START]
        taken = taken if taken < legs[ball, _N_STEPS] else legs[ball, _N_STEPS]
        for axis in range(centers.shape[1]):
            centers[index, axis] = paths[ball, _ORIGIN, axis] + taken * paths[ball, _STEP, axis]


class Balls:
    """Balls in order of arrival. Time is counted in rows, and may only be asked for in order.

    A ball travels 0.01 in `pace` rows, give or take `pace_range`; with None it stays still.
    """

    def __init__(
        self, dims: int, pace: int | None, pace_range: int, rng: np.random.Generator
    ) -> None:
        self._legs = np.empty((0, 4))
        self._paths = np.empty((0, 2, dims))
        self._still = pace is None
        self._paces = np.array([pace or 1, pace_range], dtype=np.float64)
        self._rng = rng

    @property
    def radii(self) -> Floats:
        return self._legs[:, _RADIUS]

    def locate(self, balls: Ints, rows: Ints) -> Floats:
        """The centre of each of these balls at the matching row."""
        centers = np.empty((len(balls), self._paths.shape[2]))
        _locate(self._legs, self._paths, self._paces, self._rng, rows, balls, centers)
        return centers

    def centers(self, row: int) -> Floats:
        """All centres at this row. Asking takes the turns that are due by then."""
        return self.locate(np.arange(len(self._legs)), np.full(len(self._legs), row))

    def add(self, centers: Floats, radii: Floats, row: int) -> None:
        """New balls, each pushed inside the cube if it sticks out."""
        legs, paths = np.zeros((len(radii), 4)), np.zeros((len(radii), *self._paths.shape[1:]))
        legs[:, _RADIUS] = radii
        legs[:, _TURN] = np.inf if self._still else row // ROWS_PER_MOVE
        paths[:, _ORIGIN] = np.clip(centers, radii[:, None], 1 - radii[:, None])
        self._legs = np.concatenate([self._legs, legs])
        self._paths = np.concatenate([self._paths, paths])

    def remove(self, ball: int) -> None:
        self._legs = np.delete(self._legs, ball, axis=0)
        self._paths = np.delete(self._paths, ball, axis=0)

    def release(self, ball: int, radius: float, row: int) -> None:
        """Let a ball roam again, with a new radius."""
        center = np.clip(self.centers(row)[ball], radius, 1 - radius)
        self._paths[ball, _ORIGIN] = center
        self._legs[ball] = radius, 0, 0, row // ROWS_PER_MOVE

    def converge(self, pair: list[int], distance: float, row: int) -> int:
        """Send two balls to their midpoint. Returns the first row with them within `distance`."""
        origins, move = self.centers(row)[pair], row // ROWS_PER_MOVE
        margin = self.radii[pair].max()
        ways = np.clip(origins.mean(axis=0), margin, 1 - margin) - origins
        paces = self._paces[0] + self._rng.uniform(-1, 1, 2) * self._paces[1]
        paces[paces < 1] = self._paces[0]
        n_steps = np.maximum(np.floor(np.linalg.norm(ways, axis=1) / _STEP_PER_PACE * paces), 1)
        steps = ways / n_steps[:, None]
        self._paths[pair] = np.stack([origins, steps], axis=1)
        self._legs[pair, _START], self._legs[pair, _TURN] = move, np.inf
        self._legs[pair, _N_STEPS] = n_steps

        def are_close(taken: int) -> bool:
            first, second = origins + np.minimum(taken, n_steps)[:, None] * steps
            return bool(np.linalg.norm(first - second) < distance)

        taken = bisect.bisect_left(range(int(n_steps.max())), True, key=are_close)
        return max((move + taken) * ROWS_PER_MOVE, row + 1)
