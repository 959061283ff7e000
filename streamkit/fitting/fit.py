"""One `fit`: its arguments, and whether its rows are learned in parts or as a whole."""

import logging
import os
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from streamkit import registry
from streamkit.contracts.learner import Learner
from streamkit.errors import ParameterError
from streamkit.files.sources import check_distinct, expand, is_live, name_of
from streamkit.fitting.keys import Share, learn_in_shares
from streamkit.fitting.parts import learn_here, learn_in_parts, learn_whole
from streamkit.models.fleet import Fleet, new_model
from streamkit.models.model import Model, tell_of_rows_kept
from streamkit.preprocessing.gaps import count_blank
from streamkit.preprocessing.report import check_usable
from streamkit.state.parameters import Parameter, Range, parameters_of
from streamkit.streams.file import FileStream
from streamkit.workers.executors import check_workers
from streamkit.workers.pool import Workers

Place = str | os.PathLike[str]

_LIMIT = Parameter("limit", None, (int, type(None)), range=Range(1))


def fit(
    learner: str | Learner[Any] | Sequence[str | Learner[Any]],
    stream: Place | Sequence[Place],
    *,
    limit: int | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    on_rows: Callable[[int], object] = int,
    **file_options: Any,
) -> Model:
    """Learn a stream and return its model. Several files are learned apart and merged.

    The model holds summaries and no input row, and is the same for any number of workers.
    docs/scaling.md says what merging keeps.

    Parameters
    ----------
    learner
        Text such as `"atpc"`, a learner, or a list of them. An object gives only its parameters.
        A `horizon` that is left at its default becomes None, so that every row counts.
    stream
        A path, a glob or a list of them; or text such as `"rbf:dims=5"`.
    limit
        Stop after this row. The files are then learned one after another.
    jobs, scheduler
        The number of local processes, or the address of a Dask scheduler.
    on_rows
        It is called with each number of rows done, as a progress bar's `update` expects.
    file_options
        For files, such as `label="class"`.

    Examples
    --------
    >>> import streamkit
    >>> streamkit.fit("kmeans", "rbf:dims=3", limit=2_000)
    <Model of KMeans, 3 columns and 2,000 rows>
    """
    check_workers(jobs, scheduler)
    learners, texts = _learners_to_fit(_listed(learner, "learner")), _texts(stream)
    paths = _paths(texts, absolute=scheduler is not None)
    source = registry.make_table(texts[0], **file_options)
    limit = _LIMIT.check(limit, "fit") or source.default_limit
    source = source.of_files(paths) if isinstance(source, FileStream) else source
    model = new_model(learners, source.new_encoder())
    if isinstance(model, Fleet):
        return _fit_fleet(Share(source, learners, limit), jobs, scheduler, on_rows)
    if jobs > 1 or scheduler is not None:
        _check_parallel(learners, paths)

    if (
        isinstance(source, FileStream)
        and paths[1:]
        and not limit
        and _can_be_split(learners, paths)
    ):
        with Workers(min(jobs, len(paths)), scheduler) as workers:
            model = learn_in_parts(learners, source, paths, workers, on_rows)
    elif scheduler is not None:
        _tell_of_one_part()
        with Workers(1, scheduler) as workers:
            model = learn_whole(learners, source, workers, limit)
    else:
        if jobs > 1:
            _tell_of_one_part()
        learn_here(model, source, limit, on_rows)
    check_usable(model.encoder, ", ".join(texts))
    schema = model.encoder.schema
    count_blank(schema.n_read - schema.n_skipped - model.n_rows, model.encoder.layout)
    model.forget_rows()
    return model


def _fit_fleet(
    whole: Share, jobs: int, scheduler: str | None, on_rows: Callable[[int], object]
) -> Fleet:
    if jobs == 1 and scheduler is None:
        fleet = whole(on_rows)
    elif whole.source.is_live:
        raise ParameterError(
            f"workers cannot share {name_of(whole.source.name)}; leave out --jobs and --scheduler"
        )
    else:
        with Workers(jobs, scheduler) as workers:
            fleet = learn_in_shares(whole, workers, workers.count)
    check_usable(fleet.encoder, whole.source.name)
    fleet.encoder.forget_rows()
    tell_of_rows_kept(fleet.learners)
    return fleet


def _listed(given: Any, kind: str) -> list[Any]:
    things = list(given) if isinstance(given, list | tuple | Iterator) else [given]
    if not things:
        raise ParameterError(f"give at least one {kind}")
    return things


def _learners_to_fit(given: Iterable[str | Learner[Any]]) -> list[Learner[Any]]:
    """New learners from texts or objects. They remember all rows unless given a `horizon`."""
    return [_from_text(each) if isinstance(each, str) else _from_object(each) for each in given]


def _from_text(text: str) -> Any:
    cls, written = registry.parse("learner", text)
    return registry.make_learner(text, **{} if "horizon" in written else _no_horizon(cls))


def _from_object(learner: Learner[Any]) -> Learner[Any]:
    if not isinstance(learner, Learner):
        raise ParameterError(f"a learner is text or a streamkit learner; got {learner!r:.60}")
    changes, parameters = _no_horizon(type(learner)), parameters_of(type(learner))
    is_given = any(getattr(learner, name) != parameters[name].default for name in changes)
    return learner.clone({} if is_given else changes)


def _no_horizon(cls: type) -> dict[str, None]:
    horizon = parameters_of(cls).get("horizon")
    return {"horizon": None} if horizon and types.NoneType in horizon.kinds else {}


def _texts(stream: Any) -> list[str]:
    places = _listed(stream, "stream")
    for place in places:
        if not isinstance(place, str | os.PathLike):
            raise ParameterError(
                f"fit takes paths, or text such as 'rbf'; got a {type(place).__name__}. "
                "Rows in memory go to a learner's learn_many"
            )
    return list(map(os.fspath, places))


def _paths(texts: Sequence[str], absolute: bool) -> list[str]:
    """The files of all texts. A cluster needs them absolute: its workers run in other folders."""
    if names := [text for text in texts if not registry.names_file(text)]:
        if len(texts) > 1:
            raise ParameterError(f"only files can be learned together, and {names[0]} is none")
        return []
    paths = [path for text in texts for path in expand(text)]
    check_distinct(paths)
    return [os.path.abspath(path) if absolute and not is_live(path) else path for path in paths]


def _check_parallel(learners: Sequence[Learner[Any]], paths: Sequence[str]) -> None:
    for learner in learners:
        if not learner.can_merge():
            raise ParameterError(
                f"{type(learner).__name__} cannot merge, so it cannot learn in parallel; "
                "leave out --jobs and --scheduler"
            )
    for path in filter(is_live, paths):
        raise ParameterError(
            f"workers cannot read {name_of(path)}, which is no ordinary file; "
            "leave out --jobs and --scheduler"
        )


def _can_be_split(learners: Sequence[Learner[Any]], paths: Sequence[str]) -> bool:
    return all(learner.can_merge() for learner in learners) and not any(map(is_live, paths))


def _tell_of_one_part() -> None:
    logging.getLogger("streamkit").info(
        "One worker learns all rows: only several files, with no limit, are shared out."
    )
