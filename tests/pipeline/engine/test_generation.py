from contextlib import contextmanager

import pytest
import torch
from transformers import AutoModelForCausalLM

from pipeline.engine import Row, Steer, generate, load_engine
from pipeline.engine.attention import RowCache
from pipeline.engine.prefill import prefill
from pipeline.errors import TriadError
from tests.tiny import CONFIGS, LAYERS, PADDED, WIDTH

VECTORS = torch.randn(3, WIDTH, generator=torch.Generator().manual_seed(1)) * 3
FIRST, SECOND, THIRD = VECTORS
PROMPTS = [[1, 40, 41, 42, 43, 44, 45, 46, 47], [1, 40, 41, 42, 90, 91], [1, 40, 41], [1, 200, 77, 31, 18, 64]]
STEERING = [
    [],
    [Steer(0, FIRST, 1.0)],
    [Steer(0, FIRST, -0.5)],
    [Steer(2, SECOND, 2.0)],
    [Steer(LAYERS - 1, THIRD, 3.0)],
    [Steer(1, SECOND, 2.0, start=-1)],
    [Steer(1, FIRST, 1.0), Steer(1, THIRD, 1.0, start=2), Steer(2, SECOND, -1.0)],
]
ROWS = [Row(prompt, steers, seed) for seed, prompt in enumerate(PROMPTS) for steers in STEERING]


@contextmanager
def hooked(model, row):
    """The usual way to steer one row: a hook for each steer."""
    blocks = model.transformer.h if hasattr(model, "transformer") else model.model.layers
    handles = []
    for steer in row.steers:

        def hook(module, inputs, output, steer=steer, seen=[0]):  # noqa: B006
            hidden = (output[0] if isinstance(output, tuple) else output).clone()
            start = steer.start % len(row.prompt)
            hidden[:, max(0, start - seen[0]) :] += steer.strength * steer.vector.to(hidden.device)
            seen[0] += hidden.shape[1]
            return (hidden, *output[1:]) if isinstance(output, tuple) else hidden

        handles.append(blocks[steer.layer].register_forward_hook(hook))
    yield
    for handle in handles:
        handle.remove()


def plain_generate(model, row, tokens):
    prompt = torch.tensor([row.prompt], device=model.device)
    with hooked(model, row):
        output = model.generate(prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=tokens, do_sample=False)
    return tuple(token for token in output[0, len(row.prompt) :].tolist() if token != 2)


def tokens_of(engine, rows, **options):
    return [reply.tokens for reply in generate(engine, rows, 10, **options)]


def has_hooks(engine):
    return any(block._forward_hooks or "forward" in vars(block) for block in engine.blocks)


CUDA = pytest.param(
    "cuda", marks=[pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]
)


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("kind", CONFIGS)
def test_a_mixed_batch_matches_plain_generate_with_a_hook_row_by_row(tiny_model, kind, device):
    engine = load_engine(tiny_model(kind), device=device, dtype="float32")
    assert engine.packed == (kind not in PADDED)
    model = AutoModelForCausalLM.from_pretrained(tiny_model(kind), attn_implementation="eager").to(device)
    found = tokens_of(engine, ROWS)
    assert found == [plain_generate(model, row, 10) for row in ROWS]
    assert len(set(found)) > len(PROMPTS) * 2  # steering changed the replies, so the comparison means something


@pytest.mark.parametrize("kind", ["llama", "gpt2", "bloom"])
@pytest.mark.parametrize("temperature", [0, 1.5])
def test_a_reply_depends_on_no_other_row(tiny_model, kind, temperature):
    engine = load_engine(tiny_model(kind), device="cpu")
    engine.end_tokens = frozenset(range(0, 264, 7))  # so that rows finish at different steps
    together = tokens_of(engine, ROWS, temperature=temperature)
    assert len({len(tokens) for tokens in together}) > 1
    assert tokens_of(engine, ROWS[::-3], temperature=temperature) == together[::-3]
    engine.token_budget = 3
    assert tokens_of(engine, ROWS, temperature=temperature) == together


def test_sampling_follows_each_rows_seed_and_the_models_probabilities(engine):
    rows = [Row(PROMPTS[0], seed=seed) for seed in range(2000)]
    engine.end_tokens = frozenset()
    first = torch.tensor([reply.tokens[0] for reply in generate(engine, rows, 1, temperature=0.7)])
    expected = torch.softmax(engine.model(torch.tensor([PROMPTS[0]])).logits[0, -1] / 0.7, -1)
    assert (torch.bincount(first, minlength=len(expected)) / len(rows) - expected).abs().max() < 0.035


@torch.inference_mode()
@pytest.mark.parametrize("kind", [kind for kind in CONFIGS if kind not in PADDED])
def test_alpha_zero_is_no_hook_and_any_other_changes_the_first_logits(tiny_model, kind):
    engine = load_engine(tiny_model(kind), device="cpu")
    rows = [Row(PROMPTS[0], [Steer(1, FIRST, alpha)]) for alpha in (0, 0.05)]
    at_zero, steered = prefill(engine, rows, RowCache(2, 16))
    torch.testing.assert_close(at_zero, engine.model(torch.tensor([PROMPTS[0]])).logits[0, -1], atol=1e-4, rtol=1e-4)
    assert (steered - at_zero).abs().max() > 1e-3


def test_shared_work_is_done_once(engine):
    seen = dict.fromkeys(range(LAYERS), 0)
    for layer, block in enumerate(engine.blocks):
        block.mlp.register_forward_hook(lambda _, x, y, layer=layer: seen.update({layer: seen[layer] + y.shape[1]}))
    steers = [Steer(1, vector, alpha) for vector in (FIRST, SECOND) for alpha in (-1, 0, 1)]
    generate(engine, [Row(prompt, [steer]) for prompt in PROMPTS[:2] for steer in steers], 1)
    distinct = 9 + 2  # the second prompt shares its first four tokens
    assert seen == {0: distinct, 1: distinct, 2: 5 * distinct, 3: 5 * distinct}  # four steerings, and none


def test_batches_shrink_when_memory_runs_out(engine):
    expected = tokens_of(engine, ROWS)

    def small_device(module, inputs, output):
        if output.shape[1] > 12:
            raise torch.OutOfMemoryError

    engine.blocks[2].mlp.register_forward_hook(small_device)
    assert tokens_of(engine, ROWS) == expected
    assert engine.token_budget <= 12


def test_memory_that_is_too_small_for_one_row_is_reported(engine):
    engine.blocks[2].mlp.register_forward_hook(lambda *_: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(TriadError, match="even with one text at a time"):
        generate(engine, ROWS, 2)


@pytest.mark.parametrize("kind", ["llama", "bloom"])
@pytest.mark.parametrize("calls_before", [0, 2])
def test_hooks_are_gone_after_an_error(tiny_model, kind, calls_before):
    engine = load_engine(tiny_model(kind), device="cpu")
    before, calls = tokens_of(engine, ROWS), iter(range(calls_before + 1))

    def fail_later(*_):
        if next(calls) == calls_before:
            raise ZeroDivisionError

    with engine.blocks[-1].mlp.register_forward_hook(fail_later), pytest.raises(ZeroDivisionError):
        generate(engine, ROWS, 10)
    assert not has_hooks(engine)
    assert tokens_of(engine, ROWS) == before


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (Row([5], [Steer(LAYERS, FIRST)]), "from 0 to 3"),
        (Row([5], [Steer(0, torch.ones(5))]), "width"),
        (Row([5] * 1024), "holds 1,024"),
        (Row([]), "no tokens"),
        (Row([5], [Steer(0, FIRST, float("inf"))]), "overflowed"),
    ],
)
def test_a_row_that_cannot_work_is_named(engine, row, message):
    with pytest.raises(TriadError, match=message):
        generate(engine, [row], 4)


@pytest.mark.parametrize("temperature", [0, 1.5])
def test_waiting_rows_join_those_that_go_on_with_the_same_replies_in_fewer_passes(engine, monkeypatch, temperature):
    engine.end_tokens = frozenset(range(2, 30))  # so that replies end at very different lengths

    def replies_and_passes():
        passes = []
        with engine.blocks[0].register_forward_hook(lambda *_: passes.append(1)):
            return generate(engine, ROWS, 24, temperature, pool_at=[1, 3]), len(passes)

    together, _ = replies_and_passes()
    monkeypatch.setattr(type(engine), "held_tokens", 8 * 33)
    joined, fewer = replies_and_passes()
    monkeypatch.setattr("pipeline.engine.generation.STRAGGLERS", 0)
    apart, more = replies_and_passes()
    assert together == joined == apart and fewer < more
    assert {reply.ended for reply in together} == {True, False}
    for one, other in zip(together, joined, strict=True):
        assert one.pooled is other.pooled is None or abs(one.pooled - other.pooled).max() < 1e-3
