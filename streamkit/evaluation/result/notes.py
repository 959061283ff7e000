"""What a reader must know so as not to misread a table."""

from collections.abc import Iterator, Mapping, Sequence

from streamkit.evaluation.result.summary import Line, title
from streamkit.files.sources import name_of
from streamkit.terminal import printable

_PROTOCOLS = {
    "prequential": "Prequential: rows are scored before they are learned.",
    "moa": "MOA's protocol: each window is learned before it is scored.",
}


def _span(numbers: Sequence[int]) -> str:
    low, high = min(numbers), max(numbers)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def heading(stream: str, lines: Sequence[Line], protocol: str) -> str:
    """The stream, and how its figures were taken."""
    name = printable(name_of(stream))
    if all(line.failed for line in lines):
        return f"{name}: every run failed"
    runs = [run for line in lines for run in line.runs if not run.error]
    seeds = {run.seed for run in runs}
    return (
        f"{name}: {_span([run.points for run in runs])} rows, {protocol}, "
        f"windows of {runs[0].window:,}, seed{'s' * (len(seeds) > 1)} {_span(list(seeds))}"
    )


def footnotes(summary: Mapping[str, Sequence[Line]], protocol: str) -> Iterator[str]:
    """The paragraphs under a table that must stand alone: the method, then one for each stream."""
    lines = [line for some in summary.values() for line in some]
    cells = [cell for line in lines for cell in line.cells.values()]
    method = [_PROTOCOLS[protocol]]
    if any("clusters" in line.cells for line in lines):
        method.append("A clusterer's scores are means over windows.")
    if any("ari-joined" in line.cells for line in lines):
        method.append("ARI-joined is taken over all windows together.")
    if any("±" in cell.text for cell in cells):
        method.append("± is the standard deviation over seeds.")
    if any(cell.best for cell in cells):
        method.append("Bold marks the best on a stream, and is no test of significance.")
    yield " ".join(method)
    for stream, some in summary.items():
        yield " ".join([f"{heading(stream, some, protocol)}.", *notes_on(some)])


def notes_on(lines: Sequence[Line]) -> list[str]:
    lines = [line for line in lines if not line.failed]
    on_learners = [f"{line.learner}: {note}" for line in lines for note in _on_learner(line)]
    on_stream = dict.fromkeys(note for line in lines for note in _on_labels(line))
    return list(map(printable, [*on_learners, *on_stream]))


def _on_learner(line: Line) -> Iterator[str]:
    if not (n_windows := line.n_windows):
        yield "no window was scored; use more rows or a smaller window."
    if line.collapsed:
        yield f"uses a single cluster in {line.one_cluster_windows:,} of {n_windows:,} windows."
    for figure in line.runs[0].undefined:
        if count := sum(run.undefined[figure] for run in line.runs):
            yield f"{title(figure)} is undefined in {count:,} of {n_windows:,} windows."
    for reason in dict.fromkeys(cell.withheld for cell in line.cells.values() if cell.withheld):
        figures = [title(name) for name, cell in line.cells.items() if cell.withheld == reason]
        yield f"not marked best in {', '.join(figures)}, since {reason}."


def _on_labels(line: Line) -> Iterator[str]:
    if line.meaningless:
        yield (
            "Most windows hold a single class, where one cluster for all rows is perfect. So none "
            f"is marked best in {', '.join(map(title, line.meaningless))}: compare by ARI-joined."
        )
    for figure, flaw in line.flaws.items():
        yield f"None is marked best in {title(figure)}: in most windows, {flaw}."
    if anomalies := line.cells.get("anomalies"):
        if anomalies.mean == 0:
            yield "No row is labelled as an anomaly."
        elif anomalies.mean > 0.5:
            yield (
                f"{anomalies.mean:.0%} of the rows are labelled as anomalies. A detector takes "
                "what is common for normal, so it may rank them below chance (ROC-AUC 0.5). "
                "These figures do not show how well it finds rare anomalies."
            )
