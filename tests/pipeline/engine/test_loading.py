import json
import os
import socket
import subprocess
import sys

import pytest
import torch
from tokenizers import normalizers
from transformers import AutoModelForCausalLM

from pipeline.engine import Row, generate, load_engine
from pipeline.engine.chat import ROUND_TRIP
from pipeline.errors import TriadError
from pipeline.reasoning import split_reply
from tests.tiny import TEMPLATE, byte_tokenizer, save_tiny


def test_pickled_weights_are_not_loaded(tmp_path):
    folder = save_tiny(tmp_path)
    torch.save(AutoModelForCausalLM.from_pretrained(folder).state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(TriadError, match="safetensors"):
        load_engine(folder)


def test_a_device_that_is_not_there_is_named(tiny_model):
    with pytest.raises(TriadError, match="cuda:77"):
        load_engine(tiny_model(), device="cuda:77")


def test_with_no_network_the_message_says_so(tmp_path):
    with socket.socket() as closed:  # bound, so that nothing else is there, but not listening
        closed.bind(("127.0.0.1", 0))
        offline = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "HF_HOME": str(tmp_path)}
        code = "import time; time.sleep = float; "  # the Hub's client would wait 23 s between its tries
        code += "from pipeline.hub import resolve_revision; resolve_revision('HuggingFaceTB/SmolLM2-135M-Instruct')"
        ended = subprocess.run([sys.executable, "-c", code], env=os.environ | offline, capture_output=True, text=True)
    assert "can't be reached. Connect the worker" in ended.stderr.splitlines()[-1]


def test_a_model_folder_that_changed_under_a_study_is_refused(tmp_path):
    revision = load_engine(save_tiny(tmp_path)).revision
    save_tiny(tmp_path, "qwen2")
    with pytest.raises(TriadError, match="have changed"):
        load_engine(str(tmp_path), revision)


def test_a_byte_level_tokenizer_that_is_filed_under_llama_keeps_its_spaces(tmp_path):
    folder, path = save_tiny(tmp_path), tmp_path / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"tokenizer_class": "LlamaTokenizerFast"}))
    engine = load_engine(folder)
    assert engine.decode(engine.encode([ROUND_TRIP])[0]) == ROUND_TRIP


def test_a_tokenizer_that_changes_text_is_refused(tmp_path):
    folder, tokenizer = save_tiny(tmp_path), byte_tokenizer()
    tokenizer.backend_tokenizer.normalizer = normalizers.Replace(" ", "")
    tokenizer.save_pretrained(folder)
    with pytest.raises(TriadError, match="changes text"):
        load_engine(folder)


@pytest.mark.parametrize(
    "template",
    [
        TEMPLATE,
        "{% if messages[0].role == 'system' %}{{ raise_exception('no system role') }}{% endif %}" + TEMPLATE,
        "<s>{{ messages[-1].content }}",
        None,
    ],
)
def test_a_system_prompt_reaches_the_model_after_one_bos_whatever_the_template(engine, template):
    engine.tokenizer.chat_template = template
    prompt = engine.encode_question("How now?", system="You are shy.")
    assert prompt.count(engine.tokenizer.bos_token_id) == 1
    assert 0 <= engine.decode(prompt).index("You are shy.") < engine.decode(prompt).index("How now?")


@pytest.mark.parametrize(
    ("text", "opened", "parts"),
    [
        ("<think>hm</think> Yes.", False, ("hm", "Yes.", False)),
        ("hm\n</think>\n\nYes.", True, ("hm", "Yes.", False)),
        ("hm, the answer is B", True, ("hm, the answer is B", "", True)),
        ("\n<think>hm", False, ("hm", "", True)),
        ("Yes.", False, ("", "Yes.", False)),
    ],
)
def test_thinking_is_never_taken_for_the_answer(text, opened, parts):
    assert tuple(vars(split_reply(text, opened=opened)).values()) == parts


def test_a_reply_cut_off_in_thinking_that_the_template_opened_has_no_answer(engine):
    engine.tokenizer.chat_template = TEMPLATE + "<think>{{ '\n' }}"
    [reply] = generate(engine, [Row(engine.encode_question("Well?"))], 5)
    assert reply.cut_in_thinking and reply.text == ""


def _replies(engine):
    from pipeline.engine import Row, Steer, generate

    steers = [Steer(layer, torch.linspace(-2, 2, engine.width)) for layer in (0, 3)]
    found = generate(engine, [Row([1, 40, 41, 42], steers), Row([1, 90])], 6, pool_at=[0, 3])
    return [(reply.tokens, pytest.approx(reply.pooled, abs=1e-3)) for reply in found], [
        (reply.tokens, reply.pooled) for reply in found
    ]


def test_a_model_that_accelerate_has_spread_gives_the_same_replies(tiny_model, engine, monkeypatch, tmp_path):
    """With no second card at hand, half of the blocks lie on disk, behind the same hooks."""
    places = dict.fromkeys(("model.embed_tokens", "model.norm", "model.rotary_emb", "lm_head"), "cpu")
    places |= {f"model.layers.{layer}": "disk" if layer > 1 else "cpu" for layer in range(4)}
    monkeypatch.setattr(
        "pipeline.engine.loading.placement", lambda _: {"device_map": places, "offload_folder": tmp_path}
    )
    spread = load_engine(tiny_model(), device="cpu")
    assert not spread.packed and _replies(spread)[0] == _replies(engine)[1]


@pytest.mark.cuda
@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="no two GPUs")
def test_two_cards_share_a_model(tiny_model, engine):
    spread = load_engine(tiny_model(), device="cuda:0,cuda:1", dtype="float32")
    assert len({each.device for each in spread.model.parameters()}) == 2 and _replies(spread)[0] == _replies(engine)[1]
