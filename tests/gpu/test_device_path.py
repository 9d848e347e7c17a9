"""These need only `pipeline`: `python -m pytest --noconftest -p no:django tests/gpu`. Each also runs tiny on a CPU."""

import warnings
from contextlib import contextmanager

import pytest
import torch
from torch.overrides import TorchFunctionMode

from benchmarks import gpu
from benchmarks.random_llama import EIGHT_B, TINY, random_engine, random_saes, random_texts
from pipeline.engine import Row, Steer, generate
from pipeline.retrieval import pooled_activations

CUDA = pytest.param(
    "cuda", marks=[pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]
)
READS = {"item", "tolist", "cpu", "nonzero", "__bool__", "__int__", "__float__", "__index__", "as_tensor"}


@pytest.fixture(params=["cpu", CUDA])
def make(request):
    """Llama 8B's width on a GPU, with few layers."""
    shape = EIGHT_B if request.param == "cuda" else TINY
    return lambda layers, dtype=torch.float32: random_engine(
        shape | {"num_hidden_layers": layers}, request.param, dtype
    )


@contextmanager
def waits(engine):
    """Collects each time that the host waits for the device. On a CPU, it is each call that would on a GPU."""
    if engine.device.type == "cuda":
        with warnings.catch_warnings(record=True) as found:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                yield found
            finally:
                torch.cuda.set_sync_debug_mode("default")
        return

    class Counting(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            found.extend({getattr(function, "__name__", "")} & READS)
            return function(*args, **kwargs or {})

    found = []
    with Counting():
        yield found


def steered_rows(engine, count):
    vectors = torch.randn(count, engine.width, generator=torch.Generator().manual_seed(0))
    prompts = engine.encode(random_texts(engine, count, 12))
    return [Row(prompt, [Steer(1, vector, 0.2)]) for prompt, vector in zip(prompts, vectors, strict=True)]


def test_the_host_waits_no_more_often_for_more_rows_or_layers(make):
    counts = []
    for layers, count in ((3, 4), (6, 32)):
        engine = make(layers)
        rows, texts = steered_rows(engine, count), random_texts(engine, count, 12)
        saes = random_saes(engine, texts, list(range(layers)), 512)
        generate(engine, rows, 2)
        with waits(engine) as generating:
            generate(engine, rows, 6, pool_at=range(layers))
        with waits(engine) as retrieving:
            pooled_activations(engine, saes, texts)
        counts.append((len(generating), len(retrieving)))
    assert counts[0] == counts[1] > (0, 0)


def test_steered_replies_equal_those_of_the_models_own_generate_in_float32(make):
    engine = make(4)
    assert engine.packed
    for row, reply in zip(rows := steered_rows(engine, 6), generate(engine, rows, 8), strict=True):
        offset = 0.2 * row.steers[0].vector.to(engine.device)
        with engine.blocks[1].register_forward_hook(lambda _, __, output, offset=offset: output + offset):
            expected = engine.model.generate(engine.tensor([row.prompt]), max_new_tokens=8, pad_token_id=0)
        assert list(reply.tokens) == expected[0, -8:].tolist()


def test_tf32_changes_under_one_count_in_a_thousand(make):
    engine = make(2)
    texts, features = random_texts(engine, 500, 40), 32_768 if engine.device.type == "cuda" else 512
    saes = random_saes(engine, texts[:20], [1], features)
    exact, rounded = ((pooled_activations(engine, saes, texts, tf32=each)[0] > 0).sum(0) for each in (False, True))
    assert abs(exact - rounded).sum() < exact.sum() / 1000


def test_the_benchmark_runs_to_its_end_on_a_tiny_model():
    found = {each["name"]: each["value"] for each in gpu.figures(tiny=True)}
    assert (
        found["replies_equal_in_a_smaller_batch"] == 1
        and found["tokens_a_second"] > 0 == found["counts_changed_by_tf32"]
    )
