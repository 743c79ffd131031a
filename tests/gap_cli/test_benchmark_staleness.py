"""A resumed benchmark reuses no score of anything that has changed."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from fakes import SVRT
from gap_agents import benchmark
from gap_agents.benchmarking import run, staleness
from gap_agents.benchmarking.cells import Scorer
from gap_agents.learned import SHIPPED_FOLDER
from gap_env import InputError, Planner, evaluate, load_dataset
from gap_env.datasets.base import View
from gap_env.registry import AGENTS, DATASETS, SALIENCY_MAPS

REASONER = str(Path(__file__).parents[1] / "stored" / "format-1" / "svrt")


class FixedAgent(Planner):
    def __init__(self, x):
        self.x = x

    def plan(self, image, glimpses):
        return np.full((glimpses, 2), self.x)


class ShiftedDataset(View):
    def __init__(self, request, offset):
        super().__init__(load_dataset(SVRT, 1, request.split))
        self.offset = offset

    def problem(self, index):
        return self.source.problem(index + self.offset)


@pytest.fixture
def resume(tmp_path, monkeypatch):
    """Runs a benchmark in one output directory, and returns its results and the agents that were scored."""
    scored, score = [], Scorer.__call__
    monkeypatch.setattr(Scorer, "__call__", lambda scorer, cell: scored.append(cell) or score(scorer, cell))
    monkeypatch.setattr(run, "_write_report", lambda *arguments: None)

    def run_benchmark(agent, env=SVRT, **arguments):
        scored.clear()
        common = {"reasoner": REASONER, "budgets": [2], "size": 2, "seeds": 1, "workers": 1, "resume": True}
        results = benchmark(env, agents=[agent], out=tmp_path / "out", **common | arguments)
        return results, [cell.agent for cell in scored]

    return run_benchmark


def test_resume_scores_an_edited_agent_again_and_reuses_the_other_cells(resume, monkeypatch):
    for x in (0.5, -0.25):
        monkeypatch.setitem(AGENTS, "mine", FixedAgent(x))
        results, scored = resume("mine")
        assert results.to_frame().scanpath[0].tolist() == [[x, x]] * 2
    assert scored == ["mine"]


@pytest.mark.parametrize(("agent", "arguments"), [("mine", {}), ("saliency", {"saliency": "mine"})])
def test_resume_scores_an_edited_saliency_map_again(agent, arguments, resume, monkeypatch):
    for sign in (1, -1):
        ramp = np.tile(np.arange(128.0)[::sign], (128, 1))
        monkeypatch.setitem(SALIENCY_MAPS, "mine", lambda image, ramp=ramp: ramp)
        assert resume(agent, **arguments)[0].to_frame().scanpath[0][0, 0] == sign


def test_resume_scores_an_edited_dataset_again(resume, monkeypatch):
    for offset, expected_count in ((0, 4), (0, 1), (2, 4)):  # prior is always scored again
        monkeypatch.setitem(DATASETS, "Mine", lambda request, *, _=offset: ShiftedDataset(request, _))
        results, scored = resume("grid", "GAP-Mine-v0")
        expected = evaluate(SVRT, "grid", reasoner=REASONER, glimpses=2, indices=[offset, offset + 1])
        np.testing.assert_allclose(results.evaluations[REASONER, "grid", 2][0].beliefs, expected.beliefs)
        assert len(scored) == expected_count


def test_resume_scores_every_cell_again_after_a_change_of_source_or_run_settings(
    resume, tmp_path, monkeypatch
):
    settings = shutil.copytree(REASONER, tmp_path / "reasoner") / "settings.json"
    counts = [len(resume("grid", reasoner=settings.parent)[1]) for _ in range(2)]
    settings.write_bytes(settings.read_bytes().replace(b'"centres"', b'"saliency"'))
    counts.append(len(resume("grid", reasoner=settings.parent)[1]))
    monkeypatch.setattr(staleness, "_hash_source", lambda: "edited")
    counts.append(len(resume("grid", reasoner=settings.parent)[1]))
    assert counts == [4, 0, 4, 4]


@pytest.mark.parametrize("agent", ["learned", "mixture"])
def test_resume_rejects_other_shipped_weights(agent, resume, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "SHIPPED_FOLDER", shutil.copytree(SHIPPED_FOLDER, tmp_path / "shipped"))
    resume(agent)
    (tmp_path / "shipped" / "weights.safetensors").write_bytes(b"retrained")
    with pytest.raises(InputError, match=f"the checksum of {agent} was"):
        resume(agent)


def test_resume_rejects_an_edited_table(resume, tmp_path):
    (table := tmp_path / "gaze.csv").write_text("problem,order,x,y\n0,0,20,30\n1,0,40,50\n")
    resume(table)
    table.write_text(table.read_text().replace("20", "90"))
    with pytest.raises(InputError, match=r"the checksum of .*gaze\.csv was"):
        resume(table)


def test_resume_trains_an_own_reasoner_again_only_for_an_edited_agent(resume, tmp_path, monkeypatch):
    training = {"own_reasoners": True, "own_steps": 1, "own_settings": {"batch": 2, "val_size": 2}}
    for x, expected_count in ((0.5, 1), (0.5, 1), (-0.25, 2)):
        monkeypatch.setitem(AGENTS, "mine", FixedAgent(x))
        resume("mine", **training)
        assert len(list(tmp_path.glob("out/reasoners/1-mine-*"))) == expected_count
