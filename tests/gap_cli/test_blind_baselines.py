"""Reports show the best blind agent, chance, the fovea and what each agent sees."""

import json
from pathlib import Path

import numpy as np
import pytest

from commands import printed, said
from fakes import SVRT, Recorder
from gap_agents import GridAgent, benchmark
from gap_agents.benchmarking import tables
from gap_agents.benchmarking.accuracy_plot import plot_accuracy
from gap_agents.benchmarking.baselines import BLIND_AGENTS, compute_chance_scores
from gap_env import Agent, Task, make_setting
from gap_env.scores import Scores
from gap_reasoners import load_reasoner
from spots import BrightnessReasoner, Spots

STORED = Path(__file__).parents[1] / "stored" / "format-1"
SMALL = {"size": 2, "seeds": 1, "budgets": [2], "workers": 1}


class UnlimitedSensorAgent(Agent):
    sensor = make_setting(SVRT, reasoner=None, fovea=None).sensor

    def choose(self, observations):
        return observations["location"]


@pytest.fixture(scope="module")
def spots_results():
    dataset = Spots()
    dataset.load_training_split = Spots
    arguments = {"agents": ["coverage"], "budgets": [1, 2], "seeds": 1, "size": 8, "fovea": 8}
    return benchmark(dataset, reasoner=BrightnessReasoner(), **arguments)


def test_results_name_the_best_blind_agent_and_chance(spots_results):
    assert spots_results.agents == ["coverage", *BLIND_AGENTS]
    stored = json.loads(tables.files(spots_results)["results.json"])
    assert stored["fovea"] == 8 and len(stored["rows"]) == 5 * 2 * 3
    for row in stored["rows"]:
        assert row["chance"] == pytest.approx({"pair": 1 / 2, "single": 1 / 3, "all": 5 / 12}[row["task"]])
        assert row["best_blind_accuracy"] == 1 and row["fovea"] == 8
        assert row["lead"] == (None if row["agent"] == row["best_blind"] else row["accuracy"] - 1)
        assert (row["sees"] == "nothing") == (row["agent"] != "coverage")
    assert [row.agent for row in spots_results.select_best_blind()] == ["prior", "prior"]


def test_tables_show_the_best_blind_agent_chance_and_views(spots_results):
    reasoner = spots_results.main_reasoners[0]
    overall, by_reasoner = tables.overall(spots_results, reasoner), tables.by_reasoner(spots_results)
    assert [row[1] for row in overall.rows if "best blind" in row] == ["prior", "prior"]
    assert "a fovea of radius 8 px" in overall.title
    assert all("Chance is 41.7%" in text for text in (overall.title, by_reasoner.title, repr(spots_results)))
    assert by_reasoner.rows[:2] == [
        ["1", "coverage", "the whole image", "100.0"],
        ["1", "best blind", "nothing", "100.0 (prior)"],
    ]
    by_task = tables.by_task(spots_results, reasoner)[0]
    assert by_task.rows[0] == ["pair", "100.0", "100.0 (prior)", "50.0"]
    assert "the whole image (coverage)" in by_task.notes[0]


def test_accuracy_plot_has_one_blind_curve_and_a_chance_line(spots_results):
    figure = plot_accuracy(spots_results, spots_results.main_reasoners[0])
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == ["coverage\nsees the whole image", "best blind agent\nsees nothing", "chance"]
    heights = [line.get_ydata() for line in figure.axes[0].lines]
    np.testing.assert_allclose(heights, [[100, 100], [100, 100], [500 / 12] * 2], rtol=1e-6)


def test_chance_for_numbers_is_the_score_of_the_mean_target():
    task = Task("Numbers", "position", (), "numbers", numbers=2)
    targets = np.array([[0, np.nan], [2, np.nan]], np.float32)
    scores = compute_chance_scores(Scores(targets, targets, np.zeros(2, int), (task,)))
    np.testing.assert_allclose(scores, np.exp([-1, -1]), rtol=1e-6)


def test_benchmark_omits_prior_without_a_training_split_and_keeps_a_clashing_name():
    results = benchmark(Spots(), reasoner=BrightnessReasoner(), agents={"grid": GridAgent()}, **SMALL)
    assert results.agents == ["grid", "random", "grid (built-in)", "stationary"]
    assert [note.partition(":")[0] for note in results.notes] == ["Left out prior"]


@pytest.mark.parametrize(
    ("glimpses", "expected"), [(1, [1]), (3, [1, 2, 3]), (6, [2, 3, 5, 6]), (15, [3, 5, 10, 15])]
)
def test_default_budgets_end_at_the_default_one(glimpses, expected):
    dataset = Spots()
    dataset.glimpses = glimpses
    results = benchmark(dataset, reasoner=BrightnessReasoner(), agents=["grid"], size=2, seeds=1)
    assert [row.glimpses for row in results.select_best_blind()] == expected


def test_benchmark_adopts_a_policys_fovea_and_marks_a_wider_sensor():
    arguments = {"agents": {"old": UnlimitedSensorAgent()}, "reasoner": Recorder(), **SMALL}
    adopted, given = benchmark(SVRT, **arguments), benchmark(SVRT, fovea=15, **arguments)
    assert (adopted.fovea, adopted.rows[0].sees) == (None, "its own glimpses only")
    assert (given.fovea, given.rows[0].sees) == (
        15,
        "its own glimpses only, through a wider sensor (no fovea)",
    )


def test_further_reasoners_get_the_benchmarks_fovea_if_they_accept_it():
    stored = str(STORED / "svrt")
    results = benchmark(
        SVRT, reasoner=Recorder(), reasoners=["shipped", stored], agents=["grid"], fovea=15, **SMALL
    )
    assert {row.reasoner: row.fovea for row in results.rows} == {"Recorder": 15, "shipped": 15, stored: None}
    assert any(note.startswith(f"{stored} is scored with no fovea") for note in results.notes)


@pytest.mark.parametrize("fovea", [15, None])
def test_own_reasoners_are_trained_at_the_benchmarks_fovea(fovea, tmp_path, no_figures):
    training = {"own_reasoners": True, "own_steps": 1, "own_settings": {"batch": 2, "val_size": 2}}
    results = benchmark(SVRT, agents=["prior"], fovea=fovea, out=tmp_path, figures=(), **training | SMALL)
    assert [load_reasoner(run).sensor.fovea for run in (tmp_path / "reasoners").iterdir()] == [fovea] * 4
    assert {row.fovea for row in results.rows} == {fovea}
    assert json.loads((tmp_path / "settings.json").read_bytes())["fovea"] == fovea


def test_evaluate_reports_the_fovea_and_chance(capsys):
    command = ("evaluate", SVRT, "--agent", "stationary", "--size", 2, "--fovea")
    result = printed(capsys, *command, "None")
    assert (result["fovea"], result["chance"]) == (None, 0.5)
    assert "a fovea of radius 15 px. Chance is 50.00%" in said(capsys, *command, 15)
