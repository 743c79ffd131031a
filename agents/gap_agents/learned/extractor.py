"""Policy features for small glimpses and the history of fixations, at any glimpse budget."""

import math

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from gap_agents.learned.scorers import GridScorer, PeakScorer, SaccadeScorer
from gap_env.perception.sensors import Sensor
from gap_env.spaces import CHOICES
from gap_reasoners.interfaces import Tensors
from gap_reasoners.layers import masked_mean, mlp

SUMMARY = 96
_PART = 32


class GlimpseExtractor(BaseFeaturesExtractor):
    """A summary of the observation, followed, for discrete actions, by a score for each.

    One small network scores every place from what is known about that place, so a rule such as "a strong
    peak far from where I have looked" is learned once, and not once for each action.
    """

    def __init__(
        self,
        space: spaces.Dict,
        sensor: Sensor,
        actions: str,
        image_shape: tuple[int, int, int],
        stops: bool,
        retinal: bool = False,
    ) -> None:
        scorer: PeakScorer | GridScorer | SaccadeScorer | None = None
        if actions == "peaks":
            scorer = PeakScorer(SUMMARY)
        elif actions == "grid":
            scorer = GridScorer(SUMMARY, sensor, image_shape, None if retinal else space.get("periphery"))
        elif actions == "saccade":
            scorer = SaccadeScorer(SUMMARY, retinal)
        super().__init__(space, SUMMARY + (CHOICES[actions] + stops if scorer else 0))
        self.scorer, self.stop = scorer, nn.Linear(SUMMARY, 1) if scorer and stops else None
        self.glimpse = nn.Linear(math.prod(space["glimpse"].shape or ()), _PART)
        self.fixations = mlp(4, _PART, _PART)
        self.periphery = None
        if retinal:
            cell_count = spaces.flatdim(space["periphery"])
            self.periphery = nn.Sequential(nn.Flatten(), nn.Linear(cell_count, _PART), nn.Tanh())
        elif "periphery" in space.spaces:
            channels, *size = space["periphery"].shape or ()
            self.periphery = nn.Sequential(
                nn.Identity() if size == [32, 32] else nn.AdaptiveAvgPool2d(32),
                nn.Conv2d(channels, 8, 4, 2, 1),
                nn.ReLU(),
                nn.Conv2d(8, 8, 4, 2, 1),
                nn.ReLU(),
                nn.Flatten(),
                nn.Linear(8 * 8 * 8, _PART),
            )
        tasks = spaces.flatdim(space["task"]) if "task" in space.spaces else 0
        facts = 5 + tasks + ("belief" in space.spaces)
        self.summary = nn.Linear(facts + _PART * (3 if self.periphery else 2), SUMMARY)

    def forward(self, observations: Tensors) -> Tensor:
        """Map a batch of observations to (batch, SUMMARY), followed by a score for each discrete action."""
        location, scanpath = observations["location"], observations["scanpath"]
        visited = scanpath[..., 2] > 0
        fixations = self.fixations(torch.cat([scanpath[..., :2], scanpath[..., :2] - location[:, None]], -1))
        parts = [
            location,
            observations["progress"] * 4 - 2,
            visited.sum(1, keepdim=True).clamp(max=8) / 2 - 1,
            # The root lifts thin lines, which fill little of a sample.
            self.glimpse(observations["glimpse"].flatten(1).sqrt()).tanh(),
            masked_mean(fixations, visited),
        ]
        if self.periphery:
            parts.append(self.periphery(observations["periphery"] * 4))
        if "task" in observations:
            parts.append(observations["task"].flatten(1) * 3)
        if "belief" in observations:
            parts.append((1.001 - observations["belief"].amax(1, keepdim=True)).log())
        summary = self.summary(torch.cat(parts, 1)).relu()
        scores = [self.scorer(observations, summary)] if self.scorer else []
        return torch.cat([summary, *scores, *([self.stop(summary)] if self.stop else [])], 1)
