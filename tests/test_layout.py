"""Imports go one way."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LOOSE = ["arrays", "errors", "compiled", "terminal"]
OUTER = [
    next(ROOT.glob(f"{folder}/streamkit_*")) for folder in ("plugins", "generators", "evaluators")
]


def imports(path):
    """The modules that a file imports, at the top, inside a function, or only for types."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            if node.module == "streamkit" and path.is_relative_to(ROOT / "streamkit"):
                yield from (f"streamkit.{alias.name}" for alias in node.names)


def ours(folder):
    return {name for path in folder.rglob("*.py") for name in imports(path) if "streamkit" in name}


def test_the_core_never_imports_a_plugin():
    assert {name.split(".")[0] for name in ours(ROOT / "streamkit")} == {"streamkit"}


@pytest.mark.parametrize("package", OUTER, ids=lambda path: path.name)
def test_plugins_import_only_public_names(package):
    allowed = (package.name, "streamkit.blocks.")
    assert {name for name in ours(package) if not name.startswith(allowed)} == {"streamkit"}


def test_no_module_imports_itself_by_a_detour():
    graph = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts): set(imports(path))
        for package in (ROOT / "streamkit", *OUTER)
        for path in package.rglob("*.py")
    }
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(graph)


def test_each_package_imports_only_those_before_it():
    core = ROOT / "streamkit"
    rows = (ROOT / "docs/code.md").read_text(encoding="utf-8")
    order = [*LOOSE, *re.findall(r"^\| `streamkit/(\w+)` \|", rows, re.MULTILINE)]
    for folder in (path.parent for path in core.glob("*/__init__.py")):
        used = {name.split(".")[1] for name in ours(folder) if "." in name} & set(order)
        assert used <= set(order[: order.index(folder.name) + 1]), folder.name


def test_no_two_classes_share_a_name():
    paths = [path for package in (ROOT / "streamkit", *OUTER) for path in package.rglob("*.py")]
    trees = [ast.parse(path.read_text(encoding="utf-8")) for path in paths]
    names = [node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]
    assert {name for name in names if names.count(name) > 1} == set()


@pytest.mark.parametrize("arguments", ["--help", "list", "evaluate --help"])
def test_help_and_list_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "streamkit", *arguments.split()]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "click" in imported
    assert imported.isdisjoint({"numba", "scipy", "pyarrow", "matplotlib"})
