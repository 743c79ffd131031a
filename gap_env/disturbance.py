"""Clutter, damage and foveas at random, for training that must hold up under all of them."""

from dataclasses import replace

import numpy as np

from gap_env.clutter import objection_to_clutter
from gap_env.damage import Damaged
from gap_env.datasets import Dataset
from gap_env.perception.sensors.fovea import get_typical_side, sample_fovea
from gap_env.setting import Setting

_DAMAGES = ("jpeg", "noise", "blur", "paper", "paper")
"""Paper comes twice, since it alone changes what objects' colours mean."""
_MOST_FRAGMENTS = 8


def randomly_cluttered(setting: Setting, random: np.random.Generator) -> Setting:
    """The setting with a few fragments on each panel, unless it has clutter already or takes none."""
    if setting.clutter or objection_to_clutter(setting.dataset):
        return setting
    return replace(setting, clutter=int(random.integers(_MOST_FRAGMENTS)) + 1)


def randomly_damaged(setting: Setting, random: np.random.Generator) -> Dataset:
    """The problems as the setting shows them, with one kind of damage at about its standard strength."""
    return Damaged(setting.shown, str(random.choice(_DAMAGES)), random.uniform(0.6, 1.2))


def randomize_fovea(setting: Setting, rng: np.random.Generator) -> Setting:
    """Return `setting` with a random fovea, from a tenth of the side to no limit, unless it has no fovea."""
    if setting.fovea is None:
        return setting
    return setting.replace_fovea(sample_fovea(get_typical_side(setting.dataset), rng))


def disturbed(setting: Setting, random: np.random.Generator) -> Setting:
    """The setting with clutter a third of the time and, independently, with damage a third of the time."""
    if random.random() < 1 / 3:
        setting = randomly_cluttered(setting, random)
    if random.random() < 1 / 3:
        setting = replace(setting, dataset=randomly_damaged(setting, random), clutter=0)
    return setting
