"""The caches of data and of compiled code: shared by processes, damaged, full and read-only."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gap_env
from fakes import run_python
from gap_env import InputError
from gap_env.datasets.cache import cached

# Four processes ask for the same entries. The first to build one is killed while it writes.
RIVALS = """
import multiprocessing, os, numpy as np
from gap_env.datasets.cache import cached

def build(key):
    os.write(1, b"%d " % key)
    return {"values": np.random.default_rng(key).random(20_000)}

def die(file, **arrays):
    file.write(b"PK half an archive")
    file.flush()
    os.kill(os.getpid(), 9)

def fill(number):
    start.wait()
    if number == 0:
        np.savez_compressed = die
        cached("toy", 1, "0", lambda: holding.set() or {"values": np.zeros(1)})
    holding.wait()
    for key in range(8):
        values = cached("toy", 1, str(key), lambda: build(key))["values"]
        assert (values == np.random.default_rng(key).random(20_000)).all()

context = multiprocessing.get_context("fork")
start, holding = context.Barrier(4), context.Event()
processes = [context.Process(target=fill, args=[number]) for number in range(4)]
for process in processes: process.start()
for process in processes: process.join()
assert [process.exitcode for process in processes] == [-9, 0, 0, 0]
"""

USE = """
import numpy as np, gap_env
from gap_env.datasets.cache import cached
from gap_env.perception.coordinates import to_pixel
assert to_pixel(0.0, 11) == 5 and cached("toy", 1, "entry", lambda: {"a": np.ones(2)})["a"].sum() == 2
print(gap_env.__file__, sum(to_pixel.stats.cache_hits.values()))
"""


def test_processes_that_fill_the_cache_at_once_build_each_entry_once(tmp_path):
    built = run_python("-c", RIVALS, env=os.environ | {"GAP_ENV_CACHE": str(tmp_path)})
    assert sorted(built.split()) == list("01234567") and not list(tmp_path.rglob("*.partial"))


def test_a_damaged_entry_is_rebuilt_and_a_failed_write_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("GAP_ENV_CACHE", str(tmp_path))
    arrays, path = {"values": np.arange(50)}, tmp_path / "toy-v1/entry.npz"
    cached("toy", 1, "entry", arrays.copy)
    whole = path.read_bytes()
    flipped = [whole[:k] + bytes([whole[k] ^ 255]) + whole[k + 1 :] for k in range(0, len(whole), 3)]
    for damaged in [b"", whole[:100], whole[:-1], *flipped]:
        path.write_bytes(damaged)
        np.testing.assert_equal(cached("toy", 1, "entry", arrays.copy), arrays)
        np.testing.assert_equal(cached("toy", 1, "entry", pytest.fail), arrays)

    def full(*given, **arrays):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError):  # the builder's own trouble is not the cache's
        cached("toy", 1, "other", full)
    monkeypatch.setattr(np, "savez_compressed", full)
    with pytest.raises(InputError, match="No space left"):
        cached("toy", 1, "other", arrays.copy)
    assert [each.name for each in path.parent.iterdir() if each.suffix != ".lock"] == ["entry.npz"]


def test_a_read_only_install_caches_in_the_home_folder_or_not_at_all(tmp_path):
    site, home, locked = (tmp_path / name for name in ("site", "home", "site/home"))
    shutil.copytree(Path(gap_env.__file__).parent, site / "gap_env", ignore=shutil.ignore_patterns("__py*"))
    for folder in (home, locked):
        folder.mkdir()
    # Root ignores modes, unless it gives up the capability to.
    humble = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    if humble and not (shutil.which(humble[0]) and subprocess.run([*humble, "true"]).returncode == 0):
        pytest.skip("root cannot drop its privileges here")

    def use(home):
        variables = {"HOME": str(home), "PATH": os.environ["PATH"]}
        result = subprocess.run(
            [*humble, sys.executable, "-c", USE], cwd=site, env=variables, capture_output=True, text=True
        )
        assert result.returncode == 0 and result.stdout.startswith(str(site)), result.stderr
        return int(result.stdout.split()[-1]), result.stderr

    before = [site, *site.rglob("*")]
    for path in before:
        path.chmod(0o555)
    try:
        assert use(home) == (0, "")
        for index in (indices := list(home.rglob("*.nbi"))):
            index.write_bytes(index.read_bytes()[:40])
        assert indices and [use(home), use(home)] == [(0, ""), (1, "")]  # compiled again, and then kept
        warned = use(locked)[1]
        assert warned.count("Set NUMBA_CACHE_DIR") == warned.count("Set GAP_ENV_CACHE") == 1
        assert {site, *site.rglob("*")} == set(before)
    finally:
        for path in before:
            path.chmod(0o755)
