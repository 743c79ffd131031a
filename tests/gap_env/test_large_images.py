import numpy as np
import pytest

from fakes import Ragged, Recorder, Still, episode
from gap_agents import RandomAgent, SaliencyAgent
from gap_env import Dataset, InputError, Problem, Task, make_setting, store
from gap_env.datasets import lazy
from gap_env.env import GlimpseEnv
from gap_env.perception.sensors import SENSORS, MultiScale
from gap_env.rollout import glimpse
from gap_env.vector import GlimpseVectorEnv


class Specks(lazy.Lazy):
    """One bright square in each image, of which every third is large."""

    tasks, size, shape, ragged = (Task("Specks", "1", ("no", "yes")),), 9, (1, 1, 1100, 1500), True
    reads = 0
    inverted = True

    def read(self, index):
        self.reads += 1
        image = np.zeros((1, 60, 90) if index % 3 else self.shape[1:], np.uint8)
        image[:, 20 + index : 27 + index, -30:-23] = 255
        return Problem([image], index % 2)


def setting_of(data: Dataset, **arguments):
    return make_setting(data, reasoner=None, **arguments)


@pytest.mark.parametrize("sensor", [*SENSORS, MultiScale((4, 28, 120), 4, normalise=True)])
def test_both_stores_give_the_same_glimpses(monkeypatch, sensor):
    def sequences():
        env = GlimpseEnv(Ragged(), reasoner=(recorder := Recorder()), sensor=sensor, actions="absolute")
        episode(env, RandomAgent(), options={"index": 1})
        return recorder.sequences[0].what, glimpse(env.setting, RandomAgent(), np.arange(5))[0].what

    padded = sequences()
    monkeypatch.setattr(store, "OVERVIEW", 1)
    for ours, theirs in zip(sequences(), padded, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_agents_see_a_reduced_copy_and_glimpses_have_full_resolution():
    env = GlimpseEnv(Specks(), reasoner=(recorder := Recorder()), sensor="crop", periphery="full", glimpses=1)
    observation = episode(env, SaliencyAgent(), options={"index": 3})[0][0]
    assert observation in env.observation_space
    assert observation["size"].tolist() == [367, 500]
    assert observation["glimpse"].sum() == pytest.approx(49)
    offline, _ = glimpse(env.setting, SaliencyAgent(), np.array([3]))
    np.testing.assert_array_equal(offline.what, recorder.sequences[0].what)


def test_rollouts_take_few_large_rows_at_once_and_read_each_once(monkeypatch):
    whole = glimpse(setting_of(Specks()), RandomAgent(), np.arange(9))
    monkeypatch.setattr(store, "LARGE_MEMORY", 2**25)
    monkeypatch.setattr(lazy, "CACHE", 0)
    parts = glimpse(setting_of(data := Specks()), RandomAgent(), np.arange(9))
    assert (store.rows_at_once(data), data.reads) == (2, 9)
    np.testing.assert_array_equal(parts[0].what, whole[0].what)
    np.testing.assert_array_equal(parts[1], whole[1])


def test_rows_without_room_are_loaded_again(monkeypatch):
    def stepped():
        envs = GlimpseVectorEnv(Specks(), 4, reasoner=None, sensor="crop", actions="peaks")
        envs.reset(options={"index": np.array([0, 3, 1, 6])})
        return envs.step(np.zeros(4))[0]["glimpse"]

    expected = stepped()
    monkeypatch.setattr(store, "LARGE_MEMORY", 2**21)
    with pytest.warns(UserWarning, match="Fewer environments"):
        np.testing.assert_array_equal(stepped(), expected)
    assert expected.any((1, 2, 3)).all()


def test_the_cache_drops_what_was_used_longest_ago(monkeypatch):
    monkeypatch.setattr(lazy, "CACHE", 2**16)
    data = Specks()
    for index in (1, 2, 1, 4, 1):
        data.problem(index)
    assert data.reads == 3
    data.problem(2)
    assert data.reads == 4


def test_limits_are_checked_before_anything_is_allocated():
    data = Still(np.zeros((1, 8, 8), np.uint8))
    with pytest.raises(InputError, match="at most 16,384 glimpses"):
        GlimpseEnv(data, reasoner=None, glimpses=10**12)
    for data.shape, cause in (((10**9, 1, 8, 8), "1,024 panels"), ((1, 1, 10**9, 8), "65,536 pixels")):
        with pytest.raises(InputError, match=cause):
            GlimpseEnv(data, reasoner=None)
