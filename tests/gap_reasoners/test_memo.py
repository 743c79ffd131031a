"""A reasoner that is asked after every glimpse keeps its work, and answers as if it had not."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from gap_env.memo import Memo
from gap_reasoners import load_reasoner
from gap_reasoners.encoders.objects.perceiver import Perceiver


def test_only_new_keys_are_computed_and_old_ones_are_forgotten():
    memo, computed = Memo(), []
    for keys in ("ab", "bc", "abc"):
        memo.next_step()

        def compute(positions, keys=keys):
            computed.append("".join(keys[k] for k in positions))
            return computed[-1].upper()

        assert "".join(memo.recall(keys, compute)) == keys.upper()
    assert computed == ["ab", "c", "a"]


class Checked:
    """Answers with the memo, and records how far that is from the answer without."""

    def __init__(self, reasoner):
        self.reasoner, self.gaps = reasoner, []

    def believe(self, sequence):
        assert sequence.memo is not None
        beliefs = self.reasoner.believe(sequence)
        self.gaps.append(abs(beliefs - self.reasoner.believe(replace(sequence, memo=None))).max())
        return beliefs


@pytest.mark.parametrize("env_id", ["GAP-SVRT-v0", "GAP-CVR-v0"])
def test_beliefs_are_the_same_with_the_memo(env_id):
    reasoner = load_reasoner("shipped", env_id)
    checked = Checked(reasoner)
    envs = gym.make_vec(
        env_id, 3, reasoner=checked, sensor=reasoner.sensor, glimpses=4, reward="dense", stop=True
    )
    envs.reset(seed=0)
    for actions in np.random.default_rng(0).uniform(-1, [1, 1, 0.3], (16, 3, 3)):
        envs.step(actions.astype(np.float32))
    assert len(checked.gaps) > 10 and max(checked.gaps) < 0.02


def test_each_glimpse_proposes_once_and_a_finished_panel_is_not_perceived_again(monkeypatch):
    env = gym.make("GAP-CVR-v0", glimpses=2, reward="dense", fovea=None)
    glimpses, proposing = [], []
    forward, proposed = Perceiver.forward, Perceiver._proposed

    def perceive(self, views, memo):
        glimpses.append(len(views.what))
        return forward(self, views, memo)

    def propose(self, views, rows):
        proposing.append(len(rows))
        return proposed(self, views, rows)

    monkeypatch.setattr(Perceiver, "forward", perceive)
    monkeypatch.setattr(Perceiver, "_proposed", propose)
    env.reset(seed=0)
    for action in [[-0.3, 0], [0.3, 0]] * 4:
        env.step(action)
    assert glimpses == [1, 2] * 4 and sum(proposing) <= 8


def test_crops_that_a_glimpse_leaves_alone_are_not_described_again():
    env = gym.make("GAP-SVRT-v0", glimpses=4, reward="dense", fovea=None)
    describer, calls = env.unwrapped.setting.reasoner.network.encoder.perceiver.describer, []
    env.reset(seed=0)
    with describer.register_forward_hook(lambda *_: calls.append(1)):
        env.step([0, 0])
        first = len(calls)
        env.step([0, 0])
    assert len(calls) == first > 0


def test_memo_keeps_results_for_its_lifetime():
    memo, computed_steps = Memo(lifetime=2), []
    for step in range(6):
        memo.next_step()
        if step in (0, 2, 5):
            memo.recall(["key"], lambda positions, step=step: [computed_steps.append(step) or step + 1])
    assert computed_steps == [0, 5]
