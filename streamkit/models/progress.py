"""How far a run has come in its inputs and outputs, so that the next can go on from there."""

from typing import NamedTuple

from streamkit.incidents.incident import Duration, Incident
from streamkit.incidents.log import IncidentLog
from streamkit.incidents.sensors import Sensors
from streamkit.incidents.silences import Silences
from streamkit.models.history import History
from streamkit.state.parameters import Count
from streamkit.state.state import State

type IncidentKey = tuple[int | None, str, int]
"""What tells the incidents of a key apart: the learner's index, the kind and the number."""


class CutLine(NamedTuple):
    """A last line that had no line end: its length in bytes, and its checksum."""

    length: Count
    checksum: int


class Read(NamedTuple):
    """The first `n_rows` of an input, known by their content under any name.

    Attributes
    ----------
    first, digest
        The checksum of the first row, and a digest of them all.
    shingles
        The least hashes of runs of rows, by which an edited file is known, and then the last.
    cut
        A further row that was answered though it had no line end.
    ends
        Format 1 has only digests of the first and the last row.
    """

    path: str
    n_rows: Count
    first: int
    digest: str
    is_varied: bool = True
    shingles: tuple[int, ...] = ()
    cut: CutLine | None = None
    ends: tuple[str, str] | None = None


class Written(NamedTuple):
    """The length of one output, with a digest of its last bytes."""

    n_bytes: Count
    tail: str
    repeatable: bool
    """Whether what comes after it can be written again, as answers to a pipe cannot."""


class Progress(State):
    """How far a run has read each input and written each output.

    If the last input ended with no line end, `provisional` is the place before that line. Its
    answer is written after the saved lengths of the outputs, so that the next run can replace it.
    """

    state_version = 3

    class Form:
        inputs: list[Read]
        outputs: dict[str, Written]
        provisional: Read | None
        min_duration: Duration | None
        incidents: dict[int, IncidentLog]
        histories: dict[int, History]
        sensors: Sensors | None
        silences: dict[int, Silences]
        open: dict[str, dict[IncidentKey, Incident]]
        offsets: dict[str, Count]

    def __init__(self) -> None:
        self.inputs: list[Read] = []
        self.outputs: dict[str, Written] = {}
        self.provisional: Read | None = None
        self.min_duration: Duration | None = None
        """That of the incidents, once a run has asked for them. Later runs go on following them."""
        self.incidents: dict[int, IncidentLog] = {}
        """By the index of the learner, as are the histories."""
        self.histories: dict[int, History] = {}
        self.sensors: Sensors | None = None
        self.silences: dict[int, Silences] = {}
        """By partition."""
        self.open: dict[str, dict[IncidentKey, Incident]] = {}
        """The incidents that are open, by key, as they were when they opened."""
        self.offsets: dict[str, int] = {}
        """The next message of each `topic/partition`."""

    def forget_key(self, key: str) -> None:
        for silences in self.silences.values():
            silences.forget(key)
