"""The promises about what a model becomes: its quality, its ids, its size, and merging."""

import copy
import sys
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamkit.arrays import NOISE, Floats
from streamkit.testing.check import Check, require
from streamkit.testing.inputs import require_as_good
from streamkit.testing.sameness import require_same
from streamkit.testing.subject import GOOD_QUALITY, Subject, held_by

LONGEST_RUN = 500_000
LONGEST_SECONDS = 30.0


@Check
def check_quality(subject: Subject) -> None:
    """An easy stream is learned well."""
    learner = subject.taught(subject.rows(2 * subject.n_rows))
    quality = subject.quality(learner)
    require(
        quality >= GOOD_QUALITY,
        f"{subject.measure} is {quality:.2f}, under {GOOD_QUALITY}, after {2 * subject.n_rows:,} "
        f"rows of {subject.n_blobs} well-separated blobs, with {subject.scale}"
        + "; a method with a fixed radius can set fixed_spread"
        * (not subject.cls.fixed_spread),
    )


@Check
def check_ids(subject: Subject) -> str | None:
    """Ids last, and a dead cluster's id is never reused."""
    if not subject.is_clusterer:
        return "does not apply to a detector"
    history = _IdHistory(subject)
    blobs = list(range(subject.n_blobs))
    history.follow(blobs, subject.n_rows, lasting=blobs)
    # The first id dies, so that numbering by position shows.
    survivors = sorted(blobs, key=history.ids.__getitem__)[1:]
    # With a fixed count of clusters, a survivor may rightly be split or joined by the newcomer.
    lasting = [] if subject.expects_count else survivors
    if survivors:
        history.follow(survivors, subject.patience // 2, lasting)
    history.follow([*survivors, subject.n_blobs], subject.n_rows, lasting=[])
    return None


class _IdHistory:
    """Watches the ids of one model while blobs come and go."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.learner = subject, subject.taught(subject.rows())
        self.ids = self._id_of_each_blob()
        self.homes: dict[int, int] = {}
        self.dead: set[int] = set()

    def _id_of_each_blob(self) -> list[int]:
        found = self.subject.ask(self.learner, self.subject.probe)
        by_blob = (
            found[self.subject.truth == blob].tolist() for blob in range(self.subject.n_blobs)
        )
        return [max(sorted(set(ids)), key=ids.count, default=NOISE) for ids in by_blob]

    def follow(self, blobs: Sequence[int], n_rows: int, lasting: Sequence[int]) -> None:
        step = max(n_rows // 24, self.learner.batch_size)
        for _ in range(n_rows // step):
            self.subject.taught(self.subject.rows(step, blobs), self.learner)
            when, ids = f"after {self.learner.n_rows:,} rows", self._id_of_each_blob()
            for blob in lasting:
                before, now = self.ids[blob], ids[blob]
                kept = before == now or NOISE in (before, now)
                require(kept, f"the id of an unchanged cluster went from {before} to {now} {when}")
            self.ids = [
                old if new == NOISE else new for old, new in zip(self.ids, ids, strict=True)
            ]
            self._require_no_reuse(when)

    def _require_no_reuse(self, when: str) -> None:
        answer = self.learner.query()
        ids = answer.ids.tolist()
        require(len(set(ids) - {NOISE}) == len(ids), f"the ids are {ids} {when}")
        gaps = np.linalg.norm(answer.centers[:, np.newaxis] - self.subject.centers, axis=2)
        homes = dict(zip(ids, gaps.argmin(axis=1).tolist(), strict=True))
        # A cluster that drops out of sight and returns in the same place has not died.
        for reused in self.dead & homes.keys():
            same = homes[reused] == self.homes[reused]
            require(same, f"the id {reused} of a dead cluster names another one {when}")
        self.homes |= homes
        self.dead = self.homes.keys() - homes.keys()


@Check
def check_bounded(subject: Subject) -> None:
    """Memory and time per row level off."""
    learner, deadline = subject.new(), time.process_time() + LONGEST_SECONDS
    size, pace = _run_for(subject, learner, subject.n_rows)
    size, pace = _run_for(subject, learner, subject.n_rows)
    # The stream is doubled until nothing grows, since a cap may lie far out.
    while True:
        before, old_size, old_pace = learner.n_rows, size, pace
        size, pace = _run_for(subject, learner, before)
        if size <= old_size and pace <= 1.5 * old_pace:
            return
        if 2 * learner.n_rows > LONGEST_RUN or time.process_time() > deadline:
            break
    span = f"from {before:,} to {learner.n_rows:,} rows"
    require(size <= 1.2 * old_size, f"it grows from {old_size:,} to {size:,} bytes {span}")
    require(pace <= 1.5 * old_pace, f"the time per row grows {pace / old_pace:.1f}-fold {span}")


def _run_for(subject: Subject, learner: Any, n_rows: int) -> tuple[int, float]:
    """The largest size, and the least CPU time per row, over a drifting stream with 5% noise."""
    sizes, paces, step = [], [], max(n_rows // 8, learner.batch_size)
    for _ in range(max(n_rows // step, 1)):
        rows = _drifting(subject, learner.n_rows, step)
        start = time.process_time()
        subject.ask(subject.taught(rows, learner), rows)
        paces.append((time.process_time() - start) / step)
        sizes.append(_size_of(learner))
    return max(sizes), min(paces)


def _drifting(subject: Subject, position: int, n_rows: int) -> Floats:
    rows = subject.rows(n_rows)
    noise = subject.rng.random(n_rows) < 0.05
    rows[noise] = subject.rng.uniform(-15, 15, rows[noise].shape) * subject.unit
    return rows + np.arange(position, position + n_rows)[:, np.newaxis] * subject.unit / 5_000


def _size_of(learner: Any) -> int:
    parts = held_by(learner)
    return sum(
        each.nbytes if isinstance(each, np.ndarray) else sys.getsizeof(each) for each in parts
    )


@Check
def check_merge(subject: Subject) -> str | None:
    """Models that were learned apart merge into one as good, and no larger."""
    if not subject.cls.can_merge():
        return "does not apply: it has no merge"
    usual, blobs = (
        subject.quality(subject.taught(subject.rows(2 * subject.n_rows))),
        range(subject.n_blobs),
    )
    splits = {"the same": (blobs, blobs), "different": (blobs[::2], blobs[1::2] or blobs)}
    for kind, (ours, theirs) in splits.items():
        merged = subject.taught(subject.rows(subject.n_rows + 17, ours))
        other = subject.taught(subject.rows(blobs=theirs))
        untouched, alone = copy.deepcopy((other, merged))
        merged.merge(other)
        alone.flush()
        if kind == "different" and not subject.is_clusterer:
            is_same = np.array_equal(
                *(subject.ask(each, subject.probe) for each in (merged, alone))
            )
            require(not is_same, "merging a part with other rows changes no score")
        require_same(subject, other, untouched, "in the model that merge was given")
        parts = f"after merging parts with {kind} clusters"
        require_as_good(subject, subject.quality(merged), usual, parts)
        if subject.is_clusterer:
            ids = merged.query().ids.tolist()
            require(len(set(ids)) == len(ids), f"the ids are {ids} {parts}")
        subject.taught(subject.rows(), merged)
        require_as_good(subject, subject.quality(merged), usual, f"{parts} and learning on")
    while True:
        before = _size_of(merged)
        merged.merge(copy.deepcopy(merged))
        if (after := _size_of(merged)) <= 1.2 * before:
            return None
        growth = f"each merge makes it larger, the last from {before:,} to {after:,} bytes"
        require(merged.n_rows <= LONGEST_RUN, growth)
