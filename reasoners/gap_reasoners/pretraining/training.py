"""The training loop of the object encoder's two parts, which are independent."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from gap_env.config import as_json
from gap_env.errors import MOST_SEED, require_choice, require_count
from gap_env.messages import progress_bar
from gap_reasoners.devices import resolve_device
from gap_reasoners.encoders.objects.networks import LOCATOR_WIDTH
from gap_reasoners.encoders.objects.perceiver import PARTS, Perceiver
from gap_reasoners.interfaces import Tensors
from gap_reasoners.limits import MOST_BATCH
from gap_reasoners.pretraining.examples import Examples, make_examples
from gap_reasoners.pretraining.losses import describing_losses, finding_losses
from gap_reasoners.storage import runs
from gap_reasoners.storage.checkpoints import Checkpoint
from gap_reasoners.storage.loading import read_locator_width
from gap_reasoners.training.optimiser import EPOCHS, Optimiser, Schedule, weight_matrices
from gap_reasoners.training.tensorboard_log import TensorBoardLog

_STEPS_A_BLOCK, _REPLAYED = 5, 60
"""Drawing a block of scenes takes as long as a few steps, so steps also replay this many recent blocks."""
_HELD_OUT = 4
"""Blocks to validate on."""


@dataclass(frozen=True, kw_only=True)
class PretrainingConfig:
    """How the object encoder is pre-trained."""

    out: str | Path
    """A folder for the encoder."""
    part: Literal["finder", "describer"] | None = None
    """Train only this part, so that the two can run side by side. By default both, in turn."""
    resume: bool = False
    """Go on from the last checkpoint, if this run was interrupted."""
    device: str = "auto"
    """auto (CUDA, then MPS, then CPU), or a torch device such as cpu or cuda:1."""
    steps: int = 20_000
    """Gradient steps for each part."""
    casts: int = 32
    """A step sees three scenes of each of this many sets of objects."""
    rate: float = 4e-3
    """The highest learning rate."""
    seed: int = 0
    """Of the first weights and of the scenes."""
    start: str | Path | None = None
    """An encoder's folder, to go on from its weights. By default training is from scratch."""
    detailed: bool = False
    """Add figures of several parts and finer differences to the scenes. It is meant for the describer."""

    def __post_init__(self) -> None:
        require_count("casts", self.casts, 2, MOST_BATCH)
        require_count("seed", self.seed, 0, MOST_SEED)
        _ = self.schedule  # which checks the steps and the rate

    @property
    def schedule(self) -> Schedule:
        """The optimiser's settings."""
        return Schedule(self.steps, rate=self.rate, decay=0.02)


def pretrain(out: str | Path, **settings: Any) -> dict[str, dict[str, Any]]:
    """Train the object encoder: the finder, which proposes objects, and their describer.

    Args:
        out: The encoder's folder. Each part's run is written to a folder of its name in there.
        **settings: The flags of `gap-env pretrain`, which are the fields of `PretrainingConfig`.

    Returns:
        Each trained part's metrics, with its `losses` on held-out scenes.

    Example:
        >>> gap_reasoners.pretrain("runs/encoder", part="finder", steps=18_000)
    """
    config, metrics = PretrainingConfig(out=out, **settings), {}
    own = {name: as_json(value) for name, value in asdict(config).items()}
    record = {name: own[name] for name in own if name not in ("out", "resume", "device")}
    for part in [config.part] if config.part else PARTS:
        require_choice("part", part, PARTS)
        device, folder = resolve_device(config.device), Path(out).expanduser() / part
        with runs.writing(folder, "encoder", record | {"part": part}, config.resume) as finished:
            metrics[part] = finished or _train(part, config, folder, device)
    return metrics


def _train(part: str, settings: PretrainingConfig, folder: Path, device: torch.device) -> dict[str, Any]:
    torch.manual_seed(settings.seed)
    has_locator = settings.start is not None and part == "finder"
    width = read_locator_width(str(settings.start)) if has_locator else None
    perceiver = Perceiver(width or LOCATOR_WIDTH).to(device)
    if settings.start is not None:
        perceiver.load(Path(settings.start).expanduser(), [part])
    networks = perceiver.part(part)
    losses = (
        partial(finding_losses, perceiver.locator, perceiver.refiner)
        if part == "finder"
        else partial(describing_losses, perceiver.describer)
    )
    weights = list(networks.parameters())
    optimiser = Optimiser(weights, weight_matrices([networks]), settings.schedule)
    checkpoint = Checkpoint(folder, [networks], optimiser.parts)
    begun = (checkpoint.restore() or {"step": 0})["step"]
    block = lru_cache(_REPLAYED + 2 * _HELD_OUT)(
        partial(make_examples, settings.seed, casts=settings.casts, detailed=settings.detailed)
    )
    checks = {round(settings.steps * (epoch + 1) / EPOCHS) for epoch in range(EPOCHS)}
    log = TensorBoardLog(folder, begun + 1)
    with progress_bar() as bar:
        job = bar.add_task(f"Training the {part}", total=settings.steps, completed=begun)
        for step in range(begun + 1, settings.steps + 1):
            random = np.random.default_rng([settings.seed, step, 1])
            newest, waited = divmod(step, _STEPS_A_BLOCK)
            number = newest - (random.integers(min(newest + 1, _REPLAYED)) if waited else 0)
            torch.stack(list(losses(block(_HELD_OUT + int(number)), random).values())).sum().backward()
            nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
            optimiser.step((step - 0.5) / settings.steps)
            networks.zero_grad()
            bar.advance(job)
            if step in checks:
                held_out = _validate(losses, block)
                for name, loss in held_out.items():
                    log.scalar(f"validation/{name}", loss, step)
                halves = {name: values.half() for name, values in networks.state_dict().items()}
                runs.save(folder, halves, {"step": step, "losses": held_out})
            if checkpoint.due:
                checkpoint.save({"step": step})
    metrics = {"step": settings.steps, "losses": _validate(losses, block), "seconds": checkpoint.seconds}
    return runs.finish(folder, metrics)


@torch.no_grad()
def _validate(
    losses: Callable[[Examples, Generator], Tensors], block: Callable[[int], Examples]
) -> dict[str, float]:
    means: dict[str, float] = defaultdict(float)
    for number in range(_HELD_OUT):
        for name, loss in losses(block(number), np.random.default_rng(number)).items():
            means[name] += loss.item() / _HELD_OUT
    return dict(means)
