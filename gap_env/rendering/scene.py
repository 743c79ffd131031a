"""One moment of one episode, as plain data to draw."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from gap_env.agent import Actions, Periphery
from gap_env.arrays import Array, Floats, Image
from gap_env.datasets import Dataset, Role, Task
from gap_env.episodes import Episodes
from gap_env.perception.saliency_model import SaliencyModel
from gap_env.perception.sensors import Sensor
from gap_env.rendering.beliefs import History


class Panel(NamedTuple):
    """One image of a problem, with its role and its fixations so far, as (x, y) in pixels."""

    image: Image
    role: Role
    pixels: Array  # (fixation on this panel, 2)
    gaze: Floats
    """The location on which the retinal periphery is centred: the last fixation, or else (0, 0)."""

    def scale_size(self, side: int) -> tuple[int, int]:
        """Return the image's (width, height), scaled so that the longer one is `side` pixels."""
        height, width = self.image.shape[1:]
        scale = side / max(height, width)
        return max(round(width * scale), 1), max(round(height * scale), 1)


@dataclass(frozen=True)
class Ending:
    """All that depends on the target. What a reasoner decides is `None` without one."""

    label: int | None
    """`None` for numbers."""
    answer: int | None
    score: float | None
    success: bool | None
    tracks: Floats | None = None
    """Numbers that are locations (track, time, 2) on the last panel, NaN where a track is absent."""
    predicted: Floats | None = None


@dataclass(frozen=True)
class Scene:
    """All that a frame shows of one moment of an episode. `capture` makes it."""

    dataset: Dataset
    task: Task
    question: str
    sensor: Sensor
    saliency: SaliencyModel
    panels: list[Panel]
    panel: int
    """That of the last fixation or, once a choice is made, the chosen one."""
    glimpses: Floats  # (fixation on this panel, channel, height, width)
    budget: int
    beliefs: Floats | None
    """As `History` gives them. Numbers have none."""
    ending: Ending | None
    next_panel: int
    """The panel of the next fixation, which the periphery shows. It is `panel` once the episode has ended."""
    periphery: Periphery
    actions: Actions

    @property
    def image(self) -> Image:
        """The current panel's image, uint8 (channel, height, width)."""
        return self.panels[self.panel].image

    @property
    def pixels(self) -> Array:
        """The current panel's fixations so far, (fixation, 2), as (x, y) in pixels."""
        return self.panels[self.panel].pixels

    @property
    def length(self) -> int:
        """The number of glimpses in the whole episode, over all its panels."""
        return len(self.panels) * self.budget


def having(panels: list[Panel], role: Role) -> list[int]:
    """Return the numbers of the panels that have this role, in order."""
    return [number for number, panel in enumerate(panels) if panel.role == role]


def capture(episodes: Episodes, row: int, history: History | None = None) -> Scene:
    """Take the present `Scene` of one row.

    A `history` that is kept between calls remembers earlier beliefs.
    """
    setting, store = episodes.setting, episodes.store
    slot, step, length = int(episodes.slot[row]), int(episodes.step[row]), int(episodes.length[row])
    if length == 0:
        raise ResetNeeded("There is nothing to render yet. Call reset() first.")
    task, budget = setting.dataset.tasks[store.task[slot]], setting.glimpses
    taken = episodes.taken[row, :length]
    locations = [
        where[mask]
        for where, mask in zip(
            episodes.where[row].reshape(-1, budget, 2), taken.reshape(-1, budget), strict=False
        )
    ]
    images = [store.image(slot, number) for number in range(len(locations))]
    panels = [
        Panel(
            image,
            Role(role),
            (where + 1.0) / 2 * (np.array(image.shape[:0:-1]) - 1),
            where[-1].copy() if len(where) else np.zeros(2, np.float32),
        )
        for image, role, where in zip(images, store.roles[slot], locations, strict=False)
    ]
    beliefs = None
    if setting.reasoner is not None and task.answers:
        beliefs = (history or History()).beliefs(episodes, row, len(task.answers))
    ending = _ending(episodes, row, task) if step == length else None
    panel = find_current_panel(episodes, row)
    glimpses, question = setting.sensor.glimpse(images[panel], locations[panel]), store.questions[slot]
    return Scene(
        setting.dataset,
        task,
        question,
        setting.sensor,
        setting.saliency_model,
        panels,
        panel,
        glimpses,
        budget,
        beliefs,
        ending,
        panel if ending else step // budget,
        setting.periphery,
        setting.actions,
    )


def find_current_panel(episodes: Episodes, row: int) -> int:
    """Return the index of the panel that `row` fixated last or, once a choice is made, of the chosen one."""
    store, setting, slot = episodes.store, episodes.setting, episodes.slot[row]
    is_answered = setting.reasoner is not None and episodes.step[row] == episodes.length[row]
    if is_answered and setting.dataset.tasks[store.task[slot]].kind == "choice":
        (answer,) = episodes.outcome(np.array([row]))["answer"]
        return int(np.flatnonzero(store.roles[slot] == Role.CANDIDATE)[answer])
    return int(np.flatnonzero(episodes.taken[row]).max(initial=0)) // setting.glimpses


def _ending(episodes: Episodes, row: int, task: Task) -> Ending:
    (info,) = episodes.infos(np.array([row]))
    label, answer, score, success = map(info.get, ("label", "answer", "score", "is_success"))
    if task.kind != "numbers":
        return Ending(label, answer, score, success)
    # The store holds targets flat, so only the problem has their shape.
    tracks = episodes.setting.dataset.problem(info["index"]).target
    if tracks is None or tracks.shape[2:] != (2,):
        return Ending(None, None, score, success)
    predicted = None if answer is None else answer[: tracks.size].reshape(tracks.shape)
    return Ending(None, None, score, success, tracks, predicted)
