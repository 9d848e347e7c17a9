"""Packs rows into prefix trees, so that a token which rows share goes through the model once and none is padding."""

from collections.abc import Iterable, Sequence

import numpy as np


def pad(sequences: Sequence[Sequence[int]]) -> np.ndarray:
    """[rows, longest], each row continued with its last value, which changes no maximum and no causal attention."""
    longest = max(map(len, sequences))
    return np.array([[*row, *[row[-1]] * (longest - len(row))] for row in sequences], dtype=np.int64)


class TokenTree:
    """The distinct prefixes of some rows. A node is one token after one prefix.

    Each node is owned by the first row that reaches it, so a row's own nodes are the end of its path.
    """

    def __init__(self, sequences: Iterable[Sequence[int]]) -> None:
        nodes: dict[tuple[int, int], int] = {}
        paths, owned = [], []
        for sequence in sequences:
            before, node, path = len(nodes), -1, []
            for token in sequence:
                node = nodes.setdefault((node, token), len(nodes))
                path.append(node)
            paths.append(path)
            owned.append(len(nodes) - before)
        self.paths = pad(paths)  # [rows, longest]: the node at each position
        self.lengths = np.array([len(path) for path in paths])  # [rows]
        self.owned = np.array(owned)  # [rows]
        self.owners = np.repeat(np.arange(len(paths)), owned)  # [nodes]
        self.positions = np.arange(len(nodes)) + (self.lengths - np.cumsum(owned))[self.owners]  # [nodes]
        self.tokens = np.array([token for _, token in nodes], dtype=np.int64)  # [nodes]


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differing, min(len(first), len(second)))


def tree_order(sequences: Sequence[Sequence[int]]) -> list[int]:
    """Row numbers, with rows that share a prefix next to each other."""
    return sorted(range(len(sequences)), key=lambda row: tuple(sequences[row]))


def next_batch(sequences: Sequence[Sequence[int]], order: Sequence[int], start: int, budget: int) -> list[int]:
    """The rows from `order[start]` on whose tree has at most `budget` nodes, and at least one row.

    A first row that fills the budget alone still leaves a quarter of it, so that its other endings can share it.
    """
    rows: list[int] = []
    budget = max(budget, len(sequences[order[start]]) + budget // 4)
    for index in range(start, min(len(order), start + budget)):
        sequence = sequences[order[index]]
        budget -= len(sequence) - (shared_length(sequences[rows[-1]], sequence) if rows else 0)
        if rows and budget < 0:
            break
        rows.append(order[index])
    return rows
