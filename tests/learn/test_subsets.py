"""Clustering the labelled part of a large archive, as `evaluate` does."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import snapshot_of
from lamella.graph.medoids import k_medoids
from lamella.metrics.loading import load_metric
from lamella.verbs import cluster


@pytest.fixture(scope="module")
def metric(make):
    """Items 0 to 149 form three groups in a row, which a crowd of others flanks on both sides."""
    random = np.random.default_rng(0)
    along = np.repeat([-1, 0, 1, -4, 4], [50, 50, 50, 200, 200]) + random.normal(0, 0.1, 550)
    return load_metric(snapshot_of(make(pd.DataFrame({"x": along}), index="adaptive")), None)


def test_items_outside_the_subset_do_not_pull_the_medoids(metric, monkeypatch):
    monkeypatch.setattr(cluster, "LARGEST_EXACT", 40)
    monkeypatch.setattr(cluster, "SAMPLE_SIZE", 150)
    members = np.arange(150)
    medoids, labels = cluster.cluster(metric, members, 3)
    assert labels.tolist() == (members // 50).tolist()
    exact = k_medoids(metric.distances(members.tolist(), members) ** metric.cluster_exponent, 3)[0]
    assert metric.distances(medoids.tolist(), exact).diagonal().max() < 1e-9


def test_a_subset_costs_no_search_for_each_member(metric, monkeypatch):
    monkeypatch.setattr(cluster, "LARGEST_EXACT", 200)
    monkeypatch.setattr(metric, "distances", lambda *_: pytest.fail("searched from every member"))
    assert cluster.cluster(metric, np.arange(150), 3)[1].tolist() == (np.arange(150) // 50).tolist()
