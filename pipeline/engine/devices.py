"""Chooses the device and the dtype, and knows what running out of memory looks like on each."""

import torch

from pipeline.errors import TriadError

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def choose_device(name: str = "auto") -> torch.device:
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


def is_out_of_memory(error: BaseException) -> bool:
    # The CPU and MPS allocators raise a plain RuntimeError.
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and any(text in str(error) for text in ("out of memory", "allocate memory"))
    )
