"""The behavioural similarity test: its pilot filter, and the distance between two personas' answers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr

CHOICE, EMBEDDING, COMBINED = "choice", "embedding", "combined"
CHOICE_WEIGHT = 1 / 3


def choice_entropy(choices: np.ndarray) -> np.ndarray:
    """In nats, for each question of [personas, questions]."""
    return np.array([entr(np.bincount(column) / len(column)).sum() for column in choices.T])


def embedding_variance(embeddings: np.ndarray) -> np.ndarray:
    """The mean squared distance from the centre, for each question of [personas, questions, width] unit vectors."""
    return np.asarray(np.maximum(0, 1 - (embeddings.mean(0, dtype=np.float64) ** 2).sum(-1)))


@dataclass(frozen=True)
class Behaviour:
    choices: np.ndarray  # [personas, forced-choice questions]
    embeddings: np.ndarray  # [personas, open questions, width], of unit length

    def __len__(self) -> int:
        return len(self.choices)

    def of(self, personas: np.ndarray) -> "Behaviour":
        return Behaviour(self.choices[personas], self.embeddings[personas])

    @property
    def labels(self) -> list[str]:
        """The kinds of label that these answers give. The last is the main one."""
        parts = [name for name, each in ((CHOICE, self.choices), (EMBEDDING, self.embeddings)) if each.shape[1]]
        return [*parts, COMBINED] if len(parts) == 2 else parts

    def distances(self, rows: slice = slice(None)) -> dict[str, np.ndarray]:
        """From some personas to all, by kind of label: the share of differing choices, the mean cosine distance per
        question, and a third of the first with two thirds of the second."""
        found = {}
        if questions := self.choices.shape[1]:
            differing = sum(column[rows, None] != column for column in self.choices.T)
            found[CHOICE] = np.asarray(differing / questions)
        if questions := self.embeddings.shape[1]:
            flat = self.embeddings.reshape(len(self), -1)
            # Rounded, so that equal replies are equally near.
            found[EMBEDDING] = np.maximum(0, 1 - (flat[rows] @ flat.T).astype(float) / questions).round(6)
        if len(found) == 2:
            found[COMBINED] = CHOICE_WEIGHT * found[CHOICE] + (1 - CHOICE_WEIGHT) * found[EMBEDDING]
        return found
