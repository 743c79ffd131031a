"""Jobs in real processes: local ones, and Dask's on the loopback interface."""

import io
import json
import os
import signal
import socket
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from fakes import SVRT
from gap_agents import BenchmarkConfig, benchmark, workers
from gap_agents.benchmarking.cells import Cell, _path
from gap_agents.workers import Workers
from gap_env import InputError
from gap_env.messages import tell
from tiny import tiny_reasoner, wait_for

requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="it uses process groups and SIGKILL")

# Logs each cell that a worker begins. The worker that begins its third hangs there, to be killed.
PRELOAD = """
import json, os, time
from gap_agents.benchmarking.cells import Scorer

def score(scorer, cell, score=Scorer.__call__, begun=[]):
    begun.append(cell)
    with open({log!r}, "a") as log:
        log.write(json.dumps([os.getpid(), *vars(cell).values()]) + "\\n")
    if len(begun) == 3:
        try:
            os.symlink(str(os.getpid()), {victim!r})
            time.sleep(600)
        except FileExistsError:
            pass
    return score(scorer, cell)

def dask_setup(worker):
    Scorer.__call__ = score
"""

JOBS = """
import dataclasses, os, sys, time, types
from pathlib import Path
from gap_cli import main
from gap_agents import workers
from gap_env import InputError

def work(job):
    Path(f"{os.getpid()}.pid").touch()
    while len(list(Path().glob("*.pid"))) < 2:
        time.sleep(0.05)
    if job == "error":
        raise InputError("That job is wrong.")
    if job == "death":
        os.kill(os.getpid(), 9)
    time.sleep(600)

@dataclasses.dataclass
class Command:
    def __call__(self):
        workers.Workers(workers=2).run_all(work, ["wait", sys.argv[1], "wait"], "Working")

# With no guard for __main__, which a user's script may lack too.
sys.modules["gap_cli.reproduce"] = types.SimpleNamespace(Reproduce=Command)
sys.exit(main.main(["reproduce"]))
"""


@contextmanager
def started(*arguments, **options):
    """Python in a process group of its own, as a terminal would start it."""
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def begun(log):
    return [(process, Cell(*cell)) for process, *cell in map(json.loads, log.read_text().splitlines())]


def gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@requires_posix
def test_a_cluster_that_loses_a_worker_gives_the_same_numbers_and_repeats_no_finished_cell(
    tmp_path, monkeypatch, no_figures
):
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere, and must find the reasoner all the same
    (elsewhere := tmp_path / "elsewhere").mkdir()
    log, victim, address, preload = (tmp_path / name for name in ("log", "victim", "dask.json", "preload.py"))
    preload.write_text(PRELOAD.format(log=str(log), victim=str(victim)))
    options = BenchmarkConfig(
        env=SVRT, reasoner=tiny_reasoner("run"), budgets=(1, 2), size=12, out=Path("here")
    )
    expected = benchmark(options).rows
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", address]
    worker = [
        "worker",
        *common,
        "--no-nanny",
        "--nthreads",
        1,
        "--preload",
        preload,
        "--local-directory",
        ".",
    ]
    with ThreadPoolExecutor(1) as thread, ExitStack() as cluster:
        for arguments in (["scheduler", *common, "--port", 0], worker, worker):
            cluster.enter_context(started("-m", "dask", *arguments, cwd=elsewhere))
        wait_for(lambda: address.exists() and address.read_text().endswith("}"))
        assert json.loads(address.read_text())["address"].startswith("tcp://127.0.0.1:")
        options = replace(options, out=Path("there"), scheduler=str(address))
        running = thread.submit(benchmark, options)
        wait_for(lambda: victim.is_symlink() or (running.done() and running.result()))
        pid, kept = int(victim.readlink().name), tmp_path / "there/cells"
        *finished, lost = [cell for process, cell in begun(log) if process == pid]
        wait_for(lambda: all(_path(kept, cell).exists() for cell in finished))
        os.kill(pid, signal.SIGKILL)
        assert running.result(240).rows == expected
        counts = Counter(cell for _, cell in begun(log))
        assert [cell for cell, count in counts.items() if count > 1] == [lost]
        assert len(counts) == len(list(kept.iterdir()))
    assert benchmark(replace(options, resume=True)).rows == expected  # with nothing left for the cluster


@requires_posix
@pytest.mark.parametrize(
    ("trouble", "code", "message"),
    [
        ("ctrl-c", 130, "Interrupted. To go on, run the same command again."),
        ("error", 1, "error: That job is wrong."),
        ("death", 1, "error: A worker died"),
        ("kill", -9, ""),
    ],
)
def test_trouble_ends_every_local_worker_at_once_with_one_message(trouble, code, message, tmp_path):
    (tmp_path / "jobs.py").write_text(JOBS)
    with started("jobs.py", trouble, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: len(list(tmp_path.glob("*.pid"))) == 2 or process.poll() is not None)
        if trouble == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
        elif trouble == "kill":
            process.kill()
        errors = process.communicate(timeout=240)[1]
        assert process.returncode == code and message in errors and "Traceback" not in errors
        wait_for(lambda: all(gone(int(path.stem)) for path in tmp_path.glob("*.pid")))


@pytest.mark.parametrize(("seconds", "handed_over"), [(0.1, []), (3, [2, 3, 4, 5, 6, 7])])
def test_light_jobs_go_to_processes_only_when_that_pays(seconds, handed_over, monkeypatch):
    clock, handed = [0], []

    def work(job):
        clock[0] += seconds if job else 30
        return -job

    def on_cores(count, work, calls):
        handed.extend(calls)
        return ((number, work(job)) for number, job in reversed(calls.items()))

    monkeypatch.setattr(workers, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(workers, "_on_cores", on_cores)
    monkeypatch.setattr(workers.torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(workers.torch, "set_num_threads", int)
    assert Workers().run_all(work, range(8), "", light=True) == [-job for job in range(8)]
    assert handed == handed_over


def test_a_missing_scheduler_or_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_PATIENCE", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{deaf.getsockname()[1]}", str(tmp_path / "absent.json")):
            with pytest.raises(InputError, match="Cannot reach the scheduler"):
                Workers(scheduler=address).run_all(abs, [1], "")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match='extra "lab"'):
        Workers(scheduler=address).run_all(abs, [1], "")


def test_worker_prints_any_class_name_under_cp1252(monkeypatch):
    monkeypatch.setattr(io, "text_encoding", lambda encoding, *_: encoding or "cp1252")
    assert workers._remote(lambda name: tell(name) or name)("koło") == "koło"
