import pytest
import torch
from transformers import AutoModelForCausalLM

from pipeline.engine import load_engine, log_likelihoods
from tests.pipeline.engine.test_generation import ROWS, hooked
from tests.tiny import CONFIGS

ENDINGS = [[50], [50, 51, 52], [60, 61, 62, 63, 64]]


@torch.inference_mode()
@pytest.mark.parametrize("kind", CONFIGS)
def test_likelihoods_match_a_plain_pass_with_a_hook_whatever_the_budget(tiny_model, kind):
    engine = load_engine(tiny_model(kind), device="cpu")
    model = AutoModelForCausalLM.from_pretrained(tiny_model(kind), attn_implementation="eager")
    cases, expected = [(row, ending) for row in ROWS[4:18] for ending in ENDINGS], []
    for row, ending in cases:
        with hooked(model, row):
            scores = model(torch.tensor([row.prompt + ending])).logits[0, len(row.prompt) - 1 : -1].log_softmax(-1)
        expected.append(scores[range(len(ending)), ending].sum().item())
    for engine.token_budget in (1024, 1):
        assert log_likelihoods(engine, *zip(*cases, strict=True)) == pytest.approx(expected, abs=2e-3)
