import math
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from accounts.models import Study
from pipeline.digest import digest
from pipeline.errors import TriadError
from pipeline.llm.placeholders import placeholders
from pipeline.manifold.arrays import MAX_PERSONAS, MIN_PERSONAS
from pipeline.manifold.reliability import POOLINGS, reliability
from studies import resources
from studies.corpus.contents import in_use
from studies.personas import arrays
from studies.personas.material import Persona, Probe
from studies.personas.models import Member
from studies.personas.params import MANIFOLD, SpeechParams, Validation
from studies.personas.sampling import draw_personas, pool_hash, required
from studies.personas.speaking import by_personas, system_prompts
from studies.sizes import CHAT_TOKENS, size_of
from studies.stage_params import Layers, ModelParams
from workers.attempt import Attempt
from workers.current import current_run_ids
from workers.stages import Job, Json, Output, Part, Stage, register, totals_of
from workers.workload import Workload


class ExtractParams(SpeechParams, ModelParams):
    personas: int = Field(
        2000, title="Personas", description="At most. Types share them evenly.", ge=MIN_PERSONAS, le=MAX_PERSONAS
    )
    quotas: list[str] = Field([], title="Fixed counts of some types", description="Such as literary:500.")
    validation: Validation = 200
    probes: int = Field(0, title="Probes", description="The study's first so many. 0 takes them all.", ge=0)
    layers: Layers = Field(
        [12, 14, 16, 18, 20], title="Candidate layers", description="One of them is chosen.", min_length=1
    )
    other_layers: Layers = Field([6], title="Further layers", description="Read too, for the ablations and the tuning.")
    template: str = Field(
        "You are this person: {{persona}}", title="System prompt", description="{{persona}} stands for the description."
    )

    @property
    def counts(self) -> dict[str, int]:
        return {each.rpartition(":")[0].strip().lower(): int(each.rpartition(":")[2]) for each in self.quotas}

    @property
    def all_layers(self) -> list[int]:
        return sorted({*self.layers, *self.other_layers})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if placeholders(self.template) != {"persona"}:
            raise ValueError("The system prompt needs {{persona}}, and no other placeholder")
        if not all(each.rpartition(":")[2].strip().isdecimal() and ":" in each for each in self.quotas):
            raise ValueError("Write a fixed count as type:number, such as literary:500")
        if sum(self.counts.values()) > self.personas:
            raise ValueError("The fixed counts add up to more than the number of personas")
        return self


@register
class ExtractPersonas(Stage[ExtractParams]):
    name = "extract_personas"
    title = "Extract persona vectors"
    description = "Each persona answers the probes. Its vector is how far its activations lie from the plain model's."
    params = ExtractParams
    section = MANIFOLD
    order = 110
    makes = "persona vectors"
    results = "persona-vectors"

    def hashes(self, job: Job[ExtractParams]) -> dict[str, str]:
        probes = in_use(Probe, job.study).values_list("digest", flat=True)[: job.params.probes or None]
        pool = [pool_hash(job.study), current_run_ids(job.study).get("persona types")]
        return {"personas": digest(pool), "probes": digest(list(probes))}

    def workload(self, study: Study, params: ExtractParams, known: Json) -> Workload:
        pool, probes = size_of(study, "personas"), size_of(study, "probes")
        personas, asked = min(params.personas, pool.count), min(params.probes or probes.count, probes.count)
        return params.workload(
            f"{personas:,} personas, {personas * asked:,} replies of up to {params.max_new_tokens:,} tokens",
            personas * asked,
            personas * (pool.tokens + asked * (probes.tokens + CHAT_TOKENS)),
            longest=pool.longest + probes.longest + params.max_new_tokens,
            facts=params.facts | {"layers": params.all_layers, "personas": personas, "persona_tokens": pool.tokens},
        )

    def split(self, job: Job[ExtractParams]) -> list[Part]:
        params = job.params
        drawn = draw_personas(job.study, params.personas, params.counts, params.seed)
        probes = list(required(Probe, job.study, "probes").values_list("text", flat=True)[: params.probes or None])
        if len(drawn) < MIN_PERSONAS:
            raise TriadError(f"Geometry needs at least {MIN_PERSONAS} personas, and the study has {len(drawn)}.")
        validation = min(params.validation, len(drawn) // 2)
        parts = [
            *by_personas(0, validation, len(probes), {"probes": probes, "validation": True}),
            *by_personas(validation, len(drawn), len(probes), {"probes": probes, "validation": False}),
        ]
        return [
            replace(each, spec=each.spec | {"drawn": drawn[each.spec["first"] : each.spec["end"]]}) for each in parts
        ]

    def compute(self, job: Job[ExtractParams], attempt: Attempt) -> Output:
        from pipeline.personas.extraction import extract, neutral_replies

        params, spec = job.params, attempt.spec
        engine = resources.engine_of(attempt, attempt.run)
        personas = Persona.objects.in_bulk([key for key, _ in spec["drawn"]])
        systems = system_prompts(params.template, (personas[key].text for key, _ in spec["drawn"]))
        asked = (spec["probes"], params.all_layers, params.speech)
        neutral = resources.kept(
            "neutral replies",
            (attempt.run.pk, attempt.run.created_at, *engine.provenance.values()),
            lambda: neutral_replies(engine, *asked, lambda _: attempt.progress(0)),
        )
        found = extract(engine, systems, *asked, attempt.progress, neutral)
        members = [
            Member(
                run=attempt.run,
                number=number,
                persona_id=key,
                type=kind,
                validation=spec["validation"],
                replies=[reply.text for reply in said],
            )
            for number, ((key, kind), said) in enumerate(zip(spec["drawn"], found.replies, strict=True), spec["first"])
        ]
        vectors = {
            f"{pooling}-{layer}": found.vectors[:, row, column]
            for row, pooling in enumerate(POOLINGS)
            for column, layer in enumerate(params.all_layers)
        }
        summary = {
            "personas": len(members),
            "validation": len(members) * spec["validation"],
            "empty": sum(not reply.tokens for said in found.replies for reply in said),
            "probes": spec["probes"],
            "squares": found.squares.tolist() if spec["validation"] and len(spec["probes"]) > 1 else None,
        }
        return Output([*members, *arrays.store(attempt, spec["first"], **vectors)], summary)

    def conclude(self, job: Job[ExtractParams], summaries: list[Json]) -> Json:
        layers, probes = job.params.all_layers, summaries[0]["probes"]
        totals = totals_of(summaries, ("personas", "validation", "empty"))
        squares = sum(
            (np.array(each["squares"]) for each in summaries if each["squares"]), np.zeros((2, 2, len(layers)))
        )
        rows = [
            {"layer": layer}
            | {name: each if math.isfinite(each) else None for name, each in zip(POOLINGS, alphas, strict=True)}
            for layer, alphas in zip(layers, reliability(squares).T.tolist(), strict=True)
        ]
        candidates = [row for row in rows if row["layer"] in job.params.layers]
        chosen = {
            name: max(
                (row for row in candidates if row[name] is not None),
                key=lambda row: row[name] or 0,
                default=candidates[len(candidates) // 2],
            )["layer"]
            for name in POOLINGS
        }
        headline = f"{totals['personas']:,} personas answered {len(probes)} probes. Layer {chosen['last']} was chosen."
        return totals | {
            "headline": headline,
            "probes": probes,
            "layers": layers,
            "reliability": rows,
            "chosen": chosen,
        }
