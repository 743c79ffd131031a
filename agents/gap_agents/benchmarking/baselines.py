"""What every score is shown beside: the blind agents, chance, and what the agent sees."""

import math

import numpy as np

from gap_env import Agent, Planner, Replay, Sensor, Setting
from gap_env.arrays import Floats
from gap_env.perception.sensors import sensor_name
from gap_env.perception.sensors.fovea import apply_fovea, get_fovea
from gap_env.scores import Scores, expected_scores, priors

BLIND_AGENTS = ("random", "grid", "stationary", "prior")
"""The agents that every benchmark adds. Their scanpaths do not depend on the image."""
BEST_BLIND = "best blind"
"""The label of the blind agent with the highest accuracy."""
NOTHING = "nothing"
"""The `Agent.sees` of a blind agent."""


def compute_chance_scores(answers: Scores) -> Floats:
    """Return the expected score on each problem of an answer that ignores the problem.

    That answer is uniform over the task's answers or, for numbers, the mean of the task's targets.
    """
    guesses = priors(answers.tasks)
    if answers.tasks[0].kind == "numbers":
        for task in np.unique(answers.task):
            targets = answers.targets[answers.task == task]
            guesses[task] = np.nansum(targets, 0) / np.isfinite(targets).sum(0).clip(1)
    return expected_scores(answers.tasks, answers.task, guesses[answers.task], answers.targets)


def describe_fovea(fovea: float | None) -> str:
    """Return a noun phrase for the radius `fovea`, which is in pixels or `None`."""
    return "no fovea" if fovea is None else f"a fovea of radius {fovea:g} px"


def describe_view(agent: Agent, setting: Setting, benchmark_sensor: Sensor) -> str:
    """Return what `agent` sees in `setting`, with a mark if its sensor is not `benchmark_sensor`."""
    sensor = agent.sensor or setting.sensor
    if sensor == benchmark_sensor or isinstance(agent, Planner | Replay) or agent.sees == NOTHING:
        return agent.sees
    if apply_fovea(sensor, None) != apply_fovea(benchmark_sensor, None):
        return f"{agent.sees}, through another sensor ({sensor_name(sensor)})"
    is_wider = (get_fovea(sensor) or math.inf) > (get_fovea(benchmark_sensor) or math.inf)
    width = "wider" if is_wider else "narrower"
    return f"{agent.sees}, through a {width} sensor ({describe_fovea(get_fovea(sensor))})"
