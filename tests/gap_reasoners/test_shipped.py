import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import gap_agents
from fakes import SVRT
from gap_agents import AimError, make_agent
from gap_env import Dataset, InputError, Problem, evaluate, make_setting
from gap_env.damage import DAMAGES, Damaged
from gap_env.datasets.svrt.catalogue import SHAPE, TASKS
from gap_env.perception.sensors import Crop, LogPolarFine
from gap_env.rollout import glimpse
from gap_reasoners import train
from gap_reasoners.storage.loading import SHIPPED_FOLDER
from gap_reasoners.storage.runs import read_weights


def accuracy(setting, agent):
    return evaluate(setting, make_agent(agent, setting)).accuracy


def test_the_svrt_reasoner_rewards_better_policies_more():
    setting = make_setting(SVRT, "all", "test", size=920, glimpses=5, fovea=None)
    centres, saliency, random = (accuracy(setting, name) for name in ("centres", "saliency", "random"))
    assert centres > 0.98 and centres > saliency > random + 0.04 and random > 0.85


def test_the_svrt_reasoner_scores_98_on_the_original_generators_images(originals):
    archives = [dict(np.load(originals / "svrt" / f"task-{n:02}.npz")) for n in range(1, 24)]

    class Originals(Dataset):
        tasks, shape, size = TASKS, SHAPE, 23 * 60

        def problem(self, index):
            position, task = divmod(index, 23)
            image = np.unpackbits(archives[task]["ink"][position], axis=-1) * 255
            return Problem([image[None]], archives[task]["labels"][position], task)

    assert accuracy(make_setting(Originals(), fovea=None, glimpses=15), "centres") >= 0.98
    assert accuracy(make_setting(Originals()), "learned") >= 0.95


def test_default_arguments_separate_blind_saliency_and_learned_policies():
    setting = make_setting(SVRT, "all", "test", size=920)
    blind = max(accuracy(setting, name) for name in ("random", "grid", "stationary", "prior"))
    learned, saliency = (accuracy(setting, name) for name in ("learned", "saliency"))
    assert learned > 0.95 and learned > saliency + 0.02 and learned > blind + 0.2


@pytest.mark.parametrize("fovea", [13, 21, 34, None])
def test_shipped_reasoner_and_policy_take_any_fovea(fovea):
    assert evaluate(SVRT, task="all", fovea=fovea, glimpses=16, size=230).accuracy > 0.93


# With the problems for each task, and a floor for the weakest task.
HEADS = [
    (SVRT, 40, 0.85),
    ("GAP-SVRT-OOD-v0", 260, 0.9),
    ("GAP-ART-v0", 60, 0.95),
    ("GAP-CLEVR-ART-v0", 60, 0.87),
    ("GAP-RAVEN-v0", 40, 0.6),
    ("GAP-CVR-v0", 24, 0.45),
    ("GAP-BongardLOGO-v0", 100, 0.75),
    ("GAP-VQA-v0", 200, 0.98),
    ("GAP-CoPhy-v0", 24, 0.3),
]


@pytest.mark.parametrize(("env", "each", "least"), HEADS)
def test_every_head_answers_its_task(env, each, least):
    tasks = make_setting(env, "all", "test", reasoner=None).dataset.tasks if "VQA" not in env else [None]
    setting = make_setting(env, [task.name for task in tasks if task] or None, "test", size=each * len(tasks))
    setting = replace(
        setting, glimpses=2 * setting.glimpses
    )  # the default budget is the least that nearly suffices
    scores = evaluate(setting, make_agent(setting.reasoner.agent, setting)).by_task
    assert (
        len(scores) == len(tasks) and {task: score for task, score in scores.items() if score < least} == {}
    )


def test_it_has_heads_for_the_designed_shapes(originals, tmp_path):
    for table in (originals / "bongard-logo").glob("*.tsv"):
        shutil.copy(table, tmp_path)
    setting = make_setting("GAP-BongardLOGO-v0", "bd,hd", "val", tmp_path, 200, fovea=None)
    scores = evaluate(setting, make_agent("centres", setting)).by_task
    assert scores.keys() == {"bd", "hd"} and scores["bd"] >= 0.85 and scores["hd"] >= 0.54


@pytest.mark.parametrize(
    ("env", "task", "least"),
    [
        (SVRT, "all", 0.96),
        ("GAP-SVRT-OOD-v0", None, 0.89),
        ("GAP-ART-v0", "all", 0.97),
        ("GAP-CLEVR-ART-v0", "all", 0.92),
        ("GAP-RAVEN-v0", "all", 0.75),
        ("GAP-CVR-v0", "elementary", 0.93),
        ("GAP-BongardLOGO-v0", "ff", 0.75),
        ("GAP-VQA-v0", None, 0.98),
    ],
)
def test_it_needs_neither_exact_aim_nor_centres(env, task, least):
    setting = make_setting(env, task, "test", size=140, fovea=None, glimpses=9)
    off_centre = AimError(make_agent("centres-only", setting), 2, setting.dataset.shape[2:])
    assert evaluate(setting, off_centre).accuracy >= least
    assert accuracy(replace(setting, glimpses=max(setting.dataset.glimpses, 20)), "saliency") >= least - 0.05


@pytest.mark.parametrize("kind", DAMAGES)
def test_it_needs_no_clean_pixels(kind):
    setting = make_setting("GAP-CVR-v0", "elementary", "test", size=90, fovea=None)
    seen = Damaged(setting.dataset, kind)
    sequence, targets = glimpse(setting, make_agent("centres", setting), np.arange(90), seen)
    assert (setting.reasoner.believe(sequence).argmax(1) == targets.argmax(1)).mean() >= 0.9


def test_the_shipped_weights_are_small_and_hold_one_encoder_and_one_core():
    assert sum(path.stat().st_size for path in SHIPPED_FOLDER.rglob("*.safetensors")) < 10e6
    weights = read_weights(SHIPPED_FOLDER)
    assert {name.split("/")[0] for name in weights if "/core." in name or ".perceiver." in name} == {"shared"}
    for part in ("finder", "describer"):
        for name, values in read_weights(SHIPPED_FOLDER / "encoder" / part).items():
            assert torch.equal(weights[f"shared/encoder.perceiver.{name}"], values.float())


def test_no_shipped_run_records_a_path_of_the_machine_that_made_it():
    records = [*SHIPPED_FOLDER.rglob("*.json"), *Path(gap_agents.__file__).parent.glob("shipped/*.json")]
    assert len(records) >= 8 and [path for path in records if '"/' in path.read_text()] == []


def test_threads_change_no_belief_and_are_left_as_they_were():
    setting = make_setting(SVRT, "all", "test", size=300, device="cpu")
    sequence, _ = glimpse(setting, make_agent("random", setting), np.arange(300))
    before, beliefs = torch.get_num_threads(), []
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            beliefs.append(setting.reasoner.believe(sequence))
            with ThreadPoolExecutor(1) as pool:
                assert torch.get_num_threads() == pool.submit(torch.get_num_threads).result() == threads
    finally:
        torch.set_num_threads(before)
    np.testing.assert_array_equal(*beliefs)


@pytest.mark.parametrize("sensor", [Crop(9), LogPolarFine(outer=30)])
def test_sensor_error_suggests_a_command_that_trains_for_that_sensor(sensor, tmp_path, monkeypatch):
    with pytest.raises(InputError) as error:
        make_setting(SVRT, sensor=sensor, glimpses=2)
    monkeypatch.chdir(tmp_path)
    library = SimpleNamespace(train=partial(train, steps=1, batch=2, val_size=1))
    names = {"gap_reasoners": library, "Crop": Crop, "LogPolarFine": LogPolarFine}
    eval(str(error.value).partition("train one: ")[2], names)
    assert make_setting(SVRT, sensor=sensor, glimpses=2, reasoner="RUN").sensor == sensor
