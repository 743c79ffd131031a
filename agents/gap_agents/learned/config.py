"""The settings of a policy's training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gap_env.agent import Actions, Periphery
from gap_env.agent_lookup import AgentChoice
from gap_env.config import EpisodeConfig, TrainingDataConfig
from gap_env.reasoner import SHIPPED, Reasoner
from gap_env.setting import Reward

NEW = "new"
"""The reasoner that is trained together with the policy."""


@dataclass(frozen=True, kw_only=True)
class PolicyConfig(EpisodeConfig, TrainingDataConfig):
    """How a glimpse policy is trained."""

    out: str | Path
    """A new folder for the run."""
    reasoner: str | Path | Reasoner = SHIPPED
    """A run folder, 'shipped', or 'new' to train one together with the policy, into OUT/reasoner. That is
    also what happens where none ships."""
    algo: str | None = None
    """priority, ppo, recurrent-ppo, sac or dqn. By default priority, or ppo unless actions are absolute."""
    actions: Actions | None = None
    """By default absolute. For ppo and dqn it is saccade with the retinal periphery, and else peaks."""
    periphery: Periphery | Literal["auto"] = "auto"
    """What the policy sees of the whole panel. auto is retinal where there is a fovea, and else nothing."""
    history: int = 1
    """How many of its last glimpses the policy sees. Priority remembers them all."""
    belief: bool = False
    """Let the policy see the reasoner's current probabilities."""
    stop: bool = False
    """Let the policy end a panel early. Give it a --cost, or it has no reason to."""
    cost: float = 0.0
    """What each glimpse takes off the reward, in which a right answer is worth 1."""
    reward: Reward = "dense"
    """The answer's score at the end, or each step's gain in expected score. Priority has its own."""
    group: int | None = None
    """For priority, the episodes on each problem: by default 8, or 4 with a new reasoner."""
    steps: int | None = None
    """Environment steps, over all rounds. By default the algorithm's, or 2,000,000 with a new reasoner."""
    rate: float | None = None
    """The first learning rate, which falls in a straight line. By default the algorithm's."""
    size: int | None = None
    """Training problems. By default all the files, or endless generated ones."""
    seed: int = 0
    """Of the first weights, the problems and the exploration."""
    portable: bool = False
    """Train a policy that fits any dataset and sensor, as the shipped one does. It reads neither the task
    nor the question, and meets clutter, damage and other foveas in training."""
    also: tuple[str, ...] = ()
    """Further environment ids, each with all its tasks, for a portable policy to take turns on."""
    start: str | Path | None = None
    """Begin with the weights of this portable policy: a run folder, or 'learned' for the shipped one."""
    imitate: AgentChoice | None = None
    """Begin by imitating this agent."""
    imitation_steps: int = 500
    """Updates of that imitation."""
    rounds: int = 0
    """Alternate this many times with training a copy of the reasoner, which goes to OUT/reasoner."""
    reasoner_steps: int = 300
    """That reasoner's steps in each round."""
    contrary: bool = False
    """Reward wrong answers: a control for how far a policy can steer the reasoner."""
    resume: bool = False
    """Go on from the last checkpoint, if this run was interrupted."""
