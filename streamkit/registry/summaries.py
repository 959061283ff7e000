"""The first line of a plugin's docstring."""

import ast
import importlib.util
import re
from pathlib import Path

from streamkit.registry.plugins import Plugin


def docstring(cls: type) -> str:
    """Empty if the author wrote none, though `dataclass` then puts the signature there."""
    text = cls.__doc__ or ""
    return "" if re.fullmatch(rf"{cls.__name__}\(.*\)", text) else text


def summary(plugin: Plugin) -> str:
    """A stranger's plugin is loaded, which shows whether it works. A built-in's source is read."""
    text = _from_source(plugin) if plugin.is_built_in else None
    return (text or docstring(plugin.load())).strip().partition("\n")[0]


def _from_source(plugin: Plugin) -> str | None:
    """Importing would load numba and scipy, which takes many times as long as the listing."""
    spec = importlib.util.find_spec(plugin.module)
    if spec is None or spec.origin is None:
        return None
    origin = Path(spec.origin)
    for file in origin.parent.glob("*.py") if spec.submodule_search_locations else [origin]:
        source = file.read_text(encoding="utf-8")
        if re.search(rf"^class {plugin.attribute}\b", source, re.MULTILINE):
            for node in ast.parse(source).body:
                if isinstance(node, ast.ClassDef) and node.name == plugin.attribute:
                    return ast.get_docstring(node)
    return None
