"""The GPU path, on a model shaped like Llama 8B. It needs only `pipeline` and one card of 80 GB.

python -m benchmarks.gpu prints a line of JSON for each figure. With --tiny it tries the same steps on a CPU.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch

from benchmarks.harness import timed
from benchmarks.random_llama import EIGHT_B, TINY, random_engine, random_saes, random_texts
from pipeline.engine import Engine, Row, Steer, generate
from pipeline.gauge import gauge
from pipeline.personas.asking import Speech
from pipeline.personas.extraction import extract
from pipeline.retrieval import pooled_activations

Figure = dict[str, Any]
PROBES, TEXT_TOKENS = 40, 40


def steering(engine: Engine, count: int, tokens: int) -> Iterator[Figure]:
    """Every row has a prompt of its own, so that steering saves no work and loses none that rows would share."""
    plain = [Row(prompt) for prompt in engine.encode(random_texts(engine, count, TEXT_TOKENS))]
    layers, vectors = range(1, len(engine.blocks), 4), torch.randn(count, engine.width)
    steered = [replace(row, steers=[Steer(layers[at % len(layers)], vectors[at], 0.1)]) for at, row in enumerate(plain)]
    generate(engine, steered, 4)
    (without, _), (seconds, replies) = (
        timed(lambda rows=rows: generate(engine, rows, tokens)) for rows in (plain, steered)
    )
    yield {"name": "steering_overhead", "value": seconds / without - 1, "goal": "at most 0.05"}
    yield {"name": "tokens_a_second", "value": count * tokens / seconds, "goal": "at least 15,000"}
    again = generate(engine, steered[: count // 16], tokens)
    same = sum(one == other for one, other in zip(replies, again, strict=False))
    yield {"name": "replies_equal_in_a_smaller_batch", "value": same / len(again), "dtype": engine.provenance["dtype"]}


def extraction(engine: Engine, personas: int, tokens: int) -> Iterator[Figure]:
    systems, probes = random_texts(engine, personas, 30, 1), random_texts(engine, PROBES, 25, 2)
    seconds, _ = timed(lambda: extract(engine, systems, probes, [len(engine.blocks) // 2], Speech(tokens)), repeats=1)
    yield {
        "name": "minutes_for_2000_personas",
        "value": seconds * 2000 / personas / 60,
        "goal": "about 12",
        "from": personas,
    }


def retrieval(engine: Engine, count: int, features: int) -> Iterator[Figure]:
    texts, counts = random_texts(engine, count, TEXT_TOKENS, 3), {}
    saes = random_saes(engine, texts[:20], list(range(len(engine.blocks))), features)
    for tf32 in (False, True):
        seconds, pooled = timed(lambda tf32=tf32: pooled_activations(engine, saes, texts, tf32=tf32), repeats=1)
        counts[tf32] = [(each > 0).sum(0) for each in pooled]
        yield {"name": "retrieval_seconds", "value": seconds, "tf32": tf32, "goal": "at most 30"}
    changed = sum(abs(exact - rounded).sum() for exact, rounded in zip(*counts.values(), strict=True))
    yield {"name": "counts_changed_by_tf32", "value": changed / sum(map(sum, counts[False])), "goal": "at most 0.001"}


def figures(tiny: bool) -> Iterator[Figure]:
    device = "cpu" if tiny else "cuda"
    yield {"name": "matrix_multiply_flops", "value": gauge(device).flops}
    engine = random_engine(TINY if tiny else EIGHT_B, device, torch.float32 if tiny else torch.bfloat16)
    yield from steering(engine, *((32, 4) if tiny else (1536, 128)))
    yield from extraction(engine, *((2, 2) if tiny else (100, 128)))
    yield from retrieval(engine, *((40, 256) if tiny else (5000, 32_768)))


if __name__ == "__main__":
    if "--tiny" not in sys.argv and not torch.cuda.is_available():
        sys.exit("There is no CUDA device here. Add --tiny to try the steps on a CPU.")
    for figure in figures("--tiny" in sys.argv):
        print(json.dumps(figure | {"value": round(float(figure["value"]), 5)}), flush=True)
