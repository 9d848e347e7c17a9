"""One forward pass that starts, adds, keeps and stops at chosen blocks. It leaves no hook behind."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from torch import Tensor, nn

from pipeline.engine.model import Engine


class _DeepEnough(Exception):
    """Ends a pass after the last block that anyone reads."""


@contextmanager
def _edited(block: nn.Module, edit: Callable[[Tensor], Tensor]) -> Iterator[None]:
    def hook(module: nn.Module, inputs: object, output: Any) -> Any:
        return (edit(output[0]), *output[1:]) if isinstance(output, tuple | list) else edit(output)

    with block.register_forward_hook(hook):
        yield


@contextmanager
def adding(engine: Engine, addends: Mapping[int, Callable[[], Tensor]]) -> Iterator[None]:
    """Adds to the outputs of blocks, in each pass made inside."""

    def add(addend: Callable[[], Tensor], hidden: Tensor) -> Tensor:
        return hidden + addend().to(hidden)

    with ExitStack() as stack:
        for layer, addend in addends.items():
            stack.enter_context(_edited(engine.blocks[layer], partial(add, addend)))
        yield


@contextmanager
def keeping(engine: Engine, layers: Collection[int], *, stop: bool = True) -> Iterator[dict[int, Tensor]]:
    """Collects the outputs of blocks. With `stop`, it ends the pass after the deepest."""
    kept: dict[int, Tensor] = {}

    def keep(layer: int, hidden: Tensor) -> Tensor:
        kept[layer] = hidden.flatten(0, 1).to(engine.device)
        if stop and layer == max(layers):
            raise _DeepEnough
        return hidden

    with ExitStack() as stack, suppress(_DeepEnough):
        for layer in layers:
            stack.enter_context(_edited(engine.blocks[layer], partial(keep, layer)))
        yield kept


@contextmanager
def resuming(engine: Engine, layer: int, hidden: Tensor) -> Iterator[None]:
    """Skips the blocks up to `layer`, whose output is already known."""
    skipped = engine.blocks[: layer + 1]
    try:
        for block in skipped:
            block.forward = lambda *args, **kwargs: hidden
        yield
    finally:
        for block in skipped:
            vars(block).pop("forward", None)
