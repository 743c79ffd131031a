"""`gap-env render`."""

from dataclasses import dataclass
from pathlib import Path

from gap_env import render
from gap_env.config import RolloutConfig


@dataclass(frozen=True, kw_only=True)
class Render(RolloutConfig):
    """Draw an agent's episodes."""

    out: Path | None = None
    """A new .png (last frames), .gif or .mp4 file, or a .pdf or .svg (a scanpath sheet). By default, a
    window."""
    index: int = 0
    """The first problem."""
    episodes: int = 1
    """How many problems are shown, in order."""
    sheet: bool = False
    """Make a .png a scanpath sheet too: the panels and their fixations alone, for a paper."""

    def __call__(self) -> None:
        """Show the episodes in a window, or save them and print where."""
        chosen = self.index, self.episodes, self.seed, self.sheet
        if saved := render(self.held_out(), self.agent, self.out, *chosen):
            print(f"Saved {saved}.")
