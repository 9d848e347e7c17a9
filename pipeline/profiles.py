"""Where in a text a feature fires: heat maps and top tokens (triad paper, figure 2 and appendix A.6)."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse

from pipeline.contrast import Contrast, Thresholds, find_candidates
from pipeline.engine import Captured, Engine, capture
from pipeline.progress import Progress, silent
from pipeline.sae import Sae

TOP_PER_TEXT = 3
TABLE_ROWS = 20
EXAMPLES = 6

Feature = tuple[int, int]  # layer and index
Trace = list[tuple[str, float]]
"""A text cut into its tokens, each with one feature's activation."""


@dataclass(frozen=True)
class TokenCount:
    token: str
    count: int
    share_of_pool: float
    share_of_texts: float  # count over the texts where the feature fires, as in the paper


@dataclass(frozen=True)
class TopTokens:
    firing_texts: int
    pool: int
    rows: list[TokenCount]


def traces(
    engine: Engine, chosen: Mapping[Sae, Sequence[int]], texts: Sequence[str], progress: Progress = silent
) -> dict[Feature, list[Trace]]:
    """For the chosen features of each SAE, a trace of each text. The tokens that retrieval masks read zero."""
    saes = [(sae.to(engine.device), list(indices)) for sae, indices in chosen.items()]
    features = [(sae.layer, index) for sae, indices in saes for index in indices]
    sequences = engine.encode(texts)

    def read(batch: Captured) -> dict[int, np.ndarray]:
        values = torch.cat([sae.encode(batch.hidden[sae.layer])[:, indices] for sae, indices in saes], 1)
        masked = np.where(batch.content[:, None], values.cpu().numpy(), 0)
        return {row: masked[path[: len(sequences[row])]] for row, path in zip(batch.rows, batch.paths, strict=True)}

    batches = capture(engine, sequences, {sae.layer for sae in chosen}, read, progress)
    activations = {row: values for batch in batches for row, values in batch.items()}
    offsets = engine.tokenizer(list(texts), split_special_tokens=True, return_offsets_mapping=True)["offset_mapping"]
    found: dict[Feature, list[Trace]] = {feature: [] for feature in features}
    for row, text in enumerate(texts):
        pieces, starts = _pieces(text, offsets[row])
        for feature, values in zip(features, np.maximum.reduceat(activations[row], starts).T, strict=True):
            found[feature].append(list(zip(pieces, values.tolist(), strict=True)))
    return found


def _pieces(text: str, offsets: Sequence[tuple[int, int]]) -> tuple[list[str], list[int]]:
    """The text's pieces, and the first token of each. Tokens that spell one character together make one piece.

    Decoding tokens one by one would break such characters, and some tokenizers would drop the spaces.
    """
    pieces, starts, done = [], [], 0
    for token, (_, end) in enumerate(offsets):
        if end > done:
            pieces.append(text[done:end])
            starts.append(token)
            done = end
    return pieces, starts


def peak(trace: Trace) -> float:
    return max(value for _, value in trace)


def top_tokens(texts: Sequence[Trace]) -> TopTokens:
    """Pools the tokens with each text's three largest activations above zero, and counts them (tables 6 to 10)."""
    strongest = (sorted(trace, key=lambda token: -token[1])[:TOP_PER_TEXT] for trace in texts)
    pool = Counter(token for tokens in strongest for token, value in tokens if value > 0)
    firing, size = sum(peak(trace) > 0 for trace in texts), pool.total()
    rows = [TokenCount(token, count, count / size, count / firing) for token, count in pool.most_common(TABLE_ROWS)]
    return TopTokens(firing, size, rows)


def example_pairs(high: Sequence[Trace], low: Sequence[Trace]) -> list[tuple[Trace, Trace]]:
    """Pairs where the feature fires, evenly spaced from the strongest to the weakest: the best alone would flatter."""
    ranked = sorted(zip(high, low, strict=True), key=lambda pair: -max(map(peak, pair)))
    firing = [pair for pair in ranked if max(map(peak, pair)) > 0]
    return [firing[round(at)] for at in np.linspace(0, len(firing) - 1, min(EXAMPLES, len(firing)))]


def recount(
    found: Mapping[Feature, Sequence[Trace]], facets: Sequence[str], thresholds: Thresholds
) -> dict[Feature, Contrast]:
    """Retrieval's test on other pairs (table 1). The features are chosen beforehand, so q is among them alone."""
    pooled = sparse.csr_array(np.array([[peak(trace) for trace in texts] for texts in found.values()]).T)
    contrasts = find_candidates({0: pooled}, facets, thresholds, [(0, column) for column in range(len(found))])
    return {
        (layer, index): replace(each, layer=layer, index=index)
        for (layer, index), each in zip(found, contrasts, strict=True)
    }
