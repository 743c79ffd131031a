"""Imitation for a portable retinotopic map, which has no state and so learns from all steps at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import torch
from numpy.random import Generator

from gap_agents.learned.priority.retinal_features import get_retinal_features
from gap_agents.learned.priority.retinotopic import RetinotopicMap
from gap_env import Agent, Setting
from gap_env.arrays import Array
from gap_env.disturbance import disturbed, randomize_fovea
from gap_env.episodes import Episodes
from gap_env.rollout import play_out
from gap_env.sampling import problem_count
from gap_env.spaces import get_gazes

_PANELS, _GLIMPSES = 48, 10
"""A block of examples has about this many panels of one dataset, and this many steps on each."""
_UPDATES_PER_BLOCK, _REPLAYED_BLOCKS = 4, 150
_BLOCKS_PER_UPDATE, _EXAMPLES_PER_BLOCK = 8, 32
_FIXATION_NOISE = 0.02
"""Added to the teacher's earlier fixations, in units of location, since the policy's will not be exact."""


def warm_start(
    network: RetinotopicMap,
    teachers: Sequence[tuple[Agent, Setting]],
    updates: int,
    seed: int,
    optimiser: torch.optim.Optimizer,
    done: int = 0,
) -> Iterator[float]:
    """Train `network` to repeat each of `teachers` in its setting, and yield the loss of each update.

    Teachers see clean panels, and the network at times cluttered or damaged ones. The first `done` of the
    `updates` are skipped.
    """
    get_block = lru_cache(_REPLAYED_BLOCKS + 1)(partial(_make_block, teachers, seed))
    device, rate = network.centres.device, optimiser.defaults["lr"]
    for update in range(done, updates):
        rng = np.random.default_rng([seed, update, 1])
        newest = len(teachers) + update // _UPDATES_PER_BLOCK
        numbers = newest - rng.integers(min(newest + 1, _REPLAYED_BLOCKS), size=_BLOCKS_PER_UPDATE)
        samples = [_sample_examples(get_block(int(number)), rng) for number in numbers]
        features, gazes, targets = (
            torch.as_tensor(np.concatenate(column), device=device) for column in zip(*samples, strict=True)
        )
        loss = network.surprise(network({"features": features, "gazes": gazes}), targets).mean()
        optimiser.param_groups[0]["lr"] = rate * min(2 * (1 - update / updates), 1)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        yield loss.item()


def _make_block(teachers: Sequence[tuple[Agent, Setting]], seed: int, number: int) -> list[Array]:
    """Return the features, gazes and target locations of a block, each as (step on a panel, panel, ...)."""
    rng = np.random.default_rng([seed, number])
    teacher, setting = teachers[number % len(teachers)]
    setting = randomize_fovea(replace(setting.unrewarded, glimpses=_GLIMPSES), rng)
    indices = rng.integers(problem_count(setting.dataset), size=-(-_PANELS // setting.dataset.shape[0]))
    clean = replace(setting, clutter=0)
    teacher.reseed(int(rng.integers(2**62)))
    scanpaths = play_out(clean, teacher.for_setting(clean), indices).where
    extractor = get_retinal_features(setting.sensor, tuple(setting.dataset.shape[1:]))
    episodes = Episodes(disturbed(setting, rng), len(indices), keep=False)
    episodes.reset(episodes.rows, indices)
    steps: list[list[list[Array]]] = [[] for _ in range(_GLIMPSES)]
    for step in range(episodes.length.max()):
        observations, targets, live = episodes.observe(), scanpaths[:, step], step < episodes.length
        example = extractor.compute(observations), get_gazes(observations), targets
        steps[step % _GLIMPSES].append([array[live] for array in example])
        episodes.advance(targets + rng.normal(0, _FIXATION_NOISE, targets.shape))
    columns = [[np.concatenate(column) for column in zip(*panels, strict=True)] for panels in steps]
    return [np.stack(column) for column in zip(*columns, strict=True)]


def _sample_examples(block: list[Array], rng: Generator) -> list[Array]:
    """Return some rows of each array in `block`. Early steps come more often, since every budget has them."""
    steps = (rng.random(_EXAMPLES_PER_BLOCK) ** 1.5 * _GLIMPSES).astype(int)
    panels = rng.integers(block[0].shape[1], size=_EXAMPLES_PER_BLOCK)
    return [array[steps, panels] for array in block]
