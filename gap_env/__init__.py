"""Gymnasium environments for active perception. Importing this package registers their ids."""

from gap_env.agent import Agent, Planner
from gap_env.agent_lookup import make_agent
from gap_env.built_in import register_built_in
from gap_env.datasets import Dataset, Problem, Request, Role, Source, Task, load_dataset
from gap_env.datasets.export import generate
from gap_env.errors import InputError
from gap_env.evaluation import Evaluation, evaluate
from gap_env.perception.sensors import Sensor
from gap_env.reasoner import DualSequence, Reasoner
from gap_env.registry import (
    DATASETS,
    environment_id,
    register_agent,
    register_dataset,
    register_entry_points,
    register_saliency,
    register_sensor,
)
from gap_env.rendering.films import render
from gap_env.scanpaths.replay import Replay
from gap_env.setting import Setting, make_setting

__all__ = [
    "DATASETS",
    "Agent",
    "Dataset",
    "DualSequence",
    "Evaluation",
    "InputError",
    "Planner",
    "Problem",
    "Reasoner",
    "Replay",
    "Request",
    "Role",
    "Sensor",
    "Setting",
    "Source",
    "Task",
    "environment_id",
    "evaluate",
    "generate",
    "load_dataset",
    "make_agent",
    "make_setting",
    "register_agent",
    "register_dataset",
    "register_saliency",
    "register_sensor",
    "render",
]

register_built_in()
register_entry_points()
