import json
import logging
import socket
import time
import traceback
from threading import Barrier, Event
from urllib.parse import quote

import pytest

from pipeline.errors import TriadError
from pipeline.llm import endpoint
from pipeline.llm.calls import Completion, Decoding
from pipeline.llm.endpoint import Endpoint
from tests.fake_llm import Raw, chat, fake_llm

KEY = "made-up/key+0123456789"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_WAIT_SECONDS", 0.02)
    monkeypatch.setenv("TRIAD_LLM_KEY", KEY)
    with fake_llm() as fake:
        yield fake


def complete(server, prompts=("Hi",), schema=None, **options):
    kept = {}
    Endpoint(server.url, "some-model", **options).complete(prompts, Decoding(50, 0.5, 3, schema), kept.__setitem__)
    return [kept[index] for index in range(len(prompts))]


def in_turn(*replies):
    remaining = iter(replies)
    return lambda prompt: next(remaining)


def test_a_request_takes_the_portable_form_and_tokens_are_counted(server):
    assert complete(server, schema={"type": "object"}, key_variable="TRIAD_LLM_KEY") == [
        Completion("Hello.", "", True, 11, 7)
    ]
    [request] = server.requests
    assert (request.path, request.headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert request.body["response_format"]["json_schema"]["schema"] == {"type": "object"}
    assert [request.body[name] for name in ("model", "max_tokens", "temperature", "seed")] == ["some-model", 50, 0.5, 3]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (chat("Yes", reasoning="Hm"), ("Yes", "Hm", True)),
        (chat("Yes", reasoning="Hm", reasoning_content=""), ("Yes", "Hm", True)),
        (chat("Yes", reasoning_content="Hm"), ("Yes", "Hm", True)),
        (chat("<think>Hm</think>Yes"), ("Yes", "Hm", True)),
        (chat("Hm</think>Yes"), ("Yes", "Hm", True)),
        (chat("<think>Hm"), ("", "Hm", False)),
        (chat(None, "length", reasoning="Hm"), ("", "Hm", False)),
        (chat("a\0b"), ("a\N{REPLACEMENT CHARACTER}b", "", True)),
    ],
)
def test_thinking_is_kept_apart_from_the_answer(server, reply, expected):
    server.answer = in_turn(reply)
    [found] = complete(server)
    assert (found.text, found.thinking, found.ended) == expected


@pytest.mark.parametrize(
    "setback", [Raw(429), Raw(500), Raw(503, "<html>"), Raw(200, "<html>"), Raw(200, '{"choices": []}'), Raw(200, "[")]
)
def test_a_passing_failure_is_retried_with_growing_waits(server, setback):
    server.answer, began = in_turn(setback, setback, setback, "At last."), time.monotonic()
    assert complete(server)[0].text == "At last."
    assert len(server.requests) == 4 and time.monotonic() - began >= 0.02 + 0.04 + 0.08


def test_the_wait_that_a_server_asks_for_is_kept_to(server):
    server.answer, began = in_turn(Raw(429, headers={"Retry-After": "1"}), "Now."), time.monotonic()
    assert complete(server)[0].text == "Now." and time.monotonic() - began >= 1


def test_a_time_out_is_retried_and_then_named(server):
    server.answer = lambda prompt: time.sleep(1) or "Late."
    with pytest.raises(TriadError, match=r"failed 2 times\. It gave no reply in 0\.1 s"):
        complete(server, timeout=0.1, retries=1)


def test_a_server_that_is_down_is_named(server):
    with socket.socket() as held:  # bound but not listening, so the port is ours and refuses
        held.bind(("127.0.0.1", 0))
        server.url = f"http://127.0.0.1:{held.getsockname()[1]}/v1"
        with pytest.raises(TriadError, match="can't be reached"):
            complete(server, retries=0)


@pytest.mark.parametrize(
    ("refusal", "advice"),
    [
        (Raw(404, "no such model"), "no such model.*model's name"),
        (Raw(401), "Name the variable"),
        (Raw(307, headers={"Location": "/elsewhere"}), "307"),
    ],
)
def test_what_a_retry_cannot_mend_fails_at_once(server, refusal, advice):
    server.answer = lambda prompt: refusal
    with pytest.raises(TriadError, match=advice):
        complete(server, ["a", "b", "c"], concurrency=1)
    assert len(server.requests) == 1


def test_one_filtered_prompt_does_not_stop_the_others(server):
    server.answer = in_turn(Raw(400, '{"error": {"code": "content_filter"}}'), "Fine.")
    first, second = complete(server, ["a", "b"], concurrency=1)
    assert "content filter" in first.text and second.text == "Fine."


def test_calls_run_side_by_side_up_to_the_limit(server):
    together, inside, most = Barrier(3, timeout=10), set(), []

    def answer(prompt):
        inside.add(prompt)
        together.wait()
        time.sleep(0.03)
        most.append(len(inside))
        inside.remove(prompt)
        return prompt

    server.answer, prompts = answer, list("abcdefghi")
    assert [each.text for each in complete(server, prompts, concurrency=3)] == prompts
    assert max(most) == 3


def test_a_call_under_way_is_kept_when_another_fails(server):
    server.answer, kept = lambda prompt: Raw(400) if prompt == "bad" else time.sleep(0.3) or "Slow.", {}
    with pytest.raises(TriadError, match="400"):
        Endpoint(server.url, "m", concurrency=2).complete(["bad", "slow", "never"], Decoding(), kept.__setitem__)
    assert list(kept) == [1] and len(server.requests) == 2


def test_an_interruption_does_not_wait_for_a_slow_call(server):
    released = Event()
    server.answer, began = lambda prompt: released.wait(20) and "Late.", time.monotonic()

    def interrupt(share):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        Endpoint(server.url, "m").complete(["a"], Decoding(), print, interrupt)
    assert time.monotonic() - began < 10
    released.set()


ECHO = " ".join([KEY, quote(KEY, safe=""), KEY.replace("/", "\\/"), KEY.replace("+", "\\u002B")])


@pytest.mark.parametrize("status", [400, 401, 429, 500])
def test_an_echoed_key_is_in_no_error_or_log(server, caplog, status):
    caplog.set_level(logging.DEBUG)
    server.answer = lambda prompt: Raw(status, json.dumps({"error": {"message": ECHO}}))
    with pytest.raises(TriadError, match=str(status)) as raised:
        complete(server, key_variable="TRIAD_LLM_KEY", retries=1)
    assert "0123456789" not in "".join(traceback.format_exception(raised.value)) + caplog.text


def test_an_echoed_key_is_in_no_reply(server):
    server.answer = lambda prompt: chat(ECHO, reasoning=ECHO)
    [found] = complete(server, key_variable="TRIAD_LLM_KEY")
    assert found.text == found.thinking == "[key] [key] [key] [key]"


def test_nothing_from_the_openai_variables_is_used(server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient-value")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: ambient-value\nAuthorization: Bearer ambient-value")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/ambient")
    complete(server)
    [request] = server.requests
    assert "ambient" not in f"{request.path} {request.headers}" and "Authorization" not in request.headers


@pytest.mark.parametrize(
    ("url", "variable", "advice"),
    [
        ("", "", "http or https"),
        ("127.0.0.1/v1", "", "http or https"),
        ("http://127.0.0.1:port/v1", "", "http or https"),
        ("http://me:hunter22@127.0.0.1/v1", "", "can't hold a user"),
        ("http://127.0.0.1/v1?key=hunter22", "", "can't hold a user"),
        ("http://127.0.0.1/v1", "DATABASE_URL", "starts with TRIAD_LLM_KEY"),
        ("http://127.0.0.1/v1", "sk-hunter22", "not the key itself"),
        ("http://127.0.0.1/v1", "TRIAD_LLM_KEY_UNSET", "not set on this worker"),
        ("http://127.0.0.1/v1", "TRIAD_LLM_KEY_BROKEN", "no spaces"),
    ],
)
def test_a_bad_address_or_variable_is_refused_without_being_repeated(monkeypatch, url, variable, advice):
    monkeypatch.setenv("TRIAD_LLM_KEY_BROKEN", "hunter22\nmore")
    with pytest.raises(TriadError, match=advice) as raised:
        Endpoint(url, "m", variable)
    assert "hunter22" not in str(raised.value)
