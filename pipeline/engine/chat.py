"""Chat templates, and the tokenizers that they go through."""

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


def chat_prompt(tokenizer: Any, question: str, system: str = "") -> str:
    """Where the template refuses or drops a system turn, the system text opens the user's turn."""

    def render(**turns: str) -> str:
        messages = [{"role": role, "content": content} for role, content in turns.items()]
        return str(tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False))

    try:
        if system and system.strip() in (text := render(system=system, user=question)):
            return text
    except TemplateError:
        pass
    return render(user=f"{system}\n\n{question}" if system else question)
