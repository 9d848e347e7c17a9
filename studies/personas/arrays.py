"""A run's arrays, which its shards store in pieces."""

import io

import numpy as np

from studies.personas.models import StoredArray
from workers.attempt import Attempt
from workers.files import open_file
from workers.models import Run


def store(attempt: Attempt, first: int = 0, **arrays: np.ndarray) -> list[StoredArray]:
    """Writes the files, and returns the rows for the shard's output."""
    rows = []
    for name, array in arrays.items():
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        path = attempt.save_file(f"{name}.npy", buffer.getvalue())
        rows.append(StoredArray(run=attempt.run, name=name, first=first, path=path))
    return rows


def fetch(run: Run | int, name: str) -> np.ndarray:
    pieces = []
    for path in StoredArray.objects.filter(run=run, name=name).values_list("path", flat=True):
        with open_file(path) as file:
            pieces.append(np.load(io.BytesIO(file.read()), allow_pickle=False))
    return np.concatenate(pieces)
