"""Steers the model along paths, and scores what it says."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from accounts.models import Study
from pipeline.digest import digest
from pipeline.judges.coherence import repetition
from pipeline.manifold import transitions
from pipeline.progress import part
from studies import resources
from studies.corpus.sampling import evenly
from studies.personas.material import InventoryItem, Turn
from studies.personas.models import Dialogue, PersonaPath
from studies.personas.params import SpeechParams
from studies.personas.sampling import required
from studies.stage_params import EMBEDDER
from workers.attempt import Attempt
from workers.current import ancestry
from workers.stages import Json


class DialogueParams(SpeechParams):
    alpha: float = Field(
        1, title="Alpha", description="The strength of the steering. The paper's is 0.5 to 2.", gt=0, le=100
    )
    turns: int = Field(
        20, title="Turns of dialogue at each point", description="The study's first so many.", ge=1, le=200
    )
    items: int = Field(
        0, title="Inventory items", description="At most. Traits and keys share them evenly. 0 takes them all.", ge=0
    )
    embedder: str = Field(EMBEDDER, title="Sentence embedder", min_length=1, max_length=250)


def script(study: Study, params: DialogueParams) -> Json:
    """What is said and asked at every point."""
    turns = required(Turn, study, "turns").order_by("position").values_list("text", flat=True)
    by_key: dict[tuple[bool, str], list[Json]] = defaultdict(list)
    for item in required(InventoryItem, study, "inventory").values("text", "trait", "reversed"):
        by_key[item["reversed"], item["trait"]].append(dict(item))
    items = evenly(by_key[key] for key in sorted(by_key))
    return {"turns": list(turns[: params.turns]), "items": items[: params.items or None]}


def script_hashes(study: Study, params: DialogueParams) -> dict[str, str]:
    found = script(study, params)
    return {"turns": digest(found["turns"]), "inventory items": digest(found["items"])}


def talk(
    attempt: Attempt, params: DialogueParams, paths: Sequence[tuple[PersonaPath, np.ndarray]]
) -> list[list[Dialogue]]:
    """At each point of each path, under the script in the shard's spec. A point that paths share is visited once."""
    import torch

    from pipeline.engine import Steer, converse
    from pipeline.personas.inventory import Statement, trait_scores

    engine, turns = resources.engine_of(attempt, ancestry(attempt.run)["persona vectors"]), attempt.spec["turns"]
    distinct = {(path.layer, vector.tobytes()): vector for path, vectors in paths for vector in vectors}
    speakers = [Steer(layer, torch.tensor(vector), params.alpha) for (layer, _), vector in distinct.items()]
    spoken = converse(
        engine, speakers, turns, params.max_new_tokens, params.temperature, params.seed, part(attempt.progress, 0, 0.6)
    )
    statements = [Statement(**each) for each in attempt.spec["items"]]
    traits = trait_scores(engine, speakers, statements, part(attempt.progress, 0.6, 0.98))
    embeddings = resources.embedder(attempt, params.embedder).embed([reply.text for own in spoken for reply in own])
    heard = {
        key: {
            "replies": [reply.text for reply in replies],
            "traits": scores,
            "consistency": transitions.consistency(embedded),
            "repetition": repetition([token for reply in replies for token in reply.tokens]),
        }
        for key, replies, scores, embedded in zip(
            distinct, spoken, traits, np.split(embeddings, len(speakers)), strict=True
        )
    }
    return [
        [
            Dialogue(
                run=attempt.run,
                path=path,
                point=at,
                share=at / (len(vectors) - 1),
                **heard[path.layer, vector.tobytes()],
            )
            for at, vector in enumerate(vectors)
        ]
        for path, vectors in paths
    ]


def scores(dialogues: Sequence[Dialogue]) -> Json:
    """Of one path. IC and repetition are means over its inner points."""
    path, inner = dialogues[0].path, dialogues[1:-1]
    traits = np.array([[each.traits[name] for name in sorted(each.traits)] for each in dialogues])
    consistencies = [each.consistency for each in inner if each.consistency is not None]
    return {
        "pair": [path.start, path.end],
        "group": path.group,
        "method": path.method,
        "ic": float(np.mean(consistencies)) if consistencies else None,
        "repetition": float(np.mean([each.repetition for each in inner])),
        "ts": transitions.smoothness(traits),
        "ma": path.adherence,
        "monotonicity": transitions.monotonicity(traits),
    }
