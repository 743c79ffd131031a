"""A closed-loop agent as a `Planner`, so that it can be mixed with planners or given fixation noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gap_env import Agent, Dataset, Planner, Problem, Setting
from gap_env.arrays import Floats, Image
from gap_env.perception.overview import OVERVIEW, overview_size
from gap_env.perception.sensors import usual_sensor
from gap_env.perception.sensors.fovea import get_typical_side
from gap_env.rollout import play_out


class RolloutPlanner(Planner):
    """Plans a panel by running an episode of `agent` on it. The agent still gets its own observations only.

    Args:
        agent: One that spends its whole budget, and reads neither the task, the question nor the belief.
        setting: Gives the sensor and the device.
    """

    periphery = "full"

    def __init__(self, agent: Agent, setting: Setting) -> None:
        self._agent = agent
        self._setting = setting

    def for_setting(self, setting: Setting) -> "RolloutPlanner":
        """Prepare for the sensor, fovea and tasks of a setting.

        Args:
            setting: Where it is about to act.

        Returns:
            A planner for the same agent, with the sensor of `setting`.
        """
        return RolloutPlanner(self._agent, setting)

    def reseed(self, seed: int) -> None:
        self._agent.reseed(seed)

    def plan(self, image: Image, glimpses: int) -> Floats:
        return np.asarray(self.plan_problems([[image]], glimpses)[0][0])

    def plan_problems(self, problems: Sequence[Sequence[Image]], glimpses: int) -> list[Floats]:
        source = self._setting.dataset
        panels = _PanelDataset([image for images in problems for image in images], source)
        # Planners see a large image at a reduced size, for which the setting's sensor is too wide.
        sensor = usual_sensor(panels) if max(source.shape[2:]) > OVERVIEW else self._setting.sensor
        setting = Setting(panels, sensor, glimpses, device=self._setting.device)
        scanpaths = play_out(setting, self._agent.for_setting(setting), np.arange(len(panels.images))).where
        return np.split(scanpaths, np.cumsum([len(images) for images in problems[:-1]], dtype=int))


class _PanelDataset(Dataset):
    """Each of `images`, which are panels of `source`, as a problem of its own."""

    def __init__(self, images: list[Image], source: Dataset) -> None:
        self.images = images
        self.tasks = (replace(source.tasks[0], answers=("",), kind="class", numbers=0),)
        self.size = len(images)
        self.objects = source.shows_objects
        channels, height, width = source.shape[1:]
        self.shape = 1, channels, min(height, OVERVIEW), min(width, OVERVIEW)
        self.settled = {"side": min(get_typical_side(source), max(overview_size(height, width)))}

    def problem(self, index: int) -> Problem:
        return Problem([self.images[index]], 0)
