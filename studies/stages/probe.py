import math
from copy import copy
from functools import partial
from typing import Annotated, Literal

from django.template.defaultfilters import pluralize
from pydantic import Field, field_validator

from accounts.models import Study
from pipeline.digest import digest
from pipeline.errors import TriadError
from studies import resources
from studies.corpus.gate import gate_of, selection_hash
from studies.corpus.models import ProbingQuestion
from studies.features.evidence import pairs_read
from studies.features.judging import local_judge
from studies.features.models import Candidate, ResponseFamily
from studies.sizes import CHAT_TOKENS, size_of
from studies.stage_params import EMBEDDER, Seed, Traits
from workers.attempt import Attempt
from workers.current import current_runs
from workers.models import State
from workers.params import Params
from workers.stages import Job, Json, Output, Part, Stage, register, totals_of
from workers.workload import Workload

CANDIDATES_PER_SHARD = 24
USUAL_CANDIDATES = 145
"""A trait has this many in the paper. It stands in an estimate until retrieval has run."""
KEPT = ("text", "ended", "thinking", "cut_in_thinking")


class ProbeParams(Params):
    traits: Traits = []
    top: int = Field(
        5, title="Candidates per trait", description="The best ranked are probed. 0 probes them all.", ge=0
    )
    controls: int = Field(
        2,
        title="Random directions per trait",
        description="Each has the layer and norm of a candidate, and shows how often the judge keeps one by chance.",
        ge=0,
    )
    alphas: list[Annotated[float, Field(ge=-100, le=100)]] = Field(
        [-1.0, -0.5, -0.25, 0.0, 0.25, 0.5, 1.0],
        title="Alphas",
        description="Steering strengths, in units of the feature's maximum activation.",
        max_length=41,
    )
    max_new_tokens: int = Field(48, title="Longest reply, in tokens", ge=1, le=16_384)
    positions: Literal["all", "reply"] = Field(
        "all", title="Positions steered", description="The prompt and the reply, or the reply alone."
    )
    temperature: float = Field(0, title="Temperature", description="0 is greedy.", ge=0, le=5)
    seed: Seed = 0
    staged: bool = Field(
        False,
        title="Try the extreme alphas first",
        description="A question gets the other alphas only if its replies move. That saves nearly half of the "
        "time, and may miss a weak feature. Auditors can see which questions were cut short.",
    )
    min_move: float = Field(
        0.4, title="Least move, when staged", description="1 is the gap between the pairs' two poles.", ge=0
    )
    embedder: str = Field(EMBEDDER, title="Embedding model, when staged", min_length=1, max_length=250)

    @field_validator("alphas")
    @classmethod
    def _ordered(cls, alphas: list[float]) -> list[float]:
        if len(set(alphas)) < 3:
            raise ValueError("A response family needs at least three different alphas")
        return sorted(set(alphas))


@register
class Probe(Stage[ProbeParams]):
    name = "probe"
    title = "Probe candidates"
    description = "Steers each candidate down and up while the model answers the trait's questions."
    params = ProbeParams
    needs = ("candidates",)
    section = "Person"
    order = 40
    makes = "families"
    results = "features"

    def hashes(self, job: Job[ProbeParams]) -> dict[str, str]:
        return {"probing questions": selection_hash(gate_of(job.study).usable(ProbingQuestion, job.params.traits))}

    def workload(self, study: Study, params: ProbeParams, known: Json) -> Workload:
        questions = size_of(study, "questions", params.traits or known["traits"])
        retrieval = current_runs(study).get("candidates")
        found = retrieval.summary["candidates"] if retrieval else {}
        counts = [
            min(params.top or math.inf, found.get(trait, max(params.top, USUAL_CANDIDATES)))
            for trait in questions.traits
        ]
        families = (sum(counts) + params.controls * len(counts)) * questions.count / len(counts)
        replies = families * sum(map(bool, params.alphas)) / (1 + 0.6 * params.staged)
        return Workload(
            f"{sum(counts):,} candidates, {round(replies):,} replies of up to {params.max_new_tokens:,} tokens",
            read=replies * (questions.tokens + 3 * CHAT_TOKENS) / 2,  # the layers below a feature are shared
            written=replies * params.max_new_tokens,
            steps=sum(math.ceil(count / CANDIDATES_PER_SHARD) for count in counts) * params.max_new_tokens,
            longest=questions.longest + params.max_new_tokens,
            facts={
                "traits": questions.traits,
                "candidates": sum(counts),
                "reply_tokens": replies * params.max_new_tokens,
            },
        )

    def split(self, job: Job[ProbeParams]) -> list[Part]:
        parts = []
        for questions in gate_of(job.study).usable(ProbingQuestion, job.params.traits):
            # A feature with no maximum activation can't be steered.
            ranked = job.inputs["candidates"].candidates.filter(trait=questions.trait, phi__gt=0)
            keys = list(ranked.values_list("pk", flat=True)[: job.params.top or None])
            for at in range(0, len(keys), CANDIDATES_PER_SHARD):
                some = keys[at : at + CANDIDATES_PER_SHARD]
                label = f"{questions.trait}, candidates {at + 1} to {at + len(some)}"
                matched = some[: max(0, job.params.controls - at)]
                spec = {"candidates": some, "controls": matched, "questions": questions.ids}
                parts.append(Part(label, spec, len(some + matched) * len(questions.ids)))
        if not parts:
            raise TriadError(
                "No trait has both candidates and probing questions. Import questions with "
                f"`triadsite load questions FILE --study {job.study.slug}`, or retrieve with looser thresholds."
            )
        return parts

    def compute(self, job: Job[ProbeParams], attempt: Attempt) -> Output:
        from pipeline import probing

        params, engine = job.params, resources.study_engine(attempt)
        candidates = list(Candidate.objects.filter(pk__in=attempt.spec["candidates"]).select_related("sae"))
        questions = list(ProbingQuestion.objects.filter(pk__in=attempt.spec["questions"]))
        controls = [copy(each) for each in candidates if each.pk in attempt.spec["controls"]]
        for each in controls:
            each.pk, each.run, each.control = None, attempt.run, True
        unused = {"traits", "top", "controls"} | (set() if params.staged else {"staged", "min_move", "embedder"})
        pairs = pairs_read(job.inputs["candidates"])[candidates[0].trait_id] if params.staged else []
        setting = [self.version, engine.provenance, params.model_dump(exclude=unused), *pairs]
        families = [
            ResponseFamily(
                run=attempt.run,
                candidate=candidate,
                question=question,
                recipe=digest([setting, candidate.sae.digest, candidate.index, candidate.control, question.text]),
            )
            for candidate in candidates + controls
            for question in questions
        ]
        # Replies that an earlier run generated are kept as they are, so that votes on them still count.
        earlier = ResponseFamily.objects.filter(
            run__study=job.study, run__state=State.DONE, recipe__in=[each.recipe for each in families]
        )
        known = (
            {} if attempt.run.fresh else {row[0]: row[1:] for row in earlier.values_list("recipe", "alphas", "replies")}
        )
        new = [family for family in families if family.recipe not in known]

        vectors = {}
        for stored in {each.sae for each in candidates}:
            sae = resources.sae(stored)
            for each in candidates + controls:
                if each.sae == stored:
                    vectors[id(each)] = sae.steering_vector(each.index)
            del sae  # a published SAE takes a gigabyte, so each is freed before the next is read
        for each in controls:
            vectors[id(each)] = probing.random_direction(vectors[id(each)], [params.seed, each.sae.digest, each.index])
        probes = [
            probing.Probe(each.candidate.sae.layer, vectors[id(each.candidate)], each.question.text) for each in new
        ]
        sweep = partial(
            probing.response_families,
            engine,
            max_new_tokens=params.max_new_tokens,
            reply_only=params.positions == "reply",
            temperature=params.temperature,
            seed=params.seed,
        )
        if params.staged:
            moves = partial(local_judge(attempt, params.embedder, pairs).moves, least=params.min_move)
            generated = probing.staged_families(sweep, probes, params.alphas, moves, attempt.progress)
        else:
            generated = [
                dict(zip(params.alphas, each, strict=True)) for each in sweep(probes, params.alphas, attempt.progress)
            ]
        for family, replies in zip(new, generated, strict=True):
            known[family.recipe] = (
                [*replies],
                [{name: getattr(each, name) for name in KEPT} for each in replies.values()],
            )
        for family in families:
            family.alphas, family.replies = known[family.recipe]
        counts = {"candidates": len(candidates), "controls": len(controls), "families": len(families)}
        return Output([*controls, *families], counts | {"reused": len(families) - len(new)})

    def conclude(self, job: Job[ProbeParams], summaries: list[Json]) -> Json:
        totals = totals_of(summaries, summaries[0])
        headline = f"{totals['families']:,} response families for {totals['candidates']:,} candidates"
        headline += (
            f" and {totals['controls']:,} random direction{pluralize(totals['controls'])}" if totals["controls"] else ""
        )
        return totals | {"headline": headline + (f"; {totals['reused']:,} were reused." if totals["reused"] else ".")}
