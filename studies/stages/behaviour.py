from dataclasses import replace
from typing import Literal

from django.db.models import QuerySet
from pydantic import Field

from accounts.models import Study
from pipeline.digest import digest
from pipeline.errors import TriadError
from studies.corpus.contents import in_use, traits_named
from studies.evaluation.models import AbilityItem
from studies.evaluation.running import ScoringParams, once, oriented_vector, respond, steering
from studies.evaluation.tables import behaviour_table, grids
from studies.llm.extraction import extractor_hash
from studies.sizes import size_of
from studies.stage_params import Traits
from workers.attempt import Attempt
from workers.stages import Job, Json, Output, Part, Stage, register
from workers.workload import Workload

ITEMS_PER_SHARD = 64
SIGNIFICANT = 0.05


class BehaviourParams(ScoringParams):
    traits: Traits = []
    language: Literal["en", "cn"] = Field("en", title="Language of the items")


@register
class Behaviour(Stage[BehaviourParams]):
    name = "behaviour"
    title = "Test interpersonal abilities"
    description = "What does turning a trait up or down gain and cost in social scenes that aren't about personality?"
    params = BehaviourParams
    section = "Behaviour"
    order = 80
    needs = ("selection",)
    makes = "behaviour results"
    results = "behaviour"

    def items(self, study: Study, params: BehaviourParams) -> QuerySet[AbilityItem]:
        return in_use(AbilityItem, study).filter(language=params.language)

    def hashes(self, job: Job[BehaviourParams]) -> dict[str, str]:
        return {
            "interpersonal items": digest(list(self.items(job.study, job.params).values_list("digest", flat=True)))
        } | extractor_hash(job.study, job.params)

    def workload(self, study: Study, params: BehaviourParams, known: Json) -> Workload:
        items, traits = size_of(study, "socialeval"), len(params.traits or known["traits"])
        return params.workload(replace(items, count=self.items(study, params).count()), 1, 1 + 2 * traits, 1 + traits)

    def split(self, job: Job[BehaviourParams]) -> list[Part]:
        keys = list(self.items(job.study, job.params).values_list("pk", flat=True))
        wanted = {each.pk for each in traits_named(job.study, job.params.traits)}
        features = [steering(each) for each in job.inputs["selection"].summary["features"] if each["trait"] in wanted]
        if not features:
            raise TriadError(
                "No feature was chosen for these traits. Leave the traits empty, or choose features for them first."
            )
        if not keys:
            raise TriadError(
                f"The study has no interpersonal items in “{job.params.language}”. Import some with "
                f"`triadsite load socialeval FILE --study {job.study.slug}`."
            )
        # A shard takes every trait, so that an item's baseline and its lower layers are computed once.
        shares = job.params.shares(keys, ITEMS_PER_SHARD)
        return [
            Part(label.capitalize(), {"features": features, **items}, len(items["items"])) for label, items in shares
        ]

    def compute(self, job: Job[BehaviourParams], attempt: Attempt) -> Output:
        from pipeline.evaluation.conditions import Condition, steered

        conditions, reply_only = [("", Condition())], job.params.positions == "reply"
        for feature in attempt.spec["features"]:
            both = steered("feature", feature["layer"], oriented_vector(feature), [-1, 1], reply_only=reply_only)
            conditions += [(feature["name"], each) for each in both]
        items = {item.pk: item.as_choice() for item in AbilityItem.objects.filter(pk__in=attempt.spec["items"])}
        traits = [trait for trait, _ in conditions]
        return once(attempt, job.params, traits, lambda engine: respond(attempt, engine, job.params, items, conditions))

    def conclude(self, job: Job[BehaviourParams], summaries: list[Json]) -> Json:
        assert job.run
        abilities = dict(AbilityItem.objects.filter(study=job.study).values_list("pk", "abilities"))
        tables = [behaviour_table(grid, abilities) for grid in grids(job.run)]
        first = [table for table in tables if table["scoring"] == job.params.scoring[0]]
        changes = [
            change
            for table in first
            for row in table["rows"][1:]
            for name in ("low_change", "high_change")
            if (change := row[name])
        ]
        clear = sum(each["q"] < SIGNIFICANT for each in changes)
        headline = f"{first[0]['items']:,} items. {clear} of {len(changes)} gains and costs have q under {SIGNIFICANT}."
        invalid = [
            f" {count:,} baseline answers are invalid: {why}." for why, count in first[0]["invalid"]["baseline"].items()
        ]
        return {"tables": tables, "headline": headline + "".join(invalid)}
