"""Chat templates, and the tokenizers that they go through."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

from jinja2 import TemplateError
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from pipeline.errors import TriadError

ROUND_TRIP = "Two cafés, one choice: don't rush.\nThen decide."


def load_tokenizer(name: str, revision: str) -> Any:
    """A tokenizer that gives back the text that it is given.

    AutoTokenizer may rebuild a tokenizer from its class name, which drops the spaces for DeepSeek's Llama distils.
    The plain class reads tokenizer.json as it stands.
    """
    for loader in (AutoTokenizer, PreTrainedTokenizerFast):
        tokenizer = loader.from_pretrained(name, revision=revision, trust_remote_code=False)
        tokens = tokenizer(ROUND_TRIP, add_special_tokens=False)["input_ids"]
        back = tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
        if back.split() == ROUND_TRIP.split():
            return tokenizer
    raise TriadError(
        f"The tokenizer of {name} changes text: {ROUND_TRIP!r} comes back as {back!r}. Choose another model."
    )


def chat_prompt(tokenizer: Any, turns: Sequence[str], system: str = "") -> str:
    """The user and the assistant take turns. Where the template refuses or drops a system turn, the system text opens
    the user's first."""

    def render(opening: list[dict[str, str]], turns: Sequence[str]) -> str:
        said = [{"role": role, "content": text} for role, text in zip(cycle(("user", "assistant")), turns)]
        return str(tokenizer.apply_chat_template(opening + said, add_generation_prompt=True, tokenize=False))

    try:
        if system and system.strip() in (text := render([{"role": "system", "content": system}], turns)):
            return text
    except TemplateError:
        pass
    return render([], [f"{system}\n\n{turns[0]}" if system else turns[0], *turns[1:]])
