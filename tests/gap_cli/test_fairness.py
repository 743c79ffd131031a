"""Every score says what its reasoner was trained on, and each agent can have its own."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import folder_sample
import gap_reasoners
from commands import printed, said
from fakes import SVRT, Ragged, Recorder
from gap_agents import GridAgent, benchmark
from gap_agents.benchmarking.fairness import OWN, training_of
from gap_env import InputError, evaluate
from gap_reasoners import load_reasoner
from tiny import tiny_reasoner

STORED = Path(__file__).parents[1] / "stored" / "format-1"
FOLDER = "GAP-Folder-v0"
QUICK = {"own_reasoners": True, "own_steps": 1, "seeds": 1, "budgets": [2], "workers": 1}
SMALL = {"batch": 4, "val_size": 2}


@pytest.mark.parametrize(
    ("name", "policies"),
    [
        ("shipped", "a mixture of policies"),
        (STORED / "svrt", "centres alone"),
        (STORED / "abstractor", "saliency:7.44 alone"),
        (STORED / "rounds/reasoner", "the policy rounds alone, starting from another reasoner's weights"),
    ],
)
def test_stored_runs_are_described(name, policies):
    assert training_of(load_reasoner(name)).policies == policies


def test_shares_borrowed_parts_and_objects_are_described(tmp_path):
    small = {"model": "engineered", "layers": 1, "width": 8, "pair_width": 4}
    out = tiny_reasoner(tmp_path / "run", agent="grid", explore=0.25, core_from=STORED / "svrt", **small)
    policies, favoured, model = training_of(load_reasoner(out))
    assert policies.startswith("grid (75%) and a mixture of policies (25%), starting from the core of")
    assert (favoured, model) == ("grid", "engineered")
    assert training_of(Recorder()).policies == "policies that are not recorded"


def test_every_table_says_what_its_reasoner_was_trained_on(tmp_path, capsys, no_figures):
    given = (SVRT, "--reasoner", STORED / "svrt", "--size", 4, "--glimpses", 2)
    text = said(capsys, "benchmark", *given, "--agents", "grid", "--reasoners", "shipped", "--out", tmp_path)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert text.count("was trained on centres alone.") == 3 == html.count("<table>")
    assert html.count("was trained on centres alone.") == 3 and "favours centres" in text
    rows = json.loads((tmp_path / "results.json").read_bytes())["rows"]
    for table in (
        pd.DataFrame(rows),
        *(pd.read_csv(tmp_path / name) for name in ("results.csv", "problems.csv")),
    ):
        assert table["reasoner_trained_on"].unique().tolist() == ["centres alone", "a mixture of policies"]
    assert printed(capsys, "evaluate", *given)["reasoner_trained_on"] == "centres alone"


def test_each_agent_is_scored_by_its_own_reasoner_and_an_interruption_loses_none(tmp_path, monkeypatch):
    flags = {"agents": ["grid"], "size": 4, "own_settings": SMALL, "reasoner": STORED / "svrt", **QUICK}
    flags |= {"out": tmp_path, "clutter": 1, "data_seed": 5, "figures": ("svg",)}
    train, begun = gap_reasoners.train, []

    def interrupted(config):
        begun.append(config)
        if len(begun) == 2:
            raise KeyboardInterrupt
        return train(config)

    monkeypatch.setattr(gap_reasoners, "train", interrupted)
    with pytest.raises(KeyboardInterrupt):
        benchmark(SVRT, **flags)
    first = tmp_path / "reasoners/1-grid-2-glimpses/weights.safetensors"
    written = first.stat().st_mtime_ns
    results = benchmark(SVRT, resume=True, **flags)
    assert first.stat().st_mtime_ns == written
    for agent, folder in zip(results.agents, sorted((tmp_path / "reasoners").iterdir()), strict=True):
        own = load_reasoner(folder)
        assert training_of(own) == (f"{agent} alone", agent, "engineered")
        assert (own.glimpses, own.data_seed, begun[-1].clutter) == (2, 5, 1)
        (scored,) = results.evaluations[OWN, agent, 2]
        assert (scored.beliefs == evaluate(SVRT, agent, reasoner=own, size=4, clutter=1).beliefs).all()
    assert results.select(OWN)[1].gain and "a reasoner of its own" in repr(results)
    assert (tmp_path / "figures/accuracy-own-reasoners.svg").is_file()
    with pytest.raises(InputError, match="steps was 1, not 2"):
        benchmark(SVRT, resume=True, **flags | {"own_steps": 2})


@pytest.mark.filterwarnings("ignore::gap_env.errors.InputWarning")
def test_own_reasoners_are_not_scored_on_their_training_images_and_learn_from_tables(tmp_path, no_figures):
    data = folder_sample.write(tmp_path / "data")
    # A reasoner of other files is scored on all of these, most of which the own reasoners train on.
    other = shutil.copytree(data, tmp_path / "other", ignore=shutil.ignore_patterns("??.png"))
    given = {"data": data, "reasoner": tiny_reasoner(tmp_path / "run", FOLDER, data=other)}
    everything = evaluate(FOLDER, "grid", split="all", data=data, reasoner=Recorder(), glimpses=2)
    rows = everything.scanpath_table(tmp_path / "all.csv")
    rows[rows["file"].str.len() > 10].to_csv(tmp_path / "some.csv")
    agents = {name: tmp_path / f"{name}.csv" for name in ("all", "some")}
    results = benchmark(
        FOLDER, agents=agents, out=tmp_path / "out", own_settings={"batch": 4}, **given | QUICK
    )
    assert [row.agent for row in results.select(OWN)] == ["all", "random", "grid", "stationary", "prior"]
    assert any(note.startswith("some has no reasoner of its own. Its table must") for note in results.notes)
    own = load_reasoner(next((tmp_path / "out/reasoners").iterdir()))
    held_out = evaluate(FOLDER, "grid", data=data, reasoner=own).to_frame()["origin"]
    assert set(results.to_frame()["origin"]) <= set(held_out)
    assert len(held_out) < len(evaluate(FOLDER, "grid", **given).task)


def test_an_object_is_not_taken_for_that_of_an_earlier_start(tmp_path, no_figures):
    flags = {"reasoner": STORED / "svrt", "size": 2, "own_settings": SMALL, "out": tmp_path, "resume": True}
    for _ in range(2):
        benchmark(SVRT, agents={"mine": GridAgent()}, **flags | QUICK)
    assert sorted(path.name for path in (tmp_path / "reasoners").iterdir()) == [
        "1-mine-0-2-glimpses",
        "1-mine-0-2-glimpses-2",
        "2-random-2-glimpses",
        "3-grid-2-glimpses",
        "4-stationary-2-glimpses",
        "5-prior-2-glimpses",
    ]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"out": None}, "needs an out folder"),
        ({"split": "val"}, "cannot be scored on val"),
        ({"own_steps": 0}, "own_steps must be"),
        ({"own_reasoners": False}, "which is off"),
        ({"own_settings": {"agent": "grid"}}, "cannot hold agent"),
        ({"own_settings": {"fovea": 9}}, "cannot hold fovea"),
        ({"own_settings": {"model": "none"}}, "Unknown model"),
        ({"env": Ragged()}, "Give the training problems"),
    ],
)
def test_what_cannot_be_trained_is_refused_before_anything_is_written(flags, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        benchmark(**{"env": SVRT, "out": tmp_path / "out", "reasoner": Recorder()} | QUICK | flags)
    assert not (tmp_path / "out").exists()
