import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import cluster, metrics

from streamkit_generators import MovingShapes


@given(st.integers(1, 24), st.integers(0, 99))
def test_a_cluster_is_away_from_its_death_to_its_birth(n_clusters, seed):
    stream = MovingShapes(n_clusters, noise=0, event_interval=500, seed=seed)
    parts = list(stream.chunks(500, 2_500))
    events = {each.position: each for each in stream.true_events(2_500)}
    living = set(range(n_clusters))
    for index, part in enumerate(parts):
        if event := events.get(500 * index):
            living = living - {*event.before} | {*event.after}
        assert set(part.labels) == living
        assert abs(part.points - 0.5).max() < 0.5


@pytest.mark.parametrize("seed", range(3))
def test_density_parts_the_shapes_and_spheres_do_not(seed):
    rows = next(MovingShapes(noise=0, seed=seed).chunks(2_000))
    models = cluster.DBSCAN(0.025), cluster.KMeans(6, random_state=0)
    dense, round = (
        metrics.adjusted_rand_score(rows.labels, x.fit_predict(rows.points)) for x in models
    )
    assert dense > 0.9 > 0.7 > round


@pytest.mark.parametrize(("period", "moves"), [(10_000, True), (None, False)])
def test_the_shapes_move_unless_told_not_to(period, moves):
    first, *_, last = MovingShapes(period=period).chunks(500, 5_000)
    way = first.points[first.labels == 0].mean(axis=0) - last.points[last.labels == 0].mean(axis=0)
    assert (np.linalg.norm(way) > 0.2) == moves
