import gc
import os
from importlib.util import find_spec
from pathlib import Path

import pytest

gc.set_threshold(50_000)  # as the commands do
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already run in a process for each core
os.environ["GAP_ENV_MNIST_MIRROR"] = "file:///no-test-downloads-mnist"


@pytest.fixture(scope="session")
def originals():
    """The folder of packed images from the original generators."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the original images are not beside this checkout")
    return folder


@pytest.fixture
def no_figures(monkeypatch):
    """A benchmark's figures are laid out, but their files are left empty. Drawing is most of a small one."""
    monkeypatch.setattr("gap_agents.benchmarking.figures.figure_bytes", lambda figure, kind: b"")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """PyBullet has no wheel for most platforms. Without it, a test that simulates CoPhy is skipped."""
    try:
        return (yield)
    except Exception as error:
        if "pip install pybullet" in str(error) and not find_spec("pybullet"):
            pytest.skip("pybullet is not installed")
        raise
