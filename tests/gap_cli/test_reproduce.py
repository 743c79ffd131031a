import json
from dataclasses import replace

import pytest

from gap_cli.main import main
from gap_cli.reproduce import EXPERIMENTS, Reproduce, cells, two_stage
from gap_cli.reproduce.gap_paper import SVRT
from gap_cli.reproduce.scales import SCALES
from gap_env import InputError
from gap_reasoners import ReasonerConfig
from gap_reasoners.training.jobs import preset_for


@pytest.mark.parametrize("name", EXPERIMENTS)
@pytest.mark.parametrize("preset", SCALES)
def test_every_cell_is_a_valid_training_run(name, preset):
    grid = Reproduce(name=name, preset=preset, seeds=1).grid()
    assert all(len(line.published) in (0, len(grid.columns)) for line in grid.lines)
    for cell in {cell.model.name: cell for cell in grid.cells()}.values():
        for flags in cell.model.trainings:
            config = ReasonerConfig(out="", **flags | {"encoder_from": None})  # that run does not exist yet
            core = preset_for(config, config.dataset("val", 1)).core
            if config.core is None and core.name in ("abstractor", "transformer"):
                assert (core.layers == 2) == (preset != "paper")


def test_a_table_prints_ours_beside_the_published_figure_and_trains_each_model_once(
    tmp_path, monkeypatch, capsys
):
    flags = {"steps": 1, "batch": 2, "val_size": 2}
    tiny = replace(SCALES["quick"][SVRT], flags=flags, tasks=("1",), most_train=2, test_size=10)
    monkeypatch.setitem(SCALES["quick"], SVRT, tiny)
    trained, train = [], cells.train_networks
    monkeypatch.setattr(cells, "train_networks", lambda *given, **more: trained.append(train(*given, **more)))
    here = ["--out", str(tmp_path), "--workers", "1"]
    assert main(["reproduce", "table-d6", *here]) == 0
    out = capsys.readouterr().out
    ours = json.loads(next(tmp_path.glob("table-d6*.json")).read_text())["scores"]["Abstractor, GAP"][0]
    assert f"{sum(ours) / 2:.1f} ± " in next(line for line in out.splitlines() if "(93.1)" in line)
    assert "(not run)" in out and len(trained) == 12
    assert main(["reproduce", "table-d5", *here]) == 0
    assert len(trained) == 12 + 8


@pytest.mark.parametrize("name", ["depth", "consistency"])
def test_a_two_stage_experiment_runs(name, tmp_path, monkeypatch):
    for label, domain in two_stage.DOMAINS.items():
        monkeypatch.setitem(two_stage.DOMAINS, label, replace(domain, quick=(2, 1, 4)))
    monkeypatch.setattr("gap_reasoners.training.consistency._STEPS", 5)
    training = two_stage.Domain.training
    monkeypatch.setattr(
        two_stage.Domain, "training", lambda *given, **more: training(*given, **more, val_size=1, batch=2)
    )
    assert main(["reproduce", name, "--out", str(tmp_path), "--workers", "1", "--seeds", "1"]) == 0
    scores = json.loads(next(tmp_path.glob(f"{name}*.json")).read_text())["scores"]
    assert len(scores) > 1 and all(len(row) == 4 and 0 <= row[0][0] <= 100 for row in scores.values())


def test_rows_and_columns_choose_the_same_cells_and_published_figures_as_the_whole_table():
    whole = Reproduce(name="table-3").grid()
    part = Reproduce(name="table-3", rows=("GAP-Abstractor",), columns=("id", "rmts")).grid()
    (line,) = part.lines
    assert part.columns == ["rmts", "id"] and line.published == [96.3, 96.8]
    assert line.cells(1, 0) == whole.lines[-1].cells(3, 0)


@pytest.mark.parametrize(
    ("choice", "message"),
    [({"rows": ("GAP",)}, "GAP-Abstractor"), ({"columns": ("x",)}, "dist3"), ({"rows": ("OCRA",)}, "cited")],
)
def test_rows_or_columns_that_cannot_run_are_refused(choice, message):
    with pytest.raises(InputError, match=message):
        Reproduce(name="table-3", **choice).grid()


def test_missing_test_files_are_refused_before_anything_is_trained(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "train_networks", lambda *_: pytest.fail("It began to train."))
    (tmp_path / "files").mkdir()
    with pytest.raises(InputError, match="test set"):
        Reproduce(name="svrt-ood", data=tmp_path / "files", out=tmp_path / "out", workers=1)()


@pytest.mark.parametrize(
    "name", ["svrt", "svrt-ood", "art", "clevr-art", "sharing", "transfer", "transfer-collision"]
)
def test_default_model_has_no_fovea_and_a_fixed_budget_in_experiments(name):
    budgets = {"RAVEN": 9, "CVR": 6, "BongardLOGO": 2, "VQA": 6, "CoPhy": 4}
    trainings = [
        flags for cell in Reproduce(name=name, seeds=1).grid().cells() for flags in cell.model.trainings
    ]
    trainings += [flags for own in trainings if "core_from" in own for flags in own["core_from"].trainings]
    configs = [ReasonerConfig(out="", **flags) for flags in trainings]
    default_configs = [config for config in configs if config.model == "relational"]
    assert default_configs
    for config in default_configs:
        assert (config.fovea, config.glimpses) == (None, budgets.get(config.env[4:-3], 8))
    assert all(config.glimpses is None for config in configs if config.model != "relational")
