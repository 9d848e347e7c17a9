"""SocialEval's 32 interpersonal abilities, and reading the labels that its files really have."""

from difflib import get_close_matches

ASPECTS = {
    "Self-management": (
        "task management", "time management", "detail management", "organizational skill", "responsibility management",
        "capacity for consistency", "goal regulation", "rule-following skill", "decision-making skill", "adaptability",
        "capacity for independence", "self-reflection skill",
    ),
    "Social engagement": (
        "leadership skill", "persuasive skill", "conversational skill", "expressive skill", "energy regulation",
    ),
    "Cooperation": (
        "teamwork skill", "capacity for trust", "perspective-taking skill", "capacity for social warmth",
        "ethical competence",
    ),
    "Emotional resilience": (
        "stress regulation", "capacity for optimism", "anger management", "confidence regulation", "impulse regulation",
    ),
    "Innovation": (
        "abstract thinking skill", "creative skill", "artistic skill", "cultural competence",
        "information processing skill",
    ),
}  # fmt: skip
ABILITIES = [ability for abilities in ASPECTS.values() for ability in abilities]
TYPO = 0.9
"""In the real labels, typos are at least 0.94 alike, and “anger regulation” is 0.84 like “energy regulation”."""


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.casefold()))


def _core(letters: str) -> str:
    return letters.removeprefix("capacityfor").removesuffix("skill")


_SPELLINGS = {_letters(ability): ability for ability in ABILITIES}
_CORES = {_core(letters): ability for letters, ability in _SPELLINGS.items()}


def read_ability(label: str) -> str | None:
    """Folds case, spacing, a missing “skill” or “capacity for”, and typos. Anything else is unknown, not guessed."""
    letters = _letters(label)
    close = get_close_matches(letters, _SPELLINGS, 1, TYPO)
    return _CORES.get(_core(letters)) or (_SPELLINGS[close[0]] if close else None)
