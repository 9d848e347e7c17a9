"""Measures what a device can hold and how fast it multiplies matrices, in a fraction of a second."""

import time
from dataclasses import dataclass

import psutil
import torch

from pipeline.devices import choose_devices, choose_dtype
from pipeline.linear import fast_linear


@dataclass(frozen=True)
class Gauge:
    kind: str
    memory: int
    weight_bytes: int  # at the precision that it chooses by itself
    flops: float


@torch.inference_mode()
def gauge(names: str = "auto", repeats: int = 5) -> Gauge:
    devices = choose_devices(names)
    device, dtype = devices[0], choose_dtype(devices[0])
    memory, size = psutil.virtual_memory().total, 1024
    if device.type == "cuda":
        memory, size = sum(torch.cuda.get_device_properties(each).total_memory for each in devices), 8192
    matrix, times = torch.randn(size, size, device=device, dtype=dtype), []
    multiply = fast_linear(matrix, None)
    for _ in range(repeats):
        began = time.perf_counter()
        multiply(matrix)[0, 0].item()  # reading a value waits for the device
        times.append(time.perf_counter() - began)
    return Gauge(device.type, memory, dtype.itemsize, 2 * size**3 / min(times))
