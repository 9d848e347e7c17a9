"""What any judge says of a family, and how families add up to a verdict on their feature."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum


class Finding(StrEnum):
    SHIFT = "shift"
    NO_SHIFT = "no_shift"
    INCOHERENT = "incoherent"
    INVALID = "invalid"  # a reply was cut off in its thinking, so no judge is asked
    UNPARSED = "unparsed"  # the judge's own reply can't be read, which is not a "no"


@dataclass(frozen=True)
class FamilyVerdict:
    finding: Finding
    reason: str
    direction: int = 0  # +1 if replies move toward the high pole as alpha grows, -1 if toward the low, 0 if no shift
    evidence: dict[str, float | list[float]] = field(default_factory=dict)


def orientation(families: Sequence[FamilyVerdict], activation_sign: int) -> int:
    """The sign of alpha that moves toward the high pole.

    It is the direction of most shifting families. If they are tied, or there are none, it is `activation_sign`:
    +1 for a feature that fires more on high-pole texts.
    """
    total = sum(family.direction for family in families)
    return activation_sign if total == 0 else 1 if total > 0 else -1
