import numpy as np
from pydantic import Field

from accounts.models import Study
from pipeline.progress import part
from studies.personas.geometry import GeometryParams, ablations, manifold_of, vectors_at
from studies.personas.params import SIMILARITY
from studies.personas.triplets import triplets_of
from studies.stage_params import Seed
from workers.attempt import Attempt
from workers.current import ancestry
from workers.params import Params
from workers.stages import Job, Json, Output, Part, Stage, register
from workers.workload import Workload


class CompareParams(Params):
    ablations: bool = Field(True, title="Run the ablations too")
    seed: Seed = 0


@register
class CompareDistances(Stage[CompareParams]):
    name = "compare_distances"
    title = "Compare distances"
    description = "Counts how often Euclidean, Mahalanobis, Isomap and geodesic distance agree with the triplets."
    params = CompareParams
    needs = ("manifold", "triplets")
    section = SIMILARITY
    order = 150
    makes = "triplet consistency"
    results = "tcr"
    queue = "cpu"

    def workload(self, study: Study, params: CompareParams, known: Json) -> Workload:
        return Workload("4 distances", seconds=(0.3 + known["personas"] / 500) * (1 + 2 * params.ablations))

    def split(self, job: Job[CompareParams]) -> list[Part]:
        return [Part("All triplets", {})]

    def compute(self, job: Job[CompareParams], attempt: Attempt) -> Output:
        from pipeline.manifold import tcr
        from pipeline.manifold.building import build

        geometry, seed, main = job.inputs["manifold"], job.params.seed, job.inputs["triplets"].summary["main"]
        vectors = ancestry(geometry)["persona vectors"]
        params = GeometryParams(**geometry.params)
        manifold = manifold_of(geometry)
        by_labels, variants = triplets_of(job.inputs["triplets"]), ablations(geometry) if job.params.ablations else {}
        triplets = np.concatenate(list(by_labels.values()))
        labels = np.repeat(list(by_labels), [*map(len, by_labels.values())])
        step, anchors, mains = 1 / (len(variants) + 2), triplets[:, 0], labels == main
        own = vectors_at(vectors, params.pooling, geometry.summary["layer"])
        distances = tcr.paper_distances(own, manifold, params.settings, triplets, part(attempt.progress, 0, 2 * step))
        hits = {name: tcr.consistent(each) for name, each in distances.items()}
        ablated = {"geodesic": hits["geodesic"][mains]}
        for at, (name, (pooling, layer, settings)) in enumerate(variants.items(), 2):
            other = build(vectors_at(vectors, pooling, layer), settings)
            report = part(attempt.progress, at * step, (at + 1) * step)
            ablated[name] = tcr.consistent(other.geodesic(triplets[mains, :1], triplets[mains, 1:], report))
        tables = [
            {"labels": name, "triplets": len(rows)}
            | {"rates": tcr.rates(rows[:, 0], {each: hits[each][labels == name] for each in hits}, seed)}
            for name, rows in by_labels.items()
        ]
        quartiles = tcr.by_quartile(
            manifold, anchors[mains], {name: each[mains] for name, each in distances.items()}, seed
        )
        return Output(
            summary={
                "main": main,
                "tables": tables,
                "quartiles": quartiles,
                "ablations": tcr.rates(anchors[mains], ablated, seed),
            }
        )

    def conclude(self, job: Job[CompareParams], summaries: list[Json]) -> Json:
        (summary,) = summaries
        euclidean, *_, geodesic = summary["tables"][-1]["rates"]
        gain = geodesic["gain"]
        verdict = "helps" if (gain["low"] or 0) > 0 else "hurts" if (gain["high"] or 0) < 0 else "is not shown to help"
        headline = (
            f"The geodesic {verdict} here: it gets {geodesic['tcr']['value']:.1%} of the triplets right, "
            f"and Euclidean distance {euclidean['tcr']['value']:.1%}."
        )
        return summary | {"headline": headline, "verdict": verdict}
