"""Agents choose where to look. They receive observations only, and never answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from gap_env.arrays import Array, Floats, Image, Observation
from gap_env.errors import InputError
from gap_env.perception.saliency import Saliency
from gap_env.perception.sensors import Sensor

if TYPE_CHECKING:
    from gap_env.setting import Setting

Actions = Literal["absolute", "relative", "grid", "peaks", "saccade"]
Periphery = Literal["retinal", "thumbnail", "saliency", "full"] | None
AgentFactory: TypeAlias = Callable[["Setting", int], "Agent"]
"""Builds an agent for a setting and a seed."""
_MAX_PLANNED_COORDINATE = 2.0
"""A planned coordinate up to this magnitude is clipped to [−1, 1]. A greater one is in other units."""


class Agent(ABC):
    """Chooses where to look. A subclass sets the arguments that it needs, and implements `choose`."""

    periphery: Periphery = None
    actions: Actions = "absolute"
    history: int = 1
    stops: bool = False
    """Whether its actions are those of `stop=True`."""
    sees_belief: bool = False
    """Whether its observations need `belief=True`."""
    seeded: bool = False
    """Whether its scanpaths depend on a seed."""
    sensor: Sensor | None = None
    """The sensor that it must see through, if any. In a rollout, the reasoner still gets its own sensor's."""
    required_saliency: Saliency | None = None
    """The map that its peaks or its saliency periphery must come from, if not the setting's."""
    run_folder: Path | None = None
    """Where it is stored, if it was trained by `gap_agents.train`."""

    @abstractmethod
    def choose(self, observations: Observation) -> Array:
        """Choose the next action of each episode in a batch.

        Args:
            observations: The environment's, with a row for each episode. A row begins an episode when its
                `progress` is all zero.

        Returns:
            An action for each row.
        """

    def reseed(self, seed: int) -> None:  # noqa: B027
        """Begin a new random stream, if the agent has one.

        Args:
            seed: The same seed must give the same scanpaths.
        """

    def for_setting(self, setting: "Setting") -> "Agent":
        """Get ready for a dataset and a budget. Raise `InputError` if the agent cannot take them.

        Args:
            setting: Where it is about to act.

        Returns:
            The agent that acts there: by default this one.
        """
        return self

    def act(self, observation: Observation) -> Array:
        """Choose an action in a loop of your own.

        Args:
            observation: That of one environment, or of a vector environment.

        Returns:
            The action, or a batch of them.
        """
        if observation["location"].ndim == 2:
            return self.choose(observation)
        return np.asarray(
            self.choose({key: np.asarray(value)[None] for key, value in observation.items()})[0]
        )

    @property
    def training_sensor(self) -> Sensor | None:
        """The sensor that it was trained with, if it records one. `fovea="auto"` takes its fovea."""
        return self.sensor

    @property
    def priority_map(self) -> Floats | None:
        """How strongly it favoured each place when it last chose, (episode, row, column), if it can tell."""
        return None

    @property
    def sees(self) -> str:
        """What the agent knows of the image when it chooses, for reports."""
        parts = {
            "retinal": "its glimpses and the retinal periphery",
            "thumbnail": "a thumbnail",
            "saliency": "the saliency map",
            "full": "the whole image",
        }
        extras = [parts[self.periphery]] if self.periphery else []
        if self.actions == "peaks":
            extras.append("the saliency peaks of the whole image")
        words = " and ".join(extras) or "its own glimpses only"
        return f"{words}, with the reasoner's belief" if self.sees_belief else words


class Planner(Agent):
    """An open-loop agent, which lays out a panel's whole scanpath at once. A subclass implements `plan`."""

    _plans: Floats = np.empty((0, 0, 2), np.float32)

    @abstractmethod
    def plan(self, image: Image, glimpses: int) -> Floats:
        """Choose every fixation on one panel.

        Args:
            image: uint8 (channel, height, width). The panel if `periphery` is "full", its thumbnail if
                that is "thumbnail", and otherwise empty.
            glimpses: The budget.

        Returns:
            Locations (glimpses, 2), as (x, y) in [−1, 1].
        """

    def plan_panels(self, images: Sequence[Image], glimpses: int) -> Floats:
        """Choose the fixations on all of a problem's panels.

        Args:
            images: The panels, as `plan` takes them.
            glimpses: The budget of each.

        Returns:
            Locations (panel, glimpses, 2).
        """
        return np.array([self._checked_plan(image, glimpses) for image in images])

    def plan_problems(self, problems: Sequence[Sequence[Image]], glimpses: int) -> list[Floats]:
        """Choose the fixations on a batch of problems. A planner that gains from batches overrides this.

        Args:
            problems: Each one's panels, as `plan` takes them.
            glimpses: The budget of each panel.

        Returns:
            For each problem, locations (panel, glimpses, 2).
        """
        return [self.plan_panels(images, glimpses) for images in problems]

    def _checked_plan(self, image: Image, glimpses: int) -> Floats:
        planned = self.plan(image, glimpses)
        try:
            locations = np.asarray(planned, np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"{type(self).__name__}.plan must give numbers, not {planned!r:.60}.") from error
        if locations.shape != (glimpses, 2):
            raise InputError(
                f"{type(self).__name__}.plan gave the shape {locations.shape}, not {(glimpses, 2)}: it must "
                "give one (x, y) for each glimpse."
            )
        if (outside := abs(locations) > _MAX_PLANNED_COORDINATE).any():
            raise InputError(
                f"{type(self).__name__}.plan gave the location {locations[outside.any(1)][0].tolist()}. "
                "Locations are (x, y) in [−1, 1], not pixels."
            )
        return locations

    def choose(self, observations: Observation) -> Array:
        rows, glimpses, _ = observations["scanpath"].shape
        if self._plans.shape[:2] != (rows, glimpses):
            self._plans = np.zeros((rows, glimpses, 2), np.float32)
        spent = np.rint(observations["progress"][:, 0] * glimpses).astype(np.int64)
        for row in np.flatnonzero(spent == 0):
            image = NO_IMAGE
            if self.periphery in ("full", "thumbnail"):
                padded = self.periphery == "full" and "size" in observations
                height, width = observations["size"][row] if padded else (None, None)
                image = np.rint(observations["periphery"][row, :, :height, :width] * 255).astype(np.uint8)
            self._plans[row] = self._checked_plan(image, glimpses)
        return np.asarray(self._plans[np.arange(rows), np.minimum(spent, glimpses - 1)])

    @property
    def sees(self) -> str:
        return super().sees if self.periphery else "nothing"


NO_IMAGE: Image = np.empty((0, 0, 0), np.uint8)
