"""The contracts between a reasoner's encoder and its core."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor, nn

from gap_env.arrays import Array, Bools, Floats, Ints
from gap_env.memo import Memo
from gap_reasoners.packing import Panels

Tensors = dict[str, Tensor]
CUE = 64


class Features(NamedTuple):
    """Of sets of items: the glimpses of each panel, or the panels of each problem."""

    nodes: Tensor  # (set, item, feature)
    pairs: Tensor | None  # (set × item × item, feature); flat, since changing a reshaped tensor costs a copy
    where: Tensor  # (set, item, 2)
    mask: Tensor  # (set, item)
    cue: Tensor | None  # (set, CUE): which task or question this is, where there are several


class Related(NamedTuple):
    """What a stage makes of sets of items."""

    items: Tensor  # (set, item, width)
    summary: Tensor  # (set, width)


class Encoder(nn.Module, ABC):
    """Features of glimpses, and of pairs of them, for one visual domain."""

    node_width: int
    pair_width: int = 0
    trunk: nn.Module
    """The part after the first layer, which domains can share. Not every encoder has one."""
    packs: bool = False
    """Whether a glimpse from a place that was fixated already may be dropped."""
    joins: bool = False
    """Whether `items` joins parts into wholes, on a panel that has more than its `most` (0 is any)."""

    def begin(self) -> None:
        """Set the weights that training starts from, where that is too slow to do for every loaded run."""

    def items(
        self,
        panels: Panels,
        sizes: Ints,
        most: Ints | None = None,
        memo: Memo | None = None,
        fovea: float | None = None,
    ) -> Panels:
        """Choose what the core relates.

        Args:
            panels: Each panel's glimpses.
            sizes: Each panel's height and width.
            most: For an encoder that `joins`, the most objects of each panel, or 0 for any.
            memo: Where to keep work that the next step would repeat.
            fovea: The radius in pixels beyond which the glimpses hold nothing, or `None`.

        Returns:
            Each panel's items: by default the glimpses themselves.
        """
        return panels

    def penalty(self, cue: Tensor | None) -> Tensor | float:
        """Regularise the encoder.

        Args:
            cue: Which task or question each problem has, where there are several.

        Returns:
            What training adds to the loss.
        """
        return 0.0

    def describe(self, what: Floats, where: Floats, mask: Bools) -> dict[str, Array]:
        """Compute the features that training does not change. It keeps them.

        Args:
            what: The items, (panel, item, ...).
            where: Their locations, (panel, item, 2).
            mask: Which of them are there.

        Returns:
            Arrays by name, which `forward` receives as tensors.
        """
        return {"what": what}

    @abstractmethod
    def forward(self, described: Tensors, mask: Tensor) -> tuple[Tensor, Tensor | None]:
        """Compute the learned features.

        Args:
            described: What `describe` gave, with `where` and any `cue`.
            mask: Which items are there, (panel, item).

        Returns:
            The `nodes` and `pairs` of `Features`.
        """


class Stage(nn.Module, ABC):
    """Relates the items of a set. A core is one stage within panels, and another across them."""

    width: int

    @abstractmethod
    def forward(self, features: Features) -> Related:
        """Relate the items.

        Args:
            features: Of a batch of sets.

        Returns:
            A state for each item, and a summary of each set.
        """
