"""Chooses the device and the dtype, and knows what running out of memory looks like on each."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from pipeline.errors import TriadError

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
WEIGHTS_SHARE = 0.85


def choose_devices(names: str = "auto") -> list[torch.device]:
    """One device, or several cards with commas between them."""
    devices = list(dict.fromkeys(_device(name.strip()) for name in names.split(",")))
    if len(devices) > 1 and any(each.type != "cuda" for each in devices):
        raise TriadError("Only CUDA cards can share a model. Name them as cuda:0,cuda:1.")
    return devices


def choose_device(names: str = "auto") -> torch.device:
    """The first of them."""
    return choose_devices(names)[0]


def placement(devices: list[torch.device]) -> dict[str, Any]:
    """Arguments of `from_pretrained`. Several cards share the layers, and each keeps some room to work in."""
    if len(devices) == 1:
        return {"device_map": devices[0]}
    room = {each.index: int(WEIGHTS_SHARE * torch.cuda.mem_get_info(each)[0]) for each in devices}
    return {"device_map": "balanced", "max_memory": room}


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise TriadError(f"The device “{name}” can't be used here. Choose auto, cpu, mps or cuda:N.") from error


def choose_dtype(device: torch.device, name: str = "auto") -> torch.dtype:
    """bfloat16 on an accelerator that has it, else float32. Never float16 unasked: residual streams overflow it."""
    if name != "auto":
        return DTYPES[name]
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    if device.type == "mps" and torch.backends.mps.is_macos_or_newer(14, 0):
        return torch.bfloat16
    return torch.float32


def default_token_budget(device: torch.device) -> int:
    """Tokens in one pass: a CPU is fastest while activations fit its cache, and a GPU needs many to be busy."""
    return 8192 if device.type == "cuda" else 1024


@contextmanager
def tf32_products(allowed: bool) -> Iterator[None]:
    usual = torch.backends.cuda.matmul.fp32_precision
    try:
        if allowed:
            torch.backends.cuda.matmul.fp32_precision = "tf32"
        yield
    finally:
        if allowed:
            torch.backends.cuda.matmul.fp32_precision = usual


def is_out_of_memory(error: BaseException) -> bool:
    # The CPU and MPS allocators raise a plain RuntimeError.
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and any(text in str(error) for text in ("out of memory", "allocate memory"))
    )
