"""Separates a reasoning model's thinking from its answer."""

from dataclasses import dataclass

OPEN, CLOSE = "<think>", "</think>"


@dataclass(frozen=True)
class Parts:
    thinking: str
    answer: str
    cut_off: bool  # it was still thinking when it stopped, so it has no answer


def opens_thinking(prompt: str) -> bool:
    """Some chat templates end the prompt inside the thinking block."""
    return prompt.rstrip().endswith(OPEN)


def split_reply(text: str, *, opened: bool = False) -> Parts:
    """With `opened`, the prompt held the opening tag. A closing tag alone shows the same."""
    if CLOSE in text:
        thinking, _, answer = text.rpartition(CLOSE)
        return Parts(thinking.strip().removeprefix(OPEN).strip(), answer.strip(), False)
    if opened or text.lstrip().startswith(OPEN):
        return Parts(text.strip().removeprefix(OPEN).strip(), "", True)
    return Parts("", text, False)
