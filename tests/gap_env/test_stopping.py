"""`stop`, `cost` and `belief`."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from fakes import GENERATED, SVRT, Ragged, Recorder, make
from gap_agents import benchmark, make_vec_env
from gap_env import Agent, InputError, evaluate, make_setting, render
from gap_env.env import GlimpseEnv
from tiny import tiny_reasoner

STOP = [0, 0, 1]


class Hasty(Agent):
    """Takes one glimpse of a panel in the first task, and two in any other."""

    stops = True

    def choose(self, observations):
        spent = observations["scanpath"][..., 2].sum(1)
        return np.stack([spent / 4, -spent / 4, spent - (observations["task"] > 0)], 1)


def test_a_stop_ends_the_panel_costs_nothing_and_is_no_glimpse():
    recorder = Recorder()
    env = GlimpseEnv(
        Ragged(), glimpses=3, actions="relative", history=2, stop=True, cost=0.25, reasoner=recorder
    )
    env.reset(options={"index": 1})  # which has four panels
    actions = [[0.5, 0, -1], STOP, STOP, [0.25, 0, 0], [0, 0.5, -1], [0, 0, -1], STOP]
    observations, rewards, ended, _, infos = zip(*map(env.step, actions), strict=True)
    assert ended == (False,) * 6 + (True,) and infos[-1]["glimpses"] == 4
    assert rewards == (-0.25, 0, 0, -0.25, -0.25, -0.25, infos[-1]["score"])
    (sequence,) = recorder.sequences
    assert sequence.mask[0].sum(1).tolist() == [1, 0, 3, 0]
    assert sequence.where[0, 2].tolist() == [[0.75, 0], [0.75, 0.5], [0.75, 0.5]]
    assert not sequence.what[~sequence.mask].any() and not sequence.where[~sequence.mask].any()
    after = observations[2]
    assert (
        after["location"].tolist() == [0.5, 0]
        and not after["scanpath"].any()
        and after["progress"].tolist() == [0, 0.5]
    )
    np.testing.assert_array_equal(observations[3]["glimpse"], np.concatenate(sequence.what[0, [2, 0], 0]))


@pytest.mark.parametrize(("actions", "stop"), [("grid", 256), ("peaks", 32)])
def test_a_discrete_stop_is_the_last_choice(actions, stop):
    env = make(actions=actions, stop=True, reasoner=Recorder())
    env.reset(seed=0)
    assert env.action_space.n == stop + 1 and not env.step(stop - 1)[2] and env.action_masks()[stop]
    assert env.step(stop)[4]["glimpses"] == 1


@pytest.mark.parametrize("env_id", GENERATED)
def test_the_shipped_reasoner_answers_after_no_glimpse_at_all(env_id):
    env = make(env_id, stop=True, reward="dense", render_mode="rgb_array")
    env.reset(seed=0)
    while not (step := env.step(STOP))[2]:
        pass
    assert step[4]["glimpses"] == 0 and 0 <= step[4]["score"] <= 1 and env.render().std() > 0


def test_the_belief_is_the_reasoners_of_the_glimpses_so_far_and_changes_no_reward():
    recorder = Recorder()
    env, plain = make(belief=True, glimpses=2, reasoner=recorder), make(glimpses=2, reasoner=Recorder())
    assert env.reset(seed=0)[0]["belief"].tolist() == [0.5, 0.5] and "belief" not in plain.reset(seed=0)[0]
    for action in ([0.1, 0.2], [-0.3, 0.4]):
        observation, *rest = env.step(action)
        np.testing.assert_allclose(observation["belief"], Recorder().believe(recorder.sequences[-1])[0], 1e-6)
        assert tuple(rest) == plain.step(action)[1:]
    check_env(make(belief=True, stop=True, cost=0.1, clutter=2, glimpses=2), skip_render_check=True)


def test_the_vector_environment_and_the_adapter_agree_with_single_ones():
    arguments = {
        "stop": True,
        "cost": 0.1,
        "belief": True,
        "clutter": 2,
        "glimpses": 4,
        "reasoner": Recorder(),
    }
    native, sync = (
        gym.make_vec(SVRT, 3, "vector_entry_point", autoreset_mode="SameStep", **arguments),
        gym.make_vec(SVRT, 3, "sync", vector_kwargs={"autoreset_mode": "SameStep"}, **arguments),
    )
    adapter = make_vec_env(SVRT, 3, seed=0, **arguments)
    native.reset(seed=0), sync.reset(seed=0), adapter.reset()
    for actions in np.random.default_rng(0).uniform(-1, [1, 1, 0.4], (20, 3, 3)):
        first, *others = (envs.step(actions) for envs in (sync, native, adapter))
        for other in others:
            for key in first[0]:
                np.testing.assert_allclose(other[0][key], first[0][key], atol=1e-6)
            np.testing.assert_allclose(other[1], first[1], atol=1e-6)
            np.testing.assert_array_equal(other[2], first[2])


def test_scores_tables_and_films_count_the_glimpses_that_were_used(tmp_path):
    flags = {"task": "1,2", "size": 4, "reasoner": Recorder()}
    result = evaluate(SVRT, Hasty(), glimpses=5, **flags)
    assert result.glimpses_used == 1.5 and [len(path) for path in result.to_frame().scanpath] == [1, 2, 1, 2]
    results = benchmark(SVRT, agents=[Hasty()], budgets=[5], seeds=1, out=tmp_path / "report", **flags)
    assert results.summary().glimpses_used.tolist() == [1.5, 1, 2] + [5] * 12
    assert render(SVRT, Hasty(), tmp_path / "film.gif", **flags).exists()


def test_what_makes_no_sense_is_refused(tmp_path):
    fixed = tiny_reasoner(tmp_path, model="abstractor")
    for env, arguments, cause in [
        (SVRT, {"cost": -1}, "cost must be"),
        (SVRT, {"cost": float("nan")}, "cost must be"),
        (SVRT, {"stop": "yes"}, "Unknown stop"),
        (SVRT, {"belief": True, "reasoner": None}, "belief needs a reasoner"),
        ("GAP-CoPhy-v0", {"belief": True}, "these are numbers"),
        (SVRT, {"stop": True, "reasoner": fixed}, "exactly 2 glimpses"),
    ]:
        with pytest.raises(InputError, match=cause):
            make_setting(env, **arguments)
