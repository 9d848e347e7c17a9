from pydantic import Field

from pipeline.errors import TriadError
from studies import resources
from studies.corpus.gate import Gate, selection_hash
from studies.corpus.models import ContrastPair
from studies.features.models import Candidate
from studies.stage_params import Layers, Traits
from workers.attempt import Attempt
from workers.params import Params, as_text
from workers.stages import Job, Json, Output, Part, Stage, register


class RetrieveParams(Params):
    traits: Traits = []
    layers: Layers = Field([], title="Layers", description="Leave it empty to search every layer that has an SAE.")
    min_difference: float = Field(
        0.16,
        title="Least difference between the poles",
        description="As a share of the pairs. The paper's is 80 of 500.",
        ge=0,
        le=1,
    )
    min_rate: float = Field(0.2, title="Least firing rate on one pole", ge=0, le=1)
    max_q: float = Field(
        0.05,
        title="Largest q value",
        description="The false discovery rate. It applies to traits with under 500 pairs.",
        gt=0,
        le=1,
    )


@register
class Retrieve(Stage[RetrieveParams]):
    name = "retrieve"
    title = "Retrieve candidate features"
    description = "Finds the features that fire on one pole of a trait's pairs much more than on the other."
    params = RetrieveParams
    needs = ("saes",)
    section = "Person"
    order = 30
    makes = "candidates"
    results = "features"

    def hashes(self, job: Job[RetrieveParams]) -> dict[str, str]:
        return {"contrast pairs": selection_hash(Gate(job.study).usable(ContrastPair, job.params.traits))}

    def split(self, job: Job[RetrieveParams]) -> list[Part]:
        layers = list(job.inputs["saes"].saes.values_list("layer", flat=True))
        if missing := sorted(set(job.params.layers) - set(layers)):
            raise TriadError(
                f"Layer {missing[0]} has no SAE. Choose among {as_text(layers)}, or make an SAE for it first."
            )
        selections = Gate(job.study).usable(ContrastPair, job.params.traits)
        if not selections:
            raise TriadError(
                "These traits have no contrast pairs, or experts rejected all their situations. Load more pairs."
            )
        return [
            Part(each.trait.name, {"trait": each.trait.pk, "pairs": each.ids}, len(each.ids)) for each in selections
        ]

    def compute(self, job: Job[RetrieveParams], attempt: Attempt) -> Output:
        from pipeline.contrast import Thresholds, find_candidates
        from pipeline.retrieval import pooled_activations

        params = job.params
        files = {
            each.layer: each for each in job.inputs["saes"].saes.all() if each.layer in (params.layers or [each.layer])
        }
        saes = {layer: resources.sae(each) for layer, each in files.items()}
        pairs = list(ContrastPair.objects.select_related("facet").in_bulk(attempt.spec["pairs"]).values())
        texts = [text for pair in pairs for text in pair.texts]
        pooled = pooled_activations(resources.study_engine(attempt), list(saes.values()), texts, attempt.progress)
        thresholds = Thresholds(params.min_difference, params.min_rate, params.max_q)
        found = find_candidates(dict(zip(saes, pooled, strict=True)), [pair.facet.name for pair in pairs], thresholds)
        rows = [
            Candidate(
                run=attempt.run,
                trait_id=attempt.spec["trait"],
                sae=files[each.layer],
                rank=rank,
                pairs=len(pairs),
                phi=float(saes[each.layer].phi[each.index]),
                **{name: getattr(each, name) for name in ("index", "high", "low", "p", "q", "facets")},
            )
            for rank, each in enumerate(found, 1)
        ]
        return Output(rows, {attempt.shard.label: len(rows)})

    def conclude(self, job: Job[RetrieveParams], summaries: list[Json]) -> Json:
        counts = {trait: count for summary in summaries for trait, count in summary.items()}
        if not any(counts.values()):
            raise TriadError(
                "No feature told the high texts from the low ones. Load more pairs, make SAEs for other layers, or "
                "start the stage again with a lower least difference or a larger q value."
            )
        each = ", ".join(f"{trait} {count:,}" for trait, count in counts.items())
        return {"headline": f"{sum(counts.values()):,} candidates: {each}.", "candidates": counts}
