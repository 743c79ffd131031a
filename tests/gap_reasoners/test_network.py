from dataclasses import replace

import numpy as np
import pytest
import torch

from fakes import SVRT, Ragged
from gap_agents import RandomAgent, make_agent
from gap_env import make_setting
from gap_env.perception.sensors import LogPolar, LogPolarFine, MultiScale
from gap_env.rollout import rollouts
from gap_reasoners import packing
from gap_reasoners.architectures import CORES, Abstractor, PaperCnn, Relational, Relations, Transformer
from gap_reasoners.engineered.relations import POLAR
from gap_reasoners.network import Network
from gap_reasoners.presets import PRESETS
from gap_reasoners.reasoner import NetworkReasoner
from gap_reasoners.spec import NetworkSpec
from gap_reasoners.training.jobs import TrainingJob
from gap_reasoners.training.loop import fit
from gap_reasoners.training.optimiser import Schedule

DEFAULT = (Relations(tuple(name for name in POLAR if name not in ("looks", "tracks")), 16), Relational())
MODELS = [
    (DEFAULT, LogPolarFine()),
    ((Relations(("geometry", "likeness", "sight"), 16), Relational()), LogPolar()),
    ((Relations(learned=16), Relational()), MultiScale()),
    ((PaperCnn(), Abstractor(layers=1, standard_contents=True)), MultiScale()),
    ((PaperCnn(), Transformer(layers=1, standard_contents=True)), LogPolar()),
    *[
        ((Relations(), core()), MultiScale())
        for name, core in CORES.items()
        if name not in ("language", "mean")
    ],
]


def build(architecture, sensor, source, glimpses=4):
    torch.manual_seed(0)
    setting = make_setting(source, sensor=sensor, glimpses=glimpses, reasoner=None)
    reasoner = NetworkReasoner(Network(NetworkSpec.of(*architecture, setting)).eval(), "random")
    return setting, reasoner, next(rollouts(setting, RandomAgent(), np.arange(6)))[0]


@pytest.mark.parametrize(("architecture", "sensor"), MODELS)
def test_a_belief_ignores_the_rest_of_the_batch_and_what_is_masked(architecture, sensor):
    _, reasoner, sequence = build(architecture, sensor, Ragged())
    beliefs = reasoner.believe(sequence)
    np.testing.assert_allclose(beliefs.sum(1), 1, atol=1e-5)
    assert (beliefs[::2, 2] == 0).all() and (beliefs[1::2] > 0).all()
    np.testing.assert_allclose(reasoner.believe(sequence[2:3]), beliefs[2:3], atol=1e-4)
    cut = replace(sequence, **{name: getattr(sequence, name)[:, :, :3] for name in ("what", "where", "mask")})
    masked = replace(sequence, mask=sequence.mask & (np.arange(4) < 3))
    np.testing.assert_allclose(reasoner.believe(masked), reasoner.believe(cut), atol=1e-4)
    assert np.abs(reasoner.believe(cut) - beliefs).max() > 1e-5


@pytest.mark.parametrize(("architecture", "sensor"), MODELS)
def test_a_blueprint_survives_json_and_the_network_runs_on_another_device(architecture, sensor):
    _, reasoner, sequence = build(architecture, sensor, SVRT)
    spec = reasoner.network.spec
    assert NetworkSpec.from_json(spec.to_json()) == spec
    # The meta device stands in for CUDA: it refuses any tensor that was left on the CPU.
    network = reasoner.network.to("meta")
    assert network(network.describe(sequence)).device.type == "meta"


def test_the_relational_core_ignores_the_order_of_glimpses():
    _, reasoner, sequence = build(DEFAULT, LogPolarFine(), SVRT, 7)
    order = np.random.default_rng(0).permutation(7)
    shuffled = replace(sequence, what=sequence.what[:, :, order], where=sequence.where[:, :, order])
    np.testing.assert_allclose(reasoner.believe(shuffled), reasoner.believe(sequence), atol=1e-4)


def test_a_repeated_fixation_changes_nothing():
    _, reasoner, sequence = build(DEFAULT, LogPolarFine(), Ragged(), 3)
    longer = {name: getattr(sequence, name)[:, :, [0, 0, 1, 0, 2, 2]] for name in ("what", "where", "mask")}
    np.testing.assert_allclose(
        reasoner.believe(replace(sequence, **longer)), reasoner.believe(sequence), atol=1e-4
    )


def test_grouping_panels_by_length_changes_nothing(monkeypatch):
    _, reasoner, sequence = build(DEFAULT, LogPolarFine(), Ragged(), 6)
    lengths = np.random.default_rng(0).integers(7, size=(*sequence.mask.shape[:2], 1))
    sequence = replace(sequence, mask=sequence.mask & (np.arange(6) < lengths))
    whole = reasoner.believe(sequence)
    monkeypatch.setattr(packing, "_WORTH", 1)
    assert len(reasoner.network.describe(sequence).groups) > 2
    np.testing.assert_allclose(reasoner.believe(sequence), whole, atol=1e-4)


@pytest.mark.parametrize("core", [name for name in CORES if name not in ("language", "mean", "abstractor")])
@pytest.mark.parametrize(("env", "sensor"), [("GAP-RAVEN-v0", LogPolarFine()), ("GAP-CVR-v0", MultiScale())])
def test_a_candidate_is_judged_by_the_other_panels(core, env, sensor):
    _, reasoner, sequence = build((Relations(), CORES[core]()), sensor, env, 2)
    where = sequence.where.copy()
    where[:, 0] = np.roll(where[:, 0], 1, 0)
    network = reasoner.network
    first, second = (
        network(network.describe(each))[:, 1:] for each in (sequence, replace(sequence, where=where))
    )
    assert (first != second).any()


def test_the_paper_preset_has_the_published_size():
    preset = PRESETS["paper"](make_setting(SVRT, reasoner=None).dataset, None)
    network = build((preset.encoder, preset.core), preset.sensor, SVRT, 15)[1].network
    assert sum(weight.numel() for weight in network.parameters()) == pytest.approx(5.76e6, rel=0.01)


def test_one_network_learns_classes_and_choices_together(tmp_path):
    setting, reasoner, _ = build((Relations(learned=16), Relational(layers=1)), MultiScale(), Ragged(), 2)
    job = TrainingJob(reasoner.network.spec, setting, Ragged(), RandomAgent(), Schedule(60))
    metrics = fit([reasoner.network], [job], tmp_path)
    assert metrics["val_accuracy"] > 0.9


@pytest.mark.parametrize("kind", [Abstractor, Transformer])
@pytest.mark.parametrize(
    ("inputs", "used", "ignored"), [("contents", "what", "where"), ("locations", "where", "what")]
)
def test_an_ablated_model_uses_one_sequence(kind, inputs, used, ignored):
    _, reasoner, sequence = build(
        (PaperCnn(), kind(layers=1, inputs=inputs)), MultiScale((15, 60, 120)), SVRT
    )
    changed = {
        name: reasoner.believe(replace(sequence, **{name: getattr(sequence, name)[::-1]}))
        for name in (used, ignored)
    }
    np.testing.assert_array_equal(changed[ignored], reasoner.believe(sequence))
    assert np.abs(changed[used] - changed[ignored]).max() > 1e-5


def test_the_resnet_baseline_sees_the_whole_image_in_one_glimpse():
    data = make_setting(SVRT, reasoner=None).dataset
    preset = PRESETS["resnet"](data, None)
    setting, reasoner, _ = build((preset.encoder, preset.core), preset.sensor, SVRT, preset.glimpses)
    sequence, _ = next(rollouts(setting, make_agent(preset.agent, setting), np.arange(1)))
    np.testing.assert_allclose(sequence.what[0, 0, 0], data.problem(0).panels[0] / 255, atol=1e-6)
    assert reasoner.believe(sequence).shape == (1, 2)
    assert sum(weight.numel() for weight in reasoner.network.parameters()) == pytest.approx(11.17e6, rel=0.01)
