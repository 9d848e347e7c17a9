"""The one internal form of an SAE. Any scaling or centring of the input is folded into the weights."""

import json
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor

from pipeline.errors import TriadError
from pipeline.linear import fast_linear


@dataclass(frozen=True, eq=False)
class Sae:
    """f = gate(x @ encoder.T + encoder_bias) and x ≈ f @ decoder + decoder_bias, on the output of block `layer`.

    The gate keeps values above `threshold` (JumpReLU; zeros give ReLU), and with `k` only a token's k largest.
    """

    layer: int
    encoder: Tensor  # [features, width]
    encoder_bias: Tensor  # [features]
    decoder: Tensor  # [features, width]
    decoder_bias: Tensor  # [width]
    threshold: Tensor  # [features], not negative
    phi: Tensor  # [features]: each feature's maximum activation, in the units of f
    phi_source: str
    k: int | None = None

    @cached_property
    def _linear(self) -> Callable[[Tensor], Tensor]:
        return fast_linear(self.encoder, self.encoder_bias)

    def _gate(self, values: Tensor) -> Tensor:
        return torch.where(values > self.threshold, values, 0)

    def _before_threshold(self, hidden: Tensor) -> Tensor:
        values = self._linear(hidden.float())  # half precision flips features near the threshold
        if self.k is None:
            return values
        top = values.topk(self.k, sorted=False)
        return values.zero_().scatter_(-1, top.indices, top.values)

    def encode(self, hidden: Tensor) -> Tensor:
        """[tokens, width] -> [tokens, features]"""
        return self._gate(self._before_threshold(hidden))

    def decode(self, activations: Tensor) -> Tensor:
        """[tokens, features] -> [tokens, width]"""
        return activations @ self.decoder + self.decoder_bias

    def max_pool(self, hidden: Tensor, texts: Tensor) -> Tensor:
        """Each text's maximum of each feature (triad paper, eq. 3). `texts` [texts, tokens] indexes `hidden`.

        The gate never lowers a larger value, so it is applied once per text, after the maximum.
        """
        values = self._before_threshold(hidden)
        pooled = values.index_select(0, texts[:, 0])
        for tokens in texts.T[1:]:
            torch.maximum(pooled, values.index_select(0, tokens), out=pooled)
        return self._gate(pooled)

    def steering_vector(self, index: int) -> Tensor:
        """phi x decoder direction: what alpha = 1 adds to the residual stream (triad paper, eq. 6)."""
        if not self.phi[index] > 0:
            raise TriadError(
                f"Feature {index} of layer {self.layer} has no maximum activation ({self.phi_source}), so steering "
                "would add nothing. Measure phi on texts where the feature fires."
            )
        return (self.phi[index] * self.decoder[index]).cpu()

    def _fields(self, *, tensors: bool) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, Tensor) == tensors}

    def to(self, device: torch.device) -> Self:
        return replace(self, **{name: tensor.to(device) for name, tensor in self._fields(tensors=True).items()})

    def to_bytes(self) -> bytes:
        """A safetensors file, the same bytes for the same SAE."""
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self._fields(tensors=True).items()}
        return safetensors.torch.save(tensors, {"triad_sae": json.dumps(self._fields(tensors=False))})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        return cls(**json.loads(header["__metadata__"]["triad_sae"]) | safetensors.torch.load(data))
