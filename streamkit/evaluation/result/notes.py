"""What a reader must know so as not to misread one stream's table."""

from collections.abc import Iterator, Sequence

from streamkit.evaluation.result.summary import Line, title
from streamkit.terminal import printable


def notes_on(lines: Sequence[Line]) -> list[str]:
    lines = [line for line in lines if not line.failed]
    on_learners = [f"{line.learner}: {note}" for line in lines for note in _on_learner(line)]
    on_stream = dict.fromkeys(note for line in lines for note in _on_labels(line))
    return list(map(printable, [*on_learners, *on_stream]))


def _on_learner(line: Line) -> Iterator[str]:
    if not (n_windows := sum(run.n_windows for run in line.runs)):
        yield "no window was scored; use more rows or a smaller window."
    for figure in line.runs[0].undefined:
        if count := sum(run.undefined[figure] for run in line.runs):
            yield f"{title(figure)} is undefined in {count:,} of {n_windows:,} windows."
    if flattered := [title(name) for name, cell in line.cells.items() if cell.flattered]:
        yield (
            f"not marked best in {', '.join(flattered)}, since unassigned rows do not count "
            "there and it has more of them than a rival."
        )


def _on_labels(line: Line) -> Iterator[str]:
    if 2 * sum(run.one_class_windows for run in line.runs) > sum(x.n_windows for x in line.runs):
        yield "Most windows hold a single class, where ARI is 0 or 1: compare by ARI-joined."
    if anomalies := line.cells.get("anomalies"):
        if anomalies.mean == 0:
            yield "No row is labelled as an anomaly."
        elif anomalies.mean > 0.5:
            yield (
                f"{anomalies.mean:.0%} of the rows are labelled as anomalies. A detector takes "
                "what is common for normal, so it may rank them below chance (ROC-AUC 0.5). "
                "These figures do not show how well it finds rare anomalies."
            )
