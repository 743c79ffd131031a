"""Many policies in one, to train a reasoner that is fair to any."""

import copy
from collections.abc import Sequence

import numpy as np

from gap_agents.learned.retinotopic_agent import make_shipped_agent
from gap_agents.scripted import factories
from gap_agents.scripted.aim import AimError
from gap_agents.scripted.blind import GridAgent, RandomAgent
from gap_agents.scripted.rollout_planner import RolloutPlanner
from gap_agents.scripted.saliency import SaliencyAgent
from gap_env import Planner, Setting
from gap_env.arrays import Floats, Image
from gap_env.perception.scanpath import Inhibition


class MixtureAgent(Planner):
    """Each problem goes to a policy drawn at random, often with imperfect aim.

    They are the shipped policy, the paper's, a grid and random fixations. None is written for one dataset.

    Args:
        setting: Its dataset and saliency map are those that the policies are suited to.
        seed: Of the draws and of the errors.
    """

    periphery = "full"
    seeded = True

    def __init__(self, setting: Setting, seed: int = 0) -> None:
        shape = setting.dataset.shape[2:]
        percent, paper = max(shape) / 100, factories.saliency(setting, seed)
        learned = RolloutPlanner(make_shipped_agent(setting, seed), setting)
        self._policies, self._shares = zip(
            (learned, 0.3),
            (AimError(learned, 1.5 * percent, shape), 0.14),
            (AimError(learned, 6 * percent, shape), 0.04),
            (paper, 0.25),
            (SaliencyAgent(paper.saliency, Inhibition(13 * percent)), 0.05),
            (GridAgent(), 0.07),
            (RandomAgent(), 0.15),
            strict=True,
        )
        self.reseed(seed)

    def for_setting(self, setting: Setting) -> "MixtureAgent":
        """Prepare for the sensor, fovea and tasks of a setting.

        Args:
            setting: Where it is about to act.

        Returns:
            A copy whose policies are ready for the fovea of `setting`. It shares their streams.
        """
        agent = copy.copy(self)
        agent._policies = tuple(policy.for_setting(setting) for policy in self._policies)
        return agent

    def reseed(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        for policy in self._policies:
            policy.reseed(int(self._random.integers(2**62)))

    def plan(self, image: Image, glimpses: int) -> Floats:
        return np.asarray(self.plan_problems([[image]], glimpses)[0][0])

    def plan_problems(self, problems: Sequence[Sequence[Image]], glimpses: int) -> list[Floats]:
        drawn = self._random.choice(len(self._policies), len(problems), p=self._shares)
        plans: dict[int, Floats] = {}
        for number in np.unique(drawn):
            rows = np.flatnonzero(drawn == number).tolist()
            own = self._policies[number].plan_problems([problems[row] for row in rows], glimpses)
            plans |= dict(zip(rows, own, strict=True))
        return [plans[row] for row in range(len(problems))]


def mixture(setting: Setting, seed: int) -> MixtureAgent:
    """What the name "mixture" is registered as."""
    return MixtureAgent(setting, seed)
