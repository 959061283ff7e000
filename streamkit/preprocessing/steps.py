"""What the preprocessor hands to learners: a change of the features, and then rows."""

import dataclasses
import functools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from streamkit.arrays import Floats, Ints
from streamkit.contracts.learner import Learner
from streamkit.preprocessing.layout import Layout
from streamkit.rows.chunk import Chunk
from streamkit.rows.scaled import Units, conversion


@dataclasses.dataclass(frozen=True)
class Change:
    """From one layout to the next.

    Attributes
    ----------
    past
        A sample of the rows so far, if a column has been taken up or learners must start again.
    restarted
        The kinds of learners that start again from it, since their features were far off.
    """

    before: Layout
    after: Layout
    past: Chunk | None = None
    restarted: tuple[type, ...] = ()

    def apply(self, learner: Learner[Any]) -> None:
        """Move the learner along."""
        if self.past is not None and isinstance(learner, self.restarted):
            fresh = type(learner)(**learner.settings)
            fixed = {name: value for name, value in vars(learner).items() if name == "threshold"}
            vars(learner).clear()
            vars(learner).update(vars(fresh), **fixed)
            learner.add_features(self.after.levels)
            learner.learn_many(self.past)
            return
        if self.after is not self.before:
            if self._rescaled:
                learner.rescale(self._rescaled)
            if dropped := self.before.features.keys() - self.after.features.keys():
                learner.drop_features(dropped)
            learner.add_features(self._occurred, were_zero=False)
        learner.add_features(self.after.levels)

    @functools.cached_property
    def _rescaled(self) -> Units:
        return conversion(self.before.units, self.after.units)

    @property
    def _occurred(self) -> Sequence[Hashable]:
        """The levels that past rows had. Where they only now become features, those were not 0."""
        if self.past is None:
            return ()
        points, index = self.past.points, self.after.columns.index
        return [name for name in self.after.levels if (points[:, index[name]] > 0).any()]


@dataclasses.dataclass(frozen=True)
class Step:
    """Rows that have one layout, which is that after the `change`."""

    change: Change
    values: Floats
    is_settled: bool = True
    """False while learners may still have to start again."""

    @functools.cached_property
    def learned(self) -> Chunk:
        return self.change.after.for_learners(self.values)

    @functools.cached_property
    def asked(self) -> Chunk:
        """The rows as they are answered, before they are learned."""
        layout = self.change.after
        is_same = not layout.has_novel_levels(self.values)
        return self.learned if is_same else layout.for_learners(self.values, asking=True)

    def teach(self, learner: Learner[Any]) -> None:
        self.change.apply(learner)
        if len(self.values):
            learner.learn_many(self.learned)


@dataclasses.dataclass(frozen=True)
class Prepared(Chunk):
    """A window in the scale that holds at its end, with the `steps` that teach it to a learner.

    `before` has the same rows in the scale that holds at its start, for scoring them first.
    """

    before: Chunk | None = None
    steps: Sequence[Step] = ()

    @classmethod
    def of(cls, values: Floats, labels: Ints | None, steps: list[Step]) -> Prepared:
        first = steps[0].change.before.with_units_of(steps[-1].change.after)
        after, is_one = steps[-1].change.after, len(steps[0].values) == len(values)
        known = steps[0].change.after is after and is_one
        learned = steps[0].learned if known else after.for_learners(values)
        asked = steps[0].asked if known and first is after else first.for_learners(values, True)
        before = Chunk(asked.points, labels, first.names)
        return cls(learned.points, labels, after.names, None, before, steps, times=learned.times)


def last_restart(steps: Sequence[Step], learner: Learner[Any]) -> int:
    """The step at which the learner last starts again, or 0. It need not learn those before."""
    restarts = (at for at, step in enumerate(steps) if isinstance(learner, step.change.restarted))
    return max(restarts, default=0)


def cut_anew(chunks: Sequence[Chunk], size: int) -> Iterator[Chunk]:
    """Each chunk in shorter ones."""
    for chunk in chunks:
        steps = list(chunk.steps) if isinstance(chunk, Prepared) else []
        for start in range(0, len(chunk), size):
            part, own, left = chunk[start : start + size], [], size
            while steps and (left or not len(steps[0].values)):
                step = steps.pop(0)
                own.append(dataclasses.replace(step, values=step.values[:left]))
                if len(rest := step.values[left:]):
                    steps.insert(0, Step(Change(step.change.after, step.change.after), rest))
                left -= len(own[-1].values)
            values = np.concatenate([step.values for step in own]) if own else None
            yield part if values is None else Prepared.of(values, part.labels, own)


def teach(learner: Learner[Any], chunk: Chunk) -> None:
    """Have the learner learn the chunk, and follow its preprocessor if it had one."""
    if isinstance(chunk, Prepared):
        for step in chunk.steps[last_restart(chunk.steps, learner) :]:
            step.teach(learner)
    else:
        learner.learn_many(chunk)
