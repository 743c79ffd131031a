"""Whole episodes of an agent, offline."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from gap_env.agent import NO_IMAGE, Agent, Planner
from gap_env.arrays import Floats, Image, Ints
from gap_env.datasets import Dataset
from gap_env.episodes import Episodes
from gap_env.errors import InputError
from gap_env.periphery import thumbnail_of
from gap_env.reasoner import DualSequence
from gap_env.scanpaths.replay import Replay
from gap_env.setting import Setting
from gap_env.store import rows_at_once


def play_out(setting: Setting, agent: Agent, indices: Ints) -> Episodes:
    """Run an agent through whole episodes, without asking the reasoner.

    Args:
        setting: The dataset, sensor and budget.
        agent: Chooses the fixations, with its own actions, periphery and sensor.
        indices: The problems, one for each row.

    Returns:
        The finished episodes, whose glimpses are read through the setting's sensor.
    """
    if isinstance(agent, Replay):
        return replay(setting, agent.scanpaths(setting, indices), indices)
    reasoner, sensor = setting.reasoner if agent.sees_belief else None, agent.sensor or setting.sensor
    own = replace(setting, reasoner=reasoner, sensor=sensor, belief=False, reward="final").for_agent(agent)
    if isinstance(agent, Planner):
        own = replace(own, periphery=None)
    episodes = Episodes(own, len(indices), keep=False)
    episodes.reset(episodes.rows, indices)
    if isinstance(agent, Planner):
        plans = np.zeros((len(indices), setting.dataset.shape[0], setting.glimpses, 2), np.float32)
        problems = [_shown_to(agent, episodes, slot) for slot in episodes.slot]
        planned = agent.plan_problems(problems, setting.glimpses)
        _check_plan_shapes(agent, planned, [(len(images), setting.glimpses, 2) for images in problems])
        for row, plan in enumerate(planned):
            plans[row, : len(plan)] = plan
        if np.isnan(plans).any():
            raise InputError(f"An action is NaN. {type(agent).__name__}.plan must give numbers.")
        episodes.follow(plans.reshape(episodes.where.shape))
    else:
        while (episodes.step < episodes.length).any():
            episodes.advance(agent.choose(episodes.observe()))
    return episodes if own.sensor == setting.sensor else replay(setting, episodes.scanpaths, indices)


def _check_plan_shapes(planner: Planner, plans: list[Floats], expected: list[tuple[int, int, int]]) -> None:
    """Raise `InputError` unless `plans` have the `expected` shapes, one for each problem."""
    for shape, expected_shape in zip_longest(map(np.shape, plans), expected):
        if shape != expected_shape:
            raise InputError(
                f"{type(planner).__name__} must plan (panels, glimpses, 2) for each of {len(expected)} "
                f"problems. It gave {len(plans)} plans, with {shape} in place of {expected_shape}."
            )


def _shown_to(planner: Planner, episodes: Episodes, slot: int) -> list[Image]:
    """A problem's panels, as far as the planner's periphery holds them."""
    panels = range(episodes.store.panels[slot])
    if planner.periphery not in ("full", "thumbnail"):
        return [NO_IMAGE for _ in panels]
    images = [episodes.store.overview(slot, panel) for panel in panels]
    return images if planner.periphery == "full" else [thumbnail_of(image) for image in images]


def replay(setting: Setting, scanpaths: Floats, indices: Ints) -> Episodes:
    """Run whole episodes with given fixations, without asking the reasoner.

    Args:
        setting: The dataset, sensor and budget.
        scanpaths: Locations (problem, panel × glimpse, 2), such as other episodes' `scanpaths`.
        indices: The problems, one for each row.

    Returns:
        The finished episodes.
    """
    setting = replace(setting, actions="absolute", periphery=None, reasoner=None, belief=False)
    episodes = Episodes(setting, len(indices), keep=False)
    episodes.reset(episodes.rows, indices)
    episodes.follow(scanpaths)
    return episodes


def glimpse(
    setting: Setting, agent: Agent, indices: Ints, seen: Dataset | None = None
) -> tuple[DualSequence, Floats]:
    """Run an agent on some problems, and gather what a reasoner is trained or scored on.

    Args:
        setting: The dataset, sensor and budget.
        agent: Chooses the fixations.
        indices: The problems.
        seen: A dataset to read the glimpses from instead, such as a damaged copy of `setting.shown`. The
            agent still chooses on the setting's.

    Returns:
        The dual sequences, and their targets (problem, output) as `gap_env.scores` describes them.
    """
    most = rows_at_once(setting.dataset) or len(indices)
    if len(indices) > most:
        sequences, targets = zip(*rollouts(setting, agent, indices, most, seen), strict=True)
        sequences = tuple(
            _padded(each, max(other.mask.shape[2] for other in sequences)) for each in sequences
        )
        arrays = {
            name: np.concatenate([getattr(sequence, name) for sequence in sequences])
            for name in sequences[0].arrays
        }
        return replace(sequences[0], **arrays), np.concatenate(targets)
    episodes = play_out(setting, agent, indices)
    if seen:
        episodes = replay(replace(setting, dataset=seen, clutter=0), episodes.scanpaths, indices)
    return episodes.sequence(episodes.rows), episodes.store.targets[episodes.slot]


def _padded(sequence: DualSequence, glimpses: int) -> DualSequence:
    """An agent that stops leaves some batches shorter than others."""
    spare = glimpses - sequence.mask.shape[2]
    parts = {name: getattr(sequence, name) for name in ("what", "where", "mask")}
    for name, values in parts.items() if spare else ():
        parts[name] = np.pad(values, [(0, spare * (axis == 2)) for axis in range(values.ndim)])
    return replace(sequence, **parts)


def rollouts(
    setting: Setting, agent: Agent, indices: Ints, batch: int = 256, seen: Dataset | None = None
) -> Iterator[tuple[DualSequence, Floats]]:
    """Run `glimpse` on many problems, a batch at a time.

    Args:
        setting: The dataset, sensor and budget.
        agent: Chooses the fixations.
        indices: The problems, in the order wanted.
        batch: The most problems in a batch.
        seen: As for `glimpse`.

    Yields:
        Each batch's dual sequences and targets.
    """
    for start in range(0, len(indices), batch):
        yield glimpse(setting, agent, indices[start : start + batch], seen)
