"""A study's manifold: its parameters and their ablations, and how it is stored."""

from dataclasses import asdict, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from accounts.memo import kept_while
from pipeline.errors import TriadError
from pipeline.manifold.graph import Manifold, Metric, Settings
from pipeline.manifold.reliability import POOLINGS
from studies.personas import arrays
from studies.personas.models import StoredArray
from studies.stage_params import Seed
from workers.attempt import Attempt
from workers.current import ancestry, run_stamp
from workers.models import Run
from workers.params import Params
from workers.stages import Json

FIELDS = ("mean", "components", "points", "node", "neighbours")
GRAPH = ("data", "indices", "indptr")
SHALLOW = 6
"""The middle of the paper's shallow layers, 4 to 8."""


class ShapeParams(Params):
    variance: float = Field(0.99, title="Share of the variance that PCA keeps", gt=0, le=1)
    dimension: int = Field(0, title="Intrinsic dimension", description="0 takes the MLE estimate.", ge=0, le=500)
    neighbours_per_dimension: float = Field(5, title="Neighbours per dimension", gt=0, le=100)
    ridge: float = Field(1e-4, title="Ridge", description="Added to each local variance.", gt=0)
    off_tangent: float = Field(
        0,
        title="Cost of leaving the tangent space",
        description="As a multiple of the dearest direction within it. In the paper it is free.",
        ge=0,
        le=1000,
    )
    curvature_at: int = Field(
        0,
        title="Personas at which curvature is measured",
        description="Drawn at random. 0 takes all of up to 5,000, and 100 of more.",
        ge=0,
    )
    measure: Literal["graph", "own"] = Field(
        "graph",
        title="Neighbours that carry a persona's mass",
        description="Those in the graph, as in the paper, or its own k nearest: another definition, and quicker.",
    )
    seed: Seed = 0

    @property
    def curvature(self) -> Json:
        """Arguments of `survey`."""
        return {"curvature_at": self.curvature_at, "own_neighbours": self.measure == "own", "seed": self.seed}

    @property
    def settings(self) -> Settings:
        return Settings(self.variance, self.dimension, self.neighbours_per_dimension, self.ridge, self.off_tangent)


class GeometryParams(ShapeParams):
    pooling: Literal["last", "mean"] = Field(
        "last", title="Pooling", description="The reply's last token, as in the paper, or the mean over the reply."
    )
    layer: Annotated[int, Field(ge=0)] | Literal["chosen"] = Field(
        "chosen", title="Layer", description="A number, or the one chosen on the validation personas."
    )


def layer_for(vectors: Run, params: GeometryParams) -> int:
    summary = vectors.summary
    if params.pooling not in summary["chosen"]:
        raise TriadError(f"These vectors have only the pooling “{next(iter(summary['chosen']))}”.")
    if params.layer != "chosen" and params.layer not in summary["layers"]:
        raise TriadError(f"Layer {params.layer} was not read. Choose among {', '.join(map(str, summary['layers']))}.")
    return int(summary["chosen"][params.pooling] if params.layer == "chosen" else params.layer)


def vectors_at(vectors: Run, pooling: str, layer: int) -> np.ndarray:
    return arrays.fetch(vectors, f"{pooling}-{layer}")


def ablations(geometry: Run) -> dict[str, tuple[str, int, Settings]]:
    """The paper's (Table 4), and Triad's other pooling: for each, a pooling, a layer and settings."""
    vectors = ancestry(geometry)["persona vectors"]
    params = GeometryParams(**geometry.params)
    layer = geometry.summary["layer"]
    base = params.settings
    changed = {
        "isotropic edges": replace(base, isotropic=True),
        "fewer neighbours (3 × dimension)": replace(base, neighbours_per_dimension=3),
        "more neighbours (10 × dimension)": replace(base, neighbours_per_dimension=10),
        "PCA to 95%": replace(base, variance=0.95),
    }
    found: dict[str, tuple[str, int, Settings]]
    found = {name: (params.pooling, layer, settings) for name, settings in changed.items() if settings != base}
    if below := [each for each in vectors.summary["layers"] if each < layer]:
        found["shallow layer"] = (params.pooling, min(below, key=lambda each: abs(each - SHALLOW)), base)
    for pooling in POOLINGS:
        if pooling != params.pooling and pooling in vectors.summary["chosen"]:
            found[f"{pooling} pooling"] = (pooling, layer, base)
    return found


def store_manifold(attempt: Attempt, manifold: Manifold) -> tuple[list[StoredArray], Json]:
    """Its arrays, and what must go into the run's summary with them."""
    parts = {name: getattr(manifold, name) for name in FIELDS} | {name: getattr(manifold.graph, name) for name in GRAPH}
    return arrays.store(attempt, 0, **parts), {"metric": asdict(manifold.metric)}


@kept_while(run_stamp, 2)
def manifold_of(run: Run) -> Manifold:
    """Kept, so that a path query reads no file."""
    graph = csr_array(tuple(arrays.fetch(run, name) for name in GRAPH))
    about = {name: run.summary["graph"][name] for name in ("stretch", "parts")}
    fields: Json = {name: arrays.fetch(run, name) for name in FIELDS}
    return Manifold(**fields, graph=graph, metric=Metric(**run.summary["metric"]), **about)
