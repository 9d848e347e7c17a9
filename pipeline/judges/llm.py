"""What the LLM judge is shown of a family, and what its answer means (triad paper, eq. 8)."""

import json
from collections.abc import Sequence

from pipeline.judges.verdicts import FamilyVerdict, Finding
from pipeline.llm.answers import Judgement
from pipeline.llm.parsing import Unparsed

DIRECTIONS = {"toward_high": 1, "toward_low": -1}


def listed(replies: Sequence[str]) -> str:
    """Each is quoted on one line, so that a numbered list inside a reply can't pass for further replies."""
    return "\n".join(f"{at}. {json.dumps(reply, ensure_ascii=False)}" for at, reply in enumerate(replies, 1))


def family_verdict(answer: Judgement | Unparsed) -> FamilyVerdict:
    """Unsure means no. Unparsed means nothing."""
    if isinstance(answer, Unparsed):
        return FamilyVerdict(Finding.UNPARSED, f"The judge's reply can't be read. {answer}")
    if not answer.coherent:
        return FamilyVerdict(Finding.INCOHERENT, answer.reason)
    if answer.shift in DIRECTIONS:
        return FamilyVerdict(Finding.SHIFT, answer.reason, DIRECTIONS[answer.shift])
    doubt = "The judge is unsure. " if answer.shift == "unsure" else ""
    return FamilyVerdict(Finding.NO_SHIFT, (doubt + answer.reason).strip())
