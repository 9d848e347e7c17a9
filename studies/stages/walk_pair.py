import numpy as np
from pydantic import Field

from pipeline.errors import TriadError
from pipeline.manifold.pairs import spread
from studies.personas.dialogues import DialogueParams, script, script_hashes, talk
from studies.personas.geometry import manifold_of
from studies.personas.params import STEERING
from studies.personas.planning import GEODESIC, LINEAR, Ground, Pair, PointParams, plan, stored
from studies.personas.speaking import require_model
from workers.attempt import Attempt
from workers.current import ancestry
from workers.stages import Job, Json, Output, Part, Stage, register


class WalkParams(DialogueParams, PointParams):
    start: int = Field(title="First persona", description="Its number on the map.", ge=0)
    end: int = Field(title="Second persona", ge=0)
    turns: int = Field(2, title="Turns of dialogue at each point", ge=1, le=200)
    items: int = Field(10, title="Inventory items", description="At most. 0 takes them all.", ge=0)


@register
class WalkPair(Stage[WalkParams]):
    name = "walk_pair"
    title = "Walk between two personas"
    description = "Steers along the geodesic and the straight line between two personas of your choice."
    params = WalkParams
    needs = ("manifold",)
    section = STEERING
    order = 170
    optional = True
    makes = "walk"
    results = "persona-map"
    lasting = ("turns", "inventory items")

    def hashes(self, job: Job[WalkParams]) -> dict[str, str]:
        return script_hashes(job.study, job.params)

    def split(self, job: Job[WalkParams]) -> list[Part]:
        params, personas = job.params, job.inputs["manifold"].summary["personas"]
        require_model(ancestry(job.inputs["manifold"])["persona vectors"])
        if params.start == params.end or max(params.start, params.end) >= personas:
            raise TriadError(f"Choose two different personas, from 0 to {personas - 1}.")
        return [Part(f"From {params.start} to {params.end}", script(job.study, params))]

    def compute(self, job: Job[WalkParams], attempt: Attempt) -> Output:
        params, manifold = job.params, manifold_of(job.inputs["manifold"])
        ground = Ground(manifold, job.inputs["manifold"].summary["layer"], spread(manifold).far)
        ends = np.array([[params.start], [params.end]])
        pair = Pair(
            params.start,
            params.end,
            "chosen",
            manifold.deviation(manifold.geodesic(*ends), manifold.euclidean(*ends)).item(),
        )
        planned = [plan(attempt.run, ground, pair, method, params.points) for method in (GEODESIC, LINEAR)]
        dialogues = [dialogue for each in talk(attempt, params, planned) for dialogue in each]
        return Output([*stored(attempt, planned), *dialogues], {"turns": attempt.spec["turns"]})

    def conclude(self, job: Job[WalkParams], summaries: list[Json]) -> Json:
        return summaries[0] | {"headline": f"From persona {job.params.start} to persona {job.params.end}."}
