"""examples/topics.py, with a stand-in for the sentence encoder."""

import sys
import types

import numpy as np
import pytest
from click.testing import CliRunner

from examples import topics

WORDS = ["card", "rain", "goal"]


class Encoder:
    """A text is a word and a number, and lies near its word's corner."""

    def __init__(self, name):
        self.rng = np.random.default_rng(0)

    def encode(self, texts):
        corners = np.eye(8)[[WORDS.index(text.split()[0]) for text in texts]]
        return np.float32(corners + self.rng.normal(0, 0.02, corners.shape))


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    module = types.SimpleNamespace(SentenceTransformer=Encoder)
    monkeypatch.setitem(sys.modules, "sentence_transformers", module)


def test_each_topic_is_shown_with_its_own_texts(monkeypatch):
    monkeypatch.setattr(topics, "KEPT", 900)
    lines = "".join(f"{WORDS[row % 3]} {row}\n\n" for row in range(3_000))
    *shown, last = CliRunner().invoke(topics.main, input=lines).stdout.split("\n\n")
    words = [[line.split()[0] for line in topic.splitlines()[1:]] for topic in shown]
    assert sorted(words) == [[word] * topics.SHOWN for word in sorted(WORDS)]
    assert all(270 <= int(topic.split()[2]) <= 300 for topic in shown)
    assert last.startswith("Of the latest 900 texts")


def test_an_empty_file(tmp_path):
    (path := tmp_path / "texts.txt").touch()
    assert "the input has no text" in CliRunner().invoke(topics.main, [str(path)]).output
