"""Turns pairs of personas into paths of steering vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import Model
from pydantic import Field

from pipeline.manifold.graph import Manifold
from pipeline.manifold.paths import adherence, walk
from studies.personas import arrays
from studies.personas.models import PersonaPath
from workers.attempt import Attempt
from workers.models import Run
from workers.params import Params

GEODESIC, LINEAR = "geodesic", "linear"
METHODS = (GEODESIC, LINEAR, "slerp", "chain")
FIXED = "fixed intensity"


class PointParams(Params):
    points: int = Field(10, title="Points between the two personas", ge=1, le=50)


@dataclass(frozen=True)
class Pair:
    start: int
    end: int
    group: str
    deviation: float


@dataclass(frozen=True)
class Ground:
    """A manifold to walk on."""

    manifold: Manifold
    layer: int
    far: float  # the 95th percentile of its geodesic distances


def plan(run: Run, ground: Ground, pair: Pair, method: str, points: int) -> tuple[PersonaPath, np.ndarray]:
    """Any method that is not a curve of its own is the geodesic, on the ground of an ablation."""
    curve = method if method in (*METHODS, "no spline") else GEODESIC
    path = walk(ground.manifold, pair.start, pair.end, curve, points, fixed_intensity=method == FIXED)
    about = {"method": method, "layer": ground.layer, "adherence": adherence(ground.manifold, path, ground.far)}
    return PersonaPath(run=run, **vars(pair), **about), path.vectors


def stored(attempt: Attempt, planned: Sequence[tuple[PersonaPath, np.ndarray]]) -> list[Model]:
    for row, (path, _) in enumerate(planned):
        path.row = row
    return [*(path for path, _ in planned), *arrays.store(attempt, paths=np.array([each for _, each in planned]))]


def path_vectors(run: Run) -> np.ndarray:
    """[paths, points with both personas, width]. A path's `row` is its place here."""
    return arrays.fetch(run, "paths")
