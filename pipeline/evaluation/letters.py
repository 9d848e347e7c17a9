"""Reads the option that an open reply chose, without an LLM."""

import re
from collections.abc import Sequence

from pipeline.evaluation.items import LETTERS

_CUE = r"(?:answer|choice|choose|pick|select|go with|答案|boxed)\"?(?:\s+is|\s+would be|是|为)?[\s:：*\"'“$(\[{\\]*"
# “A” is also an article, so before most words it is not a choice.
_ARTICLE = r"A (?!(?:because|as|since|is|and|for|but|with|which)\b)[a-z]"
_ANNOUNCED = re.compile(rf"{_CUE}(?:option\s+|(?-i:(?!{_ARTICLE})))(?-i:([A-Z]))(?![A-Za-z0-9'’])", re.I)
_LABEL = re.compile(r"^[\s*(\[]*(?:[Oo]ption\s+)?([A-Z])(?:[.):\]*]|\s*$)", re.M)


def chosen_option(reply: str, options: Sequence[str]) -> int | None:
    """The position of the option as shown. The last announced letter wins, else the only label or quoted option."""
    known = LETTERS[: len(options)]
    if announced := [letter for letter in _ANNOUNCED.findall(reply) if letter in known]:
        return known.index(announced[-1])
    named = {known.index(letter) for letter in _LABEL.findall(reply) if letter in known}
    named |= {at for at, option in enumerate(options) if option.casefold().rstrip(".") in reply.casefold()}
    return named.pop() if len(named) == 1 else None
