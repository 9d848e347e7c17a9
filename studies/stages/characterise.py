from collections.abc import Sequence
from dataclasses import asdict

from django.db.models import Q
from pydantic import Field

from accounts.memo import kept_while
from accounts.models import Study
from pipeline.digest import digest
from pipeline.errors import TriadError
from pipeline.progress import part
from studies import resources
from studies.corpus.contents import count_of, data_stamp, in_use, traits_named
from studies.corpus.models import ContrastPair, Paraphrase, Trait
from studies.features.evidence import pairs_read
from studies.features.models import Candidate
from studies.profiles.models import Profile
from studies.stage_params import Traits
from studies.stages.retrieve import RetrieveParams
from workers.attempt import Attempt
from workers.models import Run
from workers.params import Params
from workers.stages import Job, Json, Output, Part, Stage, register, totals_of
from workers.workload import Workload


class CharacteriseParams(Params):
    traits: Traits = []
    top: int = Field(
        5, title="Candidates per trait", description="The best ranked, and any named ones besides.", ge=1, le=200
    )


def _material(
    study: Study, retrieval: Run, traits: Sequence[str]
) -> list[tuple[Trait, list[int], list[tuple[int, str]]]]:
    """Each trait with the pairs that retrieval read, and the ids and digests of their paraphrases."""
    read = pairs_read(retrieval)
    contents = dict(ContrastPair.objects.filter(study=study).values_list("pk", "digest"))
    # Only the newest paraphrase of a pair counts: two of one pair would not be independent evidence.
    rows = in_use(Paraphrase, study).order_by("pk").values_list("pair", "pk", "digest")
    newest = {contents[pair]: (key, content) for pair, key, content in rows}
    return [
        (trait, read[trait.pk], [newest[contents[pair]] for pair in read[trait.pk] if contents[pair] in newest])
        for trait in traits_named(study, traits)
        if trait.pk in read
    ]


@kept_while(data_stamp)
def _paraphrase_hash(study: Study, retrieval: Run, traits: tuple[str, ...]) -> str:
    return digest([content for *_, paraphrases in _material(study, retrieval, traits) for _, content in paraphrases])


@register
class Characterise(Stage[CharacteriseParams]):
    name = "characterise"
    title = "Characterise candidates"
    description = "Shows the tokens that each candidate fires on, and whether it still fires on paraphrased pairs."
    params = CharacteriseParams
    needs = ("candidates",)
    section = "Person"
    order = 45
    makes = "profiles"
    results = "profiles"

    def hashes(self, job: Job[CharacteriseParams]) -> dict[str, str]:
        return {"paraphrases": _paraphrase_hash(job.study, job.inputs["candidates"], tuple(job.params.traits))}

    def workload(self, study: Study, params: CharacteriseParams, known: Json) -> Workload:
        traits = len(params.traits or known["traits"])
        tokens = traits * known["pair_tokens"] * (1 + count_of(study, Paraphrase) / count_of(study, ContrastPair))
        products = tokens * known["features"] * min(params.top, len(known["layers"]))
        return Workload(f"{traits * params.top:,} candidates", tokens, max(known["layers"]), products=products)

    def split(self, job: Job[CharacteriseParams]) -> list[Part]:
        chosen = job.inputs["candidates"].candidates.filter(Q(rank__lte=job.params.top) | Q(named=True))
        parts = []
        for trait, pairs, paraphrases in _material(job.study, job.inputs["candidates"], job.params.traits):
            if keys := list(chosen.filter(trait=trait).values_list("pk", flat=True)):
                spec = {"candidates": keys, "pairs": pairs, "paraphrases": [key for key, _ in paraphrases]}
                parts.append(Part(trait.name, spec, len(pairs) + len(paraphrases)))
        if not parts:
            raise TriadError("These traits have no candidates. Choose others, or retrieve with looser thresholds.")
        return parts

    def compute(self, job: Job[CharacteriseParams], attempt: Attempt) -> Output:
        from pipeline import profiles
        from pipeline.contrast import Thresholds
        from pipeline.retrieval import layer_groups

        engine, retrieval = resources.study_engine(attempt), RetrieveParams.parse(job.inputs["candidates"].params)
        candidates = list(Candidate.objects.filter(pk__in=attempt.spec["candidates"]).select_related("sae"))
        pairs = [pair for _, pair in sorted(ContrastPair.objects.in_bulk(attempt.spec["pairs"]).items())]
        paraphrases = list(
            Paraphrase.objects.select_related("pair__facet").in_bulk(attempt.spec["paraphrases"]).values()
        )
        texts = [text for each in (*pairs, *paraphrases) for text in each.texts]

        files = {each.sae.layer: each.sae for each in candidates}
        indices = {layer: [each.index for each in candidates if each.sae.layer == layer] for layer in files}
        groups = layer_groups(
            {layer: each.features for layer, each in files.items()}, engine.width, retrieval.sae_memory
        )
        traces: dict[profiles.Feature, list[profiles.Trace]] = {}
        for number, layers in enumerate(groups):
            progress = part(attempt.progress, number / len(groups), (number + 1) / len(groups))
            traces |= profiles.traces(engine, {resources.sae(files[at]): indices[at] for at in layers}, texts, progress)

        cut = 2 * len(pairs)
        thresholds = Thresholds(retrieval.min_difference, retrieval.min_rate, retrieval.max_q)
        reworded = {feature: found[cut:] for feature, found in traces.items()}
        facets = [each.pair.facet.name for each in paraphrases]
        recounted = profiles.recount(reworded, facets, thresholds) if paraphrases else {}
        rows = []
        for candidate in candidates:
            feature = (candidate.sae.layer, candidate.index)
            high, low = traces[feature][0:cut:2], traces[feature][1:cut:2]
            profile = Profile(
                run=attempt.run,
                candidate=candidate,
                peak=max(map(profiles.peak, high + low)),
                examples=profiles.example_pairs(high, low),
                tokens={"high": asdict(profiles.top_tokens(high)), "low": asdict(profiles.top_tokens(low))},
            )
            if again := recounted.get(feature):
                profile.paraphrases, profile.high, profile.low, profile.q = len(facets), again.high, again.low, again.q
                profile.holds = again.passes and (again.high - again.low) * candidate.difference > 0
            rows.append(profile)
        return Output(rows, {"profiles": len(rows), "tested": len(recounted), "hold": sum(bool(p.holds) for p in rows)})

    def conclude(self, job: Job[CharacteriseParams], summaries: list[Json]) -> Json:
        totals = totals_of(summaries, summaries[0])
        outcome = f"{totals['hold']:,} of {totals['tested']:,} hold on paraphrased pairs"
        ending = outcome if totals["tested"] else "their pairs have no paraphrases"
        return totals | {"headline": f"{totals['profiles']:,} candidates characterised; {ending}."}
