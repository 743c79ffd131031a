"""Training survives Ctrl-C, SIGKILL and a full disk."""

import json
import resource
import shutil
import signal
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fakes import SVRT
from gap_cli.main import main
from gap_cli.train import Train, train
from gap_env import InputError
from gap_reasoners.storage import checkpoints, runs
from gap_reasoners.training.optimiser import JointOptimiser
from tiny import TINY, kills, wait_for

SMALL = "--steps 4 --batch 2 --val-size 2 --glimpses 2"


@pytest.fixture(autouse=True)
def on_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


def outcome(folder):
    files = sorted(path.name for path in folder.iterdir() if "tfevents" not in path.name)
    metrics = json.loads((folder / runs.METRICS).read_bytes()) | {"seconds": 0}
    return files, metrics, (folder / runs.WEIGHTS).read_bytes()


def test_a_kill_at_any_moment_loses_only_the_steps_since_the_checkpoint(tmp_path, monkeypatch):
    options = Train(env=SVRT, out=tmp_path / "run", layers=1, **TINY)
    with kills(options.out) as copies:
        train(options)
    updates, update = [], JointOptimiser.update
    monkeypatch.setattr(JointOptimiser, "update", lambda *given: updates.append(1) or update(*given))
    (empty := tmp_path / "empty").mkdir()
    assert any(not (copy / runs.SETTINGS).exists() for copy in copies) and len(copies) > 10
    for copy in [empty, *copies]:
        updates.clear()
        done = 2 if runs.finished(copy) else (checkpoints.read_progress(copy) or {"step": 0})["step"]
        train(replace(options, out=copy, resume=True))
        assert outcome(copy) == outcome(options.out) and len(updates) == 2 - done


@pytest.mark.parametrize(
    "command",
    [
        ["train", SVRT, *SMALL.split(), "--explore", "0.5", "--train-size", "3"],
        ["train", SVRT, *SMALL.split(), "--core", "symbolic", "--agent", "mixture"],
        ["train", SVRT, *SMALL.split(), "--model", "abstractor"],
        ["train-joint", f"{SVRT} {SMALL}", f"GAP-ART-v0 {SMALL} --entry 3", "--sharing", "both"],
    ],
    ids=["explore", "symbolic", "convolutions", "joint"],
)
def test_after_ctrl_c_a_run_says_how_to_go_on_and_ends_the_same(command, tmp_path, monkeypatch, capsys):
    last, save, update, updates = [], checkpoints.Checkpoint.save, JointOptimiser.update, []

    def remember(checkpoint, progress):  # since the best weights may date from before the interruption
        save(checkpoint, progress)
        last[:] = [runs.encode(checkpoint.modules.state_dict())]

    def interrupt(*given):
        updates.append(1)
        if len(updates) == 3:
            signal.raise_signal(signal.SIGINT)
        return update(*given)

    monkeypatch.setattr(checkpoints.Checkpoint, "save", remember)
    assert main([*command, "--out", str(tmp_path / "whole")]) == 0
    whole, command = last[0], [*command, "--out", str(tmp_path / "broken")]
    monkeypatch.setattr(JointOptimiser, "update", interrupt)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        assert main(command) == 130 and "same command with --resume" in capsys.readouterr().err
    finally:
        signal.signal(signal.SIGINT, handler)
    assert main(command) == 1 and "add --resume" in capsys.readouterr().err
    assert main([*command, "--resume"]) == 0
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole") and last[0] == whole
    curves = [EventAccumulator(str(tmp_path / run)).Reload() for run in ("whole", "broken")]
    first, second = ([(e.step, e.value) for e in curve.Scalars("validation/SVRT")] for curve in curves)
    assert first == second


@pytest.fixture(params=["tmpfs", "file size limit"])
def room(request, tmp_path):
    """Within `room(size)`, only so many bytes fit: in all of `tmp_path`, or in each file."""

    def mount(options):
        command = ["mount", "-t", "tmpfs", "-o", options, "tmpfs", tmp_path]
        return subprocess.run(command, capture_output=True).returncode == 0

    @contextmanager
    def small_disk(size):
        assert mount(f"remount,size={size}")
        yield
        assert mount("remount,size=64m")

    @contextmanager
    def small_files(size):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    if request.param != "tmpfs":
        yield small_files
        return
    if not (shutil.which("mount") and mount("size=64m")):
        pytest.skip("this user cannot mount a file system")
    yield small_disk
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_stops_training_cleanly_and_it_goes_on_later(room, tmp_path, tmp_path_factory, capsys):
    whole, command = tmp_path_factory.mktemp("whole"), ["train", SVRT, *SMALL.split(), "--out"]
    assert main([*command, str(whole)]) == 0
    weights, threads = (whole / runs.WEIGHTS).stat().st_size, threading.active_count()
    # Too little for the events, for a checkpoint and, on a disk, for a second checkpoint.
    for size in (4096, weights, 4 * weights):
        with room(size):
            code = main([*command, str(tmp_path / "run"), "--resume"])
        errors = capsys.readouterr().err
        assert ("Make room" in errors) == (code == 1) and "Traceback" not in errors
        assert (code == 1 or size > weights) and not list(tmp_path.rglob("*.partial"))
    assert main([*command, str(tmp_path / "run"), "--resume"]) == 0
    assert outcome(tmp_path / "run") == outcome(whole)
    wait_for(lambda: threading.active_count() <= threads)


def test_resume_refuses_other_settings_other_folders_and_a_second_writer(tmp_path):
    options = Train(env=SVRT, out=tmp_path / "run", resume=True, **TINY)
    train(options)
    with pytest.raises(InputError, match="steps was 2, not 3"):
        train(replace(options, steps=3))
    (tmp_path / ".lock").touch()
    with pytest.raises(InputError, match="nothing is overwritten"):
        train(replace(options, out=tmp_path))
    with runs.writing(tmp_path / "held", "reasoner", {}, False), pytest.raises(InputError, match="Another"):
        train(replace(options, out=tmp_path / "held"))
    runs.reopen(options.out)
    (options.out / runs.CHECKPOINT).write_bytes(b"half a file")
    with pytest.raises(InputError, match="is damaged"):
        train(options)
