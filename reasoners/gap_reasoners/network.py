"""One dataset's reasoner: an encoder, a core that works within panels and then across them, and a head."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gap_env import DualSequence
from gap_env.arrays import Array
from gap_env.words import word_ids
from gap_reasoners import packing
from gap_reasoners.architectures import Relational
from gap_reasoners.cores import bridge
from gap_reasoners.cores.analogy import Analogy
from gap_reasoners.heads import Cue, make_head
from gap_reasoners.interfaces import Features, Related, Stage, Tensors
from gap_reasoners.spec import NetworkSpec

CHUNK = 32
"""Problems at a time, outside training steps. More would spill out of the processor's cache."""


class Inputs(NamedTuple):
    """A batch of problems as `Network.describe` prepares it. It can be trained on many times."""

    groups: list[Tensors]
    """Panels of like length, as the encoder describes them, each with the problem that `owns` it."""
    links: Tensors
    """Likewise, each problem's first glimpses of every panel. Empty if the core doesn't pair them."""
    problems: Tensors

    @property
    def nbytes(self) -> int:
        """The memory that all its tensors take, in bytes."""
        return sum(
            values.nbytes for part in (*self.groups, self.links, self.problems) for values in part.values()
        )


class Network(nn.Module):
    """One dataset's reasoner, built from a `spec`. Call it on what `describe` makes of dual sequences."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec, tasks, core = spec, spec.tasks, spec.core
        self.encoder = spec.encoder.build(spec.sensor, spec.channels)
        self.cue = Cue(len(tasks), spec.asks)
        given = self.encoder.node_width, self.encoder.pair_width
        self.adapter = nn.ModuleList(_unchanging(width) for width in given if width and spec.adapter)
        within = core.build(given, spec.room[0])
        self.core = nn.ModuleDict({"within": within})
        last: Stage = within
        if (
            spec.compares
            and isinstance(core, Relational)
            and (columns := min(task.columns for task in tasks))
        ):
            last = self.core[f"analogy-{columns}"] = Analogy(within.width, core.width, columns)
        elif spec.compares:
            self.core["bridge"] = bridge.Bridge(within.width, given[1])
            last = self.core["across"] = core.build((bridge.WIDTH, bridge.PAIR_WIDTH), spec.room[1])
        self.width = last.width
        self.head = make_head(tasks, self.width, spec.panels)
        self.counts = nn.Buffer(torch.zeros(len(tasks), dtype=torch.long)) if self.encoder.joins else None
        """The objects that a panel of each task usually holds, or 0 if that varies."""
        self._numbers = {task.key: number for number, task in enumerate(tasks)}

    @property
    def device(self) -> torch.device:
        """Where its weights are, and where `describe` puts its input."""
        return next(self.head.parameters()).device

    def describe(self, sequence: DualSequence) -> Inputs:
        """The network's input, on its device. No weight that training changes enters yet."""
        problems, count = sequence.mask.shape[:2]
        panels = packing.Panels(sequence.what, sequence.where, sequence.mask)
        panels = panels.changed(lambda part: np.ascontiguousarray(part).reshape(-1, *part.shape[2:]))
        groups, rows = [panels], np.arange(problems * count)
        task = np.array([self._numbers[task.key] for task in sequence.tasks])[sequence.task]
        if self.encoder.packs:
            most = None if self.counts is None else self.counts.cpu().numpy()[task].repeat(count)
            sizes = sequence.sizes.reshape(-1, 2)
            panels = self.encoder.items(
                packing.without_repeats(panels), sizes, most, sequence.memo, sequence.fovea
            )
            groups, rows = packing.grouped(panels)
        owners = np.argsort(rows)[min((rows < 0).sum(), len(rows) - 1) :] // count
        shares = np.split(owners, np.cumsum([len(group.mask) for group in groups]))
        links: Tensors = {}
        if "bridge" in self.core and self.encoder.pair_width:
            first = panels.take(np.arange(len(rows)), bridge.LINKED)
            links = self._encoded(first.changed(lambda part: part.reshape(problems, -1, *part.shape[2:])))
        whole: dict[str, Array] = {
            "rows": rows.reshape(problems, count),
            "seen": np.asarray(sequence.mask.any(2)),
            "roles": sequence.roles,
            "task": task,
        }
        if self.spec.asks:
            whole["words"] = np.array([word_ids(text) for text in sequence.question])
        described = [self._encoded(group, owner=share) for group, share in zip(groups, shares, strict=False)]
        return Inputs(described, links, self._moved(whole))

    def forward(self, inputs: Inputs) -> Tensor:
        """Logits or numbers, (problem, output)."""
        outputs: Tensor = self.head(self.panels(inputs), inputs.problems)
        return outputs

    def loss(
        self, inputs: Inputs, targets: Tensor, smoothing: float, done: float, binary: bool = False
    ) -> tuple[Tensor, Tensor]:
        """What training lowers, with a share `done` of the run behind; and the network's outputs.

        The encoder's penalty sets in during the second quarter, once the task has had time to be learned.
        With questions it waits for the last quarter: a rule that binds words to objects can be found late,
        and no longer once the gates that it needs have shut.
        `smoothing` and `binary` choose the head's loss.
        """
        outputs, penalty = self(inputs), self.encoder.penalty(self.cue(inputs.problems))
        loss = self.head.loss(outputs, targets, smoothing, binary)
        free_quarters = 3 if self.spec.asks else 1
        return loss + min(max(4 * done - free_quarters, 0), 1) * penalty, outputs

    def panels(self, inputs: Inputs) -> Tensor:
        """What the core makes of each panel, (problem, panel, width)."""
        problems = inputs.problems
        cue, summaries = self.cue(problems), []
        for group in inputs.groups:
            own = None if cue is None else cue[group["owner"]]
            features = Features(*self._encode(group, own), group["where"], group["mask"], own)
            summaries.append(self.core["within"](features).summary)
        panels: Tensor = functional.pad(torch.cat(summaries), (0, 0, 0, 1))[problems["rows"]]
        if not self.spec.compares:
            return panels
        if "bridge" in self.core:
            links = inputs.links and (
                self._encode(inputs.links, cue)[1],
                inputs.links["mask"].view(*panels.shape[:2], -1),
            )
            features = self.core["bridge"](panels, problems["roles"], problems["seen"], cue, links or None)
        else:
            features = Features(panels, None, panels[..., :0], problems["seen"], cue)
        related: Related = list(self.core.values())[-1](features)
        return related.items

    def _encode(self, described: Tensors, cue: Tensor | None) -> tuple[Tensor, Tensor | None]:
        parts = list(self.encoder(described | ({} if cue is None else {"cue": cue}), described["mask"]))
        for k, layer in enumerate(self.adapter):
            parts[k] = layer(parts[k])
        return parts[0], parts[1]

    def _encoded(self, panels: packing.Panels, **more: Array) -> Tensors:
        return self._moved(
            self.encoder.describe(*panels) | {"where": panels.where, "mask": panels.mask} | more
        )

    def _moved(self, arrays: dict[str, Array]) -> Tensors:
        device = self.device
        return {name: torch.as_tensor(values, device=device) for name, values in arrays.items()}


def _unchanging(width: int) -> nn.Linear:
    layer = nn.Linear(width, width)
    nn.init.eye_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
