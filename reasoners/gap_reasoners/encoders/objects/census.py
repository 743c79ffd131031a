"""How many objects each task's panels hold, counted on its training problems."""

from dataclasses import replace

import numpy as np
import torch

from gap_env import Setting
from gap_env.arrays import Ints
from gap_env.rollout import replay
from gap_env.sampling import problem_count
from gap_env.scores import true_classes
from gap_env.store import rows_at_once
from gap_reasoners.encoders.objects.features import Objects
from gap_reasoners.network import Network
from gap_reasoners.packing import Panels

_PANELS, _PROBLEMS = 192, 48
"""At least so many of each are looked at for a task, if there are enough."""
_PANELS_AT_ONCE = 64
_PLACES = np.linspace(-0.8, 0.8, 5, dtype=np.float32)
_GRID = np.stack(np.meshgrid(_PLACES, _PLACES), -1).reshape(-1, 2)
_COMMON, _RARE = 0.3, 0.35
"""The least share of panels that hold a usual number, and how many may hold more as a share of those."""
_STRAY = 0.04
"""The greatest share of panels on which more than the usual number lie apart."""
_SURE = 0.6
"""The least confidence with which an object is counted."""
_ENOUGH = 20
"""A task with fewer problems has no usual number, and a class with fewer panels counts by its fullest."""


def take_census(network: Network, setting: Setting, most: int) -> None:
    """Set each task's usual number of objects, in a network whose encoder makes wholes.

    The fixations are a fixed grid with no fovea, so that the result does not depend on any agent.

    Args:
        network: Its `counts` are changed in place.
        setting: Its training data and sensor.
        most: The most problems to look at, such as the number that training will see.
    """
    if network.counts is None:
        return
    data, setting = setting.dataset, replace(setting, glimpses=len(_GRID), clutter=0).replace_fovea(None)
    size, panels = problem_count(data), data.shape[0]
    wanted = min(max(-(-_PANELS // panels), _PROBLEMS) * len(data.tasks), size, most)
    network.counts.zero_()
    if wanted < _ENOUGH * len(data.tasks):
        return
    indices = np.random.default_rng(0).choice(size, wanted, replace=False)
    step = min(-(-_PANELS_AT_ONCE // panels), rows_at_once(data) or wanted)
    tasks, classes, counts = [], [], []
    for part in np.split(indices, range(step, wanted, step)):
        episodes = replay(setting, np.tile(_GRID, (len(part), panels, 1)), part)
        sequence = episodes.sequence(episodes.rows)
        seen = np.asarray(sequence.mask.any(2))
        shown = Panels(sequence.what[seen], sequence.where[seen], sequence.mask[seen])
        objects = Objects.unpack(*map(torch.from_numpy, network.encoder.items(shown, sequence.sizes[seen])))
        counts.append(_counted(objects))
        labels = true_classes(data.tasks, sequence.task, episodes.store.targets[episodes.slot])
        classes.append(labels[seen.nonzero()[0]])
        tasks.append(sequence.task[seen.nonzero()[0]])
    task, label, count = map(np.concatenate, (tasks, classes, counts))
    known = [each.key for each in network.spec.tasks]
    with torch.no_grad():
        for number, each in enumerate(data.tasks):
            own = task == number
            network.counts[known.index(each.key)] = usual_count(count[own, 0], count[own, 1], label[own])


def _counted(objects: Objects) -> Ints:
    """For each panel, its sure objects, and those of them that lie apart from all that are listed earlier."""
    sure, centres = objects.confidence[..., 0] >= _SURE, objects.boxes[..., :2]
    near = torch.cdist(centres, centres) < objects.radius + objects.radius.mT + 2
    apart = sure & ~(near & sure[:, None]).tril(-1).any(2)
    return torch.stack([sure.sum(1), apart.sum(1)], 1).numpy()


def usual_count(counts: Ints, apart: Ints, classes: Ints) -> int:
    """The number of objects that many panels hold, and that few of any class exceed.

    Args:
        counts: The objects on each of some panels.
        apart: How many of those lie apart from each other, and so cannot be parts of one.
        classes: The class of each panel's problem. Further objects may be just what sets a class apart.

    Returns:
        That number, or 0 if there is none.
    """
    if len(counts) < _ENOUGH:
        return 0
    usual = [_usual(counts[classes == each]) for each in np.unique(classes)]
    return max(usual) if all(usual) and (apart > max(usual)).mean() <= _STRAY else 0


def _usual(counts: Ints) -> int:
    if len(counts) < _ENOUGH:
        return int(counts.max())
    shares = np.bincount(counts) / len(counts)
    usual = np.flatnonzero((shares >= _COMMON) & (1 - shares.cumsum() <= _RARE * shares))
    return int(usual[0]) if len(usual) else 0
