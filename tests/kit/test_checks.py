import shlex

import numpy as np
import pytest
from click.testing import CliRunner

import streamkit
from streamkit import registry, testing
from streamkit.cli import main
from streamkit.testing import results
from tests.kit import broken

BREAKS = {
    broken.Backwards: "quality",
    broken.FlushesEachCall: "chunking",
    broken.KeepsCallersArray: "chunking",
    broken.LearnsWhenAsked: "asking",
    broken.DividesByZero: "asking",
    broken.Hashes: "seed",
    broken.FixedReach: "units",
    broken.RawSquares: "units",
    broken.NeverForgets: "bad-input",
    broken.DropsInfinity: "bad-input",
    broken.FillsInZero: "missing",
    broken.Hoards: "bounded",
    broken.SlowsDown: "bounded",
    broken.NumbersByPosition: "ids",
    broken.ReusesIds: "ids",
    broken.HoldsAFunction: "saving",
    broken.SavesTooLittle: "saving",
    broken.ChecksLate: "parameters",
    broken.NeedsAHorizon: "parameters",
    broken.MergeIgnoresOther: "merge",
    broken.MergeKeepsAll: "merge",
}


def failures(learner, checks=testing.CHECKS):
    found = {}
    for check in checks:
        try:
            check(learner)
        except testing.BrokenPromise as error:
            found[check.name] = str(error)
    return found


@pytest.mark.parametrize("check", testing.CHECKS)
@pytest.mark.parametrize("name", registry.installed("learner"))
def test_built_in_learners_keep_the_promises(name, check):
    check(name)


@pytest.mark.parametrize("sound", [broken.Leaders, broken.Center])
def test_plain_numpy_learners_pass(sound):
    assert failures(sound()) == {}


def test_every_check_has_a_learner_that_fails_it():
    assert set(BREAKS.values()) == {check.name for check in testing.CHECKS}


@pytest.mark.parametrize(("cls", "promise"), BREAKS.items())
def test_a_learner_that_breaks_one_promise_fails_that_check_alone(cls, promise, monkeypatch):
    monkeypatch.setattr(results, "LONGEST_RUN", 50_000)
    # A second process takes a second, so only the learner that needs one gets it.
    checks = [check for check in testing.CHECKS if check.name != "seed" or promise == "seed"]
    found = failures(cls(), checks)
    assert list(found) == [promise], found
    assert "raised" not in found[promise] or cls is broken.HoldsAFunction


def test_the_command_in_a_failure_shows_it_again():
    (message,) = failures(broken.FixedReach(n_leaders=5), [testing.check_units]).values()
    assert message.startswith("Units do not matter.\nBut ARI falls from 1.00 to 0.00 when")
    command = shlex.split(message.partition("To see it again: streamkit ")[2])
    assert command[1].endswith("FixedReach:n_leaders=5")
    result = CliRunner().invoke(main, command)
    assert result.exit_code == 1
    assert message.splitlines()[1] in result.stdout


def test_a_crash_is_reported_once_with_its_line(tmp_path):
    file = tmp_path / "my learner.py"
    file.write_text(
        "from tests.kit.broken import Center\n"
        "class Mine(Center):\n"
        "    def update(self, X, w):\n"
        "        1 / 0\n"
    )
    result = CliRunner().invoke(main, ["check", f"{file}:Mine"])
    assert result.exit_code == 1
    assert result.stdout.count("FAILED") == 1
    assert f"ZeroDivisionError: division by zero ({file}, line 4)" in result.stdout


def test_a_wrong_kind_of_answer_is_named():
    class Centers(broken.Leaders):
        def query(self):
            return super().query().centers

    with pytest.raises(testing.BrokenPromise, match=r"query must return a streamkit\.Clustering"):
        testing.check_quality(Centers())


def test_a_class_that_no_other_process_can_import_is_checked_in_this_one():
    class Local(broken.Center):
        pass

    assert "this process only" in testing.check_seed(Local())
    assert testing.check_saving(Local()) is None


def test_the_learner_that_is_given_stays_as_it_was():
    learner = broken.Leaders()
    testing.check_quality(learner)
    assert learner.n_rows == 0


def test_what_cannot_be_checked_is_refused():
    with pytest.raises(streamkit.ParameterError, match=r"need a streamkit\.Clusterer"):
        testing.check_quality("river.cluster.KMeans")
    assert (
        "rbf is a stream, and only a learner" in CliRunner().invoke(main, ["check", "rbf"]).stderr
    )
    result = CliRunner().invoke(main, ["check", "kmeans", "--only", "unit"])
    assert result.exit_code == 2
    assert "did you mean 'units'" in result.stderr


class FixedRadius(streamkit.Clusterer):
    def init(self, n_features):
        self.leaders = np.empty((0, n_features))

    def update(self, X, w):
        for row in X:
            if not (np.linalg.norm(self.leaders - row, axis=1) < 0.1).any():
                self.leaders = np.vstack([self.leaders, row])[:50]

    def query(self):
        return streamkit.Clustering(self.leaders, 0.1)


def test_a_method_with_a_fixed_radius_is_told_the_scale_and_can_declare_its_own(monkeypatch):
    with pytest.raises(AssertionError, match=r"standard deviation of 0\.3 .* fixed_spread"):
        streamkit.testing.check_quality(FixedRadius())
    monkeypatch.setattr(FixedRadius, "fixed_spread", 0.01)
    streamkit.testing.check_quality(FixedRadius())
    assert "excused" in streamkit.testing.check_units(FixedRadius())


class MergesNothing(broken.Center):
    def merge(self, other):
        pass


class ExpectsOneRow(broken.Center):
    def query(self):
        answer = super().query()
        answer.expected = lambda X: answer.center
        return answer


@pytest.mark.parametrize(
    ("cls", "check", "message"),
    [
        (MergesNothing, testing.check_merge, "changes no score"),
        (ExpectsOneRow, testing.check_asking, "expected has the shape"),
    ],
)
def test_a_detector_must_merge_and_explain_in_earnest(cls, check, message):
    with pytest.raises(testing.BrokenPromise, match=message):
        check(cls())
