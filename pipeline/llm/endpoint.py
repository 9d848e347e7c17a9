"""An LLM behind an OpenAI-compatible endpoint: vLLM, llama.cpp, Ollama, `transformers serve` or a hosted one."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from threading import Event
from typing import Any

import openai
from pydantic import BaseModel, Field, ValidationError

from pipeline.errors import TriadError
from pipeline.llm.calls import Completion, Decoding, Keep
from pipeline.llm.credentials import check_url, hide, read_key
from pipeline.llm.pool import in_parallel
from pipeline.progress import Progress, silent
from pipeline.reasoning import split_reply

FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 1.0, 60.0
PASSING = (408, 409, 429)
"""With the 500s, the statuses that a later try may not meet."""


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    reasoning: str | None = None  # vLLM and Ollama
    reasoning_content: str | None = None  # llama.cpp, and older vLLM


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = Field(None, ge=0, lt=2**31)
    completion_tokens: int | None = Field(None, ge=0, lt=2**31)


class _Body(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


@dataclass(frozen=True)
class _Setback:
    cause: str
    wait: float = 0  # what the server asked for


class Endpoint:
    def __init__(
        self,
        url: str,
        model: str,
        key_variable: str = "",
        *,
        concurrency: int = 4,
        timeout: float = 300,
        retries: int = 5,
    ) -> None:
        check_url(url)
        self.url, self.model, self.key_variable = url.rstrip("/"), model, key_variable
        self.concurrency, self.timeout, self.retries = concurrency, timeout, retries
        self._key = read_key(key_variable) if key_variable else ""

    @property
    def provenance(self) -> dict[str, str]:
        return {"model": self.model, "endpoint": self.url}

    def complete(self, prompts: Sequence[str], decoding: Decoding, keep: Keep, progress: Progress = silent) -> None:
        # A redirect would take the study's text to a host that nobody named.
        http = openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": [self._set_headers]})
        with openai.OpenAI(
            base_url=self.url, api_key="unused", timeout=self.timeout, max_retries=0, http_client=http
        ) as client:
            in_parallel(
                lambda prompt, stopped: self._persist(client, prompt, decoding, stopped),
                prompts,
                self.concurrency,
                keep,
                progress,
            )

    def _set_headers(self, request: Any) -> None:
        """Replaces every header, because the client fills some from OPENAI_* variables, whatever it is told."""
        own = {"Host": request.url.netloc.decode(), "Content-Length": str(len(request.content)), "User-Agent": "triad"}
        own |= dict.fromkeys(("Accept", "Content-Type"), "application/json")
        request.headers.clear()
        request.headers.update(own | ({"Authorization": f"Bearer {self._key}"} if self._key else {}))

    def _persist(self, client: openai.OpenAI, prompt: str, decoding: Decoding, stopped: Event) -> Completion:
        tries = 1
        while isinstance(outcome := self._try(client, prompt, decoding), _Setback):
            # The jitter keeps calls that were refused together from coming back together.
            wait = max(outcome.wait, FIRST_WAIT_SECONDS * 2 ** (tries - 1) * random.uniform(1, 1.5))
            if tries > self.retries or stopped.wait(min(wait, LONGEST_WAIT_SECONDS)):
                raise TriadError(
                    f"{self.url} failed {'once' if tries == 1 else f'{tries} times'}. {outcome.cause} "
                    "Finished calls are kept, and won't be made again."
                )
            tries += 1
        return outcome

    def _try(self, client: openai.OpenAI, prompt: str, decoding: Decoding) -> Completion | _Setback:
        request: dict[str, Any] = {name: getattr(decoding, name) for name in ("max_tokens", "temperature", "seed")}
        request |= {"model": self.model, "messages": [{"role": "user", "content": prompt}]}
        if decoding.schema:
            nested = {"name": "answer", "schema": decoding.schema}  # llama.cpp ignores the flat form
            request["response_format"] = {"type": "json_schema", "json_schema": nested}
        try:
            # As bytes, because the client's own models let a body of any shape through.
            body = client.post("/chat/completions", cast_to=bytes, body=request)
        except openai.APITimeoutError:
            return _Setback(f"It gave no reply in {self.timeout:g} s. Allow more time, or fewer calls at once.")
        except openai.APIConnectionError:
            return _Setback("It can't be reached. Check the address and that the server is running, then retry.")
        except openai.APIStatusError as error:
            refusal = error
        else:
            return self._read(body)
        return self._refused(refusal)  # outside the handler, so that no traceback carries the server's own words

    def _refused(self, error: openai.APIStatusError) -> Completion | _Setback:
        status, said = error.status_code, " ".join(self._clean(error.response.text).split())[:300]
        if status in (401, 403):  # their text often quotes a part of the key
            check = f"Check {self.key_variable} on the worker" if self._key else "Name the variable that holds its key"
            raise TriadError(f"{self.url} refused access ({status}). {check}.")
        if status in PASSING or status >= 500:
            asked = error.response.headers.get("Retry-After", "")
            advice = "Make fewer calls at once, or retry later." if status == 429 else "Check the server, then retry."
            return _Setback(f"It answered {status}: “{said}” {advice}", float(asked) if asked.isdecimal() else 0)
        if error.code == "content_filter":  # about this one prompt, so it must not hold up the others for ever
            return Completion("(The endpoint's content filter refused the prompt.)")
        raise TriadError(
            f"{self.url} answered {status}: “{said}” Check the address, the model's name and the token limit. "
            "If the server takes no JSON schema, turn that off."
        )

    def _read(self, content: bytes) -> Completion | _Setback:
        try:
            body = _Body.model_validate_json(content)
        except ValidationError:
            return _Setback("Its reply is not a chat completion. Check the address, which usually ends in /v1.")
        choice, usage = body.choices[0], body.usage or _Usage()
        parts = split_reply(choice.message.content or choice.message.refusal or "")
        return Completion(
            self._clean(parts.answer),
            self._clean(choice.message.reasoning or choice.message.reasoning_content or parts.thinking),
            choice.finish_reason != "length" and not parts.cut_off,
            usage.prompt_tokens,
            usage.completion_tokens,
        )

    def _clean(self, text: str) -> str:
        """Fit to be stored: without the key, or a null character, which databases refuse."""
        return hide(self._key, text).replace("\0", "\N{REPLACEMENT CHARACTER}")
