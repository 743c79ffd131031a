"""Stable-Baselines3 models from elsewhere act here as they do in their own environments."""

import json
import multiprocessing
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
)

from fakes import SVRT, Recorder
from gap_agents import benchmark, from_sb3, make_vec_env
from gap_env import InputError, evaluate, make_setting
from gap_env.reasoner import load_reasoner
from tiny import tiny_reasoner

FEW = {"split": "test", "size": 4, "glimpses": 3, "reasoner": Recorder()}


def own_scanpath(model, index):
    """From the model's own loop, in the environment that it holds."""
    envs, state, starts = model.get_env(), None, np.ones(1, bool)
    envs.training = False
    envs.set_options({"index": index})
    observations, raw = envs.reset(), envs.unwrapped.envs[0].unwrapped
    where = np.zeros((3, 2))
    raw.episodes.reset = lambda *given, reset=raw.episodes.reset: (
        np.copyto(where, raw.episodes.where[0]),
        reset(*given),
    )
    for _ in range(3):
        masks = {"action_masks": raw.action_masks()} if isinstance(model, MaskablePPO) else {}
        actions, state = model.predict(observations, state, starts, deterministic=True, **masks)
        observations, _, starts, _ = envs.step(actions)
    return where


@pytest.mark.parametrize(
    ("algorithm", "policy", "arguments", "settings"),
    [
        (PPO, "MultiInputPolicy", {"actions": "relative", "sensor": "crop", "history": 2}, {"use_sde": True}),
        (SAC, "MultiInputPolicy", {"periphery": "saliency", "saliency": "itti-koch"}, {"buffer_size": 9}),
        (DQN, "MultiInputPolicy", {"actions": "peaks", "task": "2,1"}, {"buffer_size": 9}),
        (RecurrentPPO, "MultiInputLstmPolicy", {"periphery": "thumbnail"}, {}),
        (MaskablePPO, "MultiInputPolicy", {"actions": "grid"}, {}),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_a_model_and_its_file_look_where_its_own_loop_does(algorithm, policy, arguments, settings, tmp_path):
    model = algorithm(policy, env := gym.make(SVRT, **FEW, **arguments), seed=0, **settings)
    model.save(tmp_path / "model")
    index = 1 if "task" in arguments else 0  # which is task 1's first problem
    for agent in (from_sb3(model, env), from_sb3(model), f"sb3:{tmp_path / 'model.zip'}"):
        scanpath = evaluate(make_setting(SVRT, **FEW), agent).scanpaths[0]
        np.testing.assert_allclose(scanpath, own_scanpath(model, index), atol=1e-5)


def test_wrappers_are_applied_and_a_file_that_lacks_them_is_refused(tmp_path):
    flat = wrappers.FlattenObservation(
        wrappers.FilterObservation(gym.make(SVRT, **FEW), ["glimpse", "progress"])
    )
    rescaled = wrappers.RescaleAction(flat, np.float32(-0.1), np.float32(0.2))
    normalised = VecNormalize(DummyVecEnv([lambda: gym.make(SVRT, **FEW)]))
    for policy, env in (("MlpPolicy", rescaled), ("MultiInputPolicy", normalised)):
        model = PPO(policy, env, n_steps=8, batch_size=8, seed=0).learn(8)
        scanpath = evaluate(make_setting(SVRT, **FEW), from_sb3(model, env)).scanpaths[2]
        np.testing.assert_allclose(scanpath, own_scanpath(model, 2), atol=1e-5)
        model.save(tmp_path / policy)
        with pytest.raises(InputError, match="from_sb3"):
            evaluate(make_setting(SVRT, **FEW), f"sb3:{tmp_path / policy}")
    with pytest.raises(InputError, match="VecFrameStack"):
        from_sb3(PPO("MultiInputPolicy", VecFrameStack(make_vec_env(SVRT, **FEW), 2)))


def test_a_benchmark_leaves_out_only_the_budgets_that_a_model_cannot_take():
    agent = from_sb3(PPO("MultiInputPolicy", make_vec_env(SVRT, 2, task="1,2", **FEW)))
    results = benchmark(
        SVRT, task="1,2", reasoner=Recorder(), agents={"mine": agent}, budgets=[2, 3, 4], size=4
    )
    assert [row.glimpses for row in results.select() if row.agent == "mine"] == [2, 3]
    assert any("trained with 3 glimpses" in note for note in results.notes)


def test_a_zip_is_loaded_only_when_sb3_is_written_and_never_through_a_run(tmp_path):
    PPO("MultiInputPolicy", make_vec_env(SVRT, **FEW)).save(model := tmp_path / "model.zip")
    with pytest.raises(InputError, match="If you trust it, write sb3:"):
        evaluate(make_setting(SVRT, **FEW), str(model))
    run = tiny_reasoner(tmp_path / "run", agent=f"sb3:{model}")
    assert not load_reasoner(run, SVRT).agent.startswith("sb3")
    settings = json.loads(Path(run, "settings.json").read_bytes())
    settings["environments"][SVRT]["agent"] = f"sb3:{model}"
    Path(run, "settings.json").write_text(json.dumps(settings))
    with pytest.raises(InputError, match="names a pickled model"):
        load_reasoner(run, SVRT)


@pytest.mark.parametrize("actions", ["grid", "peaks"])
@pytest.mark.parametrize("batched", [False, True])
def test_maskable_ppo_trains_and_never_repeats_a_fixation(actions, batched):
    arguments = FEW | {"actions": actions, "glimpses": 6}
    env = make_vec_env(SVRT, 4, **arguments) if batched else gym.make(SVRT, **arguments)
    model = MaskablePPO("MultiInputPolicy", env, n_steps=8, batch_size=8, n_epochs=1).learn(16)
    for scanpath in evaluate(make_setting(SVRT, **arguments), from_sb3(model)).scanpaths:
        assert len(np.unique(scanpath, axis=0)) == 6


class MirrorInStep(gym.Wrapper):
    def step(self, action):
        return self.env.step(-action)


class MirrorAction(gym.ActionWrapper):
    def action(self, action):
        return -action


class RelativeAction(gym.ActionWrapper):
    def action(self, action):
        return action + self.unwrapped.episodes.observe()["location"][0]


class GlimpseDifference(gym.ObservationWrapper):
    previous = 0

    def observation(self, observation):
        difference, self.previous = abs(observation["glimpse"] - self.previous), observation["glimpse"]
        return observation | {"glimpse": difference}


class ShapeReward(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.rewards = []

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        self.rewards.append(reward)
        return observation, reward - 0.1, *rest


class MirrorVecEnv(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_async(self, actions):
        self.venv.step_async(-actions)

    def step_wait(self):
        return self.venv.step_wait()


def rescale_actions(env):
    return wrappers.RescaleAction(env, np.float32(-0.1), np.float32(0.2))


def assert_file_is_rejected(model, path, cause):
    model.save(path)
    with pytest.raises(InputError, match=cause):
        evaluate(make_setting(SVRT, **FEW), f"sb3:{path}")
    with pytest.raises(InputError, match=cause):
        from_sb3(type(model).load(path))


@pytest.mark.parametrize(
    "wrap",
    [
        MirrorInStep,
        RelativeAction,
        GlimpseDifference,
        lambda env: wrappers.TimeAwareObservation(wrappers.TimeLimit(env, 3), flatten=False),
        lambda env: wrappers.StickyAction(env, 0.01),
        lambda env: wrappers.DelayObservation(env, 1),
        lambda env: MirrorVecEnv(DummyVecEnv([lambda: env])),
    ],
)
def test_from_sb3_and_files_reject_a_wrapper_that_cannot_be_reproduced(wrap, tmp_path):
    model = PPO("MultiInputPolicy", env := wrap(gym.make(SVRT, **FEW)))
    with pytest.raises(InputError, match=f"cannot apply the wrapper {type(env).__name__}"):
        from_sb3(model)
    assert_file_is_rejected(model, tmp_path / "model.zip", type(env).__name__)


def test_from_sb3_rejects_custom_action_masks():
    env = ActionMasker(gym.make(SVRT, actions="grid", **FEW), lambda _: np.arange(256) < 9)
    with pytest.raises(InputError, match="ActionMasker"):
        from_sb3(MaskablePPO("MultiInputPolicy", env))


@pytest.mark.parametrize("wrapper_class", [MirrorAction, ShapeReward])
def test_from_sb3_reproduces_a_stateless_wrapper_that_keeps_the_spaces(wrapper_class, tmp_path):
    model = PPO("MultiInputPolicy", env := wrapper_class(gym.make(SVRT, **FEW)), seed=0)
    scanpath = evaluate(make_setting(SVRT, **FEW), from_sb3(model)).scanpaths[2]
    assert not getattr(env, "rewards", None)
    np.testing.assert_allclose(scanpath, own_scanpath(model, 2), atol=1e-6)
    assert_file_is_rejected(model, tmp_path / "model.zip", wrapper_class.__name__)


def test_from_sb3_applies_observation_noise_and_rejects_an_env_without_it():
    rng = np.random.default_rng(0)
    env = gym.make(SVRT, **FEW)
    env = wrappers.TransformObservation(
        env, lambda values: values | {"location": rng.random(2, np.float32)}, env.observation_space
    )
    agent = from_sb3(model := PPO("MultiInputPolicy", env))
    first, second = (evaluate(make_setting(SVRT, **FEW), agent).scanpaths for _ in range(2))
    assert not np.array_equal(first, second)
    with pytest.raises(InputError, match="trained through TransformObservation"):
        from_sb3(model, gym.make(SVRT, **FEW))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="spawning takes seconds")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (rescale_actions, "changes the action space"),
        (MirrorAction, "MirrorAction"),
        (wrappers.ClipReward, None),
    ],
)
def test_subproc_vec_env_with_wrappers_is_rejected_unless_one_env_is_passed(wrap, cause, tmp_path):
    def make_env():
        return wrap(gym.make(SVRT, **FEW), *([] if cause else [0, 1]))

    with closing(SubprocVecEnv([make_env], "fork")) as envs:
        model = PPO("MultiInputPolicy", envs, seed=0)
        if cause:
            with pytest.raises(InputError, match=cause):
                from_sb3(model)
            assert_file_is_rejected(model, tmp_path / "model.zip", cause)
        agent = from_sb3(model, make_env() if cause else None)
    model.set_env(make_env())
    scanpath = evaluate(make_setting(SVRT, **FEW), agent).scanpaths[2]
    np.testing.assert_allclose(scanpath, own_scanpath(model, 2), atol=1e-6)
