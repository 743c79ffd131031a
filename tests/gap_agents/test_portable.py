"""Policies that fit any dataset, and the one that ships."""

from dataclasses import replace

import cv2
import gymnasium as gym
import numpy as np
import pytest

import gap_agents
from fakes import SVRT, Ragged, Recorder, episode
from gap_agents.learned.algorithms import ALGORITHMS
from gap_env import Dataset, InputError, Problem, Task, evaluate, make_agent, make_setting
from gap_env.damage import DAMAGES, Damaged
from gap_env.env import GlimpseEnv
from gap_env.rollout import play_out
from gap_reasoners.storage import runs


class SingleImage(Dataset):
    tasks = (Task("Single", "any", ("no", "yes")),)
    size = 1

    def __init__(self, image):
        self.image = image
        self.shape = (1, *image.shape)

    def problem(self, index):
        return Problem([self.image], 0)


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setitem(ALGORITHMS, "priority", replace(ALGORITHMS["priority"], envs=16))


@pytest.mark.parametrize(("ground", "ink"), [((0,), (255,)), ((230, 220, 200), (30, 90, 160))])
@pytest.mark.parametrize("shape", [(96, 96), (300, 400), (1200, 900)])
def test_the_shipped_policy_looks_at_each_object_first(ground, ink, shape):
    image, centres = (
        np.full((*shape, len(ink)), ground, np.uint8),
        np.array([[-0.5, -0.4], [0.5, 0], [0, 0.6]]),
    )
    for x, y in (centres + 1) / 2 * shape[::-1]:
        cv2.circle(image, (int(x), int(y)), min(shape) // 10, ink, -1)
    setting = make_setting(SingleImage(image.transpose(2, 0, 1)), glimpses=20)
    scanpath = play_out(setting, make_agent("learned", setting), np.array([0])).where[0]
    assert np.linalg.norm(scanpath[:3, None] - centres, axis=-1).min(0).max() < 0.1
    assert len(np.unique(scanpath, axis=0)) == 20


def test_shipped_policy_sees_only_its_glimpses_and_the_retinal_periphery():
    agent = make_agent("learned", make_setting(SVRT, reasoner=None))
    env = gym.make(SVRT, reasoner=None)
    observation, _ = env.reset(seed=0)
    observation, *_ = env.step(agent.act(observation))
    action = agent.act(observation)
    assert agent.periphery == "retinal" and agent.sees == "its glimpses and the retinal periphery"
    for key in ("periphery", "glimpse"):
        assert not np.array_equal(agent.act(observation | {key: np.roll(observation[key], 5, 1)}), action)
    with pytest.raises(InputError, match='periphery="retinal"'):
        agent.act(gym.make(SVRT, reasoner=None, periphery=None).reset(seed=0)[0])


def test_default_training_gives_a_retinotopic_policy_that_keeps_its_fovea_and_fits_other_images(tmp_path):
    agent = gap_agents.train(SVRT, fovea=34, steps=100, val_size=1, out=tmp_path)
    assert isinstance(agent, gap_agents.RetinotopicAgent)
    foveas = [evaluate(SVRT, tmp_path, size=2, **flags).setting.fovea for flags in ({}, {"fovea": 13})]
    assert foveas == [34, 13]
    larger = evaluate("GAP-RAVEN-v0", tmp_path, size=1)
    assert larger.setting.fovea == 26 and np.isfinite(larger.scanpaths).all()


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_discrete_algorithms_default_to_saccades(algo, tmp_path):
    gap_agents.train(
        SVRT, algo=algo, steps=0, val_size=1, imitate="coverage", imitation_steps=1, out=tmp_path
    )
    agent = make_agent(tmp_path, make_setting(SVRT))
    assert (agent.actions, agent.periphery) == ("saccade", "retinal")


def test_coverage_agent_follows_the_outline_of_an_object_larger_than_the_fovea():
    image = cv2.circle(np.zeros((128, 128), np.uint8), (64, 64), 40, 255)[None]
    fixations = (gap_agents.CoverageAgent().plan(image, 9) + 1) * 63.5
    outline = np.argwhere(image[0])[:, ::-1]
    assert np.linalg.norm(outline[:, None] - fixations, axis=-1).min(1).max() < 21


def test_the_shipped_policy_is_the_default_and_beats_the_papers():
    ours, papers = (evaluate(SVRT, each, task="all", glimpses=3, size=460) for each in (None, "saliency"))
    assert ours.agent == "learned" and ours.accuracy > papers.accuracy + 0.02


def test_shipped_policy_beats_the_papers_in_clutter():
    ours, papers = (
        evaluate(SVRT, each, task="all", glimpses=5, clutter=8, size=460).accuracy
        for each in (None, "saliency")
    )
    assert ours > 0.72 and ours > papers + 0.05


@pytest.mark.parametrize("kind", DAMAGES)
def test_the_shipped_policy_finds_objects_in_damaged_images(kind):
    setting = make_setting(SVRT, "all", "test", size=230, glimpses=5)
    assert evaluate(replace(setting, dataset=Damaged(setting.dataset, kind)), "learned").accuracy > 0.93


def test_it_acts_in_an_environment_as_it_does_offline_with_any_sensor():
    flags = {"reasoner": Recorder(), "glimpses": 3, "sensor": "crop"}
    offline = evaluate(Ragged(), "learned", size=4, **flags).scanpaths[3]
    env = GlimpseEnv(Ragged(), periphery="retinal", **flags)
    agent = make_agent("learned", env.setting)
    episode(env, agent, options={"index": 3})
    np.testing.assert_allclose(env.episodes.scanpaths[0], offline, atol=1e-4)
    assert agent.priority_map.shape == (1, 64, 64) and 0 < agent.priority_map.max() <= 1


def test_one_policy_trains_on_several_datasets_and_acts_on_another(tmp_path):
    flags = {"also": ["GAP-ART-v0"], "imitate": "centres", "val_size": 2, "steps": 200}
    agent = gap_agents.train(SVRT, imitation_steps=150, rate=1e-5, out=tmp_path, **flags)
    assert runs.read_settings(tmp_path)["design"]["portable"] and agent.periphery == "retinal"
    ours, theirs = (
        evaluate("GAP-SVRT-OOD-v0", each, glimpses=2, size=16).scanpaths for each in (tmp_path, "centres")
    )
    assert np.median(np.linalg.norm(np.array(ours)[:, :1] - theirs, axis=-1).min(1)) < 0.15


def test_a_policy_starts_from_the_shipped_one_and_leaves_it_as_it_is(tmp_path):
    def scanpaths(agent):
        return evaluate(SVRT, agent, size=4).scanpaths

    before = scanpaths("learned")
    assert np.array_equal(
        scanpaths(gap_agents.train(SVRT, start="learned", steps=0, val_size=1, out=tmp_path / "a")), before
    )
    moved = gap_agents.train(SVRT, start="learned", steps=300, rate=0.01, val_size=1, out=tmp_path / "b")
    assert np.array_equal(scanpaths("learned"), before) and moved.run_folder == tmp_path / "b"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"portable": True, "stop": True}, "neither stop nor belief"),
        ({"start": "learned", "algo": "ppo"}, "no other algo"),
        ({"also": ["GAP-ART-v0"], "rounds": 2}, "stays as it is"),
        ({"also": ["GAP-MNIST-v0"], "reasoner": "new"}, "stays as it is"),
        ({"start": "learned", "periphery": "thumbnail"}, "Pass --periphery retinal"),
        ({"start": "grid"}, "takes a portable policy"),
    ],
)
def test_what_a_portable_policy_cannot_do_is_refused(flags, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        gap_agents.train(SVRT, out=tmp_path / "never", val_size=1, **flags)
    assert not (tmp_path / "never").exists()
