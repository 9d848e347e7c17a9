"""Makes a study with its plan and its data."""

import secrets
from collections.abc import Callable
from typing import Literal

from django.db import IntegrityError, transaction
from django.utils.text import slugify
from pydantic import Field

from accounts.api.reading import Body
from accounts.membership import check_slug
from accounts.models import DRAFT, Study
from pipeline.errors import TriadError
from studies.setup.data import copy_data, load_starter
from studies.setup.presets import PRESETS, Steps, depth_of, moved_to, without_named_features
from studies.stage_params import DEMO_MODEL
from workers.agenda import agenda
from workers.models import Plan
from workers.stages import stage_named

NOT_CLONED = ("filter_situations", "write_pairs", "draw_questions", "paraphrase", "write_bst", "label_personas")
"""What they wrote is copied as data."""


class UnknownModel(TriadError):
    pass


class Naming(Body):
    name: str = Field("", description="Its name on pages. By default, the slug.", max_length=200)
    slug: str = Field("", description="Its name in addresses and commands. By default, from the name.", max_length=60)
    model: str = Field("", description="On huggingface.co, or a folder. Empty keeps the usual one.", max_length=250)
    unchecked: bool = Field(False, description="Don't look the model up, as when only the workers can reach it.")
    sae_source: str = Field("", description="Of published SAEs, as in `load_sae`.", max_length=250)
    sae_path: str = Field("", max_length=2000)
    sae_layers: str = Field("", description="With commas.", max_length=2000)
    train_saes: bool = Field(False, description="Train SAEs, even if the preset or the study has published ones.")


class NewStudy(Naming):
    preset: Literal[tuple(PRESETS)] = "full"  # type: ignore[valid-type]
    starter: bool = Field(False, description="Begin with the starter kit's data.")


def create_study(asked: NewStudy) -> Study:
    preset = PRESETS[asked.preset]
    return _create(asked, _plan(preset.steps, asked, preset.model), load_starter if asked.starter else None)


def clone_study(source: Study, asked: Naming) -> Study:
    """With the same data and parameters, the votes on its situations, and none of its results or members."""
    entries = [each for each in agenda(source) if each.stage.reusable and each.stage.name not in NOT_CLONED]
    steps = _plan({each.stage.name: each.params for each in entries}, asked, "")
    return _create(asked, steps, lambda study: copy_data(source, study))


def _plan(steps: Steps, asked: Naming, usual: str) -> Steps:
    if model := asked.model or usual:
        try:
            steps = moved_to(steps, model, None if asked.unchecked else depth_of(model))
        except TriadError as error:
            raise UnknownModel(str(error)) from error
    if asked.sae_source or (asked.train_saes and "load_sae" in steps):
        replaced = steps.get("load_sae") or steps.get("train_sae", {})
        model, steps = replaced.get("model", DEMO_MODEL), without_named_features(steps)
        steps = {name: params for name, params in steps.items() if name not in ("load_sae", "train_sae")}
        steps.get("retrieve", {}).pop("layers", None)
        if asked.sae_source:
            published = {"source": asked.sae_source, "path": asked.sae_path, "layers": asked.sae_layers}
            steps["load_sae"] = {"model": model, **published}
        else:
            steps["train_sae"] = moved_to({}, model, None if asked.unchecked else depth_of(model)).get("train_sae", {})
    return {name: stage_named(name).params.parse(params).model_dump(mode="json") for name, params in steps.items()}


def _create(asked: Naming, steps: Steps, fill: Callable[[Study], None] | None) -> Study:
    """It is a hidden draft until it is whole, since copying its data is too long for one transaction."""
    slug, taken = asked.slug or slugify(asked.name)[:60], "There is already a study “{}”. Choose another short name."
    if not slug:
        raise TriadError("Give the study a short name, in Latin letters and digits.")
    check_slug(slug)
    if Study.objects.filter(slug=slug).exists() or slug.startswith(DRAFT):
        raise TriadError(taken.format(slug))
    study = Study.objects.create(slug=DRAFT + secrets.token_hex(8), name=asked.name or slug)
    Plan.objects.create(study=study, steps=steps)
    if fill:
        fill(study)
    study.slug = slug
    try:
        with transaction.atomic():
            study.save()
    except IntegrityError as error:  # a double click
        raise TriadError(taken.format(slug)) from error
    return study
