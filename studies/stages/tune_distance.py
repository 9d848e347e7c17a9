from functools import partial

import numpy as np

from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.manifold.triplets import Rule
from studies.personas.bst import behaviour_of
from studies.personas.geometry import vectors_at
from studies.personas.params import SIMILARITY
from workers.attempt import Attempt
from workers.current import ancestry
from workers.params import Params
from workers.stages import Job, Json, Output, Part, Stage, register
from workers.workload import Workload


@register
class TuneDistance(Stage[Params]):
    name = "tune_distance"
    title = "Tune a distance"
    description = (
        "Chooses a pooling, a layer and a metric on the validation personas, and scores them on triplets mined among "
        "the others by the same rule."
    )
    params = Params
    needs = ("triplets",)
    section = SIMILARITY
    order = 152
    makes = "tuned distance"
    results = "tuned"
    queue = "cpu"

    def workload(self, study: Study, params: Params, known: Json) -> Workload:
        return Workload(f"{2 * len(known['layers'])} poolings and layers", seconds=2 + known["personas"] / 100)

    def split(self, job: Job[Params]) -> list[Part]:
        if "BST answers" not in job.inputs["triplets"].inputs:
            raise TriadError("Tuning needs the personas' answers, and these triplets were loaded without them.")
        return [Part("All candidates", {})]

    def compute(self, job: Job[Params], attempt: Attempt) -> Output:
        from pipeline.manifold.tuning import tune

        runs = ancestry(job.inputs["triplets"])
        vectors = runs["persona vectors"]
        chosen = vectors.summary["chosen"]
        readings = {
            (pooling, layer): partial(vectors_at, vectors, pooling, layer)
            for pooling in chosen
            for layer in vectors.summary["layers"]
        }
        baseline = min(chosen.items())  # the paper's pooling, "last", where there are both
        validation = np.array(vectors.members.values_list("validation", flat=True))
        rule = Rule(**runs["triplets"].params)
        return Output(
            summary=tune(readings, baseline, behaviour_of(runs["BST answers"]), validation, rule, attempt.progress)
        )

    def conclude(self, job: Job[Params], summaries: list[Json]) -> Json:
        (summary,) = summaries
        table = summary["tables"][-1]
        if not table["triplets"]:
            raise TriadError("No triplet among the held-out personas meets the margin. Mine triplets with a lower one.")
        headline = (
            "Chosen: {pooling} pooling, layer {layer}, the metric “{metric}”. ".format(**summary["chosen"])
            + f"On held-out personas, pooling and layer give {100 * table['reading'][1]['gain']['value']:+.1f} points, "
            f"and the metric {100 * table['metric'][1]['gain']['value']:+.1f}."
        )
        return summary | {"headline": headline}
