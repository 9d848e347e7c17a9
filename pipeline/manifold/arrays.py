"""Reads and checks arrays in the layouts of the paper's code release."""

from pathlib import Path

import numpy as np

from pipeline.errors import TriadError

MIN_PERSONAS, MAX_PERSONAS = 12, 50_000
MAX_WIDTH, MAX_TRIPLETS = 32_768, 1_000_000


def read_array(path: Path, what: str, *shapes: str) -> np.ndarray:
    """A .npy file of numbers, mapped rather than read. A shape names its axes, such as "personas x width"."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise TriadError(f"{path} can't be read: {error.strerror}.") from error
    except (ValueError, EOFError, SyntaxError) as error:
        raise TriadError(f"{path.name} is not a whole .npy file of numbers. Write it with numpy.save.") from error
    if array.dtype.kind not in "fiu":
        raise TriadError(f"{path.name} holds {array.dtype}, and {what} must be real numbers.")
    if array.ndim not in [shape.count(" x ") + 1 for shape in shapes] or not array.size:
        raise TriadError(f"{path.name} has the shape {array.shape}, and {what} need {' or '.join(shapes)}.")
    return array


def check_finite(array: np.ndarray, what: str) -> None:
    if bad := [row for row, values in enumerate(array) if not np.isfinite(values).all()]:
        rows = ", ".join(map(str, bad[:5])) + (f" and {len(bad) - 5:,} more" if len(bad) > 5 else "")
        raise TriadError(f"{what} hold NaN or infinity, in row {rows} (counting from 0). Mend or remove those rows.")


def check_size(personas: int, width: int) -> None:
    if personas > MAX_PERSONAS or width > MAX_WIDTH:
        raise TriadError(
            f"There are {personas:,} vectors of width {width:,}, and the limit is {MAX_PERSONAS:,} of {MAX_WIDTH:,}."
        )


def read_vectors(path: Path, neutral: Path | None = None) -> np.ndarray:
    """Persona vectors as they are, or made from each probe's response less the neutral one."""
    array = read_array(path, "vectors", "personas x width", "personas x probes x width")
    check_size(len(array), array.shape[-1])
    if (array.ndim == 3) != bool(neutral):
        raise TriadError("Responses (personas x probes x width) and neutral responses (probes x width) go together.")
    if neutral:
        base = read_array(neutral, "neutral responses", "probes x width")
        if base.shape != array.shape[1:]:
            raise TriadError(f"{neutral.name} has the shape {base.shape}, and the responses need {array.shape[1:]}.")
        check_finite(base, "The neutral responses")
        array = array.mean(1, dtype=np.float64) - base.mean(0, dtype=np.float64)
    check_finite(array, "The vectors")
    return np.array(array, dtype=np.result_type(array, np.float32))


def read_triplets(path: Path, personas: int) -> np.ndarray:
    """Rows of anchor, positive and negative."""
    array = read_array(path, "triplets", "triplets x 3")
    if array.shape[1] != 3 or len(array) > MAX_TRIPLETS:
        raise TriadError(
            f"{path.name} has the shape {array.shape}. It needs 3 columns and at most {MAX_TRIPLETS:,} rows."
        )
    if len(bad := np.flatnonzero(~np.isin(array, np.arange(personas)).all(1))):
        raise TriadError(
            f"Row {bad[0]} of {path.name} is {array[bad[0]]}, and personas count from 0 to {personas - 1}."
        )
    if len(bad := np.flatnonzero((array == np.roll(array, 1, 1)).any(1))):
        raise TriadError(f"Row {bad[0]} of {path.name} is {array[bad[0]]}, and a triplet needs three personas.")
    return np.array(array, dtype=np.int64)


def read_answers(personas: int, choices: Path | None, embeddings: Path | None) -> tuple[np.ndarray, np.ndarray]:
    """The option chosen for each forced-choice question, and a unit embedding of the reply to each open one."""
    chosen = read_array(choices, "choices", "personas x questions") if choices else np.zeros((personas, 0))
    said = (
        read_array(embeddings, "embeddings", "personas x questions x width")
        if embeddings
        else np.zeros((personas, 0, 1))
    )
    for what, array in (("choices", chosen), ("embeddings", said)):
        if len(array) != personas:
            raise TriadError(f"There are {what} for {len(array):,} personas, and vectors for {personas:,}.")
        check_finite(array, f"The {what}")
    if (chosen != np.round(chosen)).any():
        raise TriadError("Choices must be whole numbers: the option that each persona chose.")
    lengths = np.linalg.norm(said := said.astype(np.float32), axis=-1, keepdims=True)
    if not lengths.all():
        raise TriadError(f"An embedding in row {np.argwhere(lengths == 0)[0, 0]} is zero, so it has no direction.")
    return chosen.astype(np.int64), said / lengths
