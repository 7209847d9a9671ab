"""Where a network runs, and in what precision."""

import ctypes
import platform

import torch

from skyshift.errors import SkyshiftError


def pick_device(name: str | None) -> torch.device:
    """The named device, or the best that the machine has."""
    best = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        device = torch.device(name) if name else best
    except RuntimeError as error:
        raise SkyshiftError(f"--device {name}: use cpu, cuda, cuda:N or mps.") from error
    if device.type == "cpu":
        _keep_freed_memory()
    elif device.type != best.type or (device.index or 0) >= torch.accelerator.device_count():
        raise SkyshiftError(f"--device {name}: this machine has no such device. Use {best.type}.")
    return device


def has_fast_bf16(device: torch.device) -> bool:
    """Without instructions of its own, bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _keep_freed_memory() -> None:
    # glibc hands each large tensor back to the kernel, and faults it in again on the next pass.
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 1 << 29)
        libc.mallopt(mmap_threshold, 1 << 27)
