"""An agent's episodes as a picture, a figure, a film or a window."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gap_env.agent import Agent
from gap_env.agent_lookup import AgentChoice
from gap_env.arrays import Array, Floats, Ints
from gap_env.config import chosen_agent, rollout_setting
from gap_env.datasets import Dataset
from gap_env.episodes import Episodes
from gap_env.errors import InputError, require_choice, require_count
from gap_env.evaluation import evaluate
from gap_env.outputs import appearing_whole, expand_path, report_write_errors, require_unused
from gap_env.rendering import Viewer, has_display
from gap_env.rendering.scene import find_current_panel
from gap_env.rollout import play_out
from gap_env.sampling import chosen_indices
from gap_env.scanpaths.replay import Replay
from gap_env.setting import Setting

HOLD = 5
"""Extra frames for which a film rests on each answer."""
MOST_EPISODES = 1_000
_FRAMES, _VECTORS = (".png", ".gif", ".mp4"), (".pdf", ".svg")


def render(
    setting: Setting | str | Dataset,
    agent: AgentChoice | None = None,
    out: str | Path | None = None,
    index: int = 0,
    episodes: int = 1,
    seed: int | None = None,
    sheet: bool = False,
    **arguments: Any,
) -> Path | None:
    """Draw an agent's episodes.

    Args:
        setting: From `make_setting`; or an environment id or a dataset, to be given `arguments`.
        agent: Whatever `make_agent` takes. By default the one that the reasoner's run records.
        out: A new .png (last frames), .gif or .mp4 file, or a .pdf or .svg (a scanpath sheet). By default,
            a window opens.
        index: The first problem.
        episodes: How many problems are shown, in order. Those that a scanpath table lacks are passed over.
        seed: For an agent that draws at random.
        sheet: Whether a .png is a scanpath sheet too: the panels and their fixations alone, for a paper.
        **arguments: The flags of `gap-env render`, such as `task` and `reasoner`.

    Returns:
        The file that was written, or `None` for a window.

    Example:
        >>> gap_env.render("GAP-SVRT-v0", "saliency", task=7, out="episode.gif")
    """
    require_count("episodes", episodes, most=MOST_EPISODES)
    setting = rollout_setting(setting, agent, arguments)
    for each in (index, index + episodes - 1):
        chosen_indices({"index": each}, setting.dataset, 1)
    (name, agent), indices = chosen_agent(setting, agent, seed), np.arange(index, index + episodes)
    if isinstance(agent, Replay) and not len(indices := agent.problems[agent.problems >= index][:episodes]):
        raise InputError(f"The last problem that {name} has a scanpath for is {agent.problems[-1]}.")
    if out is None:
        if sheet:
            raise InputError("A sheet is a file. Give a .pdf, .svg or .png with --out.")
        show(step_through(setting, name, agent, indices))
        return None
    kind = Path(out).suffix.lower()
    require_choice("file type", kind, (".png", *_VECTORS) if sheet else (*_FRAMES, *_VECTORS))
    if sheet or kind in _VECTORS:
        _save_sheet(setting, agent, indices, Path(out))
    else:
        save(step_through(setting, name, agent, indices), Path(out))
    return expand_path(out)


def _save_sheet(setting: Setting, agent: Agent, indices: Ints, path: Path) -> None:
    from gap_env.rendering.figures import figure_bytes  # imports matplotlib
    from gap_env.rendering.plots import plot_scanpaths

    require_unused(path)
    if setting.reasoner is None:
        scanpaths, titles = play_out(setting, agent, indices).scanpaths, list(map(str, indices))
    else:
        result = evaluate(setting, agent, indices=indices)
        scanpaths, titles = result.scanpaths, result.titles(range(len(indices)))
    figure = plot_scanpaths(setting, indices.tolist(), scanpaths, titles)
    with appearing_whole(path) as staged, report_write_errors(path):
        staged.write_bytes(figure_bytes(figure, path.suffix.lower()[1:]))


class Moment(NamedTuple):
    """The state of one episode, after a reset or a step."""

    episodes: Episodes  # of one row
    agent: str
    ended: bool
    priority: Floats | None = None
    """The map from which the agent chose its last fixation on the current panel, if it has one."""

    @property
    def frames(self) -> int:
        """For how many frames a film shows it."""
        return 1 + HOLD * self.ended


def step_through(setting: Setting, name: str, agent: Agent, indices: Iterable[int]) -> Iterator[Moment]:
    """Play the problems `indices` with an agent, yielding a `Moment` after each reset and each step."""
    # A table, or an agent with a sensor of its own, plays first and is then followed.
    live = agent.sensor in (None, setting.sensor) and not isinstance(agent, Replay)
    followed = replace(setting, actions="absolute", stop=agent.stops, periphery=agent.periphery)
    shown = setting.for_agent(agent) if live else followed
    episodes = Episodes(shown, 1, keep=False)
    for index in indices:
        played = None if live else play_out(setting, agent, np.array([index]))
        episodes.reset(episodes.rows, np.array([index]))
        panel_priorities: dict[int, Floats] = {}
        while (step := episodes.step[0]) < episodes.length[0]:
            if played is None:
                actions = agent.choose(episodes.observe())
            else:
                actions = np.column_stack([played.where[:, step], ~played.taken[:, step]])[
                    :, : 2 + agent.stops
                ]
            maps = agent.priority_map if live else None
            blank = None if maps is None else np.zeros_like(maps[0])
            if step == 0:
                yield Moment(episodes, name, False, blank)
            ended = episodes.advance(actions)[2] > 0
            if maps is not None and episodes.taken[0, step]:
                panel_priorities[step // setting.glimpses] = maps[0].copy()
            yield Moment(episodes, name, ended, panel_priorities.get(find_current_panel(episodes, 0), blank))


def show(moments: Iterable[Moment]) -> None:
    """Play the moments in a window, until they end or it is closed. It needs a display."""
    if not has_display():
        raise InputError("There is no display for a window. Give a file with --out.")
    viewer = Viewer("human")
    for moment in moments:
        for _ in range(moment.frames):
            viewer.render(moment.episodes, 0, moment.agent, moment.priority)
        if viewer.window and viewer.window.closed:
            break
    viewer.close()


def save(moments: Iterable[Moment], path: Path) -> None:
    """Write the moments to a new .png, .gif or .mp4 file."""
    from gap_env.rendering.encoding import WRITERS  # imports imageio, which is slow

    kind = path.suffix.lower()
    require_choice("file type", kind, _FRAMES)
    require_unused(path)
    with appearing_whole(path) as staged, report_write_errors(path):
        WRITERS[kind](_render_frames(moments, final_only=kind == ".png"), staged)


def _render_frames(moments: Iterable[Moment], final_only: bool) -> Iterator[Array]:
    """Yield the frames of a video of `moments` or, with `final_only`, the last frame of each episode."""
    viewer = Viewer("rgb_array")
    for moment in moments:
        if moment.ended or not final_only:
            frame = np.asarray(viewer.render(moment.episodes, 0, moment.agent, moment.priority))
            yield from [frame] * (1 if final_only else moment.frames)
