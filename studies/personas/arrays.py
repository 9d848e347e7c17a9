"""A run's arrays, which its shards store in pieces."""

import io

import numpy as np
from django.core.files.storage import default_storage

from pipeline.errors import TriadError
from studies.personas.models import StoredArray
from workers.attempt import Attempt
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
        try:
            with default_storage.open(path) as file:
                pieces.append(np.load(file, allow_pickle=False))
        except FileNotFoundError as error:
            raise TriadError(f"The file {path} is missing. Give every process the same TRIAD_HOME.") from error
    return np.concatenate(pieces)
