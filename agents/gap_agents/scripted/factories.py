"""Scripted agents with the settings that suit a dataset. These are what their names are registered as."""

import re

from gap_agents.scripted.centres import CentresAgent
from gap_agents.scripted.finders import finder_for
from gap_agents.scripted.patches import PatchAgent, SnappedAgent
from gap_agents.scripted.saliency import SaliencyAgent
from gap_env import Agent, InputError, Setting, make_agent
from gap_env.perception.scanpath import Inhibition
from gap_env.registry import AGENTS

__all__ = ["AGENTS", "make_agent"]


def saliency(setting: Setting, seed: int) -> SaliencyAgent:
    """The paper's policy, on the setting's saliency map."""
    model = setting.saliency_model
    return SaliencyAgent(model.saliency, model.inhibition)


def saliency_with_radius(radius: str, setting: Setting) -> Agent:
    """The paper's policy with a hard mask of this radius, in pixels."""
    if not re.fullmatch(r"\d+(\.\d*)?", radius):
        raise InputError(f"In saliency:R, R is a radius in pixels, unlike {radius!r}.")
    return SaliencyAgent(setting.saliency_model.saliency, Inhibition(float(radius)))


def centres(setting: Setting, seed: int, corners: bool = True) -> CentresAgent:
    """The centres of the objects that the dataset's finder finds, and then the paper's policy."""
    model = setting.saliency_model
    return CentresAgent(model.saliency, model.inhibition, finder_for(setting.dataset), corners)


def centres_only(setting: Setting, seed: int) -> CentresAgent:
    """The objects' centres, and nothing else."""
    return centres(setting, seed, corners=False)


def snapped(setting: Setting, seed: int) -> Agent:
    """The paper's fixations, moved to a grid."""
    model = setting.saliency_model
    return SnappedAgent(model.saliency, model.inhibition)


def patches(setting: Setting, seed: int) -> Agent:
    """A lattice over the dataset's images."""
    return PatchAgent(*setting.dataset.shape[2:])
