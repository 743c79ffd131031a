"""How a network's work is spread over a processor's cores."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from torch import Tensor

_MOST_AT_ONCE = 4
"""More parts would only wait for the interpreter's lock."""


def side_by_side(work: Callable[[int], Tensor], parts: Sequence[int], device: torch.device) -> list[Tensor]:
    """Do the independent parts of a batch at once, each with its share of torch's threads.

    Small layers gain little from more threads each, and compiled kernels gain nothing.

    Args:
        work: Computes one part.
        parts: What it is called with.
        device: Where it computes. Only the CPU takes several parts at once.

    Returns:
        The results, in the order of `parts`.
    """
    threads = torch.get_num_threads()
    count = min(threads, len(parts), _MOST_AT_ONCE)
    if count == 1 or device.type != "cpu":
        return [work(part) for part in parts]
    try:
        with ThreadPoolExecutor(
            count, initializer=torch.set_num_threads, initargs=(threads // count,)
        ) as pool:
            return list(pool.map(work, parts))
    finally:
        torch.set_num_threads(threads)  # which new threads begin with


@contextmanager
def one_thread_in_workers() -> Iterator[None]:
    """Limit torch to one thread within this block, if this is a worker process.

    Workers share the cores, and a forked one would wait for ever on its parent's thread pool.
    """
    threads = torch.get_num_threads()
    if threads == 1 or multiprocessing.parent_process() is None:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
