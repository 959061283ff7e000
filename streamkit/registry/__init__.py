"""Learners, streams and measures by name: `NAME` or `NAME:key=value,key=value`.

NAME is that of an installed plugin, an import path such as `river.cluster.DBSTREAM`, or a class
in a file, as in `my_file.py:MyLearner`.
"""

import glob
import importlib.util
import inspect
import os
import re
from collections.abc import Mapping
from typing import Any

import streamkit
from streamkit import streams
from streamkit.errors import ParameterError, StreamkitError, unknown
from streamkit.files.sources import is_file_source
from streamkit.kafka.client import is_topic
from streamkit.registry import local_files
from streamkit.registry.crashes import in_one_line
from streamkit.registry.loading import KINDS, Kind, WrongKind, load_class
from streamkit.registry.plugins import installed, plugin_named
from streamkit.state.parameters import Parameter, parameters_of
lazy from streamkit.contracts.measure import Measure
lazy from streamkit.contracts.stream import Stream
lazy from streamkit.kafka.stream import KafkaStream
lazy from streamkit.moa_bridge.learners import moa_class

__all__ = [
    "KINDS",
    "Kind",
    "find",
    "installed",
    "make",
    "make_learner",
    "make_measure",
    "make_stream",
    "make_table",
    "names_file",
    "options_of",
    "parse",
    "refuse_other_kinds",
    "short_name",
    "split",
    "with_options",
]

_CLASS_IN_FILE = re.compile(r"([^=]+?\.py|[^:]+?\.py):(\w+)(?=:|$)")
_IMPORT_PATH = re.compile(r"([^\W\d]\w*\.)+[^\W\d]\w*")


def split(text: str) -> tuple[str, str]:
    """The name in a text, and its options."""
    text = text.strip()
    in_file = _CLASS_IN_FILE.match(text)
    name = in_file[0] if in_file else text.partition(":")[0]
    return name.strip(), text[len(name) + 1 :].strip()


def short_name(text: str) -> tuple[str, str]:
    """The two sides of `SHORT=TEXT`, or else the text twice, as for a path `day=1/a.csv`."""
    start = re.split(r"[:/\\]", text)[0]
    if not re.match(r"[^=,]+=", start) or os.path.exists(start) or glob.glob(start):
        return text, text
    name, _, rest = text.partition("=")
    return name.strip(), rest.strip()


def refuse_other_kinds(kind: Kind, name: str) -> None:
    """For a name that no plugin of this kind has: raise if one of another kind has it."""
    for other in KINDS:
        if name.lower() in installed(other):
            raise WrongKind.given(name, other, kind)


def find(kind: Kind, name: str) -> type[Any]:
    """The class that a name stands for."""
    if name.lower() in installed(kind):
        return plugin_named(kind, name.lower()).load()
    if in_file := _CLASS_IN_FILE.fullmatch(name):
        return load_class(kind, local_files.module_name(in_file[1]), in_file[2], name)
    if name.endswith(".py"):
        raise ParameterError(f"name a class in the file, as in {name}:My{kind.title()}")
    if _IMPORT_PATH.fullmatch(name) and name.startswith("moa.") and kind == "learner":
        return moa_class(name)
    if _IMPORT_PATH.fullmatch(name):
        module, _, attribute = name.rpartition(".")
        return load_class(kind, module, attribute, name)
    if re.search("[,= ]", name):
        raise ParameterError(
            f"{name!r} is not one name: give each {kind} by itself, as NAME or NAME:key=value"
        )
    refuse_other_kinds(kind, name)
    raise unknown(kind, name, installed(kind))


def _check_known(cls: Any, parameter: str) -> None:
    takes_any = inspect.getfullargspec(inspect.unwrap(cls.__init__)).varkw
    if parameter not in parameters_of(cls) and not takes_any:
        raise unknown(f"{cls.__name__} parameter", parameter, parameters_of(cls))


def options_of(text: str) -> dict[str, str]:
    """The options of `NAME:key=value,key=value`, as they are written."""
    found = {}
    # A comma separates only where a key follows, so a value may hold commas.
    for option in filter(None, re.split(r",(?=\s*[\w-]+\s*=|$)", split(text)[1])):
        key, equals, value = (part.strip() for part in option.partition("="))
        if not equals:
            raise ParameterError(f"{text!r}: write {option!r} as key=value")
        if (key := key.replace("-", "_")) in found:
            raise ParameterError(f"{text!r}: {key} is given twice")
        found[key] = value
    return found


def with_options(text: str, changes: Mapping[str, object]) -> str:
    """The text with these options too, which may be numbers, or lists of values."""

    def written(value: object) -> str:
        return f"[{','.join(map(str, value))}]" if isinstance(value, list | tuple) else str(value)

    options = options_of(text) | {key: written(value) for key, value in changes.items()}
    return f"{split(text)[0]}:{','.join(map('='.join, options.items()))}" if changes else text


def parse(kind: Kind, text: str) -> tuple[type[Any], dict[str, Any]]:
    """The class and the arguments that `NAME:key=value,key=value` stands for."""
    cls, arguments = find(kind, name := split(text)[0]), {}
    for key, value in options_of(text).items():
        if key not in parameters_of(cls) and key in vars(cls) and _CLASS_IN_FILE.fullmatch(name):
            raise ParameterError(
                f"{name}: {key} is no parameter until the class gives it a type, as in `{key}: int`"
            )
        _check_known(cls, key)
        arguments[key] = parameters_of(cls).get(key, Parameter(key, None)).parse(value)
    return cls, arguments


def make(kind: Kind, text: str, **arguments: Any) -> Any:
    """Build what the text names. Keyword arguments take precedence over those in the text."""
    cls, written = parse(kind, text)
    for name in arguments:
        _check_known(cls, name)
    try:
        return cls(**written | arguments)
    except StreamkitError:
        raise
    except Exception as error:
        raise ParameterError(f"cannot build {text}: {in_one_line(error)}") from error


def names_file(text: str) -> bool:
    """Whether the text of a stream stands for data files or a pipe, and not for a class."""
    if is_topic(text):
        return False
    name, _ = split(text)
    if name.lower() in installed("stream") or _CLASS_IN_FILE.fullmatch(name):
        return False
    # data.csv and river.datasets.Phishing look alike, but a class is capitalised.
    if _IMPORT_PATH.fullmatch(name) and not os.path.exists(text):
        package, *_, last = name.split(".")
        if last[0].isupper() and importlib.util.find_spec(package):
            return False
    return is_file_source(text)


def make_learner(text: str, **arguments: Any) -> Any:
    """A learner from its text form, such as `atpc:horizon=500`."""
    return make("learner", text, **arguments)


def make_stream(text: str | os.PathLike[str], **arguments: Any) -> Stream:
    """A stream from its text form, such as `rbf:dims=5`, or from a path, a glob or `-`."""
    if is_topic(text):
        known = parameters_of(KafkaStream)
        for name in arguments.keys() - known.keys():
            raise ParameterError(f"{name} is for files, and the stream is a Kafka topic")
        return KafkaStream(str(text), **arguments)
    arguments.pop("kafka_config", None)  # It may be for an output.
    if not isinstance(text, str) or names_file(text):
        return streams.FileStream(os.fspath(text), **arguments)
    has_own_scale = "scale" in parameters_of(parse("stream", text)[0])
    scale = None if has_own_scale else arguments.pop("scale", None)
    stream = make("stream", text, **arguments)
    if not isinstance(stream, streamkit.Stream):
        raise ParameterError(f"{text} is no streamkit.Stream, so only evaluate and show take it")
    return stream if scale in (None, "none") else streams.FeatureStream(stream, scale=scale)


def make_table(text: str, **arguments: Any) -> streams.TableStream:
    """The same, for a model that keeps its preprocessor."""
    stream = make_stream(text, **arguments)
    if isinstance(stream, streams.TableStream):
        return stream
    return streams.FeatureStream(stream, scale="none")


def make_measure(text: str, **arguments: Any) -> Measure:
    """A measure from its text form, such as `cmm`."""
    measure: Measure = make("measure", text, **arguments)
    return measure
