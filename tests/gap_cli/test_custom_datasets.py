"""A custom dataset's training problems are never scored as new, and a run's options come back with it."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import gap_agents
import gap_reasoners
from commands import refusal
from fakes import SVRT
from gap_env import DATASETS, Dataset, InputError, Problem, Task, evaluate, load_dataset, register_dataset
from gap_env.config import TrainingDataConfig
from gap_reasoners.storage import runs

ENV = "GAP-Noise-v0"
QUICK = {"model": "resnet", "width": 4, "depth": 1, "steps": 1, "batch": 2}


class Noise(Dataset):
    """Problem i is image `start` + i of one sequence."""

    tasks, shape, inverted = (Task("Noise", "parity", ("even", "odd")),), (1, 1, 16, 16), False

    def __init__(self, size=None, start=0):
        self.size, self.start = size, start

    def problem(self, index):
        number = self.start + index
        return Problem(
            [np.random.default_rng(number).integers(256, size=(1, 16, 16), dtype=np.uint8)], number % 2
        )


@pytest.fixture(autouse=True)
def unregister_datasets():
    yield
    for name in DATASETS.added():
        del DATASETS[name]


def train(env, output_directory, **settings):
    return gap_reasoners.train(env, out=output_directory, **QUICK | settings)


def hash_images(dataset):
    return {dataset.problem(index).panels[0].tobytes() for index in range(dataset.size)}


def test_unbounded_dataset_has_disjoint_training_and_validation_problems():
    config = TrainingDataConfig(env=Noise())
    training, validation = hash_images(config.training(1_000)), hash_images(config.validation())
    assert len(training) == len(validation) == 1_000 and training.isdisjoint(validation)


def test_score_of_a_dataset_object_leaves_out_training_and_validation_problems(tmp_path):
    reasoner = train(dataset := Noise(20), tmp_path)
    with pytest.raises(InputError, match="has seen the other 20"):
        evaluate(dataset, reasoner=reasoner)
    result = evaluate(Noise(23), reasoner=tmp_path)
    assert list(result.to_frame().origin) == ["Problem 20", "Problem 21", "Problem 22"]
    assert result.setting.dataset.left_out == 20
    assert len(evaluate(dataset, reasoner=reasoner, split="train").scores) == 20
    with pytest.raises(InputError, match="has seen the other 20"):
        gap_agents.benchmark(dataset, reasoner=reasoner, agents=["grid"])


def test_unbounded_training_object_is_not_scored(tmp_path):
    reasoner = train(dataset := Noise(), tmp_path, val_size=2)
    for arguments in ({"size": 5}, {"indices": [0]}):
        with pytest.raises(InputError, match="it is the training data"):
            evaluate(dataset, reasoner=reasoner, **arguments)
    assert len(evaluate(Noise(start=5_000), reasoner=reasoner, size=5).scores) == 5


def test_built_in_split_as_a_training_object_is_not_scored(tmp_path):
    dataset = load_dataset(SVRT, size=4)
    reasoner = train(dataset, tmp_path, val=load_dataset(SVRT, split="val", size=2))
    with pytest.raises(InputError, match="has seen the other 4"):
        evaluate(dataset, reasoner=reasoner)


@pytest.mark.parametrize("size", [None, 20])
def test_loader_that_ignores_the_split_is_refused(size, tmp_path):
    register_dataset("Noise", lambda request: Noise(size))
    with pytest.raises(InputError, match=r"is a training image too.*request\.split"):
        train(ENV, tmp_path / "run", val_size=5)
    assert not (tmp_path / "run").exists()


def test_overlap_of_a_loaders_splits_is_left_out(tmp_path):
    starts = {"train": 0, "val": 8, "test": 15}
    register_dataset("Noise", lambda request: Noise(request.size or 10, starts[request.split]))
    reasoner = train(ENV, tmp_path)
    assert runs.read_settings(tmp_path)["environments"][ENV]["data"]["val_size"] == 8
    for size, expected_size in ((None, 7), (4, 4), (30, 30)):
        scored = evaluate(ENV, reasoner=reasoner, size=size).setting.dataset
        assert hash_images(scored) == hash_images(Noise(expected_size, 18))


def test_policy_leaves_its_training_problems_out(tmp_path):
    reasoner = train(Noise(10), tmp_path / "reasoner", sensor="crop")
    gap_agents.train(Noise(10, 10), reasoner=reasoner, steps=0, out=tmp_path / "policy")
    assert evaluate(Noise(22), tmp_path / "policy", reasoner=reasoner).setting.dataset.left_out == 20


def test_run_restores_the_options_of_the_example_dataset(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "own_dataset.py"))
    train("GAP-Discs-v0", tmp_path, gap=6, train_size=4, val_size=2)
    for options, expected_gap in (({}, 6), ({"gap": 2}, 2)):
        scored = evaluate("GAP-Discs-v0", reasoner=tmp_path, size=3, **options).setting.dataset
        assert hash_images(scored) == hash_images(example["Discs"]("test", 3, expected_gap))


def test_run_restores_options_with_their_types_and_asks_for_objects(tmp_path):
    def load(request, root: Path = Path(), sides=(1, 2), limit=5, level=0, transform=None):
        calls.append({"root": root, "sides": sides, "limit": limit, "level": level, "transform": transform})
        return Noise(4, 10 * ["train", "val", "test"].index(request.split))

    calls, options = [], {"root": tmp_path, "sides": (3, 4), "limit": None, "level": np.int64(7)}
    register_dataset("Noise", load)
    train(ENV, tmp_path, transform=abs, **options)
    with pytest.raises(InputError, match="Pass transform again"):
        evaluate(ENV, reasoner=tmp_path)
    calls.clear()
    evaluate(ENV, reasoner=tmp_path, transform=abs)
    assert calls[-1] == options | {"transform": abs}


def test_resume_refuses_a_changed_dataset_unless_format_2_has_no_record(tmp_path):
    train(Noise(10), tmp_path)
    with pytest.raises(InputError, match="the data has changed"):
        train(Noise(10, 50), tmp_path, resume=True)
    settings = json.loads((tmp_path / runs.SETTINGS).read_bytes()) | {"format": 2}
    del settings["checksum"], settings["environments"][ENV]["data"]["images"]
    (tmp_path / runs.SETTINGS).write_text(
        json.dumps(settings | {"checksum": runs._settings_checksum(settings)})
    )
    (tmp_path / "images.safetensors").unlink()
    assert train(Noise(10), tmp_path, resume=True).metrics["step"] == 1


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"label": -1}, "of Noise has the label -1"), ({"question": "Even?"}, "Set asks = True")],
)
def test_training_refuses_an_invalid_problem_before_it_writes(fields, message, tmp_path):
    dataset = Noise(10)
    dataset.problem = lambda index: replace(Noise().problem(index), **fields)
    with pytest.raises(InputError, match=message):
        train(dataset, tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("loader", "message"),
    [
        (lambda: Noise(), "must take a Request"),
        (lambda request: None, "must return a gap_env.Dataset, not None"),
        (lambda request, level: Noise(), "needs the argument level"),
    ],
)
def test_invalid_loader_is_named(loader, message):
    register_dataset("Noise", loader)
    with pytest.raises(InputError, match=message):
        load_dataset(ENV)


def test_engineered_relation_needs_the_engineered_model(tmp_path, capsys):
    message = refusal(capsys, "train", SVRT, "--relations", "geometry", "sight", "--out", tmp_path / "run")
    assert "no relation sight. Add --model engineered" in message


def test_shipped_policy_is_not_scored_without_its_periphery():
    with pytest.raises(
        InputError, match="learned needs periphery='retinal', which contradicts periphery=None"
    ):
        evaluate(SVRT, "learned", periphery=None, size=1)
