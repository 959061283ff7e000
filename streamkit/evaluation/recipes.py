"""What the user asked for, named, and able to build itself for each seed."""

import copy
import dataclasses
import functools
import inspect
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from river import base
from river.datasets.base import Dataset, SyntheticDataset

from streamkit import registry, streams
from streamkit.contracts.stream import Stream
from streamkit.errors import ParameterError, unknown
from streamkit.evaluation import tuning
from streamkit.evaluation.result.settings import settings_of
from streamkit.files.sources import is_live
from streamkit.kafka.client import is_topic
from streamkit.registry.loading import is_estimator
from streamkit.state.parameters import parameters_of
from streamkit.streams.pairs import (
    ROWS_OF_ENDLESS_DATASET,
    PairStream,
    is_pair,
    is_table,
    table_stream,
)
from streamkit.streams.table import FrameStream

OWN_SETTINGS = ("limit", "window", "shuffle", "warm_up")


@dataclasses.dataclass(frozen=True)
class LearnerRecipe:
    """Text or an object. The `only` run of a grid trains a copy, and any other a fresh clone."""

    name: str
    given: Any
    only: bool = False

    @classmethod
    def of(cls, name: str, given: Any) -> LearnerRecipe:
        """Also from a dict of parameters, with the text under `learner` unless that is the name."""
        if not isinstance(given, Mapping):
            return cls(name, given)
        options = dict(given)
        return cls(name, options.pop("learner", name)).with_options(options)

    @property
    def options(self) -> dict[str, str]:
        return registry.options_of(self.given) if isinstance(self.given, str) else {}

    @property
    def is_tuned(self) -> bool:
        return any(map(tuning.is_search_space, self.options.values()))

    @property
    def needs_classes(self) -> bool:
        return any(map(tuning.CLASSES.search, self.options.values()))

    def with_options(self, options: Mapping[str, object]) -> LearnerRecipe:
        if not options:
            return self
        if not isinstance(self.given, str):
            raise ParameterError(f"{self.name} is an object, so give it its parameters itself")
        return dataclasses.replace(self, given=registry.with_options(self.given, options))

    def with_classes(self, n_classes: int) -> LearnerRecipe:
        options = self.options.items()
        return self.with_options({key: tuning.CLASSES.sub(str(n_classes), x) for key, x in options})

    def candidates(self, budget: int) -> list[LearnerRecipe]:
        return [self.with_options(each) for each in tuning.candidates(self.options, budget)]

    def build(self, seed: int) -> Any:
        if isinstance(self.given, str):
            return registry.make_learner(self.given, **_seed_for_text("learner", self.given, seed))
        return copy.deepcopy(self.given) if self.only else _seeded_clone(self.given, seed)


@dataclasses.dataclass(frozen=True)
class StreamRecipe:
    """Text, a `Stream`, a table, or any iterable of `(x, y)`.

    It may have `settings` of its own in place of the grid's, and parameters for some `learners`.
    """

    name: str
    given: Any
    file_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    learners: Mapping[str, Mapping[str, object]] = dataclasses.field(default_factory=dict)

    def own(self, learner: LearnerRecipe) -> LearnerRecipe:
        return learner.with_options(self.learners.get(learner.name, {}))

    def _source(self, seed: int) -> Any:
        given = self.given
        if _is_file(given):
            return registry.make_stream(given, **self._own_options)
        if isinstance(given, str):  # It may name a river dataset, which is no `Stream`.
            return registry.make("stream", given, **_seed_for_text("stream", given, seed))
        if is_table(given):
            return table_stream(given, **self._own_options)
        if isinstance(given, Stream) and _seed_is_free(given):
            settings: dict[str, Any] = given.settings | {"seed": seed}
            return type(given)(**settings)
        if not isinstance(given, Iterable):
            raise ParameterError(f"a stream is text, a table or (x, y) pairs; got {given!r:.60}")
        return given

    def build(self, seed: int, shuffle: bool = False) -> Stream:
        source = self._source(seed)
        if shuffle and isinstance(source, streams.FileStream | FrameStream):
            source = source.shuffled(seed)
        elif shuffle and isinstance(self.given, Iterator | list | tuple | np.ndarray):
            raise ParameterError(
                f"shuffle takes files and frames; make {self.name} a frame, or shuffle it first"
            )
        stream = source if isinstance(source, Stream) else PairStream(source)
        scale = self.file_options.get("scale", "none")
        is_scaled = "scale" in self._own_options or scale in (None, "none")
        return stream if is_scaled else streams.FeatureStream(stream, scale=scale)

    @property
    def _own_options(self) -> dict[str, Any]:
        """Any stream can be scaled, but only files and frames do that themselves."""
        is_raw = _takes(self.given, "label") and not isinstance(self.given, np.ndarray)
        return {key: value for key, value in self.file_options.items() if is_raw or key != "scale"}

    def in_own_units(self) -> StreamRecipe:
        """For a trained learner, which has learned a frame's values as they are."""
        if not is_table(self.given):
            return self
        return dataclasses.replace(self, file_options={"scale": "none", **self.file_options})

    def for_cluster(self) -> StreamRecipe:
        """With absolute paths, since a cluster's workers run in other folders."""
        if not isinstance(self._sample, streams.FileStream) or not self.repeats:
            return self
        stream = copy.copy(self._sample)
        stream.paths = list(map(os.path.abspath, stream.paths))
        return dataclasses.replace(self, given=stream, file_options={})

    @functools.cached_property
    def _sample(self) -> Any:
        return self._source(1)

    @property
    def repeats(self) -> bool:
        """Whether a second pass, in any process, is sure to give the same rows."""
        settings = settings_of(self._sample) if isinstance(self._sample, Dataset) else {}
        # river's generators may have two seeds, such as seed_model and seed_sample.
        unseeded = None in [value for name, value in settings.items() if name.startswith("seed")]
        piped = any(map(is_live, getattr(self._sample, "paths", ())))
        return isinstance(self._sample, Dataset | Sequence) and not (unseeded or piped)

    def limit(self, asked: int | None) -> int | None:
        """How many rows to take; None for all."""
        if isinstance(self._sample, SyntheticDataset):
            return asked or self._sample.n_samples or ROWS_OF_ENDLESS_DATASET
        return asked or getattr(self._sample, "default_limit", None)

    def expected_rows(self, asked: int | None) -> int | None:
        """How many rows a pass will have, if that is known."""
        sizes = self.limit(asked), getattr(self._sample, "n_samples", None)
        return min(filter(None, sizes), default=None)


def _is_file(given: Any) -> bool:
    return isinstance(given, str) and (registry.names_file(given) or is_topic(given))


def _seed_for_text(kind: registry.Kind, text: str, seed: int) -> dict[str, int]:
    cls, written = registry.parse(kind, text)
    return dict.fromkeys(
        {"seed", "random_state"} & parameters_of(cls).keys() - written.keys(), seed
    )


def _seed_is_free(thing: Any) -> bool:
    """An object fixes its seed by having another than its class's default."""
    parameter = parameters_of(type(thing)).get("seed")
    return parameter is not None and getattr(thing, "seed", ...) == parameter.default


def _seeded_clone(model: Any, seed: int) -> Any:
    if is_estimator(model):
        settings = copy.deepcopy(settings_of(model))
        is_free = settings.get("random_state", seed) is None
        return type(model)(**settings | {"random_state": seed} if is_free else settings)
    if not isinstance(model, base.Base):
        raise ParameterError(f"a learner is text, a river model or an estimator; got {model!r:.60}")
    parts = getattr(model, "steps", None) or settings_of(model)
    changes = {
        name: _seeded_clone(part, seed)
        for name, part in parts.items()
        if isinstance(part, base.Estimator)
    }
    return model.clone(changes | ({"seed": seed} if _seed_is_free(model) else {}))


def _name_of(kind: registry.Kind, thing: Any) -> str:
    """The text form, as far as an object has one."""
    if isinstance(thing, str):
        return thing
    if is_table(thing):
        return type(thing).__name__
    if inspect.isroutine(thing):
        return thing.__name__
    if hasattr(thing, "steps") or isinstance(thing, base.AnomalyFilter):
        return str(thing)
    if isinstance(thing, Stream) and getattr(thing, "path", None) and not _plugin_name(kind, thing):
        return str(settings_of(thing)["path"])
    defaults = parameters_of(type(thing))
    changed = ",".join(
        f"{key}={value}"
        for key, value in settings_of(thing).items()
        if isinstance(value, int | float | str | None)
        and value != getattr(defaults.get(key), "default", ...)
    )
    return (_plugin_name(kind, thing) or type(thing).__name__) + f":{changed}" * bool(changed)


def _plugin_name(kind: registry.Kind, thing: Any) -> str | None:
    cls = type(thing)
    for name, (plugin, *_) in registry.installed(kind).items():
        if plugin.attribute == cls.__name__ and cls.__module__.startswith(plugin.module):
            return name
    return None


def named(kind: registry.Kind, given: Any) -> dict[str, Any]:
    """One, a list or a dict of learners, streams or measures, under distinct names."""
    several = isinstance(given, list | tuple) and not (given and is_pair(given[0]))
    things = given.values() if isinstance(given, Mapping) else given if several else [given]
    things = [os.fspath(thing) if isinstance(thing, os.PathLike) else thing for thing in things]
    if not things:
        raise ParameterError(f"give at least one {kind}")
    if classes := [thing.__name__ for thing in things if isinstance(thing, type)]:
        raise ParameterError(f"give the {kind} as an object, {classes[0]}(), and not as a class")
    if isinstance(given, Mapping):
        return dict(zip(map(str, given), things, strict=True))
    by_name: dict[str, Any] = {}
    for position, thing in enumerate(things, 1):
        name = _name_of(kind, thing)
        if isinstance(thing, str) and kind != "measure":
            name, thing = registry.short_name(thing)
        if name in by_name:
            if isinstance(thing, str) or thing is by_name[name]:
                raise ParameterError(f"the {kind} {name} is given twice")
            name = f"{name} #{position}"
        by_name[name] = thing
    return by_name


def stream_recipes(sources: Any, file_options: Mapping[str, Any]) -> list[StreamRecipe]:
    """Each file option goes to the streams that take it."""
    recipes = [_stream_recipe(*each, file_options) for each in named("stream", sources).items()]
    for option in file_options:
        if not any(option in recipe.file_options for recipe in recipes):
            raise ParameterError(f"{option} is for files, and no stream is one")
    return recipes


def _stream_recipe(name: str, given: Any, common: Mapping[str, Any]) -> StreamRecipe:
    """A dict has the source under `stream` unless that is the name, and the stream's settings."""
    own = dict(given) if isinstance(given, Mapping) else {"stream": given}
    given, learners = own.pop("stream", name), own.pop("learners", {})
    given = os.fspath(given) if isinstance(given, os.PathLike) else given
    settings = {key: own.pop(key) for key in OWN_SETTINGS if key in own}
    for key in own:
        if key not in file_option_names():
            known = [*file_option_names(), *OWN_SETTINGS, "stream", "learners"]
            raise unknown(f"setting of the stream {name}", key, known)
        if not _takes(given, key):
            raise ParameterError(f"{key} is for files, and the stream {name} is none")
    if not (
        isinstance(learners, Mapping) and all(isinstance(x, Mapping) for x in learners.values())
    ):
        raise ParameterError(f"in the stream {name}, learners must have parameters for each name")
    options = {key: value for key, value in common.items() if _takes(given, key)}
    return StreamRecipe(name, given, options | own, settings, learners)


def file_option_names() -> list[str]:
    return [*parameters_of(streams.FileStream).keys() - {"path"}, "kafka_config"]


def _takes(stream: Any, option: str) -> bool:
    is_for_text = option in ("header", "encoding")
    return option == "scale" or _is_file(stream) or (is_table(stream) and not is_for_text)
