import math

import numpy as np
import pytest
from river import anomaly
from scipy import io, stats
from sklearn.metrics import precision_recall_curve

from benchmarks.suites.gaussian import SETS, normal_rows, score_then_learn, shuffled
from streamkit import InputError, ParameterError
from streamkit_plugins import Gaussian

either_covariance = pytest.mark.parametrize("covariance", ["diagonal", "full"])


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def learned(X, **settings):
    model = Gaussian(**settings)
    model.learn_many(X)
    return model


def correlated(rng, n_rows):
    return rng.multivariate_normal([5, -3, 0], [[4, 1.9, 0], [1.9, 1, 0], [0, 0, 9]], n_rows)


@pytest.mark.parametrize(
    ("name", "epsilon", "f1", "found"),
    [("ex8data1", 8.990853e-05, 0.875, 6), ("ex8data2", 1.377229e-18, 0.615385, 117)],
)
def test_the_course_checks(data, name, epsilon, f1, found):
    file = io.loadmat(data / f"anomaly/{name}.mat")
    model = Gaussian.fit(file["X"])
    cutoff = model.best_cutoff(file["Xval"], file["yval"], steps=1_000)
    assert (cutoff.epsilon, cutoff.f1) == pytest.approx((epsilon, f1), rel=1e-5, abs=0)
    assert (model.score_many(file["X"]) > cutoff.threshold).sum() == found


def test_the_best_cutoff_is_the_best_of_all(rng):
    model, y = Gaussian.fit(rng.normal(size=(50, 3))), rng.random(300) < 0.2
    X = rng.normal(size=(300, 3)) + 2 * y[:, None]
    precision, recall, _ = precision_recall_curve(y, model.score_many(X))
    cutoff = model.best_cutoff(X, y)
    assert cutoff.f1 == pytest.approx(np.max(2 * precision * recall / (precision + recall + 1e-99)))
    assert cutoff.recall == pytest.approx((model.score_many(X) > cutoff.threshold)[y].mean())
    for wrong in (y[:-1], y * 2, y * 0):
        with pytest.raises(InputError, match="y must"):
            model.best_cutoff(X, wrong)


@either_covariance
def test_the_density_is_scipys(rng, covariance):
    X = correlated(rng, 20_000)
    spread = np.cov(X.T, bias=True) if covariance == "full" else np.diag(X.var(axis=0))
    expected = stats.multivariate_normal(X.mean(axis=0), spread).logpdf(X[:50])
    found = Gaussian.fit(X, covariance=covariance).answer.log_density(X[:50])
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_only_the_full_covariance_sees_a_broken_correlation(rng):
    X, odd = correlated(rng, 2_000), {0: 7.0, 1: -4.0, 2: 0.0}
    assert learned(X).is_alert(odd)
    assert not learned(X, covariance="diagonal").is_alert(odd)


def test_a_price_out_of_line_with_five_that_rise_is_blamed(rng):
    prices = np.linspace(100, 300, 3_001)[:, np.newaxis] * rng.normal(1, 0.005, (3_001, 6))
    model, odd = learned(prices[:-1]), prices[-1] * [1, 1, 0.9, 1, 1, 1]
    assert model.is_alert(dict(enumerate(odd)))
    assert next(iter(model.explain_one(dict(enumerate(odd))))) == 2
    assert model.expect_many([odd])[0, 2] == pytest.approx(300, rel=0.02)


def test_a_wide_stream_has_no_correlations(rng):
    assert learned(rng.normal(size=(100, 201))).answer.correlation is None


@either_covariance
def test_the_parts_of_a_score_add_up_and_name_the_cause(rng, covariance):
    model, row = learned(correlated(rng, 500), covariance=covariance), {0: 5.0, 1: -3.0, 2: 40.0}
    parts = model.explain_one(row)
    assert next(iter(parts)) == 2
    assert sum(parts.values()) == pytest.approx(model.score_one(row))


@either_covariance
def test_scores_are_finite_and_grow_with_distance(rng, covariance):
    model = learned(rng.normal(size=(500, 2)), covariance=covariance)
    scores = model.score_many(np.outer([0, 3, 9, 1e3, 1e100], [1, 1]))
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()


@pytest.mark.parametrize("n_features", [1, 10, 100])
def test_about_one_false_alarm_in_a_thousand(rng, n_features):
    streams = normal_rows(rng, 12_000, n_features)
    rates = {name: score_then_learn(Gaussian(), X)[1][2_000:].mean() for name, X in streams.items()}
    assert max(rates.values()) < 0.003, rates
    assert rates["Gaussian"] > 0.0003


@pytest.mark.parametrize("settings", [{"false_alarm_rate": 0.05}, {"covariance": "full"}])
def test_the_rate_holds_with_other_settings(rng, settings):
    model = Gaussian(**settings)
    alerts = score_then_learn(model, rng.exponential(size=(20_000, 20)))[1]
    assert 0.5 < alerts.mean() / model.false_alarm_rate < 2


@pytest.mark.parametrize("n_features", [1, 10, 100])
@pytest.mark.parametrize("share", [0.004, 0.015])
def test_rare_gross_anomalies_are_flagged_beyond_the_rate(rng, n_features, share):
    X, gross = rng.normal(size=(5_000, n_features)), rng.random(5_000) < share
    X[gross, 0] += 60
    alerts = score_then_learn(Gaussian(), X)[1]
    assert alerts[1_000:][gross[1_000:]].all()
    assert alerts[~gross].mean() < 0.005


@pytest.mark.parametrize("seed", range(12))
def test_gross_anomalies_are_flagged_right_after_warm_up(seed):
    rng = np.random.default_rng(seed)
    X, gross = rng.normal(size=(1_000, 1)), np.arange(1_000) % 150 == 110
    X[gross] += 15
    assert score_then_learn(Gaussian(), X)[1][100:][gross[100:]].all()


def test_anomalies_that_were_common_at_first_are_flagged_once_they_are_rare(rng):
    X, gross = rng.normal(size=(3_000, 1)), rng.random(3_000) < np.repeat([0.2, 0.08], [300, 2_700])
    X[gross] += 30
    assert score_then_learn(Gaussian(), X)[1][1_500:][gross[1_500:]].all()


@pytest.mark.parametrize(("jump", "is_gross"), [(1, False), (20, True)])
def test_a_far_mode_is_gross_only_beyond_the_reach_of_a_long_tail(rng, jump, is_gross):
    """A lumpy tail: ever rarer tiers, each a few times as far out as the one before."""
    tiers = rng.choice([0, 5, 15, 70 * jump], 12_000, p=[0.88, 0.08, 0.03, 0.01])
    X = (rng.normal(size=len(tiers)) + tiers * rng.uniform(0.8, 1.2, len(tiers)))[:, np.newaxis]
    alerts, far = score_then_learn(Gaussian(), X)[1][2_000:], tiers[2_000:] > 15
    assert alerts[far].all() if is_gross else alerts.mean() < 0.01


@pytest.mark.parametrize("name", SETS)
def test_real_normal_rows_raise_no_flood(data, name):
    X, y = shuffled(name, seed=2)
    assert score_then_learn(Gaussian(), X[:20_000])[1][y[:20_000] == 0].mean() < 0.01


def test_with_no_horizon_the_early_rows_of_a_sorted_file_stay_normal(rng):
    X = rng.normal(np.repeat([-10, 10, 0], 6_000))[:, np.newaxis]
    model = learned(X, horizon=None)
    assert (model.score_many(X) > model.threshold).mean() < 0.003
    assert model.is_alert({0: 100.0})


def test_levels_that_appeared_early_hide_no_gross_anomaly(rng):
    X = np.c_[rng.normal(size=4_000), np.eye(80)[rng.integers(80, size=4_000)]]
    X[2_500::300, 0] = 100
    assert score_then_learn(Gaussian(), X)[1][2_500::300].all()


def test_no_alert_in_warm_up_even_in_a_filter(rng):
    guard = anomaly.QuantileFilter(model := Gaussian(), q=0.95)
    for value in rng.standard_cauchy(100):
        assert model.threshold == math.inf
        assert not guard.classify(guard.score_one({"x": value}))
        guard.learn_one({"x": value})
    assert model.is_alert({"x": 1e9})


@either_covariance
@pytest.mark.parametrize("level", [0.0, 0.1, 1e9])
def test_a_constant_feature_is_normal_only_at_its_value(rng, covariance, level):
    X = np.c_[rng.normal(size=1_000), np.full(1_000, level)]
    X[500, 1] = 1e90
    model = learned(X, covariance=covariance)
    assert not model.is_alert({0: 0.0, 1: level})
    assert model.threshold < model.score_one({0: 0.0, 1: level + 0.01}) < 1_000


@either_covariance
@pytest.mark.parametrize("jump", [8, 1e3, 1e9])
def test_a_new_level_becomes_normal_and_the_old_one_strange(rng, covariance, jump):
    model = learned(rng.normal(size=(3_300, 3)), covariance=covariance)
    alerts = score_then_learn(model, rng.normal(size=(2_700, 3)) + np.array([jump, 0, 0]))[1]
    assert alerts[:50].all()
    assert alerts[500:].mean() < 0.005
    assert model.is_alert({0: -10.0, 1: 0.0, 2: 0.0})


@either_covariance
@pytest.mark.parametrize("horizon", [1_000, None])
@pytest.mark.parametrize("position", [0, 1, 3, 99, 150])
def test_an_early_huge_row_does_no_harm(rng, covariance, horizon, position):
    X = rng.normal(size=(600, 3))
    X[position] = 1e90
    model = learned(X, covariance=covariance, horizon=horizon)
    np.testing.assert_allclose(model.answer.variance, 1, atol=0.4)
    assert model.is_alert({0: 12.0, 1: 0.0, 2: 0.0})


@either_covariance
def test_plain_models_merge_exactly(rng, covariance):
    X = correlated(rng, 1_000) + np.repeat([0, 1e4], 500)[:, None]
    model = Gaussian.fit(X[:7], covariance=covariance)
    for part in (X[7:620], X[620:]):
        model.merge(Gaussian.fit(part, covariance=covariance))
    for ours, whole in zip(
        model.moments, Gaussian.fit(X, covariance=covariance).moments, strict=True
    ):
        np.testing.assert_allclose(ours, whole, rtol=1e-9)


def test_a_merged_model_still_knows_its_threshold(rng):
    model = learned(rng.exponential(size=(2_050, 4)))
    model.merge(learned(rng.exponential(size=(3_000, 4))))
    alerts = model.score_many(rng.exponential(size=(50_000, 4))) > model.threshold
    assert 0.0002 < alerts.mean() < 0.004


@pytest.mark.parametrize("share", [0, 0.005])
@pytest.mark.parametrize(
    ("n_parts", "n_rows", "apart"), [(2, 5_000, 0), (3, 2_000, 9), (50, 999, 1)]
)
def test_anomalies_in_the_parts_do_not_silence_a_merged_model(rng, share, n_parts, n_rows, apart):
    def rows(part, share):
        X = rng.normal(size=(n_rows, 8))
        X[:, :3] = X[:, :3] / 10 + rng.choice([-1, 0, 2], (n_rows, 1)) + apart * (part % 3)
        wild = np.flatnonzero(rng.random(n_rows) < share)
        X[wild, rng.integers(3, 8, len(wild))] += rng.choice([-15, 25, 40], len(wild))
        return X

    model = learned(rows(0, share), horizon=None)
    for part in range(1, n_parts):
        model.merge(learned(rows(part, share), horizon=None))
    normal, wild = (np.vstack([rows(part, each) for part in range(2)]) for each in (0, 1))
    assert np.mean(model.score_many(normal) > model.threshold) < 0.005
    assert np.all(model.score_many(wild) > model.threshold)


@pytest.mark.parametrize("n_rows", [1, 2, 12])
def test_a_fit_on_few_rows_scores_but_raises_no_alert(rng, n_rows):
    model = Gaussian.fit(rng.normal(size=(n_rows, 2)))
    assert model.score_one({0: 50.0, 1: 0.0}) > 10
    assert model.threshold == math.inf


def test_a_full_covariance_that_is_too_wide_is_refused():
    with pytest.raises(ParameterError, match="covariance=diagonal"):
        learned(np.zeros((1, 2_001)), covariance="full")
