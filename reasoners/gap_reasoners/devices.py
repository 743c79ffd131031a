"""Which device a network runs on, and at which precision."""

import multiprocessing
import os
from contextlib import AbstractContextManager
from typing import Any

import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor

from gap_env import InputError

_HAS_BFLOAT16 = bool(get_host_cpu_features().get("avx512bf16"))
BATCH_MULTIPLE = 64
_forked = False


def _note_fork() -> None:
    global _forked
    _forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def _is_forked_worker() -> bool:
    """Return whether this process is a fork. `_forked` misses a fork from before this module's import."""
    is_worker = multiprocessing.parent_process() is not None
    return _forked or (
        is_worker and multiprocessing.get_start_method(allow_none=True) in ("fork", "forkserver")
    )


def resolve_device(device: str | torch.device) -> torch.device:
    """The device of this name, if it can be used.

    "auto" is CUDA, then MPS, then the CPU. In a forked worker it is the CPU, since a GPU that the parent has
    used cannot be used there.
    """
    if device == "auto":
        if _is_forked_worker():
            return torch.device("cpu")
        return torch.device(
            "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
        )
    try:
        torch.empty(0, device=device)
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"Cannot use the device {device}: {reason}. Try auto or cpu.") from error
    return torch.device(device)


def fast_precision(device: torch.device, wanted: bool = True) -> AbstractContextManager[Any]:
    """Compute in bfloat16 on processors that have it, which is up to four times as fast.

    Args:
        device: Where the computation runs. Any but the CPU keeps single precision.
        wanted: With `False`, the block keeps single precision, even inside another such block.

    Returns:
        A context manager.
    """
    return torch.autocast("cpu", torch.bfloat16, enabled=wanted and _HAS_BFLOAT16 and device.type == "cpu")


def padded_batch(images: Tensor) -> Tensor:
    """Round a batch's size up, since torch prepares its convolutions anew for each size.

    Args:
        images: (image, channel, height, width).

    Returns:
        The same images, and after them blank ones up to a multiple of `BATCH_MULTIPLE`.
    """
    return torch.nn.functional.pad(images, (0, 0, 0, 0, 0, 0, 0, -len(images) % BATCH_MULTIPLE))


def keep_freed_memory() -> None:
    """Let each training step reuse the last one's memory, and not ask the system for it again page by page.

    glibc keeps free memory up to twice the largest block that has been freed, among blocks under 32 MiB
    (see M_MMAP_THRESHOLD in `man mallopt`). This frees such a block, unused. Elsewhere it changes nothing.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8, device="cpu")
