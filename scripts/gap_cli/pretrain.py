"""`gap-env pretrain`."""

from dataclasses import dataclass
from pathlib import Path

import gap_reasoners


@dataclass(frozen=True, kw_only=True)
class Pretrain(gap_reasoners.PretrainingConfig):
    """Train the object encoder on procedural scenes. Use it with `train --encoder-from OUT`."""

    def __call__(self) -> None:
        """Pretrain, and print each part's losses and folder."""
        for part, metrics in gap_reasoners.pretrain(**vars(self)).items():
            for name, loss in metrics["losses"].items():
                print(f"{name:22} {loss:.4f}")
            print(f"Wrote {Path(self.out, part)}.")
