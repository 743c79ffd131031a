"""Runs that train in a moment, and the states in which a kill can leave them."""

import os
import shutil
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from fakes import SVRT
from gap_cli.train import Train, train

TINY = {"steps": 2, "batch": 4, "val_size": 2, "glimpses": 2}


def tiny_reasoner(out, env=SVRT, **flags):
    train(Train(env=env, out=Path(out), **TINY | flags))
    return str(out)


@contextmanager
def kills(folder):
    """Gives copies of `folder` from before each change to its files: what SIGKILL would have left there."""
    copies, busy = [], []

    def watched(function):
        def call(*arguments, **options):
            if folder.is_dir() and not busy:
                busy.append(True)
                copies.append(shutil.copytree(folder, folder.with_name(f"{folder.name}-{len(copies)}")))
                busy.clear()
            return function(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in ((Path, "open"), (Path, "unlink"), (os, "fsync")):
            patch.setattr(owner, name, watched(getattr(owner, name)))
        yield copies
    copies[:] = {_state(copy): copy for copy in copies}.values()


def _state(folder):
    files = [path for path in sorted(folder.rglob("*")) if "tfevents" not in path.name]
    return tuple((path.relative_to(folder), path.is_file() and hash(path.read_bytes())) for path in files)


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value
