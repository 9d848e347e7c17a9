"""Catches the ways that steering breaks text: silence, loops and gibberish."""

from collections.abc import Sequence


def repetition(tokens: Sequence[object]) -> float:
    """The share of token triples that repeat an earlier one."""
    triples = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
    return 1 - len(set(triples)) / len(triples) if triples else 0.0


def fault(pieces: Sequence[str], words: int, max_repetition: float) -> str | None:
    """What is wrong with a reply, or None. It is given as a tokenizer's `pieces`, which make up `words` words.

    Real words are one or two pieces of a tokenizer's vocabulary, and invented ones are many.
    """
    if not pieces:
        return "is empty"
    if repetition(pieces) > max_repetition:
        return "repeats itself"
    if sum(any(map(str.isalpha, piece)) for piece in pieces) < len(pieces) / 2:
        return "is mostly symbols"
    if len(pieces) > 2 * words:
        return "is mostly made-up words"
    return None
