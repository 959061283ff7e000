"""The examples in the docs run, and their links lead somewhere."""

import doctest
import importlib
import os
import pkgutil
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest

from streamkit import registry
from tests import parameter_tables

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PACKAGES = ("streamkit", "streamkit_plugins", "streamkit_generators", "streamkit_evaluators")


def blocks(page, language):
    pattern = rf"(?<!<!-- not run -->\n)^```{language}\n(.*?)^```"
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def pages(language=None):
    chosen = [page for page in PAGES if not language or blocks(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


@pages("pycon")
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(
        "\n".join(blocks(page, "pycon")), {}, page.name, None, 0
    )
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert (failed, attempted > 0) == (0, True)


@pages("sh")
def test_shell_examples(page, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["bash", "-e", "-c", "\n".join(blocks(page, "sh"))]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Error" not in done.stderr


def test_docstrings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = [
        doctest.testmod(importlib.import_module(module.name))
        for package in PACKAGES
        for module in pkgutil.walk_packages(
            importlib.import_module(package).__path__, f"{package}."
        )
    ]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 0


@pages()
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", parameter_tables.PAGES, ids=lambda page: page.stem)
def test_parameters_are_written_once(page):
    assert page.read_text(encoding="utf-8") == parameter_tables.renewed(page)
    cls = registry.find("learner", page.stem)
    text = pydoc.render_doc(cls, renderer=pydoc.plaintext).partition("Method resolution")[0]
    assert re.findall(r"(\w+)\n.*-{4,}", text) == ["Parameters", "Examples", "References"]
    assert all(f" {name}\n" in text for name in cls().settings)
    assert "Annotated" not in text
