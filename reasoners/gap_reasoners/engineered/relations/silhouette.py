"""Solid objects on a plain grey ground, which may be lit unevenly."""

import numpy as np

from gap_env.arrays import Floats
from gap_env.jit import kernel
from gap_reasoners.engineered.relations.base import GlimpseLayout, Glimpses, Relation

_RIM = 5
"""The outer rings, to which the ground is fitted."""
_HOLE = 10.0
"""Pixels of ground that a ray may cross before it meets the object."""
_GRAIN = 4.0
"""Pixels added to a radius, so that rounding to pixels doesn't make two small objects differ."""
_PLAIN, _PLAIN_HUE = 0.08, 0.3
"""Differences that no change of view explains. They are set from those between like training cubes."""


class Silhouette(Relation):
    """How two objects differ in hue, in size and in outline. Nothing passes about either one alone."""

    pair_width = 3

    def fill(self, seen: Glimpses, nodes: Floats, pairs: Floats, start: int) -> None:
        outlines, colours = silhouettes(seen.what, self.layout)
        hues = colours / (colours.mean(-1, keepdims=True) + 0.01)
        hues -= hues.mean(-1, keepdims=True)
        hues /= np.linalg.norm(hues, axis=-1, keepdims=True) + 0.15
        logs = np.log(outlines + _GRAIN)
        # Objects on either side of a scene are seen from opposite sides.
        mirrored = np.roll(logs[..., ::-1], logs.shape[-1] // 2 + 1, -1)
        apart = [np.abs(logs[:, :, None] - other[:, None]).mean(-1) for other in (logs, mirrored)]
        sizes = logs.mean(-1)
        pairs[..., start] = _contrast(np.linalg.norm(hues[:, :, None] - hues[:, None], axis=-1), _PLAIN_HUE)
        pairs[..., start + 1] = _contrast(np.abs(sizes[:, :, None] - sizes[:, None]), _PLAIN)
        pairs[..., start + 2] = _contrast(np.minimum(*apart), _PLAIN)


def _contrast(difference: Floats, plain: float) -> Floats:
    """From −2 to 2. All plain differences are alike, so that large ones in training set no high threshold."""
    return np.asarray(4 * np.minimum(difference / plain, 1) - 2)


def silhouettes(what: Floats, layout: GlimpseLayout) -> tuple[Floats, Floats]:
    """The distance along each ray to the object's edge, and the object's mean colour."""
    light, darkest = what.max(2), what.min(2)
    tint = ((light - darkest) / (light + 0.03) - 0.12) / 0.15
    ground = _ground(light, (tint < 0) & (light > 0), layout)
    # Beyond the image is black, and so is part of the cell before it.
    beyond = light == 0
    beyond[..., :-1] |= beyond[..., 1:]
    unlike = np.maximum(tint, (np.abs(light / ground - 1) - 0.05) / 0.2 * ~beyond).clip(0, 1)
    outlines, inside = np.empty(light.shape[:3], np.float32), np.zeros_like(unlike)
    _follow(unlike, layout.radii, layout.widths, outlines, inside)
    return outlines, np.einsum("ptcar,ptar->ptc", what, inside) / (inside.sum((2, 3))[..., None] + 1e-6)


def _ground(light: Floats, grey: Floats, layout: GlimpseLayout) -> Floats:
    """A smooth surface through the rim's grey cells, refitted with less weight on those far from it."""
    cells = layout.cells.reshape(light.shape[2:]) / layout.radii[-1]
    basis = np.stack([np.ones(cells.shape), cells.real, cells.imag, cells.imag**2], -1).astype(np.float32)
    terms = basis[:, -_RIM:].reshape(-1, 4)
    values, usable = (part[..., -_RIM:].reshape(*light.shape[:2], -1) for part in (light, grey))
    products, fitted = (terms[:, :, None] * terms[:, None]).reshape(-1, 16), np.median(values, -1)[..., None]
    for tolerance in (0.1, 0.04, 0.02):
        weights = usable / (1 + ((values - fitted) / np.float32(tolerance)) ** 2) ** 2
        normal = (weights @ products).reshape(*light.shape[:2], 4, 4) + np.eye(4, dtype=np.float32) * 1e-3
        coefficients = np.linalg.solve(normal, ((weights * values) @ terms)[..., None])[..., 0]
        fitted = coefficients @ terms.T
    return np.asarray((coefficients @ basis.reshape(-1, 4).T).reshape(light.shape).clip(0.05))


@kernel
def _follow(unlike: Floats, radii: Floats, widths: Floats, outlines: Floats, inside: Floats) -> None:
    """A ray ends where the object's lead over the ground is greatest, before it first falls well back."""
    panels, count, angles, rings = unlike.shape
    for p in range(panels):
        for t in range(count):
            for a in range(angles):
                ray, best, lead, end = unlike[p, t, a], 0.0, 0.0, 1
                for r in range(rings):
                    lead += (ray[r] - 0.5) * widths[r]
                    if lead > best:
                        best, end = lead, r + 1
                    elif best == 0 and radii[r] < _HOLE:
                        lead = 0
                    elif best - lead > (0.5 if best > 1 else 2):
                        break
                length = radii[end - 1] + widths[end - 1] * (ray[end - 1] - 0.5)
                outlines[p, t, a] = length + (widths[end] * ray[end] if end < rings else 0)
                for r in range(end):
                    inside[p, t, a, r] = widths[r] * ray[r]
