"""From the stage within panels to the stage across them."""

import torch
from torch import Tensor, nn

from gap_env import Role
from gap_reasoners.interfaces import Features
from gap_reasoners.layers import masked_mean, resize

WIDTH, PAIR_WIDTH = 64, 32
LINKED = 2
"""How many of each panel's first glimpses are paired with those of the other panels."""
_PLACES = 32


class Bridge(nn.Module):
    """Panels become items. Two are related by their summaries, and by their best-matching glimpses."""

    def __init__(self, width: int, link_width: int) -> None:
        super().__init__()
        self.summaries = resize(width, WIDTH)
        self.roles, self.places = nn.Embedding(len(Role), WIDTH), nn.Embedding(_PLACES, WIDTH)
        for table in (self.roles, self.places):
            nn.init.normal_(table.weight, std=0.3)
        self.contrasts = nn.Linear(WIDTH, PAIR_WIDTH)
        self.links = nn.Linear(link_width, PAIR_WIDTH) if link_width else None

    def forward(
        self,
        summaries: Tensor,
        roles: Tensor,
        seen: Tensor,
        cue: Tensor | None,
        links: tuple[Tensor, Tensor] | None,
    ) -> Features:
        """Turn the panels' `summaries` into the features that the stage across panels relates.

        `roles` and `seen` are (problem, panel). `links` holds the features of pairs of glimpses from all
        panels, and their mask (problem, panel, glimpse).
        """
        summaries, context = self.summaries(summaries), roles == Role.CONTEXT
        places = (context.cumsum(1) * context).clamp(max=_PLACES - 1)
        pairs = self.contrasts((summaries[:, :, None] - summaries[:, None]).abs())
        if self.links and links:
            mask = links[1]
            matches = self.links(links[0]).relu().view(*mask.shape, *mask.shape[1:], -1)
            best = (matches * mask[:, None, None, :, :, None]).amax(4)
            pairs = pairs + 2 * masked_mean(best.flatten(3).flatten(0, 1), mask.flatten(0, 1)).view_as(pairs)
        where = torch.stack([places / 4 - 1, roles / 1.5 - 1], -1)
        return Features(
            summaries + self.roles(roles) + self.places(places), pairs.flatten(0, 2), where, seen, cue
        )
