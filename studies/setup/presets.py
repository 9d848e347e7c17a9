"""The presets, and moving a plan from one model to another."""

from dataclasses import dataclass
from typing import Any

from pipeline.errors import TriadError
from pipeline.footprint import model_shape
from studies import paper
from studies.personas.paper import MODELS
from studies.stage_params import DEMO_MODEL
from workers.stages import stage_named

Steps = dict[str, dict[str, Any]]
SMALL: Steps = {
    "train_sae": {},
    "retrieve": {},
    "probe": {"max_new_tokens": 40},
    "judge": {},
    "characterise": {},
    "select_features": {},
    "situation": {"scoring": ["likelihood", "generation"], "generation_items": 2, "max_new_tokens": 40},
    "behaviour": {},
    "extract_personas": {"probes": 4, "max_new_tokens": 20},
    "persona_geometry": {},
    "pilot_bst": {"personas": 50, "choice_questions": 4, "open_questions": 6, "max_new_tokens": 20},
    "answer_bst": {},
    "mine_triplets": {"enough": 2000},
    "compare_distances": {},
    "tune_distance": {},
    "plan_paths": {"high": 3, "low": 3, "random": 2},
    "steer_paths": {"turns": 3, "items": 10, "max_new_tokens": 20},
}
QUICK: Steps = {
    "train_sae": {"layers": [15], "steps": 600, "max_tokens": 16_000},
    "retrieve": {},
    "probe": {"top": 2, "controls": 1, "max_new_tokens": 32},
    "judge": {},
    "characterise": {"top": 2},
    "select_features": {},
    "situation": {"doses": [1], "random_directions": 1, "max_items": 10},
    "behaviour": {"max_items": 8},
    "extract_personas": {"personas": 40, "probes": 2, "max_new_tokens": 10, "layers": [14, 16]},
    "persona_geometry": {"neighbours_per_dimension": 1},
    "pilot_bst": {"personas": 30, "choice_questions": 1, "open_questions": 2, "max_new_tokens": 10},
    "answer_bst": {},
    "mine_triplets": {"enough": 100},
    "compare_distances": {},
    "tune_distance": {},
    "plan_paths": {"high": 1, "low": 0, "random": 0, "points": 2, "ablations": False},
    "steer_paths": {"turns": 2, "items": 5, "max_new_tokens": 10},
}
DEPTHS = {DEMO_MODEL: 30, paper.MODEL: 32} | {each.model: each.depth for each in MODELS}
"""Of the presets' own models, so that a preset needs no network."""
LAYERED = {
    "train_sae": ("retrieve",),
    "extract_personas": ("persona_geometry",),
}
"""The stages that name a model, each with those that name its layers."""


@dataclass(frozen=True)
class Preset:
    title: str
    model: str
    steps: Steps


def _paper_presets() -> dict[str, Preset]:
    first, *others = MODELS
    title = "The papers’ own settings: DeepSeek-R1-Distill-Llama-8B with Llama Scope, and Llama-3.1-8B for personas"
    return {first.preset: Preset(title, "", first.params | paper.PRESET)} | {
        each.preset: Preset(f"The persona paper’s settings for {each.name}", each.model, each.params) for each in others
    }


PRESETS = {
    "quick": Preset("Quick trial: every stage at a tiny size, to see that all works", "", QUICK),
    "small": Preset("Small: the demo’s sizes, for a small model with no GPU", "", SMALL),
    "full": Preset("Full: each stage’s own defaults, for a GPU", "", {}),
    **_paper_presets(),
}


def depth_of(model: str) -> int:
    return DEPTHS.get(model) or model_shape(model).layers


def moved_to(steps: Steps, model: str, depth: int | None) -> Steps:
    """The same stages on another model. Layers keep their share of the depth, where both depths are known.

    Published SAEs, and features that are named by index, belong to the old model. SAEs are trained in their place.
    """
    moved = {name: dict(params) for name, params in steps.items()}
    if (published := moved.get("load_sae")) and published.get("model", DEMO_MODEL) != model:
        del moved["load_sae"]
        moved.get("retrieve", {}).pop("layers", None)
    for root, followers in LAYERED.items():
        old = moved.get(root, {}).get("model", DEMO_MODEL)
        if root == "train_sae" and "load_sae" in moved:
            continue
        if old != model or (root == "train_sae" and published):
            try:
                scale = depth / depth_of(old) if depth else 1
            except TriadError:
                scale = 1
            for name in (root, *followers):
                moved[name] = _rescaled(name, moved.get(name, {}), scale)
            moved[root] |= {"model": model, "revision": "main"}
            if root == "train_sae":
                moved = without_named_features(moved)
    return moved


def without_named_features(steps: Steps) -> Steps:
    named = {"retrieve": "also", "select_features": "features"}
    return {
        name: {key: value for key, value in params.items() if key != named.get(name)} for name, params in steps.items()
    }


def _rescaled(stage: str, params: dict[str, Any], scale: float) -> dict[str, Any]:
    whole = stage_named(stage).params.parse(params).model_dump(mode="json")
    lists = {
        key: sorted({int(each * scale) for each in whole[key]}) for key in ("layers", "other_layers") if key in whole
    }
    return params | lists | ({"layer": int(whole["layer"] * scale)} if isinstance(whole.get("layer"), int) else {})
