from typing import Annotated

import numpy as np
from pydantic import Field

from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.manifold import pairs
from pipeline.progress import part
from studies.personas.geometry import ablations, manifold_of, vectors_at
from studies.personas.params import STEERING
from studies.personas.planning import FIXED, METHODS, Ground, Pair, PointParams, plan, stored
from studies.stage_params import Seed
from workers.attempt import Attempt
from workers.current import ancestry
from workers.stages import Job, Json, Output, Part, Stage, register
from workers.workload import Workload

ABLATIONS = 8
Pairs = Annotated[int, Field(ge=0, le=1000)]


class PlanParams(PointParams):
    high: Pairs = Field(50, title="Pairs of high deviation", description="From the quarter that bends most.")
    low: Pairs = Field(50, title="Pairs of low deviation", description="From the quarter that bends least.")
    random: Pairs = Field(100, title="Random pairs")
    ablations: bool = Field(True, title="Plan the ablations too, on the pairs of high deviation")
    seed: Seed = 0


@register
class PlanPaths(Stage[PlanParams]):
    name = "plan_paths"
    title = "Plan paths between personas"
    description = (
        "Draws pairs of personas, and joins each by a geodesic, a straight line, an arc and a chain of neighbours."
    )
    params = PlanParams
    needs = ("manifold",)
    section = STEERING
    order = 160
    makes = "paths"
    results = "steering"
    queue = "cpu"

    def workload(self, study: Study, params: PlanParams, known: Json) -> Workload:
        count = params.high + params.low + params.random
        paths = count * len(METHODS) + params.high * params.ablations * ABLATIONS
        seconds = 2 + paths / 20 + known["personas"] / 100
        return Workload(f"{count:,} pairs, {paths:,} paths", seconds=seconds, facts={"points": paths * params.points})

    def split(self, job: Job[PlanParams]) -> list[Part]:
        if not job.params.high + job.params.low + job.params.random:
            raise TriadError("Ask for at least one pair.")
        return [Part("All pairs", {})]

    def compute(self, job: Job[PlanParams], attempt: Attempt) -> Output:
        from pipeline.manifold.building import build

        params, geometry = job.params, job.inputs["manifold"]
        sample = pairs.spread(manifold := manifold_of(geometry), params.seed)
        drawn = [
            Pair(*sample.pairs[row].tolist(), group, float(sample.deviation[row]))  # type: ignore[call-arg]
            for group, row in pairs.draw(sample, params.model_dump(), params.seed)
        ]
        high = [pair for pair in drawn if pair.group == pairs.HIGH and params.ablations]
        variants = ablations(geometry) if high else {}
        step, ground, planned = 1 / (4 + len(variants)), Ground(manifold, geometry.summary["layer"], sample.far), []
        for at, pair in enumerate(drawn):
            methods = (*METHODS, "no spline", FIXED) if pair in high else METHODS
            planned += [plan(attempt.run, ground, pair, method, params.points) for method in methods]
            attempt.progress(4 * step * at / len(drawn))
        for at, (name, (pooling, layer, settings)) in enumerate(variants.items(), 4):
            vectors = vectors_at(ancestry(geometry)["persona vectors"], pooling, layer)
            other = build(vectors, settings, part(attempt.progress, at * step, (at + 1) * step))
            ground = Ground(other, layer, pairs.spread(other, params.seed).far)
            planned += [plan(attempt.run, ground, pair, name, params.points) for pair in high]
        summary = {"pairs": len(drawn), "quartiles": np.quantile(sample.deviation, [0.25, 0.5, 0.75]).tolist()}
        return Output(
            stored(attempt, planned), summary | {"headline": f"{len(planned):,} paths join {len(drawn):,} pairs."}
        )
