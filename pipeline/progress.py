from collections.abc import Callable

Progress = Callable[[float], None]
"""Called often with the share of the work that is done. It may raise to stop the work."""


def silent(share: float) -> None:
    """The progress callback of a caller who does not watch."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """The callback for a step that takes the whole from `start` to `end`."""
    return lambda share: progress(start + (end - start) * share)
