"""Ways from one persona to another, and the steering vectors along them (paper, eq. 6)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy  # which loads `interpolate` when it is first used, and not with every command

from pipeline.errors import TriadError
from pipeline.manifold.graph import Manifold

FINE = 400
"""Points at which a curve is measured."""
Curve = Callable[[np.ndarray], np.ndarray]
"""From shares of the way, 0 to 1, to points in the reduced space."""


def _chords(points: np.ndarray) -> np.ndarray:
    """The share of a polyline's length that lies before each of its points."""
    lengths = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
    return np.asarray(lengths / lengths[-1])


def _polyline(points: np.ndarray) -> Curve:
    return scipy.interpolate.make_interp_spline(_chords(points), points, k=1)


def linear(manifold: Manifold, start: int, end: int) -> Curve:
    return _polyline(manifold.points[manifold.node[[start, end]]])


def slerp(manifold: Manifold, start: int, end: int) -> Curve:
    """Turns at an even rate about the model with no persona, while the norm moves evenly."""
    ends = manifold.restore(manifold.points[manifold.node[[start, end]]])
    norms = np.linalg.norm(ends, axis=1)
    turn = np.arccos(np.clip(ends[0] @ ends[1] / max(norms.prod(), 1e-300), -1, 1)) / np.pi

    def curve(shares: np.ndarray) -> np.ndarray:
        weights = np.column_stack([1 - shares, shares])
        directions = _unit(weights * np.sinc(weights * turn) @ _unit(ends))
        return manifold.project(directions * (weights @ norms)[:, None])

    return curve


def chain(manifold: Manifold, start: int, end: int) -> Curve:
    """Hops to the nearest persona that is nearer to the goal, again and again."""
    points, nodes = manifold.points, [manifold.node[start]]
    squares = np.einsum("ij,ij->i", points, points)
    left = squares - 2 * points @ points[manifold.node[end]]
    while len(nearer := np.flatnonzero(left < left[nodes[-1]])):
        nodes.append(nearer[(squares - 2 * (points @ points[nodes[-1]]))[nearer].argmin()])
    return _polyline(points[nodes])


def unsmoothed(manifold: Manifold, start: int, end: int) -> Curve:
    return _polyline(manifold.points[manifold.route(start, end)[0]])


def geodesic(manifold: Manifold, start: int, end: int) -> Curve:
    """A cubic spline through the shortest path, which leaves each persona within that persona's tangent space."""
    nodes = manifold.route(start, end)[0]
    points = manifold.points[nodes]
    knots = _chords(points)
    slopes = np.gradient(points, knots, axis=0)
    for node, slope in zip(nodes, slopes, strict=True):
        directions, _ = manifold.metric.frame(manifold.offsets(node))
        slope[:] = directions @ slope @ directions
    spline, fine = scipy.interpolate.CubicHermiteSpline(knots, points, slopes), np.linspace(0, 1, FINE)
    travelled = _chords(spline(fine))
    return lambda shares: spline(np.interp(shares, travelled, fine))


CURVES = {"geodesic": geodesic, "linear": linear, "slerp": slerp, "chain": chain, "no spline": unsmoothed}


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300))


@dataclass(frozen=True)
class Path:
    """Its first and last points are the two personas, and the others lie at equal steps of arc length."""

    points: np.ndarray  # [points + 2, kept]
    vectors: np.ndarray  # [points + 2, width]: what is added at alpha 1


def walk(
    manifold: Manifold, start: int, end: int, method: str, count: int = 10, *, fixed_intensity: bool = False
) -> Path:
    """The path sets a vector's direction. Its norm moves evenly between the personas', or stays at their mean."""
    if manifold.node[start] == manifold.node[end]:
        raise TriadError("These two personas have the same vector, so there is no path between them.")
    shares = np.linspace(0, 1, count + 2)
    points = CURVES[method](manifold, start, end)(shares)
    points[[0, -1]] = manifold.points[manifold.node[[start, end]]]  # to the last bit, so that methods can share them
    restored = manifold.restore(points)
    norms = np.linalg.norm(restored[[0, -1]], axis=1)
    intensity = np.full_like(shares, norms.mean()) if fixed_intensity else np.interp(shares, [0, 1], norms)
    return Path(points, (_unit(restored) * intensity[:, None]).astype(np.float32))


def adherence(manifold: Manifold, path: Path, far: float) -> float:
    """MA: 1 - the mean geodesic distance from the inner points to their nearest persona / the distance `far`.

    A point joins the graph through its k nearest personas, under their metrics, so the nearest is one of them.
    """
    inner, points = path.points[1:-1], manifold.points
    nearest = (np.einsum("ij,ij->i", points, points) - 2 * inner @ points.T).argsort(1)[
        :, : manifold.neighbours.shape[1]
    ]
    gaps = np.full(len(inner), np.inf)
    for node in np.unique(nearest):
        joined = (nearest == node).any(1)
        lengths = manifold.metric.lengths(manifold.offsets(node), inner[joined] - points[node])
        gaps[joined] = np.minimum(gaps[joined], lengths)
    return float(1 - gaps.mean() / far)
