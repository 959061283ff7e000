"""Learning a fleet. Every worker reads all rows, and learns those of its share of the keys."""

import contextlib
import dataclasses
import zlib
from collections.abc import Callable, Sequence
from typing import Any

from streamkit.contracts.learner import Learner
from streamkit.models.fleet import Fleet
from streamkit.preprocessing import report
from streamkit.streams.table import TableStream
from streamkit.workers.executors import holding_notices
from streamkit.workers.pool import Workers


@dataclasses.dataclass
class Share:
    source: TableStream
    learners: Sequence[Learner[Any]]
    limit: int | None
    index: int = 0
    count: int = 1

    def __str__(self) -> str:
        return f"share {self.index + 1} of {self.source.name}"

    def __call__(self, on_rows: Callable[[int], object] = int) -> Fleet:
        fleet = Fleet(self.learners, self.source.new_encoder())
        with holding_notices() if self.index else contextlib.nullcontext():
            for block in self.source.gathered(
                fleet.encoder.schema, self.limit, lambda: fleet.rows_at_once
            ):
                for visit in fleet.visits(block, learn=True, is_own=self._is_own):
                    visit.model.learn(visit.values)
                on_rows(len(block.kept))
            report.announce(fleet.encoder, {})
            report.count_skipped(fleet.encoder.schema)
        for key in fleet.shelf:
            (model := fleet[key]).anonymise()
            fleet.shelf.put(key, model)
        return fleet

    def _is_own(self, key: str) -> bool:
        return zlib.crc32(key.encode()) % self.count == self.index


def learn_in_shares(whole: Share, workers: Workers, count: int) -> Fleet:
    """All agree on the columns and on the keys, so only the keys' models need collecting."""
    shares = (dataclasses.replace(whole, index=index, count=count) for index in range(count))
    results = workers.results(shares)
    fleet = next(results)
    for other in results:
        for key in other.shelf:
            fleet.shelf.put(key, other[key])
    return fleet
