"""What makes the paper's models fast leaves what they compute as it is."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from gap_agents import make_agent
from gap_env import Setting
from gap_env.datasets import load_dataset
from gap_env.perception.sensors import LogPolar, MultiScale
from gap_env.rollout import glimpse
from gap_reasoners import devices
from gap_reasoners.architectures import PaperCnn
from gap_reasoners.network import Network
from gap_reasoners.presets import PRESETS
from gap_reasoners.spec import NetworkSpec


@pytest.mark.parametrize(
    ("spec", "sensor"),
    [
        (PaperCnn(4), LogPolar()),
        (PaperCnn(4, grouped=True), MultiScale((15, 60, 120))),
        (PaperCnn(2, widening=True), LogPolar()),
        (PaperCnn(2, grouped=True, widening=True), MultiScale((15, 60, 120))),
    ],
)
def test_the_encoder_has_the_features_and_gradients_of_its_plain_cnn_on_every_glimpse(spec, sensor):
    torch.manual_seed(0)
    encoder, mask = spec.build(sensor, 1).double(), torch.ones(10, 20, dtype=torch.bool)
    repeats = torch.randint(90, (200,))
    what = torch.rand(90, *sensor.shape(1), dtype=torch.double)[repeats]
    described = encoder.describe(what.unflatten(0, mask.shape).numpy(), None, mask.numpy())
    assert len(described["distinct"]) == len(repeats.unique())
    ours = encoder({name: torch.as_tensor(each) for name, each in described.items()}, mask)[0]
    plain = encoder.cnn(what).float().reshape(*mask.shape, encoder.node_width, -1).sum(-1)
    assert plain.std((0, 1)).max() > 1e-3
    torch.testing.assert_close(ours, plain)
    gradients = [
        torch.autograd.grad(each.square().mean(), list(encoder.parameters())) for each in (ours, plain)
    ]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(
    ("sensor", "sizes", "channels"),
    [
        (LogPolar(), [5, 5, 5, 5, 3, 3], [8, 8, 16, 16, 32, 32]),
        (MultiScale((15, 60, 120)), [3] * 7, [8, 8, 16, 16, 32, 32, 32]),
    ],
)
def test_a_widening_cnn_has_the_papers_layers(sensor, sizes, channels):
    layers = PaperCnn(8, widening=True).build(sensor, 1).cnn[::2]
    assert [each.kernel_size[0] for each in layers] == sizes
    assert [each.out_channels for each in layers] == channels


@pytest.mark.parametrize("model", ["abstractor", "transformer"])
def test_a_small_model_trains_in_bfloat16_and_answers_in_single_precision(model, monkeypatch):
    monkeypatch.setattr(devices, "_HAS_BFLOAT16", True)
    data = load_dataset("GAP-SVRT-v0", "1")
    preset = PRESETS[model](data, None)
    setting = Setting(data, preset.sensor, 6)
    sequence, _ = glimpse(setting, make_agent(preset.agent, setting), np.arange(4))

    def logits(training, **precision):
        torch.manual_seed(0)
        parts = (replace(part, **precision) for part in (preset.encoder, preset.core))
        network = Network(NetworkSpec.of(*parts, setting)).train(training)
        return network(network.describe(sequence))

    assert torch.equal(logits(False), logits(False, bfloat16=False))
    rounded, exact = logits(True), logits(True, bfloat16=False)
    assert not torch.equal(rounded, exact)
    torch.testing.assert_close(rounded, exact, rtol=0, atol=0.05)
