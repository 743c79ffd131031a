import json
import shlex
import sys
from dataclasses import replace

import pytest

from fakes import SVRT
from gap_cli.flags import parse
from gap_cli.main import main
from gap_env import InputError
from gap_env import config as shared
from gap_reasoners import ReasonerConfig, TuningConfig, train, tune
from gap_reasoners.storage import runs
from gap_reasoners.training import tuning
from gap_reasoners.training.jobs import resolve
from gap_reasoners.training.loop import Diverged


def test_the_printed_command_trains_the_best_trial_and_no_test_data_is_read(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    splits, load = set(), shared.load_dataset
    monkeypatch.setattr(shared, "load_dataset", lambda *given: splits.add(given[2]) or load(*given))
    line = (
        f"tune {SVRT} --steps 2 --val-size 4 --glimpses 2 --width 16 --batch 4 --trials 3 --seed 2 --out out"
    )
    assert main(line.split()) == 0 and splits == {"train", "val"}
    *_, where, command = capsys.readouterr().out.splitlines()
    trials = json.loads((tmp_path / "out/trials.json").read_text())
    assert trials[0]["flags"] == {"rate": 0.006, "pair_width": 32, "layers": 3} != trials[1]["flags"]
    assert "--width 16" in command and main(shlex.split(command)[1:]) == 0
    winner = tmp_path / where.split()[3].rstrip(".")
    assert (winner / runs.WEIGHTS).read_bytes() == (tmp_path / "RUN" / runs.WEIGHTS).read_bytes()
    assert runs.finished(winner)["val_accuracy"] == max(each["metrics"]["val_accuracy"] for each in trials)


def test_an_interrupted_search_equals_a_whole_one_and_closes_in_on_the_best_rate(tmp_path, monkeypatch):
    trained = []

    def pretend(configs):
        out = configs[0].out
        if out.name == "trial-006" and "stopped" not in trained:
            trained.append("stopped")
            raise KeyboardInterrupt
        trained.append(out.name)
        if (rate := configs[0].rate) > 0.015:
            raise Diverged
        return {"val_accuracy": min(rate / 0.001, 0.001 / rate), "val_loss": 1.0}

    monkeypatch.setattr(tuning, "train_networks", pretend)
    options = TuningConfig(env=SVRT, out=tmp_path / "broken", trials=8)
    with pytest.raises(KeyboardInterrupt):
        tune(options)
    resumed = tune(replace(options, trials=20, resume=True))
    assert len(trained) == len(set(trained)) == 21
    assert resumed == tune(replace(options, trials=20, out=tmp_path / "whole"))
    assert resumed[0].accuracy > 0.8 and any(trial.metrics is None for trial in resumed)
    with pytest.raises(InputError, match="other settings"):
        tune(replace(options, steps=7, resume=True))


@pytest.mark.parametrize("model", ["relational", "abstractor", "transformer"])
def test_the_corners_of_the_space_train(model, tmp_path):
    config = ReasonerConfig(env=SVRT, out=tmp_path, model=model, steps=1, batch=2, val_size=1, glimpses=2)
    for factor in (0.5, 2):
        sizes = {
            key: int(value * factor)
            for key, value in tuning._open_settings(config, resolve(config)).items()
            if value >= 1
        }
        train(config, out=tmp_path / str(factor), **sizes)


def test_every_kind_of_flag_is_printed_as_it_is_parsed(tmp_path):
    flags = {"flips": False, "adapter": True, "freeze": ("core",), "relations": ("geometry", "sight")}
    flags |= {"env": "GAP-ART-v0", "task": "sd,id", "data": tmp_path / "a b", "data_seed": 0, "explore": 0.25}
    words = tuning.train_flags(config := ReasonerConfig(out=tmp_path, holdout=5, **flags))
    assert ReasonerConfig(**parse(ReasonerConfig, [*words, "--out", str(tmp_path)], "")) == config


def test_what_cannot_be_tuned_is_refused_and_leaves_nothing(tmp_path, monkeypatch):
    options = TuningConfig(env=SVRT, out=tmp_path / "out")
    with pytest.raises(InputError, match="nothing to tune"):
        tune(replace(options, rate=0.1, batch=2, width=8, pair_width=8, layers=1))
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(InputError, match='extra "lab"'):
        tune(options)
    assert not options.out.exists()
