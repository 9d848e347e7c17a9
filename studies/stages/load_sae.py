from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Literal, Self

from django.template.defaultfilters import pluralize
from pydantic import Field, model_validator

from accounts.models import Study
from pipeline.digest import digest
from pipeline.errors import TriadError
from pipeline.hub import folder_revision
from studies import resources
from studies.corpus.contents import hash_of, in_use
from studies.corpus.models import ContrastPair
from studies.features.neuronpedia import at_layer
from studies.features.saes import span_of, store_sae
from studies.sizes import size_of
from studies.stage_params import Layers, ModelParams
from workers.attempt import Attempt
from workers.params import as_text
from workers.stages import Job, Json, Output, Part, Stage, register
from workers.workload import Workload

USUAL_FEATURES = 32_768
"""For estimates, which don't fetch the checkpoints."""


class LoadSaeParams(ModelParams):
    source: str = Field(
        title="Source",
        description="The SAEs' repository on huggingface.co, or a folder on the worker.",
        min_length=1,
        max_length=250,
    )
    path: str = Field(
        "",
        title="Path",
        description="One SAE's folder in the source, with {layer} for the layer. Or one per layer, with commas.",
    )
    layers: Layers = Field(title="Layers", description="The blocks whose output they read, from 0.", min_length=1)
    source_revision: str = Field(
        "main", title="Source revision", description="A branch, tag or commit.", min_length=1, max_length=100
    )
    gating: Literal["checkpoint", "decoder_norm", "plain"] = Field(
        "checkpoint",
        title="Gating, for Llama Scope",
        description="Whether a value is multiplied by its decoder's norm before the threshold. It changes the counts.",
    )
    input_scales: list[Annotated[float, Field(gt=0)]] = Field(
        [], title="Input scales, for SAELens", description="One per layer, if the checkpoints lack their factor."
    )
    centre: bool = Field(
        False, title="Centre the input, for SAELens", description="For SAEs trained with center_writing_weights."
    )
    neuronpedia: str = Field(
        "",
        title="Neuronpedia export",
        description="A file or folder on the worker, with {layer}. Leave it empty to measure phi on the pairs.",
        max_length=250,
    )
    neuronpedia_units: Literal["unit_decoder", "raw"] = Field(
        "unit_decoder",
        title="Units of the export",
        description="Whether its activations go with decoder directions of length 1, or with the checkpoint's own.",
    )
    neuronpedia_id: str = Field(
        "",
        title="Neuronpedia's name for them",
        description="Such as gemma-2-2b/{layer}-gemmascope-res-16k, for a link on each feature's page.",
        pattern=r"^([\w.-]+/[\w.{}+-]+)?$",
        max_length=200,
    )
    min_explained_variance: float = Field(0.3, title="Least variance explained", le=1)
    l0_factor: float = Field(
        4, title="L0 tolerance", description="The factor by which L0 may differ from the published one.", ge=1
    )

    @model_validator(mode="after")
    def _one_for_each_layer(self) -> Self:
        if self.path.count(",") + 1 not in (1, len(self.layers)) or len(set(self.paths.values())) < len(self.layers):
            raise ValueError("The path must hold {layer}, or list one folder for each layer, the lowest first")
        if any(path.startswith("/") or ".." in Path(path).parts for path in self.paths.values()):
            raise ValueError("The path must lie inside the source")
        if len(self.input_scales) not in (0, len(self.layers)):
            raise ValueError("Give one input scale for each layer, the lowest first, or none")
        return self

    @property
    def paths(self) -> dict[int, str]:
        templates = self.path.split(",") if "," in self.path else [self.path] * len(self.layers)
        return {layer: at_layer(each, layer) for layer, each in zip(self.layers, templates, strict=True)}


def _stamps(path: Path) -> list[str | None]:
    """They change when a local checkpoint or export does."""
    if path.is_file():
        return [f"{path.stat().st_size} {path.stat().st_mtime_ns}"]
    return [folder_revision(str(path / inner)) for inner in ("", "checkpoints", "features")]


@register
class LoadSae(Stage[LoadSaeParams]):
    name = "load_sae"
    title = "Load published SAEs"
    description = "In place of training: reads SAEs that were published for the model, and checks them against it."
    params = LoadSaeParams
    section = "Person"
    order = 21
    makes = "saes"
    results = "saes"
    lasting = ("contrast pairs",)  # a new SAE would have other features, and no vote would carry over

    def hashes(self, job: Job[LoadSaeParams]) -> dict[str, str]:
        params = job.params
        local = [Path(params.source, path) for path in params.paths.values()]
        local += [Path(at_layer(params.neuronpedia, layer)) for layer in params.layers if params.neuronpedia]
        return {
            # No label is read, so experts' votes never outdate the run.
            "contrast pairs": hash_of(job.study, ContrastPair),
            "local files": digest([folder_revision(params.model), *map(_stamps, local)]),
        }

    def workload(self, study: Study, params: LoadSaeParams, known: Json) -> Workload:
        pairs, layers = size_of(study, "pairs"), len(params.layers)
        tokens = pairs.count * pairs.tokens
        return Workload(
            f"{layers} SAE{pluralize(layers)} to download, and to check on {pairs.count:,} pairs",
            read=tokens * sum(layer + 1 for layer in params.layers) / (max(params.layers) + 1),
            depth=max(params.layers),
            products=2 * tokens * layers * USUAL_FEATURES,
            facts=params.facts | {"layers": params.layers, "features": USUAL_FEATURES},
        )

    def split(self, job: Job[LoadSaeParams]) -> list[Part]:
        pairs = list(in_use(ContrastPair, job.study).values_list("pk", flat=True))
        if not pairs:
            raise TriadError(
                "The SAEs are checked on the study's pairs, and it has none. Import some with "
                f"`triadsite load pairs FILE --study {job.study.slug}`."
            )
        # One layer to a shard, so that a worker never holds two SAEs.
        return [Part(f"Layer {layer}", {"layer": layer, "pairs": pairs}) for layer in job.params.layers]

    def compute(self, job: Job[LoadSaeParams], attempt: Attempt) -> Output:
        from pipeline.sae.checks import Limits, check_published
        from pipeline.sae.published import Settings, load_published
        from pipeline.sae.published.neuronpedia import with_exported_phi

        params, layer = job.params, attempt.spec["layer"]
        scale = params.input_scales[params.layers.index(layer)] if params.input_scales else None
        settings = Settings(params.gating, scale, params.centre)
        published = load_published(params.source, params.paths[layer], settings, params.source_revision)
        if params.neuronpedia:
            export = Path(at_layer(params.neuronpedia, layer))
            published = replace(published, sae=with_exported_phi(published, export, params.neuronpedia_units))

        engine = resources.engine(attempt, params.model, params.revision, params.dtype)
        engine.check_layers(params.layers)
        pairs = ContrastPair.objects.in_bulk(attempt.spec["pairs"])
        texts = [text for _, pair in sorted(pairs.items()) for text in pair.texts]
        limits = Limits(params.min_explained_variance, params.l0_factor)
        sae, checks = check_published(engine, published, layer, texts, limits, attempt.progress)

        origin = {name: getattr(published, name) for name in ("format", "site", "commit", "stated_l0", "choices")}
        stored = store_sae(attempt, sae, asdict(checks) | {"published": origin | {"path": params.paths[layer]}})
        return Output([stored], {"explained_variance": checks.explained_variance, "commit": published.commit})

    def conclude(self, job: Job[LoadSaeParams], summaries: list[Json]) -> Json:
        if len({summary["commit"] for summary in summaries}) > 1:
            raise TriadError(f"{job.params.source} changed during the run. Start it again, with a commit as revision.")
        span = span_of([summary["explained_variance"] for summary in summaries])
        return {"headline": f"Layers {as_text(job.params.layers)}: {span} of the pairs' variance explained."}
