"""An answer depends on its own problem alone: not on the batch, the environment's class or the threads."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch

from fakes import SVRT
from gap_agents import RandomAgent
from gap_env import Setting, evaluate, load_dataset, make_setting
from gap_env.reasoner import SHIPPED_FOR
from gap_env.rollout import glimpse, replay
from gap_reasoners.network import Network
from gap_reasoners.presets import PRESETS
from gap_reasoners.reasoner import NetworkReasoner
from gap_reasoners.spec import NetworkSpec

# bfloat16 kernels round differently at different batch sizes.
TOLERANCE = 0.03


def assert_batch_independent(reasoner, sequence, tolerance):
    expected = reasoner.believe(sequence)
    order = np.random.default_rng(0).permutation(len(expected))
    alone = np.concatenate([reasoner.believe(sequence[index : index + 1]) for index in range(len(expected))])
    np.testing.assert_allclose(alone, expected, atol=tolerance)
    np.testing.assert_allclose(reasoner.believe(sequence[order]), expected[order], atol=tolerance)
    thread_count = torch.get_num_threads()
    try:
        torch.set_num_threads(2)
        np.testing.assert_allclose(reasoner.believe(sequence), expected, atol=tolerance)
    finally:
        torch.set_num_threads(thread_count)


def sample_sequences(setting, count):
    """Return random episodes. The first problem is blank, and the second has one glimpse on each panel."""
    sequence, _ = glimpse(setting, RandomAgent(1), np.arange(count))
    what, mask = sequence.what.copy(), sequence.mask.copy()
    what[0] = 0
    if setting.reasoner is None or setting.reasoner.prefixes:
        what[1, :, 1:], mask[1, :, 1:] = 0, False
    return replace(sequence, what=what, mask=mask)


@pytest.mark.parametrize("env", SHIPPED_FOR)
@pytest.mark.parametrize("glimpses", [1, 5])
def test_shipped_beliefs_ignore_the_batch_and_the_threads(env, glimpses):
    setting = make_setting(env, split="val", size=6, glimpses=glimpses)
    assert_batch_independent(setting.reasoner, sample_sequences(setting, 6), TOLERANCE)


@pytest.mark.parametrize("model", [name for name in PRESETS if not name.startswith(("pretrained", "paper"))])
@pytest.mark.parametrize("env", SHIPPED_FOR)
def test_model_beliefs_ignore_the_batch_and_the_threads(model, env):
    dataset = load_dataset(env, split="val", size=3)
    preset = PRESETS[model](dataset, None)
    encoder = replace(preset.encoder, width=8) if model == "resnet" else preset.encoder
    setting = Setting(dataset, preset.sensor, min(preset.glimpses, 3))
    torch.manual_seed(0)
    network = Network(NetworkSpec.of(encoder, preset.core, setting)).eval()
    network.encoder.begin()
    reasoner = NetworkReasoner(network, "random")
    sequence = sample_sequences(replace(setting, reasoner=reasoner), 3)
    assert_batch_independent(reasoner, sequence, TOLERANCE if model == "relational" else 1e-4)


def test_evaluation_beliefs_ignore_the_batch_size_when_panels_are_empty():
    small, large = (evaluate(SVRT, "random", batch, glimpses=1, size=60).beliefs for batch in (1, 256))
    np.testing.assert_allclose(small, large, atol=TOLERANCE)
    assert (np.abs(large[:, 0] - 0.5) < 0.2).sum() > 20


@pytest.mark.parametrize("env_id", [SVRT, "GAP-CVR-v0"])
def test_beliefs_agree_between_environment_classes_and_offline_rollouts(env_id):
    arguments = {"split": "val", "size": 4, "glimpses": 3, "belief": True}
    single, vector = gym.make(env_id, **arguments), gym.make_vec(env_id, 4, **arguments)
    setting = single.unwrapped.setting
    scanpaths = np.random.default_rng(0).uniform(-1, 1, (4, 3 * setting.dataset.shape[0], 2)).astype("f")
    episodes = replay(setting, scanpaths, np.arange(4))
    expected = setting.reasoner.believe(episodes.sequence(episodes.rows))
    vector.reset(options={"index": np.arange(4)})
    batched = [vector.step(actions)[0]["belief"] for actions in scanpaths.swapaxes(0, 1)][-1]
    np.testing.assert_allclose(batched, expected, atol=TOLERANCE)
    for index, scanpath in enumerate(scanpaths):
        single.reset(options={"index": index})
        belief = [single.step(action)[0]["belief"] for action in scanpath][-1]
        np.testing.assert_allclose(belief, expected[index], atol=TOLERANCE)
