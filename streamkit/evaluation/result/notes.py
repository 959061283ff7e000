"""What a reader must know so as not to misread a table."""

import math
from collections.abc import Iterator, Sequence

from streamkit.evaluation.result.summary import Cell, Line, by_stream, title
from streamkit.files.sources import name_of
from streamkit.terminal import printable

TIED = "no candidate scored better than another, so tuning took the first"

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
    unscored = [run.unscored for run in runs if run.unscored]
    return (
        f"{name}: {_span([run.points for run in runs])} rows"
        f"{', shuffled' * ('shuffle' in runs[0].stream_parameters)}"
        f"{f', scored after row {_span(unscored)}' if unscored else ''}, {protocol}, "
        f"windows of {runs[0].window:,}, seed{'s' * (len(seeds) > 1)} {_span(list(seeds))}"
    )


def method(lines: Sequence[Line], protocol: str) -> str:
    cells = [cell for line in lines for cell in line.cells.values()]
    sentences = [_PROTOCOLS[protocol]]
    if any("clusters" in line.cells for line in lines):
        sentences.append("A clusterer's scores are means over windows.")
    if any("ari-joined" in line.cells for line in lines):
        sentences.append("ARI-joined is taken over all windows together.")
    return " ".join([*sentences, *_marks(cells), *tuning(lines)])


def _marks(cells: Sequence[Cell]) -> Iterator[str]:
    has_seeds = any(not math.isnan(cell.spread) for cell in cells)
    if any("±" in cell.text for cell in cells):
        yield "± is the standard deviation over seeds."
    if any(cell.best for cell in cells):
        yield (
            "Bold marks the best on a stream, and those not significantly worse by Fisher's least "
            "significant difference over seeds, at the 5% level."
            if has_seeds
            else "Bold marks the best on a stream, and with one seed is no test of significance."
        )


def tuning(lines: Sequence[Line]) -> Iterator[str]:
    if runs := [run for line in lines for run in line.runs if run.chosen and run.points]:
        measures = " or ".join(dict.fromkeys(title(run.tuned_by) for run in runs))
        yield (
            f"Tuning chose by {measures} among up to {max(len(run.attempts) for run in runs)} "
            f"candidates, for each seed, on the first {runs[0].unscored / runs[0].points:.0%} of a "
            "stream. Those rows are not scored."
        )


def remarks(lines: Sequence[Line], figure: str, protocol: str) -> Iterator[str]:
    """For a table of one figure on many streams."""
    if runs := [run for line in lines for run in line.runs if not run.error]:
        yield (
            f"{_PROTOCOLS[protocol]} Streams have {_span([run.points for run in runs])} rows, in "
            f"windows of {_span([run.window or 0 for run in runs])}. "
            f"Seeds: {_span([run.seed for run in runs])}."
        )
    if told := ", ".join(dict.fromkeys(run.learner for run in runs if run.n_classes)):
        yield f"Told the number of classes: {told}."
    if marks := " ".join(_marks([x.cells[figure] for x in lines if figure in x.cells])):
        yield marks
    tuned = sorted(
        (run for x in lines for run in x.runs if run.chosen), key=lambda x: len(x.attempts)
    )
    tried = {
        x.learner: f"{len(x.attempts)} for {x.learner} (by {title(x.tuned_by)})" for x in tuned
    }
    if tried:
        yield " ".join(
            [*tuning(lines), f"The number of candidates was {', '.join(tried.values())}."]
        )
    yield from dict.fromkeys(f"{x.learner}: {x.runs[0].caveat}" for x in lines if x.runs[0].caveat)
    streams: dict[str, list[str]] = {}
    for line in lines:
        for warning in _on_figure(line, figure):
            streams.setdefault(warning, []).append(line.stream)
    yield from (f"{warning}: {', '.join(dict.fromkeys(x))}." for warning, x in streams.items())


def _on_figure(line: Line, figure: str) -> Iterator[str]:
    """Sentences that go on with the names of streams."""
    if flaw := line.flaws.get(figure) or "they hold a single class" * (figure in line.meaningless):
        yield f"None is marked where, in most windows, {flaw}"
    elif (cell := line.cells.get(figure)) and cell.withheld:
        yield f"{line.learner} is not marked best, since {cell.withheld}, on"
    if line.collapsed:
        yield f"{line.learner} uses a single cluster in most windows of"
    lacks_seed = any(math.isnan(run.mean.get(figure, 0.0)) for run in line.runs)
    if lacks_seed and not math.isnan(line.score(figure)):
        yield f"{line.learner} has no score for some seed, which is left out, on"


def footnotes(lines: Sequence[Line], protocol: str) -> Iterator[str]:
    """The paragraphs under a table that must stand alone: the method, then one for each stream."""
    yield method(lines, protocol)
    for stream, own in by_stream(lines).items():
        yield " ".join([f"{heading(stream, own, protocol)}.", *notes_on(own)])


def notes_on(lines: Sequence[Line]) -> list[str]:
    lines = [line for line in lines if not line.failed]
    on_learners = [f"{line.learner}: {note}" for line in lines for note in _on_learner(line)]
    on_stream = dict.fromkeys(note for line in lines for note in _on_labels(line))
    return list(map(printable, [*on_learners, *on_stream]))


def _on_learner(line: Line) -> Iterator[str]:
    if line.runs[0].caveat:
        yield line.runs[0].caveat
    if n_classes := line.runs[0].n_classes:
        yield f"told that there are {n_classes:,} classes."
    if line.choices:
        yield f"tuned to {', '.join(map('='.join, line.choices.items()))}."
    if line.is_tuning_tied:
        yield f"{TIED}."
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
