"""Features' steering vectors, read without loading their SAE."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from accounts.memo import kept_while
from studies.features.models import Candidate, SaeFile
from workers.files import open_file


def decoder_rows(sae: SaeFile, indices: Sequence[int]) -> Iterator[np.ndarray]:
    """Only these rows are read, since an SAE can be a gigabyte and its storage need not be a folder."""
    with open_file(sae.path) as file:
        length = int.from_bytes(file.read(8), "little")
        decoder = json.loads(file.read(length))["decoder"]
        row_type = np.dtype(({"F32": "<f4"}[decoder["dtype"]], decoder["shape"][1]))
        for index in indices:
            file.seek(8 + length + decoder["data_offsets"][0] + index * row_type.itemsize)
            yield np.frombuffer(file.read(row_type.itemsize), row_type)[0]


@kept_while(lambda candidate: (candidate.sae.digest, candidate.index), 256)
def steering_vector(candidate: Candidate) -> np.ndarray:
    """What alpha = 1 adds, before it is turned toward the high pole (triad paper, eq. 6)."""
    (direction,) = decoder_rows(candidate.sae, [candidate.index])
    return np.asarray(np.float32(candidate.phi) * direction)
