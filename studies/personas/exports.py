from collections.abc import Callable

from accounts.models import Study
from pipeline.streams import Rows

DATASETS: dict[str, Callable[[Study], Rows]] = {}
