from dataclasses import asdict

import numpy as np
from django.db.models.functions import Length

from accounts.models import Study
from pipeline.manifold.contrasts import BINS, compare_types, density_bins
from studies.personas import arrays
from studies.personas.geometry import GeometryParams, layer_for, store_manifold, vectors_at
from studies.personas.params import MANIFOLD
from workers.attempt import Attempt
from workers.models import Run
from workers.stages import Job, Json, Output, Part, Stage, register
from workers.workload import Workload


@register
class PersonaGeometry(Stage[GeometryParams]):
    name = "persona_geometry"
    title = "Measure the geometry"
    description = (
        "Estimates the dimension of the persona vectors, joins neighbours in a graph, and measures its curvature."
    )
    params = GeometryParams
    needs = ("persona vectors",)
    section = MANIFOLD
    order = 120
    makes = "manifold"
    results = "persona-geometry"
    queue = "cpu"

    def workload(self, study: Study, params: GeometryParams, known: Json) -> Workload:
        personas = known["personas"]
        return Workload(f"{personas:,} personas", vectors=3 * personas, seconds=2 + min(personas, 5000) / 30)

    def split(self, job: Job[GeometryParams]) -> list[Part]:
        layer = layer_for(job.inputs["persona vectors"], job.params)
        return [Part(f"Layer {layer}", {"layer": layer})]

    def compute(self, job: Job[GeometryParams], attempt: Attempt) -> Output:
        from pipeline.manifold.survey import survey

        params, vectors = job.params, job.inputs["persona vectors"]
        found = survey(
            vectors_at(vectors, params.pooling, attempt.spec["layer"]),
            params.settings,
            **params.curvature,
            progress=attempt.progress,
        )
        manifold = found.manifold
        curvature = found.curvature.of_nodes[manifold.node]
        radii = manifold.euclidean(manifold.persona, manifold.persona[manifold.neighbours[:, -1]])[manifold.node]
        counts, edges = np.histogram(found.curvature.of_edges.round(9), 24)
        rows, stored = store_manifold(attempt, manifold)
        summary = found.report | stored | attempt.spec | _by_type(vectors, curvature, radii, params.seed)
        summary["histogram"] = {"counts": counts.tolist(), "edges": edges.tolist()}
        return Output([*rows, *arrays.store(attempt, curvature=curvature)], summary)

    def conclude(self, job: Job[GeometryParams], summaries: list[Json]) -> Json:
        (summary,) = summaries
        dimension = summary["intrinsic_dimension"]
        headline = (
            f"At layer {summary['layer']}, the dimension is {dimension['mle']:.1f} by MLE and "
            f"{dimension['marchenko_pastur']:.0f} by Marchenko–Pastur. "
            f"Mean curvature is {summary['curvature']['mean']:.2f}."
        )
        return summary | {"headline": headline}


def _by_type(vectors: Run, curvature: np.ndarray, radii: np.ndarray, seed: int) -> Json:
    rows = list(vectors.members.values_list("type", Length("persona__text")))
    measured = np.isfinite(curvature)
    types, lengths = np.array([row[0] for row in rows])[measured], np.array([row[1] or 0 for row in rows])[measured]
    curvature, bins = curvature[measured], density_bins(radii[measured])

    def cell(inside: np.ndarray) -> Json:
        return {"personas": int(inside.sum()), "mean": float(curvature[inside].mean()) if inside.any() else None}

    return {
        "types": [
            {"type": name, "length": float(np.median(lengths[types == name])), **cell(types == name)}
            | {"bins": [cell((types == name) & (bins == each)) for each in range(BINS)]}
            for name in np.unique(types).tolist()
        ],
        "contrasts": [asdict(each) for each in compare_types(curvature, types, bins, lengths, seed)],
    }
