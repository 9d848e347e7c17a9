from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from django.template.defaultfilters import pluralize
from pydantic import Field

from accounts.memo import kept_while
from accounts.models import Study
from pipeline.digest import digest
from pipeline.errors import TriadError
from studies.corpus.contents import data_stamp, in_use
from studies.corpus.models import ContrastPair
from studies.evaluation.models import Portrait, Response, Split, TraitItem
from studies.evaluation.running import ScoringParams, once, oriented_vector, respond, steering
from studies.evaluation.tables import grids, situation_table
from studies.features.evidence import pairs_read
from studies.llm.extraction import extractor_hash
from studies.sizes import size_of
from workers.attempt import Attempt
from workers.current import ancestry
from workers.stages import Job, Json, Output, Part, Stage, register
from workers.workload import Workload

if TYPE_CHECKING:
    from pipeline.engine import Engine

ITEMS_PER_SHARD = 250


class SituationParams(ScoringParams):
    doses: list[Annotated[float, Field(gt=0, le=100)]] = Field(
        [0.5, 1.0],
        title="Feature strengths",
        description="Each is tried in both directions.",
        min_length=1,
        max_length=20,
    )
    caa_alpha: float = Field(
        2,
        title="CAA strength",
        description="Of the pairs' mean difference, at the feature's layer. 0 leaves CAA out.",
        ge=0,
        le=100,
    )
    caa_pooling: Literal["reaction", "last"] = Field(
        "reaction", title="CAA reads", description="The mean over a reaction's tokens, or its last token."
    )
    caa_positions: Literal["all", "reply"] = Field(
        "reply", title="Positions that CAA steers", description="Its authors steer the reply alone."
    )
    persona_prompt: bool = Field(True, title="Compare with a persona prompt (P²)")
    random_directions: int = Field(
        5,
        title="Random directions",
        description="Each has the feature's layer and norm, at the largest strength.",
        ge=0,
        le=100,
    )


@kept_while(data_stamp)
def portraits(study: Study) -> dict[int, dict[str, str]]:
    """By trait: the loaded ones, or else ones made of the trait's and its facets' descriptions."""
    described = {trait.pk: [trait, *trait.facets.all()] for trait in study.traits.prefetch_related("facets")}
    opening, poles = "You are a person who is like this. ", ("low", "high")
    found = {
        key: {pole: opening + " ".join(dict.fromkeys(getattr(each, pole) for each in own)) for pole in poles}
        for key, own in described.items()
    }
    return found | {each.trait_id: {"low": each.low, "high": each.high} for each in in_use(Portrait, study)}


@kept_while(data_stamp)
def _items_hash(study: Study) -> str:
    return digest(list(in_use(TraitItem, study).filter(split=Split.TEST).values_list("digest", "statement")))


@register
class Situation(Stage[SituationParams]):
    name = "situation"
    title = "Test across situations"
    description = "Does the feature shift the model's advice on new situations, in both directions?"
    params = SituationParams
    section = "Situation"
    order = 70
    needs = ("selection",)
    makes = "situation results"
    results = "situation"

    def hashes(self, job: Job[SituationParams]) -> dict[str, str]:
        prompts = list(portraits(job.study).values()) if job.params.persona_prompt else []
        hashes = {"test items": _items_hash(job.study), "portraits": digest(prompts)}
        return hashes | extractor_hash(job.study, job.params)

    def workload(self, study: Study, params: SituationParams, known: Json) -> Workload:
        items = size_of(study, "trait", known["traits"])
        steered = 2 * (len(params.doses) + bool(params.caa_alpha) + params.random_directions)
        whole, traits = 1 + 2 * params.persona_prompt, len(items.traits)
        caa = bool(params.caa_alpha) * traits * known["pair_tokens"] / 2
        return params.workload(items, traits, whole + steered, whole + steered / 2, caa)

    def split(self, job: Job[SituationParams]) -> list[Part]:
        pairs, parts = pairs_read(ancestry(job.inputs["selection"])["candidates"]), []
        for feature in job.inputs["selection"].summary["features"]:
            trait = job.study.traits.get(pk=feature["trait"])
            keys = list(in_use(TraitItem, job.study).filter(split=Split.TEST, trait=trait).values_list("pk", flat=True))
            shared = {
                "feature": steering(feature),
                "pairs": pairs[trait.pk],
                "portraits": portraits(job.study)[trait.pk],
            }
            for label, items in job.params.shares(keys, ITEMS_PER_SHARD):
                parts.append(Part(f"{trait}, {label}", shared | items, len(items["items"])))
        if not parts:
            raise TriadError(
                f"There are no test items. Import some with `triadsite load trait FILE --study {job.study.slug}`."
            )
        return parts

    def compute(self, job: Job[SituationParams], attempt: Attempt) -> Output:
        return once(attempt, job.params, [attempt.spec["feature"]["name"]], partial(self.answer, job.params, attempt))

    def answer(self, params: SituationParams, attempt: Attempt, engine: "Engine") -> list[Response]:
        from pipeline.evaluation.conditions import Condition, caa_vector, steered
        from pipeline.probing import random_direction

        spec = attempt.spec
        trait, layer, vector = spec["feature"]["name"], spec["feature"]["layer"], oriented_vector(spec["feature"])
        alphas = sorted({sign * dose for dose in params.doses for sign in (-1, 1)})
        reply_only = params.positions == "reply"
        conditions = [Condition(), *steered("feature", layer, vector, alphas, reply_only=reply_only)]
        if params.caa_alpha:
            pairs = [pair.texts for pair in ContrastPair.objects.in_bulk(spec["pairs"]).values()]
            mean = caa_vector(
                engine, pairs, layer, last_token=params.caa_pooling == "last", progress=lambda _: attempt.progress(0)
            )
            conditions += steered(
                "CAA", layer, mean, [-params.caa_alpha, params.caa_alpha], reply_only=params.caa_positions == "reply"
            )
        if params.persona_prompt:
            conditions += [
                Condition("P²", alpha, system=spec["portraits"][pole]) for alpha, pole in ((-1, "low"), (1, "high"))
            ]
        for number in range(1, params.random_directions + 1):
            direction = random_direction(vector, [params.seed, trait, number])
            conditions += steered(f"random #{number}", layer, direction, [alphas[0], alphas[-1]], reply_only=reply_only)
        stored = TraitItem.objects.in_bulk(spec["items"])
        # The open replies are a subset, so their own count decides which pole is shown first.
        turn = {key: number for keys in (spec["items"], spec["openly"]) for number, key in enumerate(keys)}
        items = {key: stored[key].as_choice(turn[key]) for key in spec["items"]}
        return respond(attempt, engine, params, items, [(trait, each) for each in conditions])

    def conclude(self, job: Job[SituationParams], summaries: list[Json]) -> Json:
        assert job.run
        statements = TraitItem.objects.filter(study=job.study).values_list("pk", "statement")
        clusters = {key: statement or key for key, statement in statements}
        tables = [situation_table(grid, clusters, job.params.seed) for grid in grids(job.run)]
        first = [table for table in tables if table["scoring"] == job.params.scoring[0]]
        headline = (
            f"Traits that move both ways, with intervals clear of zero: {sum(each['both_ways'] for each in first)}"
        )
        tried, beat = job.params.random_directions, sum(bool(each["beats_random"]) for each in first)
        beating = f" Clearly more than the {tried} random direction{pluralize(tried)} tried: {beat}."
        return {
            "tables": tables,
            "headline": f"{headline} of {len(first)}.{beating if job.params.random_directions else ''}",
        }
