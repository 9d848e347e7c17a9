"""The endpoint client against `transformers serve`."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from transformers import AutoTokenizer

from pipeline.hub import resolve_revision
from pipeline.llm.answers import Question
from pipeline.llm.calls import Decoding
from pipeline.llm.endpoint import Endpoint
from pipeline.llm.parsing import Unparsed, parse

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def served(tmp_path):
    resolve_revision(MODEL)  # says plainly if the model can't be had
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL, "--device", "cpu", "--dtype", "float32"]
    log = tmp_path / "serve.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            stdout=output,
            stderr=output,
            env=os.environ | {"HF_HUB_DISABLE_UPDATE_CHECK": "1", "OMP_NUM_THREADS": "1"},
        )
    try:
        deadline = time.monotonic() + 300
        while "Uvicorn running" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def test_a_real_server_answers_counts_tokens_and_reports_a_cut(served):
    prompts, kept = ["What is the capital of France? Answer in one sentence.", "Write a long story about a fox."], {}
    decoding = Decoding(max_tokens=16, schema=Question.model_json_schema())
    Endpoint(served, MODEL, concurrency=2, retries=0).complete(prompts, decoding, kept.__setitem__)
    assert "Paris" in kept[0].text and kept[0].ended
    assert not kept[1].ended and kept[1].reply_tokens == 16
    turn = [{"role": "user", "content": prompts[0]}]
    tokens = AutoTokenizer.from_pretrained(MODEL).apply_chat_template(turn, add_generation_prompt=True)["input_ids"]
    assert kept[0].prompt_tokens == len(tokens)
    with pytest.raises(Unparsed, match="token limit"):
        parse(kept[1], Question)
