"""Independent jobs, on this machine's cores or on a Dask cluster."""

import json
import multiprocessing
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent import futures
from contextlib import chdir, closing, contextmanager, nullcontext, redirect_stderr
from dataclasses import dataclass
from functools import lru_cache, partial
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Lock, Thread
from typing import Any, TypeVar

import cloudpickle
import loky
import torch

from gap_env import InputError, registry
from gap_env.errors import require_count
from gap_env.messages import progress_bar
from gap_env.outputs import expand_path

Job = TypeVar("Job")
Result = TypeVar("Result")
Finished = Generator[tuple[int, Result], None, None]
"""Numbered results, as they come."""

_PATIENCE = 10
"""Seconds to wait for a scheduler."""
_START_UP = 5
"""About the seconds that a process takes to import torch and load a model."""
_ONE_JOB = Lock()


@dataclass(frozen=True, kw_only=True)
class Workers:
    """Where jobs run."""

    workers: int | None = None
    """Local processes. By default one for each core, or one in all on a GPU."""
    scheduler: str | None = None
    """A Dask scheduler's address, such as tcp://node:8786, or its scheduler file. Its workers must see the
    same folders."""

    def __post_init__(self) -> None:
        if self.workers is not None:
            require_count("workers", self.workers)

    def run_all(
        self,
        work: Callable[[Job], Result],
        jobs: Sequence[Job],
        description: str,
        keep: Callable[[Job, Result], object] = lambda job, result: None,
        light: bool = False,
        gpu: bool = False,
    ) -> list[Result]:
        """Results in the order of `jobs`. A job whose Dask worker dies is run again, so it must allow that.

        `keep` gets each result as it comes, in this process. `light` jobs may be over in a moment, so
        processes are started only once that seems to pay. Jobs on a `gpu` take turns by default.
        """
        # Torch has counted the cores that this process may use, and heeds OMP_NUM_THREADS.
        count = self.workers or (1 if gpu else torch.get_num_threads())
        calls = dict(enumerate(jobs))
        results: dict[int, Result] = {}
        shown = True
        if jobs and self.scheduler:
            finished = _on_cluster(self.scheduler, work, calls)
        elif light and (self.workers is None or count == 1):
            finished = _here_at_first(count, work, calls)
        elif min(count, len(jobs)) > 1:
            finished = _on_cores(count, work, calls)
        else:  # with every thread, and the job's own progress bar
            finished, shown = ((number, work(job)) for number, job in calls.items()), False
        with closing(finished), progress_bar() if shown else nullcontext() as bar:
            for number, result in (
                bar.track(finished, len(jobs), description=description) if bar else finished
            ):
                keep(jobs[number], result)
                results[number] = result
        return [results[number] for number in calls]


def _here_at_first(count: int, work: Callable[[Job], Result], calls: Mapping[int, Job]) -> Finished[Result]:
    left, seconds = dict(calls), list[float]()
    for number, job in calls.items():
        # The first call has compiled and loaded things, so it says little about the others.
        ahead = len(left) * sum(seconds[1:]) / max(len(seconds) - 1, 1)
        if ahead * (1 - 1 / min(count, len(left))) > _START_UP and _travels(work):
            yield from _on_cores(count, work, left)
            return
        started = time.monotonic()
        with _one_thread():
            result = work(job)
        seconds.append(time.monotonic() - started)
        del left[number]
        yield number, result


def _on_cores(count: int, work: Callable[[Job], Result], calls: Mapping[int, Job]) -> Finished[Result]:
    """Loky's processes do not run the caller's script again, so it needs no `if __name__ == "__main__"`."""
    remote, (theirs, ours) = _remote(work), multiprocessing.Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(min(count, len(calls)), initializer=_hold_on, initargs=(theirs,))
    try:
        with _deaf_children():
            numbers = {pool.submit(remote, job): number for number, job in calls.items()}
        for future in futures.as_completed(numbers):
            yield numbers[future], future.result()
    except futures.BrokenExecutor as error:
        raise InputError(
            "A worker died, perhaps for want of memory. Finished jobs are kept. Try fewer --workers."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)
        ours.close()
        theirs.close()


def _hold_on(lifeline: Connection) -> None:
    """End this worker, even within a job, once the command closes its end of the pipe or is killed."""

    def wait() -> None:
        try:
            lifeline.poll(None)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=wait, daemon=True).start()


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Ctrl-C reaches all of a command's processes, and those still starting would print tracebacks."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _on_cluster(address: str, work: Callable[[Job], Result], calls: Mapping[int, Job]) -> Finished[Result]:
    try:
        import distributed
    except ImportError as error:
        raise InputError('A scheduler needs the extra "lab": pip install ".[lab]".') from error
    dask: Any = distributed
    remote = _remote(work)
    try:
        is_file = address.endswith(".json") or expand_path(address).is_file()
        found = json.loads(expand_path(address).read_bytes())["address"] if is_file else address
        client = dask.Client(found, timeout=_PATIENCE)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"Cannot reach the scheduler {address}: {error}") from error
    with client:
        if not client.nthreads():
            print(f"Waiting for workers to join {found}.", file=sys.stderr)
        # In a partial, since Dask would take a job apart in search of its own tasks.
        numbers = {client.submit(partial(remote, job), pure=False): number for number, job in calls.items()}
        try:
            for future in dask.as_completed(numbers):
                number, result = numbers.pop(future), future.result()
                future.release()  # or Dask would compute it again if the worker that holds it died
                yield number, result
        except dask.KilledWorker as error:
            raise InputError(
                "Several workers died on the same job, perhaps for want of memory. Finished jobs are kept."
            ) from error
        except futures.CancelledError as error:
            raise InputError(f"Lost the scheduler {found}. Finished jobs are kept.") from error


def _remote(work: Callable[[Job], Result]) -> Callable[[Job], Result]:
    """`work` for another process, together with all that this one has imported and registered."""
    added = {group: each.added() for group, each in registry.GROUPS.items()}
    try:
        packed = cloudpickle.dumps((added, work))
    except (AttributeError, TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"One of your objects cannot be sent to workers ({error}). Use workers=1."
        ) from error
    return partial(_as_worker, packed, tuple(registry.IMPORTED), Path.cwd())


def _travels(work: Callable[[Job], Result]) -> bool:
    try:
        _remote(work)
    except InputError:
        return False
    return True


@lru_cache(maxsize=1)
def _unpacked(packed: bytes, modules: tuple[str, ...]) -> Callable[[Any], Any]:
    """Kept for the next job, with whatever it has loaded."""
    for module in modules:
        registry.import_registrations(module)
    added, work = pickle.loads(packed)
    for group, entries in added.items():
        registry.GROUPS[group].update(entries)
    unpacked: Callable[[Any], Any] = work
    return unpacked


def _as_worker(packed: bytes, modules: tuple[str, ...], folder: Path, job: Any) -> Any:
    """In the command's working folder, and without a progress bar of its own.

    A Dask worker may have several threads, but its jobs take turns, since they share torch's random stream.
    """
    with (
        _ONE_JOB,
        _one_thread(),
        chdir(folder) if folder.is_dir() else nullcontext(),
        Path(os.devnull).open("w", encoding="utf-8", errors="backslashreplace") as nowhere,
        redirect_stderr(nowhere),
    ):
        return _unpacked(packed, modules)(job)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Workers share the cores. Torch's rounding also depends on the number of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
