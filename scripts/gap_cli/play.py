"""`gap-env play`."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from gap_env import Dataset, InputError
from gap_env.config import RolloutConfig, chosen_agent
from gap_env.errors import require_choice, require_count
from gap_env.outputs import require_unused, write_whole
from gap_env.rendering import has_display
from gap_env.sampling import problem_count
from gap_env.scanpaths.replay import recorded_problems
from gap_env.scanpaths.writing import scanpath_table
from gap_env.setting import choose_periphery
from gap_env.tables import csv_bytes, write_csv

if TYPE_CHECKING:
    from gap_cli.game import Turn


@dataclass(frozen=True, kw_only=True)
class Play(RolloutConfig):
    """Spend the glimpses with the mouse, seeing only what a policy sees. Answer, and watch the agent."""

    periphery: Literal["auto", "retinal"] | None = "auto"
    """What you see beyond your glimpses. auto is retinal where there is a fovea, and else None."""
    actions: Literal["absolute", "saccade"] = "absolute"
    """A click moves your gaze to the pixel (absolute), or to the middle of its retinal cell (saccade)."""
    episodes: int = 10
    """How many problems to play."""
    out: Path | None = None
    """A new CSV file for your scanpaths and answers, which --agent replays. It is saved after each answer."""

    def __call__(self) -> None:
        """Play random held-out problems, and print the tally.

        It needs a display, and refuses numeric answers.
        """
        require_count("episodes", self.episodes)
        require_choice("periphery", self.periphery, ("auto", "retinal", None))
        require_choice("actions", self.actions, ("absolute", "saccade"))
        if self.out:
            require_unused(self.out)
        setting = self.held_out()
        if setting.dataset.tasks[0].kind == "numbers":
            raise InputError(
                f"{self.env} is answered with numbers, which play cannot take. "
                f"To watch an agent, run: gap-env render {self.env}"
            )
        name, agent = chosen_agent(setting, self.agent, self.seed)
        if not has_display():
            raise InputError("There is no display for a window, and play needs one.")
        from gap_cli.game import Game  # imports pygame

        recorded = recorded_problems([agent])
        count = problem_count(setting.dataset) if recorded is None else len(recorded)
        drawn = np.random.default_rng(self.seed or 0).choice(count, min(self.episodes, count), replace=False)
        turns: list[Turn] = []
        periphery = choose_periphery(setting.sensor) if self.periphery == "auto" else self.periphery
        game = Game(replace(setting, periphery=periphery, actions=self.actions), agent, name)
        game.play(drawn if recorded is None else recorded[drawn], partial(self._keep, setting.dataset, turns))
        print(game.tally)
        if self.out:
            print(f"Saved your scanpaths to {self.out}." if turns else "No answer, so nothing was saved.")

    def _keep(self, dataset: Dataset, turns: list["Turn"], turn: "Turn") -> None:
        """Save all the turns so far, so that a game that is broken off loses none."""
        turns.append(turn)
        if self.out is None:
            return
        problems, scanpaths, answers, scores = map(np.array, zip(*turns, strict=True))
        table = scanpath_table(dataset, problems, scanpaths)
        for name, values in (("answer", answers), ("score", scores.round(6))):
            table[name] = table["problem"].map(dict(zip(problems, values.tolist(), strict=True)))
        if len(turns) == 1:
            write_csv(table, self.out)
        else:
            write_whole(self.out, csv_bytes(table))
