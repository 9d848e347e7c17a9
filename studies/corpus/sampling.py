"""Even, seeded draws from the corpus (triad paper, appendix A.1)."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import TypeVar

from pipeline.digest import digest

T = TypeVar("T")


def shuffled(keys: Iterable[str], seed: int) -> list[str]:
    """Each key's place depends on it and the seed alone, so dropping one never reorders the others."""
    return sorted(keys, key=lambda key: digest([seed, key]))


def quotas(available: Mapping[str, int], total: int, seed: int) -> dict[str, int]:
    """Equal shares of the total. What doesn't divide goes, one each, to facets that have pairs to spare."""
    share, rest = divmod(total, len(available))
    favoured = sorted(shuffled(available, seed), key=lambda facet: available[facet] <= share)[:rest]
    return {facet: share + (facet in favoured) for facet in available}


def in_turns(situations: Mapping[str, Iterable[str]], count: int, seed: int) -> list[str]:
    """Up to `count` pairs, taking one from each situation in turn."""
    return evenly(shuffled(situations[each], seed) for each in shuffled(situations, seed))[:count]


def evenly(strata: Iterable[Sequence[T]]) -> list[T]:
    """One from each stratum in turn, so that any first part is as even as it can be."""
    return [each for turn in zip_longest(*strata) for each in turn if each is not None]
