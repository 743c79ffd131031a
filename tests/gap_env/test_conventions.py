"""What other libraries expect of an environment's arguments, attributes and methods."""

import gymnasium as gym
import numpy as np
import pytest

from fakes import SVRT, Ragged
from gap_agents import make_vec_env
from gap_env import InputError, make_setting

GRID = {"actions": "grid", "glimpses": 3, "reasoner": None}


@pytest.mark.parametrize(
    "make", [gym.make, gym.make_vec, make_vec_env, lambda _, **k: make_setting(Ragged(), **k)]
)
def test_an_unknown_argument_is_pythons_type_error_and_ours(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'from_pixels'") as caught:
        make(SVRT, from_pixels=True, pixels_only=False)
    assert isinstance(caught.value, InputError)


def test_the_vector_environment_answers_as_gymnasiums_own():
    native, sync = (
        gym.make_vec(SVRT, 3, vectorization_mode=mode, render_mode="rgb_array", **GRID)
        for mode in (None, "sync")
    )
    for envs in (native, sync):
        envs.reset(seed=0)
        envs.step(np.array([5, 6, 7]))
        envs.set_attr("note", ["a", "b", "c"])
        envs.set_attr("level", 2)
    for name in ("note", "level", "action_space", "observation_space", "render_mode"):
        assert native.get_attr(name) == sync.get_attr(name)
    for name in ("action_masks", "render"):
        np.testing.assert_array_equal(native.call(name), sync.call(name))
    assert [np.flatnonzero(~mask).tolist() for mask in native.call("action_masks")] == [[5], [6], [7]]
    with pytest.raises(AttributeError):
        native.get_attr("absent")
    with pytest.raises(InputError, match="The rows share glimpses"):
        native.set_attr("glimpses", 5)


def test_the_adapter_answers_for_each_row():
    envs = make_vec_env(SVRT, 3, seed=0, **GRID)
    envs.reset()
    envs.step(np.array([5, 6, 7]))
    assert [np.flatnonzero(~mask).tolist() for mask in envs.env_method("action_masks", indices=[2, 0])] == [
        [7],
        [5],
    ]
    assert envs.get_attr("action_space", 1) == [gym.spaces.Discrete(256)]
    envs.set_attr("note", "all")
    envs.set_attr("note", "one", indices=1)
    assert envs.get_attr("note") == ["all", "one", "all"] and not envs.has_attr("absent")
    ((observation, _),) = envs.env_method("reset", seed=3, indices=1)
    assert not observation["progress"].any()
    assert [mask.all() for mask in envs.env_method("action_masks")] == [False, True, False]
