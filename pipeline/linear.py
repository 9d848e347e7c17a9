"""Matrix products through oneDNN on the CPU. torch's default, MKL, leaves half of an AMD processor idle."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

PREPACK_LIMIT_BYTES = 4 * 2**30


def fast_linear(weight: Tensor, bias: Tensor | None, *, prepack: bool = True) -> Callable[[Tensor], Tensor]:
    """x -> x @ weight.T + bias, for inference. Prepacking is faster still, at the cost of a copy of the weight."""
    onednn = torch.ops.mkldnn
    usable = weight.device.type == "cpu" and torch.backends.mkldnn.is_available()
    if not usable or not (
        weight.dtype == torch.float32 or (weight.dtype == torch.bfloat16 and onednn._is_mkldnn_bf16_supported())
    ):
        return lambda x: nn.functional.linear(x, weight, bias)
    packed = onednn._reorder_linear_weight(weight.detach(), 256) if prepack else weight
    return lambda x: onednn._linear_pointwise(x, packed, bias, "none", [], "")


def speed_up_linears(model: nn.Module) -> None:
    small = sum(parameter.nbytes for parameter in model.parameters()) <= PREPACK_LIMIT_BYTES
    for module in model.modules():
        if type(module) is nn.Linear:
            module.forward = fast_linear(module.weight, module.bias, prepack=small)  # type: ignore[assignment]
