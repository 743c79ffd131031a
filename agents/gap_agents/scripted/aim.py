"""Any policy, with imperfect aim."""

import copy
from collections.abc import Sequence

import numpy as np

from gap_agents.scripted.rollout_planner import RolloutPlanner
from gap_env import Agent, InputError, Planner, Setting
from gap_env.arrays import Floats, Image


class AimError(Planner):
    """Adds a Gaussian error to each of another agent's fixations.

    Args:
        planner: The policy that aims. A closed-loop one chooses its whole scanpath before errors are added.
        pixels: The error's standard deviation on each axis.
        shape: The height and width of the images.
        seed: Of the errors.
    """

    seeded = True

    def __init__(self, planner: Agent, pixels: float, shape: tuple[int, ...], seed: int = 0) -> None:
        self._planner, self.periphery = planner, planner.periphery
        self._spread = 2 * pixels / np.maximum(np.array(shape[::-1]) - 1, 1)
        self._random = np.random.default_rng(seed)

    def for_setting(self, setting: Setting) -> "AimError":
        """Prepare for the sensor, fovea and tasks of a setting.

        Args:
            setting: Where it is about to act.

        Returns:
            A copy whose policy is ready for `setting`. It continues the same stream of errors.
        """
        agent, planner = copy.copy(self), self._planner.for_setting(setting)
        agent._planner = planner if isinstance(planner, Planner) else RolloutPlanner(planner, setting)
        agent.periphery = agent._planner.periphery
        return agent

    def reseed(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._planner.reseed(seed + 1)

    def plan(self, image: Image, glimpses: int) -> Floats:
        return np.asarray(self.plan_problems([[image]], glimpses)[0][0])

    def plan_problems(self, problems: Sequence[Sequence[Image]], glimpses: int) -> list[Floats]:
        if not isinstance(self._planner, Planner):
            raise InputError(
                "AimError of a closed-loop agent needs a setting. Pass it to gap_env.make_agent."
            )
        return [
            (plan + self._random.normal(0, self._spread, plan.shape)).clip(-1, 1).astype(np.float32)
            for plan in self._planner.plan_problems(problems, glimpses)
        ]
