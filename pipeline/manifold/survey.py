"""All that is measured of a set of vectors alone: its spectrum, dimension, graph and curvature."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.manifold import dimension
from pipeline.manifold.building import connect, estimate_dimension
from pipeline.manifold.curvature import Curvature, ollivier_ricci
from pipeline.manifold.graph import Manifold, Settings
from pipeline.manifold.space import reduce
from pipeline.progress import Progress, part, silent

ALL_UP_TO, SAMPLE = 5000, 100
"""Past 5,000 personas, curvature is taken at 100 of them unless asked otherwise."""
SPECTRUM_NEIGHBOURS = 30
SHOWN = 100


@dataclass(frozen=True)
class Survey:
    manifold: Manifold
    curvature: Curvature
    report: dict[str, Any]


def survey(
    vectors: np.ndarray,
    settings: Settings,
    *,
    curvature_at: int = 0,
    own_neighbours: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> Survey:
    """`curvature_at` is the number of personas, drawn at random, at all of whose edges curvature is measured."""
    space = reduce(vectors, settings.variance)
    manifold = connect(space, settings, part(progress, 0, 0.1))
    nodes, k = manifold.neighbours.shape
    around = manifold.neighbours if k >= SPECTRUM_NEIGHBOURS else space.nearest(SPECTRUM_NEIGHBOURS)[1]
    # Before PCA, which cuts off the noise that the test compares with.
    spectra = dimension.local_spectra(vectors, manifold.persona[around])
    wanted = curvature_at or (nodes if nodes <= ALL_UP_TO else SAMPLE)
    sample = np.random.default_rng(seed).choice(nodes, wanted, replace=False) if wanted < nodes else None
    measures = manifold.neighbours if own_neighbours else None
    curvature = ollivier_ricci(manifold.graph, sample, measures, part(progress, 0.1, 1))
    at_nodes = curvature.of_nodes[np.isfinite(curvature.of_nodes)]
    report = {
        "personas": len(vectors),
        "width": vectors.shape[1],
        "duplicates": len(vectors) - nodes,
        "pca": {"components": len(space.components), "spectrum": space.spectrum[:SHOWN].tolist()},
        "intrinsic_dimension": {
            "mle": estimate_dimension(space),
            "marchenko_pastur": dimension.marchenko_pastur(spectra, around.shape[1], vectors.shape[1]),
            "used": manifold.metric.dimension,
            "local_spectrum": np.median(spectra / spectra.sum(1, keepdims=True), axis=0)[:SHOWN].tolist(),
        },
        "graph": {"k": k, "edges": manifold.graph.nnz // 2, "parts": manifold.parts, "stretch": manifold.stretch},
        "curvature": {
            "mean": float(curvature.of_edges.mean()),
            "negative": float((curvature.of_edges < 0).mean()),
            "mean_of_personas": float(at_nodes.mean()),
            "edges": len(curvature.edges),
            "personas": len(at_nodes),
            "measure": "own neighbours" if own_neighbours else "graph neighbours",
        },
    }
    return Survey(manifold, curvature, report | {"notes": _notes(report)})


def _notes(report: dict[str, Any]) -> list[str]:
    """What was done about vectors that the paper's method doesn't cover."""
    graph, curvature, notes = report["graph"], report["curvature"], []
    nodes = report["personas"] - report["duplicates"]
    if report["duplicates"]:
        notes.append(f"Duplicates: {report['duplicates']:,}. Each shares one point with its original, at distance 0.")
    if graph["parts"] > 1:
        notes.append(
            f"The graph was disconnected, in {graph['parts']} parts. They were joined where they come nearest, so "
            "distances between parts cross a gap with no personas in it."
        )
    if graph["k"] > nodes / 2:
        notes.append(
            f"Each persona has {graph['k']} of the {nodes} as neighbours, which is too few personas for the graph to "
            "show much of a shape. Its curvature is high for that reason alone."
        )
    if curvature["edges"] < graph["edges"]:
        notes.append(
            f"Curvature is measured on {curvature['edges']:,} of {graph['edges']:,} edges: all those of "
            f"{curvature['personas']:,} personas drawn at random."
        )
    return notes
