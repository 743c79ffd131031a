"""The examples, copied outside the checkout, as a user would have them."""

import json
import os
import shutil
from pathlib import Path

import imageio
import pandas as pd
import pytest

from fakes import run_python
from gap_agents.benchmarking.baselines import BLIND_AGENTS

EXAMPLES = Path(__file__).parents[1] / "examples"
IMPORTS = " ".join(f"--import own_{part}.py" for part in ("dataset", "sensor", "saliency", "agent"))
COMMANDS = (
    "import sys; from gap_cli.main import main; sys.exit(any(main(each.split()) for each in sys.argv[1:]))"
)

# No guard for __main__, and everything is defined in the script itself, as in a notebook.
IN_ONE_SCRIPT = """
import gap_agents, gap_reasoners
reasoner = gap_reasoners.train(
    Discs("train"), val=Discs("val", 8), agent=InkSeeker(), sensor=Sparse(9), glimpses=2, steps=60, out="r"
)
learned = gap_agents.train(Discs("train", 40), reasoner=reasoner, saliency=blobs, steps=0, out="p")
theirs = gap_agents.from_sb3(train("GAP-Discs-v0", 1, reasoner=reasoner))
agents = {"object": InkSeeker(), "name": "ink-seeker", "map": "blobs", "learned": learned, "theirs": theirs}
for env, workers in (("GAP-Discs-v0", 1), ("GAP-Discs-v0", 2), (Discs("test", 60), 2)):
    flags = {"budgets": [2], "size": 60, "seeds": 1, "workers": workers}
    results = gap_agents.benchmark(env, reasoner=reasoner, agents=agents, **flags)
    print(results.summary().set_index("agent").accuracy.to_json())
gap_env.render(Discs("test"), theirs, "theirs.png", reasoner=reasoner)
"""


@pytest.fixture
def own(tmp_path):
    return shutil.copytree(EXAMPLES, tmp_path / "mine")


def test_the_commands_train_benchmark_and_render_with_every_kind_of_part(own):
    common = f"GAP-Discs-v0 {IMPORTS} --gap 5"
    stock = "import own_dataset, own_sensor, own_policy\n"
    stock += "own_policy.train('GAP-Discs-v0', 1, reasoner='r').save('stock')"
    training = [
        f"train {common} --sensor sparse --agent ink-seeker --glimpses 2 --steps 80 --val-size 20 --out r",
        f"train-agent {common} --reasoner r --saliency blobs --steps 0 --val-size 4 --out p",
    ]
    run_python("-c", COMMANDS, *training, cwd=own)
    run_python("-c", stock, cwd=own)
    using = [
        f"benchmark {common} --reasoner r --agents ink-seeker blobs p sb3:stock.zip --size 60"
        " --budgets 2 --workers 2 --figures png --out b",
        f"render {common} --reasoner r --agent sb3:stock --out stock.png",
        f"render {common} --reasoner r --agent blobs --out blobs.gif",
        f"evaluate {common} --reasoner r --size 60 --csv rows.csv",
        f"generate {common} --size 4 --out files",
    ]
    run_python("-c", COMMANDS, *using, cwd=own)
    scores = pd.read_csv(own / "b/results.csv").set_index("agent").accuracy
    assert list(scores.index) == ["ink-seeker", "blobs", "p", "sb3:stock.zip", *BLIND_AGENTS]
    assert scores["ink-seeker"] > 0.85 > scores["random"]
    benchmarked = pd.read_csv(own / "b/problems.csv").query("agent == 'ink-seeker'")
    evaluated = pd.read_csv(own / "rows.csv")
    pd.testing.assert_frame_equal(benchmarked[evaluated.columns], evaluated)
    assert imageio.v3.imread(own / "stock.png").std() > 0 and len(imageio.v3.imread(own / "blobs.gif")) > 2
    assert len(list(own.glob("files/train/*/*.png"))) == 4


def test_the_library_does_the_same_with_objects_from_one_script(own):
    parts = [
        (own / f"own_{part}.py").read_text() for part in ("dataset", "sensor", "saliency", "agent", "policy")
    ]
    (own / "script.py").write_text(
        "\n".join(part.partition("if __name__")[0] for part in parts) + IN_ONE_SCRIPT
    )
    here, *elsewhere = map(json.loads, run_python("script.py", cwd=own).splitlines())
    without_prior = {name: score for name, score in here.items() if name != "prior"}  # no training split
    assert elsewhere == [here, without_prior] and here["object"] == here["name"] > 0.75
    assert (own / "theirs.png").exists()


def test_an_installed_package_registers_through_entry_points(own):
    (info := own / "mine-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[gap_env.datasets]\nRings = own_dataset:load\n[gap_env.sensors]\nthin = own_sensor:Sparse\n"
        "[gap_env.saliency]\ndog = own_saliency:blobs\n[gap_env.agents]\nink = own_agent:InkSeeker\n"
        "broken = no_such_module:Agent\n"
    )
    code = """
import sys, gymnasium as gym, gap_env
print([name for name in sys.modules if name.startswith("own_")])
env = gym.make("GAP-Rings-v0", gap=4, sensor="thin", saliency="dog", periphery="saliency")
print(env.reset(seed=0)[0]["glimpse"].shape, type(gap_env.make_agent("ink", env.unwrapped.setting)).__name__)
"""
    printed = run_python("-c", code, env=os.environ | {"PYTHONPATH": str(own)})
    assert printed.splitlines() == ["[]", "(1, 15, 15) InkSeeker"]


def test_the_notebook_gives_a_table_and_a_figure_in_under_20_lines(own):
    assert len((own / "notebook.py").read_text().splitlines()) < 20
    *_, left, right, _ = run_python("notebook.py", cwd=own).splitlines()
    assert [line.split()[0] for line in (left, right)] == ["left", "right"]
    assert min(float(line.split()[1]) for line in (left, right)) > 0.9
    assert imageio.v3.imread(own / "scanpaths.png").std() > 0


@pytest.mark.parametrize("name", ["own_agent.py", "own_policy.py", "own_reasoner.py"])
def test_an_example_runs_as_a_script(name, own):
    assert "%" in run_python(name, cwd=own)
