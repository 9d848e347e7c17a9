import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

from pipeline.errors import TriadError
from pipeline.manifold import pairs
from pipeline.manifold.building import build
from pipeline.manifold.graph import Settings
from pipeline.manifold.paths import CURVES, adherence, walk
from pipeline.manifold.survey import survey
from tests.shapes import embedded, off_the_roll, plane, sphere, swiss_roll

FIRST, SECOND = np.random.default_rng(0).integers(0, 1000, size=(2, 300))


@pytest.mark.parametrize(
    ("points", "dimension"),
    [
        (embedded(plane(1000)), 2),
        (embedded(plane(1000), noise=0.0005), 2),
        (plane(1000), 2),
        (embedded(sphere(1000), noise=0.001), 2),
        (swiss_roll(1500)[0], 2),
        (embedded(sphere(1500, 5), noise=0.002), 5),
    ],
    ids=["plane", "noisy plane", "bare plane", "sphere", "roll", "5-sphere"],
)
def test_both_estimates_find_a_known_dimension(points, dimension):
    found = survey(points, Settings(), curvature_at=1).report["intrinsic_dimension"]
    assert found["mle"] == pytest.approx(dimension, rel=0.12)
    assert found["marchenko_pastur"] == pytest.approx(dimension, abs=dimension > 2)


def test_graph_distances_match_the_known_geodesics():
    ball, (roll, unrolled), flat = sphere(1000), swiss_roll(2000), plane(1000)
    truths = [
        (ball, np.arccos((ball[FIRST] * ball[SECOND]).sum(1).clip(-1, 1))),
        (roll, np.linalg.norm(unrolled[FIRST] - unrolled[SECOND], axis=1)),
        (flat, np.linalg.norm(flat[FIRST] - flat[SECOND], axis=1)),
    ]
    for points, truth in truths:
        apart = truth > np.quantile(truth, 0.1)
        plain = build(embedded(points), Settings(isotropic=True)).geodesic(FIRST, SECOND)
        assert np.median(plain[apart] / truth[apart]) == pytest.approx(1.03, abs=0.04)
        # The paper's metric has a scale of its own, so only the order can be compared.
        assert spearmanr(build(embedded(points), Settings()).geodesic(FIRST, SECOND), truth).statistic > 0.97


def test_an_edge_weighs_the_mean_of_its_lengths_under_both_ends_metrics():
    points = np.random.default_rng(0).normal(size=(60, 30)) * np.linspace(2, 0.5, 30)
    manifold = build(points, Settings(variance=1, dimension=3))
    nearest = cdist(points, points).argsort(1)[:, 1:16]

    def length(at, to):
        offsets = points[nearest[at]] - points[at]
        values, axes = np.linalg.eigh(offsets.T @ offsets / 15)
        return np.sqrt((((points[to] - points[at]) @ axes[:, -3:]) ** 2 / (values[-3:] + 1e-4)).sum())

    expected = np.zeros((60, 60))
    for (one, _), other in np.ndenumerate(nearest):
        expected[one, other] = expected[other, one] = (length(one, other) + length(other, one)) / 2
    np.testing.assert_allclose(manifold.graph.toarray(), expected, rtol=1e-8)
    dearer = build(points, Settings(variance=1, dimension=3, off_tangent=1)).graph
    assert (dearer.data > manifold.graph.data).all()


def test_spline_points_stay_on_a_swiss_roll_where_the_straight_line_leaves_it():
    roll, unrolled = swiss_roll(2000)
    manifold = build(roll, Settings(variance=1))
    start, end = (np.linalg.norm(unrolled - place, axis=1).argmin() for place in ([20, 5], [90, 15]))
    paths = {name: walk(manifold, start, end, name, 40) for name in CURVES}
    gaps = {name: off_the_roll(manifold.restore(path.points)).max() for name, path in paths.items()}
    assert gaps["geodesic"] < 0.1 and gaps["geodesic"] < gaps["no spline"] and gaps["linear"] > 2.5
    steps = np.linalg.norm(np.diff(paths["geodesic"].points, axis=0), axis=1)
    assert steps.std() < 0.03 * steps.mean()


def test_every_method_joins_the_two_personas_with_evenly_changing_intensity():
    vectors = embedded(sphere(300, 3), noise=0.01) * np.linspace(1, 2, 300)[:, None] + 0.3
    manifold = build(vectors, Settings(variance=1))
    for name in CURVES:
        path = walk(manifold, 3, 280, name)
        assert path.vectors.shape == (12, 40)
        np.testing.assert_allclose(path.vectors[[0, -1]], vectors[[3, 280]], atol=1e-5)
        ends = np.linalg.norm(vectors[[3, 280]], axis=1)
        np.testing.assert_allclose(np.linalg.norm(path.vectors, axis=1), np.linspace(*ends, 12), rtol=1e-5)
    assert np.ptp(np.linalg.norm(walk(manifold, 3, 280, "geodesic", fixed_intensity=True).vectors, axis=1)) < 1e-5
    directions = (arc := walk(manifold, 3, 280, "slerp").vectors) / np.linalg.norm(arc, axis=1, keepdims=True)
    assert np.ptp((directions[1:] * directions[:-1]).sum(1)) < 1e-5


def test_adherence_is_one_on_the_personas_and_falls_away_from_them():
    ball = sphere(600)
    manifold = build(ball, Settings(off_tangent=1))
    far, end = pairs.spread(manifold).far, (ball @ ball[0]).argmin()
    along, across = (adherence(manifold, walk(manifold, 0, end, name), far) for name in ("geodesic", "linear"))
    assert 1 > along > 0.97 and across < along - 0.1


def test_pairs_are_drawn_by_quantile_of_deviation_and_none_twice():
    sample = pairs.spread(build(swiss_roll(1000)[0], Settings()))
    drawn = pairs.draw(sample, {"high": 20, "low": 20, "random": 40})
    deviation = {group: sample.deviation[[row for each, row in drawn if each == group]] for group in ("high", "low")}
    assert deviation["high"].min() >= np.quantile(sample.deviation, 0.75) > 1.5 * deviation["low"].max()
    assert len({tuple(sorted(sample.pairs[row])) for _, row in drawn}) == 80


def test_duplicates_share_a_point_and_change_nothing_else():
    points = embedded(sphere(200), noise=0.01)
    copies = np.vstack([points, points[:50], points[50:] * (1 + 1e-7)])
    once, twice = (survey(each, Settings(variance=1)) for each in (points, copies))
    assert twice.report["duplicates"] == 200 and "Duplicates: 200" in twice.report["notes"][0]
    assert twice.report["curvature"]["mean"] == pytest.approx(once.report["curvature"]["mean"], abs=1e-5)
    assert not twice.manifold.geodesic(np.arange(200), np.arange(200, 400)).any()
    with pytest.raises(TriadError, match="same vector"):
        walk(twice.manifold, 0, 200, "geodesic")


def test_separate_clusters_are_bridged_and_stay_far_apart():
    # The gaps run off the tangent planes, where the paper's metric would make them free.
    sheets = np.vstack([np.c_[plane(100), np.full(100, height)] for height in (0, 5, 11)])
    found = survey(sheets, Settings(variance=1))
    assert found.report["graph"]["parts"] == 3 and "disconnected" in found.report["notes"][0]
    distances = found.manifold.geodesic(np.array([0]), np.arange(300))
    assert distances[:100].max() < distances[100:200].min() and np.isfinite(distances).all()
    assert np.isfinite(found.curvature.of_nodes).all()


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (plane(5), "at least 12 different personas, and got 5"),
        (np.ones((50, 8)), "got 50, with only 1 different"),
        (np.tile(plane(4), (10, 1)), "only 4 different"),
        (np.where(np.arange(40)[:, None] == 7, np.nan, plane(40)), "NaN or infinity, in row 7"),
    ],
)
def test_vectors_that_have_no_geometry_are_refused(vectors, message):
    with pytest.raises(TriadError, match=message):
        survey(vectors, Settings())
