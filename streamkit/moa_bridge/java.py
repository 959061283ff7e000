"""The Java side: starting it, MOA's options, and rows as MOA's instances."""

import functools
from collections.abc import Iterator, Mapping
from importlib import metadata
from typing import Any

lazy import jpype

from streamkit.arrays import Floats
from streamkit.errors import ParameterError, unknown


@functools.cache
def _start() -> None:
    try:
        jar = metadata.distribution("capymoa").locate_file("capymoa/jar/moa.jar")
        metadata.version("jpype1")
    except metadata.PackageNotFoundError:
        raise ParameterError(
            "MOA's learners need streamkit's extra `moa`, and `pip install --no-deps capymoa`"
        ) from None
    if not jpype.isJVMStarted():
        try:
            # Java would cut this thread's stack to 1 MB, and Python would crash in deep recursion.
            jpype.startJVM("-Xss64m", classpath=[str(jar)], interrupt=False, convertStrings=True)
        except (jpype.JVMNotFoundException, OSError) as error:
            raise ParameterError(
                "MOA's learners need Java 11 or later; install it, or set JAVA_HOME to its folder"
            ) from error


def java_class(name: str) -> Any:
    _start()
    try:
        return jpype.JClass(name)
    except TypeError:
        raise ParameterError(f"MOA has no class {name}") from None


def option_names(learner: Any) -> dict[str, Any]:
    return {str(each.getName()): each for each in learner.getOptions().getOptionArray()}


def set_options(learner: Any, values: Mapping[str, Any], owner: str) -> None:
    options = option_names(learner)
    for name, value in values.items():
        if name not in options:
            raise unknown(f"{owner} option", name, options)
        try:
            if isinstance(value, bool):
                options[name].setValue(value)
            else:
                options[name].setValueViaCLIString(str(value))
        except (jpype.JException, TypeError) as error:
            raise ParameterError(f"{owner}: {name} cannot be {value!r}: {error}") from None


def header(n_features: int, with_class: bool) -> Any:
    """MOA's detectors are classifiers, which need a class. It is the same for all rows."""
    attribute = java_class("com.yahoo.labs.samoa.instances.Attribute")
    as_list = java_class("java.util.ArrayList")
    columns = [attribute(f"x{column}") for column in range(n_features)]
    columns += [attribute("class", as_list(["normal", "anomaly"]))] * with_class
    rows = java_class("com.yahoo.labs.samoa.instances.Instances")("rows", as_list(columns), 0)
    found = java_class("com.yahoo.labs.samoa.instances.InstancesHeader")(rows)
    if with_class:
        found.setClassIndex(n_features)
    return found


def instances(X: Floats, dataset: Any) -> Iterator[Any]:
    dense = java_class("com.yahoo.labs.samoa.instances.DenseInstance")
    for row in jpype.JArray.of(X):
        instance = dense(1.0, row)
        instance.setDataset(dataset)
        yield instance
