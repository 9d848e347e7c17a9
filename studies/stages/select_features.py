import math
from collections import defaultdict

import numpy as np
from pydantic import Field

from accounts.models import Study
from annotation.tasks import INVALID, VALID
from pipeline.digest import digest
from pipeline.errors import TriadError
from pipeline.tables import fold
from studies import resources
from studies.corpus.contents import in_use
from studies.evaluation.models import Split, TraitItem
from studies.evaluation.running import oriented_vector
from studies.features.evidence import Evidence, Feature
from studies.sizes import CHAT_TOKENS, size_of
from workers.attempt import Attempt
from workers.params import Params
from workers.stages import Job, Json, Output, Part, Stage, register
from workers.workload import Workload


class SelectParams(Params):
    features: list[str] = Field(
        [],
        title="Features to use",
        description="As trait:layer:index. For a trait not named here, the best valid feature is chosen.",
    )
    tried: int = Field(
        10, title="Valid features tried per trait", description="On the development items.", ge=1, le=1000
    )


def _name(feature: Feature) -> str:
    return f"{feature.candidate.trait}:{feature.candidate.sae.layer}:{feature.candidate.index}"


@register
class SelectFeatures(Stage[SelectParams]):
    name = "select_features"
    title = "Choose a feature per trait"
    description = "Among the valid features, takes the one that moves the development items best in both directions."
    params = SelectParams
    section = "Situation"
    order = 60
    needs = ("verdicts",)
    makes = "selection"
    results = "selection"

    def contenders(self, job: Job[SelectParams]) -> dict[str, list[Feature]]:
        """By trait: the feature that was named, else the valid ones, those with most shifting families first."""
        evidence, named = Evidence(job.study, job.inputs["verdicts"]), {fold(name) for name in job.params.features}
        traits = dict(job.study.traits.values_list("pk", "name"))
        asked, valid = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
        for each in sorted(evidence.outlines.values(), key=lambda each: -each.shifts):
            if not named and len(valid[traits[each.trait]]) == job.params.tried:
                continue
            label, trait = evidence.label(each), traits[each.trait]
            rejected = label == INVALID and each.content_hash in evidence.decided
            if named and each.judge and not rejected and fold(f"{trait}:{each.layer}:{each.number}") in named:
                asked[trait].append(each.key)
            elif label == VALID and len(valid[trait]) < job.params.tried:
                valid[trait].append(each.key)
        found = defaultdict(list)
        for feature in evidence.features([key for keys in (valid | asked).values() for key in keys]):
            found[feature.candidate.trait.name].append(feature)
        return found

    def hashes(self, job: Job[SelectParams]) -> dict[str, str]:
        development = in_use(TraitItem, job.study).filter(split=Split.DEVELOPMENT)
        return {
            "valid features": digest({trait: list(map(_name, each)) for trait, each in self.contenders(job).items()}),
            "development items": digest(list(development.values_list("digest", flat=True))),
        }

    def workload(self, study: Study, params: SelectParams, known: Json) -> Workload:
        items, traits = size_of(study, "trait_development", known["traits"], required=False), len(known["traits"])
        tried = min(params.tried, math.ceil(known["candidates"] / traits * 2 / 3))
        read = items.count * (items.tokens + CHAT_TOKENS) * (1 + tried)  # two directions, above half of the layers
        return Workload(
            f"About {tried * traits:,} features, on {items.count:,} development items"
            if items.count
            else "It takes the judge's best, since there are no development items to try them on",
            read,
        )

    def split(self, job: Job[SelectParams]) -> list[Part]:
        contenders = self.contenders(job)
        usable = {fold(_name(each)) for features in contenders.values() for each in features}
        if missing := [name for name in job.params.features if fold(name) not in usable]:
            raise TriadError(
                f"“{missing[0]}” is not a judged feature, or experts rejected it. Probe and judge it first."
            )
        if not contenders:
            raise TriadError("No feature is valid. Probe more candidates, or name the features to use.")
        parts = []
        for features in sorted(contenders.values(), key=lambda each: each[0].candidate.trait_id):
            trait = features[0].candidate.trait
            described = [
                {
                    "candidate": each.candidate.pk,
                    "sae": each.candidate.sae_id,
                    "layer": each.candidate.sae.layer,
                    "index": each.candidate.index,
                    "orientation": each.verdict.orientation,
                }
                for each in features
                if each.verdict
            ]
            items = (
                in_use(TraitItem, job.study).filter(split=Split.DEVELOPMENT, trait=trait).values_list("pk", flat=True)
            )
            parts.append(
                Part(trait.name, {"trait": trait.pk, "features": described, "items": list(items)}, len(described))
            )
        return parts

    def compute(self, job: Job[SelectParams], attempt: Attempt) -> Output:
        from pipeline.evaluation.answering import by_scores
        from pipeline.evaluation.conditions import Condition, steered
        from pipeline.evaluation.paired import two_way_shift

        features, engine = attempt.spec["features"], resources.study_engine(attempt)
        items = [item.as_choice(0) for item in TraitItem.objects.filter(pk__in=attempt.spec["items"])]
        conditions = [
            Condition(),
            *(each for one in features for each in steered("feature", one["layer"], oriented_vector(one), [-1, 1])),
        ]
        answers = by_scores(
            engine, [(item, each) for each in conditions for item in items], "likelihood", attempt.progress
        )
        margins = np.array([answer.margin for answer in answers], dtype=float).reshape(len(conditions), len(items))
        baseline, *shifted = margins[:, ~np.isnan(margins[0])]
        if len(baseline):
            for feature, low, high in zip(features, shifted[::2], shifted[1::2], strict=True):
                feature |= {
                    "down": float((low - baseline).mean()),
                    "up": float((high - baseline).mean()),
                    "shift": two_way_shift(low, baseline, high),
                }
            features.sort(key=lambda feature: -feature["shift"])
        return Output(
            summary={
                "trait": attempt.spec["trait"],
                "name": attempt.shard.label,
                "items": len(baseline),
                "tried": features,
            }
        )

    def conclude(self, job: Job[SelectParams], summaries: list[Json]) -> Json:
        chosen = [each["tried"][0] | each for each in summaries]
        headline = "; ".join(f"{each['name']}: layer {each['layer']}, feature {each['index']}" for each in chosen)
        judged = job.inputs["verdicts"].verdicts.values_list("candidate__trait__name", flat=True)
        lacking = sorted(set(judged) - {each["name"] for each in chosen})
        return {
            "features": chosen,
            "headline": headline + "." + (f" No valid feature for {', '.join(lacking)}." if lacking else ""),
        }
