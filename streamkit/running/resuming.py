"""Whether a saved model fits a command line and its input."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from streamkit import registry
from streamkit.contracts.detector import Detector
from streamkit.contracts.learner import Learner
from streamkit.errors import InputError, ParameterError
from streamkit.files import vectors
from streamkit.files.cells import Cells
from streamkit.models.fleet import Fleet, new_model
from streamkit.models.model import Model, load_model
from streamkit.models.progress import Progress
from streamkit.preprocessing import choices
from streamkit.preprocessing.decimal_mark import MARKS, DecimalMark
from streamkit.preprocessing.schema import Schema
from streamkit.state.parameters import Parameter
from streamkit.streams.table import TableStream

Options = Mapping[str, Any]
"""Those for the input that the user gave."""

# A model keeps its memory unless told another: `fit` chooses one by itself, and defaults change.
_MEMORY = ("horizon", "max_micro_clusters", "covariance")
_RATE = "false_alarm_rate"
_THRESHOLD = Parameter("--threshold", None, (float,), ("auto",))


def open_model(
    texts: Sequence[str], stream: TableStream, options: Options, path: Path | None, learn: bool
) -> Model:
    """The checkpoint's model if there is one, else a new one."""
    learners = [registry.make_learner(text) for text in texts]
    if path is None or (learn and texts and not path.exists()):
        return new_model(learners, stream.new_encoder())
    model = load_model(path)
    if isinstance(model, Learner):
        if learn:
            raise InputError(f"{path} holds a learner without columns or scale; add --no-learn")
        logging.getLogger("streamkit").info(f"{path} is a bare learner, so nothing is scaled.")
        model = Model.around(model)
    if texts:
        _check_learners(model, learners, texts, path)
    scale, schema = options.get("scale"), model.encoder.schema
    if scale and scale != model.encoder.scale.method:
        raise InputError(f"{path} was not learned with --scale {scale}")
    if not learn:
        model.progress, schema.n_read, schema.n_skipped = Progress(), 0, 0
    if (given := MARKS[options.get("decimal", "auto")]) or not learn:
        schema.decimal = DecimalMark(given)
    return model


def adjust(model: Model, texts: Sequence[str], threshold: str | None, max_keys: int | None) -> bool:
    """Apply the options that a checkpoint keeps, and that a later run may change. Did any?"""
    before = _adjustable(model)
    for saved, text in zip(model.learners, texts, strict=False):
        if isinstance(saved, Detector) and _RATE in registry.parse("learner", text)[1]:
            saved.tune(registry.make_learner(text).settings[_RATE], None)
    detectors = [each for each in model.learners if isinstance(each, Detector)]
    if threshold is not None and not detectors:
        raise ParameterError("--threshold is for a detector, and no learner is one")
    for detector in detectors:
        if threshold is not None:
            detector.tune(
                detector.false_alarm_rate,
                _THRESHOLD.check(_THRESHOLD.parse(threshold), "run")
                if threshold.lower() != "auto"
                else None,
            )
        elif "threshold" in vars(detector):
            message = (
                f"The threshold is fixed at {detector.threshold:g}; --threshold auto frees it."
            )
            logging.getLogger("streamkit").info(message)
    if max_keys and not isinstance(model, Fleet):
        raise ParameterError("--max-keys is for --by, which is not given")
    if max_keys and isinstance(model, Fleet):
        model.max_keys = max_keys
    return _adjustable(model) != before


def _adjustable(model: Model) -> list[object]:
    tuning = [(each.settings.get(_RATE), vars(each).get("threshold")) for each in model.learners]
    return [*tuning, getattr(model, "max_keys", None)]


def _check_learners(
    model: Model, wanted: Sequence[Learner[Any]], texts: Sequence[str], path: Path
) -> None:
    names = [", ".join(type(each).__name__ for each in side) for side in (model.learners, wanted)]
    if names[0] != names[1]:
        raise InputError(f"{path} holds {names[0]}, not {names[1]}")
    for saved, learner, text in zip(model.learners, wanted, texts, strict=True):
        written = registry.parse("learner", text)[1]
        for key, value in learner.settings.items():
            is_binding = key != _RATE and (key in written or key not in _MEMORY)
            if is_binding and saved.settings[key] != value:
                raise InputError(
                    f"{path} holds a {type(saved).__name__} with {key}={saved.settings[key]!r}, "
                    f"not {value!r}; leave out --learner to take it as it is"
                )


def _learned_from_arrays(model: Model) -> bool:
    features = model.learners[0].features
    return features == tuple(range(len(features)))


def by_position(model: Model, cells: Cells, options: Options) -> Cells:
    """Columns named 0, 1, 2, ..., if the model is a learner that learned from arrays."""
    cells = model.matched(cells)
    if not _learned_from_arrays(model) or set(model.columns) <= cells.columns.keys():
        return cells
    given = choices.resolve(choices.entries(options), list(cells.columns), cells.origin)
    given.setdefault("label", choices.usual_label(given, list(cells.columns), cells.origin))
    chosen = {
        name: each for name, each in cells.columns.items() if not choices.chosen_role(given, name)
    }
    used = vectors.spread(dataclasses.replace(cells, columns=chosen), chosen).columns
    if len(used) != len(model.columns):
        raise InputError(
            f"the model learned from arrays of {len(model.columns)} columns, and "
            f"{cells.origin.name} has {len(used)}; choose them with --columns or --ignore"
        )
    numbered = {str(position): column for position, column in enumerate(used.values())}
    return dataclasses.replace(cells, columns=cells.columns | numbered)


def check_input(model: Model, cells: Cells, options: Options, learn: bool) -> None:
    """Refuse columns, or a choice of them, other than a saved model's."""
    schema, names = model.encoder.schema, list(cells.columns)
    model.check_columns(cells)
    given = choices.resolve(choices.entries(options), names, cells.origin)
    wanted = schema.choices | given
    for name in () if _learned_from_arrays(model) else model.columns:
        if choices.chosen_role(wanted, name):
            raise InputError(f"column {name!r} cannot be left out: the model has learned it")
    if learn:
        _check_same(schema, given, cells)
    else:
        _check_same(schema, {key: given[key] for key in given.keys() & {"by"}}, None)
        for key in ("id", "time"):
            schema.choices[key] = [name for name in wanted.get(key, []) if name in names]
        for name in schema.columns.keys() - {*model.columns, *schema.having("date")}:
            schema.columns[name].role = choices.chosen_role(wanted, name) or "ignored"


def _check_same(schema: Schema, given: choices.Choices, cells: Cells | None) -> None:
    for key, names in given.items():
        if set(names) != set(saved := schema.choices.get(key, [])):
            before, now = (",".join(side) or "none" for side in (saved, names))
            raise InputError(f"the checkpoint is for --{key} {before}, not {now}")
    if cells is not None and not cells.origin.open_ended:
        start = f"the checkpoint is for other columns: {cells.origin.name}"
        for name in cells.columns:
            if name not in schema.columns and not choices.chosen_role(schema.choices, name):
                raise InputError(f"{start} has the new column {name!r}")
        for name in filter(None, map(schema.chosen, ("id", "by"))):
            if name not in cells.columns:
                raise InputError(f"{start} lacks {name!r}")
