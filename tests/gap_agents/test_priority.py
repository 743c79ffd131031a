"""The priority-map policy, and a reasoner that learns together with it."""

from dataclasses import replace

import numpy as np
import pytest

import gap_agents
from fakes import SVRT, Ragged, Recorder, episode
from gap_agents.learned.algorithms import ALGORITHMS
from gap_agents.learned.priority.algorithm import GroupPolicyGradient
from gap_agents.learned.priority.memory import Mosaic
from gap_agents.learned.training import Trainer
from gap_env import Dataset, InputError, Problem, Task, evaluate
from gap_env.config import TrainingDataConfig
from gap_env.env import GlimpseEnv
from gap_env.perception.sensors import LogPolarFine, MultiScale
from gap_env.rendering.films import step_through
from gap_reasoners.storage import checkpoints, provenance, runs


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setitem(ALGORITHMS, "priority", replace(ALGORITHMS["priority"], envs=32))


class Marks(Dataset):
    """A small mark lies anywhere. Its label is whether its stripes run across or down."""

    tasks, shape, objects, glimpses = (Task("Marks", "1", ("across", "down")),), (1, 1, 64, 64), False, 3

    def __init__(self, size=None):
        self.size = size

    def problem(self, index):
        label, top, left = np.random.default_rng([index, self.size or 0]).integers([2, 56, 56])
        image = np.zeros((1, 64, 64), np.uint8)
        image[0, top : top + 8 : 2 - label, left : left + 8 : 1 + label] = 255
        return Problem([image], label)


class Fovea:
    """Is right as often as the sharpest scale has shown the mark."""

    def believe(self, sequence):
        sharp = sequence.what[:, 0, :, 0]
        evidence = np.abs(np.diff(sharp, axis=3)).sum((1, 2, 3)) - np.abs(np.diff(sharp, axis=2)).sum(
            (1, 2, 3)
        )
        down = 1 / (1 + np.exp(-evidence / 8))
        return np.stack([1 - down, down], 1)


SENSOR = MultiScale((8, 128), 8)


@pytest.mark.parametrize("sensor", [LogPolarFine(), MultiScale((12, 48, 192), 12)], ids=["polar", "square"])
def test_the_mosaic_lays_ink_where_it_lies_in_its_own_channel(sensor):
    image = np.zeros((3, 96, 128), np.uint8)
    image[1, 30:33, 84:88] = 255  # in row 10, column 21 of 32
    mosaic = Mosaic(sensor, image.shape)
    state = mosaic.blank(1)
    for place in np.float32([[[0, 0]], [[0.3, -0.33]]]):
        mosaic.add(state, sensor.glimpse(image, place), place, np.array([False]))
    seen = state[0, :3] / state[0, 3:].clip(1e-9)
    assert np.unravel_index(seen.argmax(), seen.shape) == (1, 10, 21) and not seen[[0, 2]].any()
    mosaic.add(state, sensor.glimpse(image, place), place, np.array([True]))
    assert not state.any()


def test_it_learns_from_pixels_where_to_look_and_when_to_stop(tmp_path):
    flags = {"reasoner": Fovea(), "sensor": SENSOR, "glimpses": 4}
    agent = gap_agents.train(
        Marks(), periphery="thumbnail", stop=True, cost=0.05, steps=16_000, val_size=30, out=tmp_path, **flags
    )
    learned, random = (evaluate(Marks(200), each, **flags) for each in (agent, "random"))
    assert learned.accuracy > 0.95 > 0.7 > random.accuracy and learned.glimpses_used < 2.5
    assert agent.metrics["val_glimpses"] < 2.5
    *_, shown = step_through(learned.setting, "learned", agent, [0])
    row, column = np.unravel_index(shown.priority.argmax(), (16, 16))
    assert (
        Marks(200)
        .problem(0)
        .panels[0][0, max(4 * row - 4, 0) : 4 * row + 8, max(4 * column - 4, 0) : 4 * column + 8]
        .any()
    )


def test_a_glimpse_costs_more_at_first_and_what_was_asked_in_the_second_half(tmp_path, monkeypatch):
    class Undecided:
        def believe(self, sequence):
            return np.full((len(sequence.what), 2), 0.5)

    paid, advantages = [], GroupPolicyGradient._advantages
    monkeypatch.setattr(
        GroupPolicyGradient,
        "_advantages",
        lambda model, returns: paid.append(np.log(0.52) - returns[0]) or advantages(model, returns),
    )
    flags = {"reasoner": Undecided(), "sensor": SENSOR, "glimpses": 1, "stop": True, "cost": 0.01}
    gap_agents.train(Marks(), steps=4 * 32, val_size=2, out=tmp_path, **flags)
    assert paid == pytest.approx([0.04, 0.025, 0.01, 0.01], abs=1e-4)


def test_a_new_reasoner_learns_with_a_policy_that_sees_only_its_glimpses(tmp_path):
    agent = gap_agents.train(Marks(), sensor=SENSOR, steps=48_000, val_size=50, out=tmp_path)
    learned, random = (
        evaluate(Marks(200), each, reasoner=tmp_path / "reasoner") for each in (None, "random")
    )
    assert learned.agent == str(tmp_path) and agent.sees == "its own glimpses only"
    assert learned.accuracy > 0.8 and learned.accuracy > random.accuracy + 0.15
    _, validation = provenance.survey(
        Marks(), TrainingDataConfig(env=Marks(), val_size=50).validation(), None
    )
    stored = evaluate(validation, agent, split="val")  # with its own reasoner, since none ships
    results = gap_agents.benchmark(Marks(2), reasoner=tmp_path / "reasoner/../reasoner", agents=[agent])
    assert len({row.reasoner for row in results.rows}) == 1
    assert stored.accuracy == agent.metrics["val_accuracy"]


def test_a_run_with_a_new_reasoner_resumes_with_its_weights(tmp_path, monkeypatch):
    flags = {"sensor": SENSOR, "steps": 960, "val_size": 8, "resume": True}
    save, saved = Trainer._save, []

    def interrupt(trainer):
        save(trainer)
        saved.append(runs.encode(trainer._learning.network.state_dict()))
        if len(saved) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "INTERVAL", 0)
    monkeypatch.setattr(Trainer, "_save", interrupt)
    with pytest.raises(KeyboardInterrupt):
        gap_agents.train(Marks(), out=tmp_path, **flags)
    gap_agents.train(Marks(), out=tmp_path, **flags)
    assert saved[4] == saved[3] != saved[0] and runs.finished(tmp_path / "reasoner")


@pytest.mark.parametrize("algo", ["priority", "ppo", "dqn"])
def test_a_stored_policy_acts_in_an_environment_as_it_does_offline(algo, tmp_path):
    flags = {"stop": True, "belief": True, "periphery": "thumbnail", "reasoner": Recorder(), "glimpses": 2}
    small = {"steps": 0, "imitate": "grid", "imitation_steps": 2, "val_size": 1}
    agent = gap_agents.train(Ragged(), algo=algo, out=tmp_path, **flags, **small)
    offline = evaluate(Ragged(), tmp_path, reasoner=Recorder(), glimpses=2, size=4, split="train").scanpaths[
        3
    ]
    env = GlimpseEnv(Ragged(), actions=agent.actions, **flags)
    episode(env, agent, options={"index": 3})
    np.testing.assert_allclose(env.episodes.scanpaths[0], offline, atol=0.02)


def test_the_default_algorithm_follows_the_actions_and_what_cannot_work_is_refused(tmp_path):
    for actions, algorithm in ((None, "priority"), ("absolute", "priority"), ("grid", "ppo")):
        gap_agents.train(SVRT, actions=actions, steps=0, val_size=1, out=(out := tmp_path / str(actions)))
        assert runs.read_settings(out)["design"]["algorithm"] == algorithm
    for flags, cause in [
        ({"algo": "sac", "reasoner": "new"}, "Only the priority algorithm"),
        ({"group": 5}, "must divide"),
        ({"algo": "priority", "actions": "grid"}, "priority takes absolute"),
    ]:
        with pytest.raises(InputError, match=cause):
            gap_agents.train(SVRT, out=tmp_path / "never", **flags)
