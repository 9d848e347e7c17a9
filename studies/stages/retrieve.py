import re
from dataclasses import replace

from django.template.defaultfilters import pluralize
from pydantic import Field, field_validator

from accounts.models import Study
from pipeline.errors import TriadError
from pipeline.progress import part
from studies import resources
from studies.corpus.contents import traits_named
from studies.corpus.gate import gate_of, selection_hash
from studies.corpus.models import ContrastPair, Trait
from studies.features.models import Candidate, SaeFile
from studies.sizes import size_of
from studies.stage_params import Layers, Traits
from workers.attempt import Attempt
from workers.params import Params, as_text
from workers.stages import Job, Json, Output, Part, Stage, register
from workers.workload import Workload

NAMED = re.compile(r"(.*\S)\s*:\s*(\d{1,9})\s*:\s*(\d{1,9})")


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
    also: list[str] = Field(
        [],
        title="Named features",
        description="Such as Agreeableness:9:525 (trait, layer, index). They rank first, even if they don't pass.",
        max_length=1000,
    )
    sae_memory: float = Field(
        4,
        title="Memory for SAEs, in GB",
        description="Layers are read in groups that fit. It changes the speed, and not the result.",
        gt=0,
    )
    tf32: bool = Field(
        False,
        title="Encode in TF32 on a GPU",
        description="Several times as fast. A few firings at the threshold change.",
    )

    @field_validator("also")
    @classmethod
    def _well_formed(cls, names: list[str]) -> list[str]:
        if wrong := [name for name in names if not NAMED.fullmatch(name)]:
            raise ValueError(f"“{wrong[0]}” names no feature. Write trait:layer:index, such as Agreeableness:9:525")
        return names


def _searched(job: Job[RetrieveParams]) -> dict[int, SaeFile]:
    saes = job.inputs["saes"].saes.all()
    return {each.layer: each for each in saes if each.layer in (job.params.layers or [each.layer])}


def _named(job: Job[RetrieveParams], traits: list[Trait]) -> dict[Trait, list[tuple[int, int]]]:
    """The layer and index of each trait's named features."""
    saes = _searched(job)
    found: dict[Trait, list[tuple[int, int]]] = {trait: [] for trait in traits}
    for name in job.params.also:
        trait_name, *numbers = name.rsplit(":", 2)
        trait, (layer, index) = traits_named(job.study, [trait_name.strip()])[0], map(int, numbers)
        if trait not in found:
            raise TriadError(
                f"“{name}” is of a trait that is left out or has no pairs. Include it, or remove the name."
            )
        if layer not in saes:
            raise TriadError(f"“{name}” is in a layer that is not searched. Choose among {as_text(list(saes))}.")
        if index >= saes[layer].features:
            raise TriadError(
                f"“{name}” is not in the SAE of layer {layer}, whose features are 0 to {saes[layer].features - 1}. "
                "Check the index, and that this is the SAE that it was found in."
            )
        found[trait].append((layer, index))
    return found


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
        return {"contrast pairs": selection_hash(gate_of(job.study).usable(ContrastPair, job.params.traits))}

    def workload(self, study: Study, params: RetrieveParams, known: Json) -> Workload:
        pairs, layers = size_of(study, "pairs", params.traits), params.layers or known["layers"]
        pairs = replace(pairs, count=sum(len(each.ids) for each in gate_of(study).usable(ContrastPair, params.traits)))
        tokens = pairs.count * pairs.tokens
        return Workload(
            f"{pairs.count:,} pairs, at {len(layers)} layer{pluralize(len(layers))}",
            read=tokens,
            depth=max(layers),
            products=tokens * known["features"] * len(layers),
            longest=pairs.longest,
            facts={"traits": pairs.traits, "layers": layers, "pair_tokens": tokens / len(pairs.traits)},
        )

    def split(self, job: Job[RetrieveParams]) -> list[Part]:
        layers = list(job.inputs["saes"].saes.values_list("layer", flat=True))
        if missing := sorted(set(job.params.layers) - set(layers)):
            raise TriadError(
                f"Layer {missing[0]} has no SAE. Choose among {as_text(layers)}, or make an SAE for it first."
            )
        selections = gate_of(job.study).usable(ContrastPair, job.params.traits)
        if not selections:
            raise TriadError(
                "These traits have no contrast pairs, or experts rejected all their situations. Load more pairs."
            )
        named = _named(job, [each.trait for each in selections])
        return [
            Part(
                each.trait.name, {"trait": each.trait.pk, "pairs": each.ids, "named": named[each.trait]}, len(each.ids)
            )
            for each in selections
        ]

    def compute(self, job: Job[RetrieveParams], attempt: Attempt) -> Output:
        from scipy.sparse import csr_array

        from pipeline.contrast import Thresholds, find_candidates
        from pipeline.retrieval import layer_groups, pooled_activations

        params, files, engine = job.params, _searched(job), resources.study_engine(attempt)
        pairs = list(ContrastPair.objects.select_related("facet").in_bulk(attempt.spec["pairs"]).values())
        texts = [text for pair in pairs for text in pair.texts]
        groups = layer_groups({layer: each.features for layer, each in files.items()}, engine.width, params.sae_memory)
        pooled: dict[int, csr_array] = {}
        phi: dict[int, list[float]] = {}
        for number, layers in enumerate(groups):
            saes = [resources.sae(files[layer]) for layer in layers]
            progress = part(attempt.progress, number / len(groups), (number + 1) / len(groups))
            pooled |= dict(
                zip(layers, pooled_activations(engine, saes, texts, progress, tf32=params.tf32), strict=True)
            )
            phi |= {sae.layer: sae.phi.tolist() for sae in saes}
            del saes  # before the next group is read
        thresholds = Thresholds(params.min_difference, params.min_rate, params.max_q)
        named = [(layer, index) for layer, index in attempt.spec["named"]]
        found = find_candidates(pooled, [pair.facet.name for pair in pairs], thresholds, named)
        rows = [
            Candidate(
                run=attempt.run,
                trait_id=attempt.spec["trait"],
                sae=files[each.layer],
                rank=rank,
                pairs=len(pairs),
                phi=phi[each.layer][each.index],
                **{
                    name: getattr(each, name)
                    for name in ("index", "high", "low", "p", "q", "facets", "named", "passes")
                },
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
