import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from pipeline.manifold import curvature
from pipeline.manifold.building import build
from pipeline.manifold.contrasts import compare_types, density_bins
from pipeline.manifold.curvature import ollivier_ricci
from pipeline.manifold.graph import Settings
from pipeline.manifold.transport import transport_cost
from tests.shapes import embedded, sphere


def graph_of(edges):
    dense = np.zeros((np.max(edges) + 1,) * 2)
    dense[tuple(np.transpose(edges))] = 1
    return csr_array(np.maximum(dense, dense.T))


def plainly(graph, edges, around):
    import ot

    far = dijkstra(graph)
    return [1 - ot.emd2([], [], far[np.ix_(around(one), around(other))]) / far[one, other] for one, other in edges]


@pytest.mark.parametrize("size", [3, 4, 9])
def test_a_complete_graph_has_curvature_one_less_one_over_its_degree(size):
    found = ollivier_ricci(csr_array(1 - np.eye(size)))
    np.testing.assert_allclose(np.r_[found.of_edges, found.of_nodes], (size - 2) / (size - 1))


@pytest.mark.parametrize("size", [4, 5, 6, 11])
def test_a_cycle_is_flat(size):
    np.testing.assert_allclose(
        ollivier_ricci(graph_of([(at, (at + 1) % size) for at in range(size)])).of_edges, 0, atol=1e-12
    )


@given(st.lists(st.integers(0, 1000), min_size=2, max_size=30))
def test_a_tree_has_the_curvature_of_its_degrees(parents):
    graph = graph_of([(child, parent % child) for child, parent in enumerate(parents, 1)])
    found, degree = ollivier_ricci(graph), np.diff(graph.indptr)
    np.testing.assert_allclose(found.of_edges, -2 * np.maximum(0, 1 - (1 / degree[found.edges]).sum(1)), atol=1e-12)


@given(
    st.integers(1, 90), st.integers(1, 90), st.integers(0, 10**6), st.sampled_from(["smooth", "tied", "wild", "flat"])
)
def test_the_shortcut_gives_the_exact_transport_cost(rows, columns, seed, kind):
    import ot

    generator = np.random.default_rng(seed)
    costs = generator.uniform(size=(rows, columns))
    costs = {"smooth": costs, "tied": (costs * 3).round(), "wild": np.exp(9 * costs**40), "flat": 0 * costs + 2}[kind]
    supply, demand = (generator.integers(1, 9, size).astype(float) for size in (rows, columns))
    supply, demand = supply * demand.sum(), demand * supply.sum()
    assert transport_cost(supply, demand, costs) == pytest.approx(ot.emd2(supply, demand, costs), rel=1e-10, abs=1e-9)


@pytest.fixture(scope="module")
def manifold():
    return build(embedded(sphere(150, 8), noise=0.02), Settings())


def test_both_measures_equal_plain_transport(manifold):
    graph = manifold.graph
    for measures, around in (
        (None, lambda node: graph[[node]].indices),
        (manifold.neighbours, manifold.neighbours.__getitem__),
    ):
        found = ollivier_ricci(graph, measures=measures)
        assert len(found.edges) == graph.nnz // 2
        np.testing.assert_allclose(found.of_edges[::10], plainly(graph, found.edges[::10], around), atol=1e-9)


def test_a_sample_in_blocks_and_processes_gives_its_nodes_the_same_curvature(manifold, monkeypatch):
    whole, sample = ollivier_ricci(manifold.graph), np.array([3, 40, 41, 149])
    monkeypatch.setattr(curvature, "TABLE_CELLS", 150 * 50)
    monkeypatch.setattr(curvature, "WORTH_PROCESSES", 0)
    some = ollivier_ricci(manifold.graph, sample)
    np.testing.assert_allclose(some.of_nodes[sample], whole.of_nodes[sample], atol=1e-12)
    assert np.isnan(some.of_nodes).sum() == 146


def test_a_difference_between_types_goes_when_density_or_length_explains_it():
    generator, types = np.random.default_rng(0), np.repeat(["a", "b"], 300)
    noise, unrelated = generator.normal(size=(2, 600))
    related = generator.normal(size=600) + (types == "a")
    bins, lengths = density_bins(related), np.exp(5 + related)

    def significant(values, bins, lengths):
        (found,) = compare_types(values, types, bins, lengths)
        return [each and each.p < 0.01 for each in (found.raw, found.density, found.density_and_length)]

    assert significant(noise + bins, bins, np.exp(5 + unrelated)) == [True, False, False]
    assert significant(noise + np.log(lengths), density_bins(unrelated), lengths) == [True, True, False]
    assert significant(noise + (types == "a"), bins, lengths) == [True, True, True]
    assert (
        significant(noise + (types == "a"), bins, np.exp(5 + unrelated / 9) * np.where(types == "a", 35, 1))[2] is None
    )
