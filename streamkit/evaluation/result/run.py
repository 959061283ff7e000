"""The record of one learner on one stream with one seed."""

import dataclasses
import math
from collections.abc import MutableSequence, Sequence
from typing import Any, NamedTuple

from streamkit.contracts.event import Event
from streamkit.errors import StreamkitError
from streamkit.evaluation.result.trace import Trace
from streamkit.registry import Kind
from streamkit.registry.crashes import in_one_line


class Candidate(NamedTuple):
    """The values of the tuned parameters, and their score on the first part of the stream."""

    values: dict[str, Any]
    score: float


@dataclasses.dataclass
class Run:
    """One learner on one stream with one seed.

    Attributes
    ----------
    points
        The rows learned.
    unscored
        How many of the first rows are left out of the figures, for tuning or as a warm-up.
    n_classes
        The number of classes that the learner was told through `classes`, or 0.
    checksum
        Of the rows and labels, which shows whether two runs had the same.
    chosen, attempts, tuned_by
        The values that tuning chose, all that it tried, and the measure that it went by.
    caveat
        What any table must say of the learner, such as that it is a variant.
    mean
        For a clusterer, the mean of each figure over the windows where it is defined, weighted
        by their rows, and `ari-joined`. For a detector, each figure over all rows.
    undefined
        For each figure in `mean`, how many windows it leaves out.
    left_out
        The share of scored rows that were in no cluster, and not labelled as noise.
    one_class_windows
        How many scored windows had the same label in every row.
    one_cluster_windows
        In how many the learner put all the rows that it assigned in one cluster.
    flaws
        For each measure and each reason why it could mislead, the windows to which that applied.
    model
        The trained learner, if the evaluation had just this run and held it in this process.
    trace
        For a detector, what it takes to draw the series with its scores.
    windows
        A column for each figure, with a value for each scored window. `position` is the number
        of rows at the window's end, and `rows` the number that were scored.
    events
        The stream's true births, deaths, merges and splits.
    error
        Why the run failed, or None.
    culprit
        The kind and the name of what failed: the learner, the stream or a measure.
    """

    learner: str
    stream: str
    seed: int
    is_detector: bool = dataclasses.field(default=False, repr=False, kw_only=True)
    points: int = 0
    unscored: int = 0
    n_classes: int = dataclasses.field(default=0, repr=False, kw_only=True)
    checksum: int = dataclasses.field(default=0, repr=False)
    is_whole: bool = dataclasses.field(default=False, repr=False)
    chosen: dict[str, Any] = dataclasses.field(default_factory=dict)
    attempts: list[Candidate] = dataclasses.field(default_factory=list, repr=False)
    tuned_by: str = dataclasses.field(default="", repr=False)
    caveat: str = dataclasses.field(default="", repr=False)
    learner_class: str = dataclasses.field(default="", repr=False)
    mean: dict[str, float] = dataclasses.field(default_factory=dict)
    undefined: dict[str, int] = dataclasses.field(default_factory=dict)
    smaller_is_better: Sequence[str] = dataclasses.field(default=(), repr=False)
    skips_unassigned: Sequence[str] = dataclasses.field(default=(), repr=False)
    needs_labels: Sequence[str] = dataclasses.field(default=(), repr=False)
    left_out: float = dataclasses.field(default=0.0, repr=False)
    one_class_windows: int = dataclasses.field(default=0, repr=False)
    one_cluster_windows: int = dataclasses.field(default=0, repr=False)
    flaws: dict[str, dict[str, int]] = dataclasses.field(default_factory=dict, repr=False)
    model: Any = dataclasses.field(default=None, repr=False, compare=False)
    trace: Trace | None = dataclasses.field(default=None, repr=False, compare=False)
    rows_per_second: float = math.nan
    model_bytes: float = math.nan
    learning_seconds: float = 0.0
    measuring_seconds: float = 0.0
    window: int | None = None
    learner_parameters: dict[str, Any] = dataclasses.field(default_factory=dict, repr=False)
    stream_parameters: dict[str, Any] = dataclasses.field(default_factory=dict, repr=False)
    windows: dict[str, MutableSequence[float]] = dataclasses.field(default_factory=dict, repr=False)
    events: Sequence[Event] = dataclasses.field(default=(), repr=False)
    error: str | None = None
    culprit: tuple[Kind, str] | None = dataclasses.field(default=None, repr=False)
    cause: BaseException | None = dataclasses.field(default=None, repr=False, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "cause": None, "model": None}  # Not all of them can be pickled.

    @property
    def n_windows(self) -> int:
        """How many windows were scored."""
        return len(self.windows.get("position", ()))

    def fail(self, cause: BaseException, culprit: tuple[Kind, str] | None = None) -> None:
        """Record the error. The figures go, so that a part run is never read as a whole one."""
        explained = isinstance(cause, StreamkitError | OSError)
        self.error = str(cause) if explained else in_one_line(cause)
        self.culprit = culprit or ("learner", self.learner)
        self.cause, self.mean, self.undefined = cause, {}, {}
