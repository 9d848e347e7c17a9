"""The playground's errands, on a worker."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from studies import resources
from studies.features.directions import steering_vector
from studies.features.models import Candidate
from workers.errands import Serving
from workers.models import Run
from workers.stages import Json

if TYPE_CHECKING:
    from pipeline.engine import Engine, Reply


def _setting(serving: Serving) -> tuple["Engine", list[tuple[Candidate, float]]]:
    spec = serving.errand.spec
    found = Candidate.objects.select_related("sae", "trait").in_bulk([key for key, _ in spec["features"]])
    engine = resources.engine_of(serving, Run.objects.defer("summary").get(pk=spec["model"]))
    return engine, [(found[key], alpha) for key, alpha in spec["features"]]


def _said(replies: Sequence["Reply"]) -> Json:
    return {
        name: {"text": reply.text, "thinking": reply.thinking, "ended": reply.ended}
        for name, reply in zip(("plain", "steered"), replies, strict=True)
    }


def reply(serving: Serving) -> Json:
    """Both replies share their random draws, so only steering parts them."""
    import torch

    from pipeline.engine import Row, Steer, generate

    spec, (engine, dials) = serving.errand.spec, _setting(serving)
    steers = [(each.sae.layer, steering_vector(each), alpha) for each, alpha in dials] or [spec["path"]]
    prompt = engine.encode_question(spec["text"])
    steered = [Steer(layer, torch.tensor(vector), alpha) for layer, vector, alpha in steers]
    rows = [Row(prompt, seed=spec["seed"]), Row(prompt, steered, spec["seed"])]
    return _said(
        generate(engine, rows, spec["max_new_tokens"], spec["temperature"], watch=lambda now: serving.show(_said(now)))
    )


def firing(serving: Serving) -> Json:
    from pipeline.profiles import Feature, Trace, traces

    (engine, dials), by_sae = _setting(serving), defaultdict(list)
    found: dict[Feature, list[Trace]] = {}
    for candidate, _ in dials:
        by_sae[candidate.sae].append(candidate.index)
    for stored, indices in by_sae.items():  # one at a time, since a published SAE takes a gigabyte
        found |= traces(engine, {resources.kept_sae(stored): indices}, [serving.errand.spec["text"]])
    return {
        "traces": [
            {"feature": each.pk, "name": f"{each.trait}: {str(each).lower()}", "phi": each.phi}
            | {"tokens": found[each.sae.layer, each.index][0]}
            for each, _ in dials
        ]
    }


KINDS = {"reply": reply, "firing": firing}
