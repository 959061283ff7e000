import pickle
import subprocess
import sys

import pytest
from click.testing import CliRunner
from river import cluster

import streamkit
from streamkit import registry
from streamkit.cli import main

LEARNER = '''
import streamkit

class Mine(streamkit.Clusterer):
    """The latest row."""

    radius: float = 1.0
    k = 3

    def init(self, n_features): pass
    def update(self, X, w): self.row = X[-1]
    def query(self): return streamkit.Clustering([self.row], self.radius)

class Undocumented(Mine): pass

class Unbuilt(Mine):
    def __init__(self): self.rate = 1 / 0

class Unfinished(streamkit.Clusterer):
    def init(self, n_features): pass
'''


def run(*arguments):
    return CliRunner().invoke(main, arguments)


def python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True, **options).stdout.decode()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "my_file.py").write_text(LEARNER)
    return tmp_path


@pytest.fixture
def install(folder, monkeypatch):
    def install(distribution, source, **learners):
        module = distribution.replace("-", "_")
        (folder / f"{module}.py").write_text(source)
        (info := folder / f"{module}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {distribution}\nVersion: 1.0\n")
        lines = [f"{name} = {module}:{target}" for name, target in learners.items()]
        (info / "entry_points.txt").write_text("\n".join(["[streamkit.learners]", *lines]))
        monkeypatch.syspath_prepend(folder)
        monkeypatch.delitem(sys.modules, module, raising=False)
        registry.installed.cache_clear()

    yield install
    registry.installed.cache_clear()


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (" kmeans : seed=2 ", ("kmeans", "seed=2")),
        ("river.cluster.KMeans", ("river.cluster.KMeans", "")),
        ("a b/c.py:Mine:x=d.py:E", ("a b/c.py:Mine", "x=d.py:E")),
        (r"C:\work\c.py:Mine", (r"C:\work\c.py:Mine", "")),
        ("run=3/c.py:Mine", ("run=3/c.py:Mine", "")),
        ("name:x=d.py:E", ("name", "x=d.py:E")),
    ],
)
def test_a_text_is_split_into_name_and_options(text, parts):
    assert registry.split(text) == parts


def test_import_paths_name_all_three_kinds():
    learner = streamkit.make_learner("river.cluster.DBSTREAM:clustering_threshold=0.1")
    assert isinstance(learner, cluster.DBSTREAM)
    assert learner.clustering_threshold == 0.1
    assert streamkit.make_stream("streamkit_generators.RandomRBFEvents:dims=3").n_features == 3
    assert type(streamkit.make_measure("streamkit_evaluators.ARI")).__name__ == "ARI"


def test_a_river_dataset_is_evaluated_and_elsewhere_refused():
    assert streamkit.evaluate("kmeans", "river.datasets.Phishing").runs[0].points == 1_250
    refusal = run("run", "--learner", "kmeans", "--stream", "river.datasets.Phishing")
    assert "only evaluate and show take it" in refusal.stderr


def test_other_texts_of_a_stream_are_files(folder):
    for name in ("rows.csv", "river.CSV"):
        (folder / name).write_text("a,b\n1.5,2.5\n3.5,4.5\n")
    for source in ("rows.csv", "river.CSV", "r*s.csv", folder / "rows.csv"):
        assert len(list(streamkit.make_stream(source))) == 2
    (folder / "rbf").touch()
    assert not registry.names_file("rbf")
    with pytest.raises(streamkit.InputError, match="no such file"):
        list(streamkit.make_stream("river.csv"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kmean", "did you mean 'kmeans'"),
        ("river.cluster.DBStream", "did you mean 'DBSTREAM'"),
        ("river.cluster.DBSTREAM:fading=1", "did you mean 'fading_factor'"),
        ("absent.Learner", "No module named 'absent'"),
        ("collections.Counter", "is no learner: it must subclass streamkit.Clusterer"),
        ("streamkit_evaluators.ARI", "ARI is a measure, and only a learner"),
        ("my_file.py", r"as in my_file\.py:MyLearner"),
        ("absent.py:Mine", r"absent\.py: no such file"),
        ("my_file.py:Mien", "did you mean 'Mine'"),
        ("my_file.py:Unfinished", "must define query, update"),
        ("my_file.py:Unbuilt", r"ZeroDivisionError: .*my_file\.py, line \d+"),
        ("my_file.py:Mine:k=2", "k is no parameter until the class gives it a type"),
        ("atpc,kmeans", "give each learner by itself"),
        ("my_file.py:Mine:radius=wide", "radius must be a number"),
    ],
)
def test_a_wrong_text_is_explained(folder, text, message):
    with pytest.raises(streamkit.ParameterError, match=message):
        streamkit.make_learner(text)


def test_a_file_may_share_its_name_with_a_module_and_import_its_neighbours(folder):
    (folder / "neighbour_of_json.py").write_text(LEARNER)
    (folder / "json.py").write_text("from neighbour_of_json import Mine")
    assert streamkit.make_learner("json.py:Mine:radius=2").radius == 2
    assert hasattr(sys.modules["json"], "loads")


def test_a_learner_from_a_file_reaches_other_processes(folder):
    learner = streamkit.make_learner("my_file.py:Mine:radius=2")
    learner.learn_one({"a": 5})
    streamkit.save(learner, "model.sk")
    code = """
import pickle, sys, streamkit
try:
    streamkit.load(sys.argv[1])
except streamkit.InputError as error:
    print(error)
print(pickle.load(sys.stdin.buffer).radius, streamkit.load(sys.argv[1]).row)
"""
    refusal, values = python(
        code, folder / "model.sk", input=pickle.dumps(learner), cwd=folder.parent
    ).splitlines()
    assert refusal.endswith("or give --learner my_file.py:Mine")
    assert values == "2.0 [5.]"


def test_a_model_that_a_script_saved_opens_once_the_script_is_named(folder):
    main_part = "if __name__ == '__main__': streamkit.save(Mine(radius=3), 'model.sk')"
    (folder / "train.py").write_text(LEARNER + main_part)
    subprocess.run([sys.executable, "train.py"], check=True)
    registry.find("learner", "my_file.py:Mine")
    with pytest.raises(streamkit.InputError, match=r"--learner train\.py:Mine"):
        streamkit.load("model.sk")
    cls = registry.find("learner", "train.py:Mine")
    assert type(streamkit.load("model.sk")) is cls


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("\nimport absent", "No module named 'absent'"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("class Mine(", "SyntaxError"),
        ("class Mine: pass", "it must subclass"),
    ],
)
def test_a_broken_plugin_is_reported_and_disturbs_nothing(install, source, cause):
    install("bad-plugin", source, bad="Mine")
    install("good-plugin", LEARNER, good="Mine")
    listing = run("list", "learners")
    assert listing.exit_code == 0
    assert "good good-plugin The latest row." in " ".join(listing.stdout.split())
    assert "'bad' of bad-plugin" in listing.stderr
    assert cause in listing.stderr
    with pytest.raises(streamkit.ParameterError, match="'bad' of bad-plugin"):
        streamkit.make_learner("bad")
    assert streamkit.make_learner("good").radius == 1


def test_a_built_in_keeps_its_name(install):
    install("a-rival", LEARNER, KMeans="Mine")
    clash = "'kmeans' of a-rival has a name that streamkit-ml uses too; call it a_rival.Mine"
    assert clash in run("list").stderr
    described = run("describe", "kmeans")
    assert "from streamkit-ml" in described.stdout
    assert clash in described.stderr
    streamkit.save(streamkit.make_learner("a_rival.Mine"), "model.sk")
    assert type(streamkit.load("model.sk")).__name__ == "Mine"


def test_a_name_that_two_strangers_claim_is_not_guessed(install):
    install("first", LEARNER, twin="Mine")
    streamkit.save(streamkit.make_learner("twin"), "model.sk")
    install("second", LEARNER, twin="Mine")
    with pytest.raises(
        streamkit.ParameterError, match=r"call it first\.Mine.*call it second\.Mine"
    ):
        streamkit.make_learner("twin")
    assert type(streamkit.load("model.sk")).__module__ == "first"


def test_list_shows_every_built_in_and_imports_nothing_heavy():
    code = """
import sys
from streamkit.cli import main
main(["list"], standalone_mode=False)
print("heavy:", {"numba", "scipy"} & set(sys.modules))
"""
    lines = [line.split(maxsplit=2) for line in python(code).splitlines()]
    assert lines[-1] == ["heavy:", "set()"]
    for kind in registry.KINDS:
        for name in registry.installed(kind):
            assert [
                name,
                "streamkit-ml",
                registry.find(kind, name).__doc__.splitlines()[0],
            ] in lines


def test_describe_gives_defaults_ranges_and_directions(folder):
    learner = " ".join(run("describe", "kmeans:seed=3").stdout.split())
    assert "seed=1 Fixes all random draws" in learner
    assert "The number of clusters. Allowed: an integer >= 1 and <= 1,000." in learner
    assert "Range: 0 to inf; lower is better" in run("describe", "ssq").stdout
    assert "radius=1.0" in run("describe", "my_file.py:Mine").stdout
    assert "clustering_threshold=1.0" in run("describe", "river.cluster.DBSTREAM").stdout
    assert "a measure" in run("describe", "streamkit_evaluators.ARI").stdout
    assert "did you mean 'purity'" in run("describe", "purety").stderr
    assert "neither a learner" in run("describe", "collections.Counter").stderr
    assert "did you mean 'radius'" in run("describe", "my_file.py:Mine:radios=2").stderr
    assert "must define query" in run("describe", "my_file.py:Unfinished").stderr
    assert "seed must be an integer" in run("describe", "kmeans:seed=-1").stderr
    assert "It has no docstring." in run("describe", "my_file.py:Undocumented").stdout
