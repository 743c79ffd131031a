"""The `paper` presets follow the authors' code, and the small ones keep the paper's method."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

from gap_agents import RandomAgent, make_agent
from gap_env import Setting
from gap_env.datasets import load_dataset
from gap_env.perception.sensors import LogPolar
from gap_env.rollout import glimpse
from gap_reasoners.heads import NEVER, Answers
from gap_reasoners.interfaces import Features
from gap_reasoners.network import Network
from gap_reasoners.presets import PRESETS
from gap_reasoners.spec import NetworkSpec
from gap_reasoners.training.optimiser import JointOptimiser

ABSTRACTOR, TRANSFORMER = MODELS = "paper", "paper-transformer"
POLAR, SCALES = SENSORS = "log-polar", "multi-scale"
BENCHMARKS = SVRT, OOD, ART, CLEVR = "SVRT", "SVRT-OOD", "ART", "CLEVR-ART"
WIDTH, STEPS = 9, 6


@cache
def dataset(benchmark):
    return load_dataset(f"GAP-{benchmark}-v0", "rmts" if benchmark in (ART, CLEVR) else "1")


def preset(model, benchmark, sensor=None):
    return PRESETS[model](dataset(benchmark), sensor)


def stage(model, benchmark=SVRT, sensor=None):
    """One layer of the preset's core."""
    torch.manual_seed(0)
    return replace(preset(model, benchmark, sensor).core, layers=1).build((WIDTH, 0), STEPS)


def features():
    generator = torch.Generator().manual_seed(0)
    what, where = (torch.randn(50, STEPS, width, generator=generator) for width in (WIDTH, 2))
    return Features(what, None, where, torch.ones(50, STEPS, dtype=torch.bool), None)


def test_the_ood_log_polar_abstractor_has_9_channels():
    assert [preset(ABSTRACTOR, OOD, sensor).encoder.channels for sensor in (None, POLAR, SCALES)] == [
        9,
        9,
        27,
    ]


@pytest.mark.parametrize("sensor", SENSORS)
def test_the_ood_transformer_has_27_channels_and_no_dropout(sensor):
    chosen = preset(TRANSFORMER, OOD, sensor)
    assert (chosen.encoder.channels, chosen.encoder.grouped, chosen.core.dropout) == (27, False, 0)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("sensor", SENSORS)
def test_on_svrt_only_the_multi_scale_abstractor_takes_raw_locations(model, sensor):
    streams, given = stage(model, SVRT, sensor).streams, features()
    moved = given._replace(where=given.where / 2 + 0.3)
    unchanged = torch.allclose(streams(given)[1], streams(moved)[1], atol=1e-3)
    assert unchanged == ((model, sensor) != (ABSTRACTOR, SCALES))


@pytest.mark.parametrize(("model", "size"), [(ABSTRACTOR, 15), (TRANSFORMER, 21)])
def test_log_polar_glimpses_of_clevr_art_are_blurred(model, size):
    assert preset(model, CLEVR, POLAR).sensor == LogPolar(size, 48, blur=True)


@pytest.mark.parametrize(
    ("benchmark", "sensor", "radius"),
    [(SVRT, POLAR, 10.4), (OOD, POLAR, 10.4), (SVRT, SCALES, 7.44), (OOD, SCALES, 7.44), (ART, POLAR, 5.46)],
)
def test_the_log_polar_transformer_inhibits_widely_on_svrt_and_ood(benchmark, sensor, radius):
    chosen = preset(TRANSFORMER, benchmark, sensor)
    inhibition = make_agent(chosen.agent, Setting(dataset(benchmark), chosen.sensor, STEPS)).inhibition
    assert (inhibition.radius, inhibition.soft) == (radius, None)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("benchmark", "steps"), [(SVRT, 20_000), (OOD, 560_000), (ART, 625_000), (CLEVR, 625_000)]
)
def test_training_lasts_2000_epochs(model, benchmark, steps):
    assert preset(model, benchmark).schedule.steps == steps


def test_relational_attention_compares_layer_normalised_contents():
    (attention,), (what, _, _, mask, _) = stage(ABSTRACTOR).relational, features()
    stream, gains = torch.randn(*mask.shape, 64), 1 + torch.rand(*mask.shape, 1)
    result = attention(stream, mask, what)
    torch.testing.assert_close(attention(stream, mask, gains * what + gains), result, atol=1e-4, rtol=0)
    assert not torch.allclose(attention(stream, mask, what.flip(1)), result, atol=1e-2)


def test_dropout_falls_on_both_input_streams():
    streams = stage(ABSTRACTOR, OOD).streams
    for dropped, whole in zip(streams.train()(features()), streams.eval()(features()), strict=True):
        kept = dropped != 0
        assert kept[whole != 0].float().mean() == pytest.approx(0.5, abs=0.05)
        torch.testing.assert_close(dropped[kept], 2 * whole[kept])


def test_queries_and_keys_start_equal_in_relational_attention_only():
    abstractor = stage(ABSTRACTOR)
    attentions = [*abstractor.relational, *abstractor.plain, *stage(TRANSFORMER).attentions]
    assert [torch.equal(each.query.weight, each.key.weight) for each in attentions] == [True, False, False]
    assert attentions[0].query.weight is not attentions[0].key.weight


@pytest.mark.parametrize("model", MODELS)
def test_context_normalisation_has_a_gain_for_each_step_and_an_epsilon_of_1e_5(model):
    streams, given = stage(model).streams, features()
    faint = given.nodes * 3e-3  # whose variance is about ε
    expected = (faint - faint.mean(1, keepdim=True)) / (
        faint.var(1, correction=0, keepdim=True) + 1e-5
    ).sqrt()
    for norm in (streams.what_norm, streams.where_norm):
        assert [weight.numel() for weight in norm.parameters()] == [STEPS, STEPS]
        torch.testing.assert_close(norm(faint, given.mask), expected)


def test_the_transformer_reads_out_with_silu():
    transformer = stage(TRANSFORMER)
    kinds = [type(part) for part in transformer.read_out.modules()]
    assert kinds.count(torch.nn.SiLU) == 2 and torch.nn.ReLU not in kinds
    assert transformer(features()).summary.min() < 0


def test_only_the_clevr_art_abstractor_trains_with_weighted_binary_cross_entropy():
    binary = [
        (model, each) for model in MODELS for each in BENCHMARKS if preset(model, each).schedule.binary_loss
    ]
    assert binary == [(ABSTRACTOR, CLEVR)]
    # Its schedule is tried on ART, whose `rmts` has the same two candidates and needs no rendering.
    small, schedule = preset("abstractor", ART), preset(ABSTRACTOR, CLEVR).schedule
    setting = Setting(dataset(ART), small.sensor, STEPS)
    network = Network(NetworkSpec.of(small.encoder, small.core, setting))
    sequence, targets = glimpse(setting, RandomAgent(), np.arange(4))
    batch = network.describe(sequence), torch.as_tensor(targets)
    loss, logits = JointOptimiser([network], [schedule], schedule).update(0, *batch, 0.5)
    torch.testing.assert_close(loss, -torch.where(batch[1] > 0, logits, -logits).sigmoid().log().mean())


def test_the_binary_loss_weighs_the_right_answer_as_the_wrong_ones_together_and_skips_absent_ones():
    logits = torch.tensor([[0.0, 0, 0, 0], [0, 0, NEVER, NEVER]], requires_grad=True)
    loss = Answers(tuple(dataset(ART).tasks), 1).loss(logits, torch.eye(4)[:2], 0, binary=True)
    loss.backward()
    assert loss.item() == pytest.approx(8 / 6 * math.log(2))
    torch.testing.assert_close(12 * logits.grad, torch.tensor([[-3.0, 1, 1, 1], [1, -1, 0, 0]]))


@pytest.mark.parametrize(("small", "full"), [("abstractor", ABSTRACTOR), ("transformer", TRANSFORMER)])
@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_a_small_model_has_the_papers_policy_sensor_budget_and_parts(small, full, benchmark):
    ours, theirs = (
        (
            each.agent,
            each.sensor,
            each.glimpses,
            type(each.encoder),
            type(each.core),
            each.core.standard_contents,
        )
        for each in (preset(small, benchmark), preset(full, benchmark))
    )
    assert ours == theirs


@pytest.mark.parametrize(("task", "batch"), [("rmts", 16), ("id", 8), ("all", 16)])
def test_only_clevr_id_alone_trains_the_small_model_on_smaller_batches(task, batch):
    assert PRESETS["abstractor"](load_dataset("GAP-CLEVR-ART-v0", task), None).schedule.batch == batch
