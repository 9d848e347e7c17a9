"""How a dataset is declared. Its files, its page, its place in a release and its metadata all come from this."""

from collections.abc import Callable
from dataclasses import dataclass

from accounts.models import Study
from pipeline.streams import Columns, Kind, Rows


@dataclass(frozen=True)
class Dataset:
    about: str
    columns: Columns
    rows: Callable[[Study], Rows]

    do_not_call_in_templates = True

    def __call__(self, study: Study) -> Rows:
        return self.rows(study)


def dataset(about: str, /, **columns: Kind) -> Callable[[Callable[[Study], Rows]], Dataset]:
    """Declares a function that yields a study's rows, each with exactly these columns. `about` says what a row is.

    @dataset("A probe in use.", id=int, probe=str, options=[str], score={"value": float}, source=str)
    """
    return lambda rows: Dataset(about, columns, rows)
