"""Runs that earlier releases stored still open, and answer as they did.

`stored/format-1` and `stored/format-2` hold runs of those releases, and the answers that they got from them.
"""

import copy
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import folder_sample
from commands import printed
from fakes import SVRT
from gap_agents import benchmark, make_agent
from gap_env import InputError, evaluate, make_setting
from gap_env.rollout import play_out
from gap_reasoners import load_reasoner, train, tune
from gap_reasoners.storage import formats
from tiny import TINY

STORED = Path(__file__).parent / "stored" / "format-1"
ANSWERS = json.loads((STORED / "answers.json").read_bytes())
STORED_2 = STORED.with_name("format-2")
ANSWERS_2 = json.loads((STORED_2 / "answers.json").read_bytes())
FOLDER, ART = "GAP-Folder-v0", "GAP-ART-v0"
SMALL = {"model": "engineered", "batch": 4, "layers": 1, "width": 8, "pair_width": 4, "resume": True}


@pytest.mark.parametrize(("run", "env"), [("svrt", SVRT), ("abstractor", SVRT), ("folder", FOLDER)])
def test_a_reasoner_answers_as_it_did(run, env, tmp_path):
    data = folder_sample.write(tmp_path) if env == FOLDER else None
    setting = make_setting(env, split="test", data=data, size=6, reasoner=STORED / run)
    beliefs = evaluate(setting, make_agent(setting.reasoner.agent, setting)).beliefs
    np.testing.assert_allclose(beliefs, ANSWERS[run], atol=1e-4)


@pytest.mark.parametrize("core", ["abstractor", "transformer"])
def test_a_stored_core_of_the_paper_is_the_legacy_one_and_a_new_one_is_not(core, tmp_path):
    new = train(SVRT, model=core, out=tmp_path, **TINY)
    assert load_reasoner(STORED / core).network.spec.core.legacy and not new.network.spec.core.legacy


@pytest.mark.parametrize(
    ("answers", "run", "env", "arguments"),
    [
        ("joint ART", "joint", ART, {"task": "rmts"}),
        ("joint CoPhy", "joint", "GAP-CoPhy-v0", {"task": "balls", "size": 1}),
        ("transformer", "transformer", SVRT, {"task": 4}),
        ("rounds/reasoner", "rounds/reasoner", SVRT, {}),
        ("tuning/trial-000", "tuning/trial-000", ART, {"task": "sd"}),
        ("dataset", "svrt", SVRT, {"data": STORED / "dataset"}),
    ],
)
def test_every_other_kind_of_run_and_a_dataset_answer_as_they_did(answers, run, env, arguments):
    if "CoPhy" in env:
        pytest.importorskip("pybullet")
    beliefs = evaluate(env, reasoner=STORED / run, **{"size": 6} | arguments).beliefs
    np.testing.assert_allclose(beliefs, ANSWERS[answers], atol=1e-4)


def test_an_unfinished_run_resumes_to_the_answers_that_it_was_to_have(tmp_path):
    out = shutil.copytree(STORED / "unfinished", tmp_path / "run")
    flags = {"task": 1, "glimpses": 3, "steps": 10, "val_size": 4, "learned": 0}
    reasoner = train(SVRT, out=out, **SMALL | flags)
    np.testing.assert_allclose(
        evaluate(SVRT, reasoner=reasoner, size=6).beliefs, ANSWERS["unfinished"], atol=1e-3
    )


def test_a_search_goes_on(tmp_path):
    out = shutil.copytree(STORED / "tuning", tmp_path / "search")
    trials = tune(ART, task="sd", holdout=50, steps=4, val_size=2, trials=2, out=out, **SMALL)
    (first,) = json.loads((STORED / "tuning/trials.json").read_bytes())
    assert len(trials) == 2 and first in map(vars, trials)


def test_a_benchmark_goes_on_to_the_same_results(tmp_path, monkeypatch, no_figures):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))
    flags = {"agents": ["saliency", "policy"], "budgets": [3], "seeds": 1, "size": 6}
    rows = benchmark(SVRT, task="1", reasoner="svrt", out="benchmark", resume=True, **flags).rows
    stored = json.loads((STORED / "benchmark/results.json").read_bytes())["rows"]
    assert [(row.agent, row.accuracy.mean) for row in rows] == [
        (row["agent"], row["accuracy"]) for row in stored
    ]


def test_a_policy_looks_where_it_did():
    setting = make_setting(SVRT, split="test", size=6, reasoner=STORED / "svrt")
    episodes = play_out(setting, make_agent(STORED / "policy", setting), np.arange(3))
    np.testing.assert_allclose(episodes.where, ANSWERS["policy"], atol=1e-5)


def test_scores_of_a_run_without_a_record_of_its_images_say_so(tmp_path, capsys):
    data = folder_sample.write(tmp_path)
    (note,) = printed(capsys, "evaluate", FOLDER, "--data", data, "--reasoner", STORED / "folder")["notes"]
    assert "has no record of its training images" in note


def test_what_format_2_added_does_not_stop_a_resume():
    stored = json.loads((STORED / "folder" / "settings.json").read_bytes())
    wanted = copy.deepcopy(stored) | {"format": 2}
    data = wanted["environments"][FOLDER]["data"]
    data["images"] = {"contents": "0123"}
    data["options"] |= {"sides": [48, 48], "level": 0}
    assert formats.differences(stored, wanted) == []
    data["train_size"] = 51
    assert formats.differences(stored, wanted) == ["train_size was 50, not 51"]


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    settings = shutil.copytree(STORED / "svrt", tmp_path / "run") / "settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_bytes()) | {"format": formats.FORMAT + 1}))
    with pytest.raises(InputError, match="Upgrade it"):
        make_setting(SVRT, reasoner=settings.parent)


def test_format_2_object_reasoner_keeps_its_field_of_view_and_its_beliefs():
    result = evaluate(SVRT, "saliency", size=12, reasoner=STORED_2 / "objects")
    assert result.setting.fovea is None and result.setting.periphery is None
    np.testing.assert_allclose(result.beliefs, ANSWERS_2["objects"], atol=0.02)  # bfloat16 rounds differently


@pytest.mark.parametrize("run", ["portable", "priority"])
def test_format_2_policy_keeps_its_field_of_view_and_its_scanpaths(run):
    result = evaluate(SVRT, STORED_2 / run, size=3, glimpses=3)
    assert result.setting.fovea is None
    np.testing.assert_allclose(result.scanpaths, ANSWERS_2[run], atol=0.01)


def test_format_2_object_reasoner_resumes_and_lends_its_encoder(tmp_path):
    run = shutil.copytree(STORED_2 / "objects", tmp_path / "run")
    sizes = {"task": 1, "batch": 16, "val_size": 16, "layers": 1, "width": 16, "pair_width": 8}
    assert train(SVRT, steps=150, fovea=None, glimpses=8, out=run, resume=True, **sizes).metrics["finished"]
    borrower = train(SVRT, steps=1, encoder_from=run, out=tmp_path / "borrower", **sizes)
    assert borrower.network.spec.encoder.locator_width == 96
