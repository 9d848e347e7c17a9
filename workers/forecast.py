"""A run's size, time and memory before it starts, on the workers that are there."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.template.defaultfilters import filesizeformat

from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.footprint import Shape, model_shape
from workers.current import current_runs
from workers.params import Params
from workers.stages import Json, Stage, stage_named
from workers.vitals import alive
from workers.workload import Lacking, Workload


@dataclass(frozen=True)
class Forecast:
    size: str = ""
    seconds: float | None = None  # on the quickest worker that has room
    memory: int | None = None
    unknown: str = ""  # why it has no time or memory
    refusal: str = ""  # why it can't run
    lacking: str = ""  # the kind of data that would let it


@lru_cache(64)
def _shape(name: str, revision: str) -> Shape:
    return model_shape(name, revision)


class Forecaster:
    """Ask it about stages in their order. Each is taken to follow those before it, or else the current runs."""

    def __init__(self, study: Study) -> None:
        self.study, self.runs, self.workers = study, current_runs(study), list(alive())
        self.facts: dict[str, Json | None] = {}
        self.unreadable: dict[str, str] = {}

    def workload(self, stage: Stage[Any], params: Params) -> Workload | None:
        known: Json = {}
        self.facts[stage.makes] = None
        for need in stage.needs:
            if need not in self.facts and (run := self.runs.get(need)):
                self.workload(earlier := stage_named(run.stage), earlier.params.model_validate(run.params))
            if (facts := self.facts.get(need)) is None:
                return None
            known |= facts
        if found := stage.workload(self.study, params, known):
            self.facts[stage.makes] = known | found.facts
        return found

    def forecast(self, stage: Stage[Any], params: Params) -> Forecast:
        try:
            work = self.workload(stage, params)
        except TriadError as error:
            return Forecast(refusal=str(error), lacking=error.kind if isinstance(error, Lacking) else "")
        if work is None:
            return Forecast(unknown="There is no estimate for it.")
        model, revision, dtype = (self.facts[stage.makes] or {})["model"]
        if model not in self.unreadable:  # or each stage would wait for a Hub that can't be reached
            try:
                return self._costed(stage, work, _shape(model, revision), model, dtype)
            except TriadError as error:
                self.unreadable[model] = f"The server can't read the model's size. {error}"
        return Forecast(work.size, unknown=self.unreadable[model])

    def _costed(self, stage: Stage[Any], work: Workload, shape: Shape, model: str, dtype: str) -> Forecast:
        if (layer := max(work.facts.get("layers", [0]))) >= shape.layers:
            refusal = f"Layer {layer} is out of range. Choose layers from 0 to {shape.layers - 1} for {model}."
            return Forecast(work.size, refusal=refusal)
        gauges = [_gauge(each.gauge, each.memory, stage.queue) for each in self.workers if stage.queue in each.queues]
        gauges = [each for each in gauges if each]
        if not gauges:
            return Forecast(work.size, unknown="No worker is running, so its speed and memory are not known.")
        if roomy := [each for each in gauges if work.memory(shape, dtype, each) <= each["memory"]]:
            best = min(roomy, key=lambda each: work.time(shape, each))
            return Forecast(work.size, work.time(shape, best), work.memory(shape, dtype, best))
        largest = max(gauges, key=lambda each: each["memory"])
        needed = work.memory(shape, dtype, largest)
        refusal = (
            f"“{stage.title}” needs at least {filesizeformat(needed)} with {model}, and the largest worker has "
            f"{filesizeformat(largest['memory'])}. Choose a smaller model or bfloat16, or start a larger worker."
        )
        return Forecast(work.size, memory=needed, refusal=refusal)


def _gauge(measured: Mapping[str, Any], memory: list[Json], queue: str) -> Json:
    """The cpu queue's stages run no model, and use a worker's RAM whatever its device."""
    return (
        dict(measured)
        if queue == "gpu"
        else {"kind": "cpu", "memory": memory[0]["total"], "weight_bytes": 4, "flops": 1}
    )


def refuse_unfit(study: Study, stage: str, params: Mapping[str, Any]) -> None:
    """It may ask the Hub for a model's size, so it is called outside transactions."""
    declared, forecaster = stage_named(stage), Forecaster(study)
    found = forecaster.forecast(declared, declared.params.parse(params)) if forecaster.workers else Forecast()
    if found.memory and found.refusal:  # a stage checks all else when it starts
        raise TriadError(found.refusal)
