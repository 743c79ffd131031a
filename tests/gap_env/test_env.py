import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence

from fakes import GENERATED, IDS, SVRT, Ragged, Recorder, answerable, episode, make, own_data
from gap_agents import AGENTS, GridAgent, SaliencyAgent, make_agent
from gap_agents.sb3 import make_vec_env
from gap_env import InputError, make_setting
from gap_env.env import GlimpseEnv
from gap_env.reasoner import beliefs_of
from gap_env.rollout import rollouts
from gap_env.vector import GlimpseVectorEnv


@pytest.mark.parametrize("env_id", IDS)
class TestEveryId:
    def test_the_label_appears_only_at_the_end(self, env_id):
        env = make(env_id, **answerable(env_id))
        assert env.reset(seed=0)[1] == {}
        *early, (observation, reward, _, truncated, info) = episode(env, GridAgent(), seed=0)
        assert all(step[1:] == (0.0, False, False, {}) for step in early)
        assert len(early) + 1 == env.setting.glimpses * len(env.setting.dataset.problem(info["index"]).panels)
        assert observation in env.observation_space
        assert truncated is False
        assert reward == info["score"] and info["is_success"] is (reward > 0.5)
        if env.setting.dataset.tasks[0].kind != "numbers":
            assert reward == (info["answer"] == info["label"])

    @pytest.mark.parametrize("name", AGENTS)
    def test_every_agent_runs_on_every_task(self, env_id, name):
        arguments = answerable(env_id) | {"task": "all", "split": "val", "glimpses": 3}
        tasks = make_setting(env_id, **arguments).dataset.tasks
        setting = make_setting(env_id, size=len(tasks), **arguments)
        sequence, _ = next(rollouts(setting, make_agent(name, setting), np.arange(setting.dataset.size)))
        assert sequence.mask[:, 0].all()
        assert np.abs(sequence.where).max() <= 1
        beliefs = beliefs_of(setting.reasoner, sequence)
        if tasks[0].kind != "numbers":
            np.testing.assert_allclose(beliefs.sum(1), 1, atol=1e-5)

    def test_problems_depend_on_split_seed_and_index_alone(self, env_id):
        def images(split, seed, indices):
            dataset = make_setting(
                env_id, split=split, data_seed=seed, reasoner=None, **own_data(env_id)
            ).dataset
            return [b"".join(panel.tobytes() for panel in dataset.problem(i).panels) for i in indices]

        assert images("train", 0, range(6)) == images("train", 0, range(5, -1, -1))[::-1]
        drawn = [
            image
            for key in [("train", 0), ("val", 0), ("test", 0), ("train", 1)][: 3 + (env_id in GENERATED)]
            for image in images(*key, range(6))
        ]
        assert len(set(drawn)) == len(drawn)

    def test_the_spec_survives_json(self, env_id):
        spec = gym.envs.registration.EnvSpec.from_json(
            gym.make(env_id, glimpses=4, **own_data(env_id)).spec.to_json()
        )
        assert gym.make(spec).unwrapped.setting.glimpses == 4


@pytest.mark.parametrize(("source", "arguments"), [(SVRT, {"task": "all", "size": 8}), (Ragged(), {})])
def test_every_interface_gives_the_same_dual_sequence(source, arguments):
    arguments, agent, indices = (
        arguments | {"glimpses": 3, "periphery": "full"},
        SaliencyAgent(),
        np.array([1, 5, 3]),
    )
    single, vector, adapter = Recorder(), Recorder(), Recorder()
    env = GlimpseEnv(source, reasoner=single, **arguments)
    length = [len(episode(env, agent, options={"index": index})) for index in indices][-1]
    envs = GlimpseVectorEnv(source, 3, reasoner=vector, **arguments)
    observations, _ = envs.reset(options={"index": indices})
    for _ in range(length):
        observations, *_ = envs.step(agent.act(observations))
    envs = make_vec_env(source, 3, reasoner=adapter, **arguments)
    envs.set_options([{"index": index} for index in indices])
    observations = envs.reset()
    for _ in range(length):
        observations, *_ = envs.step(agent.act(observations))

    offline, _ = next(rollouts(env.setting, agent, indices))
    assert len(vector.sequences) == len(adapter.sequences) == 1, "one reasoner call for the batch"
    assert offline.what.any()
    for part in ("what", "where", "mask", "roles", "task"):
        for recorder in (single, vector, adapter):
            seen = np.concatenate([getattr(sequence, part) for sequence in recorder.sequences])
            np.testing.assert_array_equal(seen, getattr(offline, part))


def test_panels_are_visited_in_order_and_masked():
    data, recorder = Ragged(), Recorder()
    env = GlimpseEnv(data, reasoner=recorder, periphery="full", sensor="crop")
    steps, panels = episode(env, GridAgent(), options={"index": 1}), data.problem(1).panels
    for step, (observation, *_) in enumerate(steps):
        seen, ahead = panels[step // 2], panels[min((step + 1) // 2, 3)]
        np.testing.assert_array_equal(
            observation["glimpse"], env.setting.sensor.glimpse(seen, observation["location"][None])[0]
        )
        np.testing.assert_allclose(
            observation["periphery"][:, : ahead.shape[1], : ahead.shape[2]], ahead / 255, atol=1e-6
        )
        assert tuple(observation["size"]) == ahead.shape[1:]
    assert len(episode(env, GridAgent(), options={"index": 0})) == 2
    assert [sequence.mask.sum() for sequence in recorder.sequences] == [8, 2]
    assert not recorder.sequences[1].what[:, 1:].any()


def test_dense_rewards_add_up_to_the_gain_in_belief():
    recorder = Recorder()
    steps = episode(make(reasoner=recorder, reward="dense", glimpses=4), GridAgent(), seed=0)
    assert [sequence.mask.sum() for sequence in recorder.sequences] == [1, 2, 3, 4]
    belief = recorder.believe(recorder.sequences[-1])[0, steps[-1][4]["label"]]
    assert sum(step[1] for step in steps) == pytest.approx(belief - 0.5, abs=1e-6)


def test_without_a_reasoner_there_is_no_answer_and_no_reward():
    *_, (_, reward, _, _, info) = episode(make(reasoner=None, reward="dense"), GridAgent(), seed=0)
    assert (reward, set(info)) == (0, {"index", "label"})


@pytest.mark.parametrize(
    ("mode", "actions", "expected"),
    [
        ("absolute", [[3, -np.inf]], [1, -1]),
        ("relative", [[0.5, -0.25], [0.75, -0.25]], [1, -0.5]),
        ("grid", [17], [-13 / 16, -13 / 16]),
        ("grid", [999], [15 / 16, 15 / 16]),
    ],
)
def test_actions_move_the_sensor_and_are_clipped(mode, actions, expected):
    env = make(reasoner=None, actions=mode)
    env.reset(seed=0)
    observation = [env.step(action) for action in actions][-1][0]
    assert observation["location"].tolist() == expected
    assert observation["scanpath"][len(actions) - 1 :][:2].tolist() == [[*expected, 1], [0, 0, 0]]
    assert observation["progress"][0] == pytest.approx(len(actions) / 15)


def test_peaks_in_order_are_the_papers_policy():
    paper = episode(make(reasoner=None, periphery="full"), SaliencyAgent(), seed=0)[-1][0]
    env = make(reasoner=None, actions="peaks")
    env.reset(seed=0)
    np.testing.assert_array_equal([env.step(k) for k in range(15)][-1][0]["scanpath"], paper["scanpath"])


@pytest.mark.parametrize(("periphery", "side"), [("thumbnail", 32), ("saliency", 128), ("full", 128)])
def test_peripheries(periphery, side):
    env = make(reasoner=None, periphery=periphery)
    observation, _ = env.reset(seed=0)
    assert observation in env.observation_space
    assert observation["periphery"].shape == (1, side, side)
    assert observation["periphery"].max() > 0.1


def test_history_stacks_glimpses_newest_first():
    plain, stacked = (episode(make(reasoner=None, history=k), GridAgent(), seed=0) for k in (1, 3))
    np.testing.assert_array_equal(
        stacked[7][0]["glimpse"], np.concatenate([plain[t][0]["glimpse"] for t in (7, 6, 5)])
    )
    assert not stacked[0][0]["glimpse"][1:].any()


def test_changing_an_observation_changes_nothing_else():
    def last(spoil):
        env = make(reasoner=None, periphery="saliency", actions="peaks", size=1)
        for observation in (env.reset(seed=0)[0], env.step(0)[0]):
            for values in observation.values() if spoil else ():
                values.fill(0.3)
        return env.step(1)

    assert data_equivalence(last(True), last(False), exact=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"task": 24}, "no task '24'"),
        ({"split": "dev"}, "no split 'dev'"),
        ({"split": "all"}, "pass data"),
        ({"size": 0}, "size must be"),
        ({"glimpses": 0}, "glimpses must be"),
        ({"actions": "polar"}, "Unknown actions"),
        ({"periphery": "wide"}, "Unknown periphery"),
        ({"reward": "sparse"}, "Unknown reward"),
        ({"sensor": "fovea"}, "Unknown sensor"),
        ({"sensor": "crop"}, "gap-env train GAP-SVRT-v0 --task 1 --sensor crop"),
        ({"reasoner": "nowhere"}, "no such folder"),
        ({"reasoner": 3}, "believe"),
        ({"holdout": 95}, "unexpected keyword argument 'holdout'"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        make(**arguments)


@pytest.mark.parametrize(
    ("mode", "action", "cause"),
    [
        ("absolute", [0, np.nan], "NaN"),
        ("grid", np.nan, "NaN"),
        ("grid", 1.5, "fraction"),
        ("absolute", [0, 0, 0], "shape"),
        ("absolute", "left", "numbers"),
    ],
)
def test_a_bad_action_spends_no_glimpse(mode, action, cause):
    env = make(reasoner=None, actions=mode, glimpses=1)
    env.reset(seed=0)
    with pytest.raises(InputError, match=cause):
        env.step(action)
    assert env.step(env.action_space.sample())[2]
    with pytest.raises(ResetNeeded, match="ended"):
        env.step(env.action_space.sample())


@pytest.mark.parametrize("options", [{"index": 5}, {"index": -1}, {"index": 1.5}, {"problem": 1}])
def test_bad_reset_options_are_refused(options):
    with pytest.raises(InputError, match="index"):
        make(reasoner=None, size=5).reset(options=options)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_from_the_middle_of_an_episode(clone):
    env = make(glimpses=2, actions="peaks", size=9)
    env.reset(seed=0)
    env.step(0)
    first, second = ([each.step(1), each.reset(), each.step(2)] for each in (clone(env), env))
    np.testing.assert_equal(first, second)


def test_a_reasoner_that_gives_the_wrong_shape_is_named():
    class Flat:
        def believe(self, sequence):
            return np.zeros(len(sequence.task))

    with pytest.raises(InputError, match=r"shape \(1,\), not \(1, 2\)"):
        episode(make(reasoner=Flat()), GridAgent())
