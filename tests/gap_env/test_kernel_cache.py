"""Invalidation of a kernel's disk cache by edits to its dependencies in other files."""

import importlib
import os
import sys

import pytest

from fakes import run_python

SOURCES = {
    "toy_base": "SCALE = 2\n",
    "toy_unused": "VALUE = 1\n",
    "toy_constants": """
from typing import NamedTuple
import numpy as np
from toy_base import SCALE
OFFSET = 10 * SCALE
TABLE = np.full(2000, 100)
TABLE[1000] = 300
class Pair(NamedTuple):
    first: int; second: int
""",
    "toy_leaf": """
from gap_env.jit import kernel
@kernel
def get_leaf(default=7):
    return default + 1
""",
    "toy_middle": """
from gap_env.jit import kernel
from toy_leaf import get_leaf
@kernel
def get_middle():
    return get_leaf()
""",
    "toy_intrinsics": """
from numba import types
from numba.extending import intrinsic
def emit_constant(context):
    return context.get_constant(types.int64, 40)
@intrinsic
def get_constant(typing_context):
    return types.int64(), lambda context, *arguments: emit_constant(context)
""",
    "toy_caller": """
import toy_constants, toy_unused
from gap_env.jit import kernel
from toy_constants import OFFSET
from toy_intrinsics import get_constant
from toy_middle import get_middle
@kernel
def compute_values(pair):
    def get_offset():
        return OFFSET
    return get_middle(), get_offset(), toy_constants.TABLE[1000], get_constant(), pair.first
""",
}
CALL_SCRIPT = """
from toy_caller import compute_values, toy_constants
print(*compute_values(toy_constants.Pair(first=1, second=2)), len(compute_values.stats.cache_hits))
"""


@pytest.fixture
def source_directory(tmp_path, monkeypatch):
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # a .pyc misses an edit within the same second
    yield tmp_path
    unload_modules()


def unload_modules():
    for name in SOURCES:
        sys.modules.pop(name, None)


def import_caller():
    unload_modules()
    return importlib.import_module("toy_caller")


def call_kernel(caller):
    """Return the kernel's values, and whether it was loaded from the disk cache."""
    values = caller.compute_values(caller.toy_constants.Pair(first=1, second=2))
    return values, bool(caller.compute_values.stats.cache_hits)


def edit_source(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_kernel_cache_is_stale_after_each_kind_of_dependency_changes(source_directory):
    assert call_kernel(import_caller()) == ((8, 20, 300, 40, 1), False)
    for module, old, new, expected in [
        ("toy_leaf", "+ 1", "+ 2", (9, 20, 300, 40, 1)),
        ("toy_leaf", "=7", "=3", (5, 20, 300, 40, 1)),
        ("toy_base", "2", "3", (5, 30, 300, 40, 1)),
        ("toy_constants", "300", "301", (5, 30, 301, 40, 1)),
        ("toy_intrinsics", "40", "41", (5, 30, 301, 41, 1)),
        ("toy_constants", "first: int; second: int", "second: int; first: int", (5, 30, 301, 41, 1)),
    ]:
        edit_source(source_directory / f"{module}.py", old, new)
        assert call_kernel(import_caller()) == (expected, False)
        assert call_kernel(import_caller()) == (expected, True)


def test_kernel_cache_ignores_unused_modules_and_is_shared_by_processes(source_directory):
    call_kernel(import_caller())
    edit_source(source_directory / "toy_unused.py", "1", "2")
    output = run_python("-c", CALL_SCRIPT, env=os.environ | {"PYTHONPATH": str(source_directory)})
    assert output.split() == ["8", "20", "300", "40", "1", "1"]


def test_kernel_cache_does_not_store_old_code_as_new_after_an_edit_during_a_run(source_directory):
    caller = import_caller()
    edit_source(source_directory / "toy_leaf.py", "+ 1", "+ 2")
    assert call_kernel(caller)[0][0] == 8
    assert call_kernel(import_caller())[0][0] == 9
