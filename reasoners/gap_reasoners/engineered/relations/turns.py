"""Similarity of polar glimpses under turns and mirrors, by circular correlation along the angle."""

import numpy as np
import torch

from gap_env.arrays import Array, Floats, Ints
from gap_env.jit import kernel

KINDS = 4
"""As is, mirrored left to right, under the best turn, and mirrored under the best turn."""
_FREQUENCIES = 12
_CACHED = 1_200_000


class Turns:
    """Computes the `KINDS` of cosine between every two polar glimpses that have `angles` rows."""

    def __init__(self, angles: int, groups: Ints, fineness: int = 1) -> None:
        """Each row of `groups` is (start, stop): signals that are compared together.

        A group that shares its start with the one before must stop later, and reuses that one's sums.
        Turns are tried in steps of 11.25° over `fineness`.
        """
        self._groups = groups
        frequencies = np.arange(min(_FREQUENCIES, (angles + 1) // 2))
        # Damping high frequencies blurs along the angle, so that turns between two rows match too.
        gains = np.exp(-((frequencies / 9) ** 2)) * np.where(frequencies == 0, 0.5**0.5, 1)
        analysis = np.exp(2j * np.pi * np.outer(np.arange(angles), frequencies) / angles) * gains
        # Up to a half turn: those the other way differ only in the sign of the sine terms.
        synthesis = np.exp(1j * np.outer(np.linspace(0, np.pi, 16 * fineness + 1), frequencies))
        self._analysis, self._synthesis = (
            [torch.tensor(part, dtype=torch.float32) for part in (waves.real, waves.imag)]
            for waves in (analysis, synthesis)
        )

    def __call__(self, signals: Floats, out: Floats) -> None:
        """From signals (panel, signal, glimpse, angle), fill out (panel, i, j, group × KINDS + ...)."""
        panels, rows, count, _ = signals.shape
        cosine, sine = (
            (torch.from_numpy(signals) @ wave).view(panels, rows, -1).numpy() for wave in self._analysis
        )
        even, odd = np.empty((2, panels, len(self._groups), 2, count // 2 + 1, cosine.shape[2]), np.float32)
        _cross_spectra(cosine, sine, count, self._groups, even, odd)
        # A few panels at a time, so that the correlations at every turn stay in the processor's cache.
        step = max(_CACHED // (even[0].size * len(self._synthesis[0])), 1)
        for some in (slice(start, start + step) for start in range(0, panels, step)):
            even_part, odd_part = (
                (wave @ torch.from_numpy(part[some]).view(-1, wave.shape[1]).T).numpy()
                for wave, part in zip(self._synthesis, (even, odd), strict=True)
            )
            _cosines(even_part, odd_part, len(self._groups), out[some])


@kernel
def _cross_spectra(cosine: Floats, sine: Floats, count: int, groups: Ints, even: Array, odd: Array) -> None:
    """Pair each glimpse with each of the next count // 2, cyclically, which covers every pair."""
    length = cosine.shape[2]
    later = np.empty((2, cosine.shape[1], 2 * length), np.float32)
    cc, ss = np.empty(length, np.float32), np.empty(length, np.float32)
    cs, sc = np.empty(length, np.float32), np.empty(length, np.float32)
    for p in range(len(cosine)):
        for s in range(cosine.shape[1]):
            for start in (np.uint64(0), np.uint64(length)):
                for k in range(np.uint64(length)):
                    later[0, s, start + k], later[1, s, start + k] = cosine[p, s, k], sine[p, s, k]
        for ahead in range(count // 2 + 1):
            shift, done = np.uint64(ahead * (length // count)), 0
            for g in range(len(groups)):
                if g == 0 or groups[g, 0] != groups[g - 1, 0]:
                    done = groups[g, 0]
                    for k in range(length):
                        cc[k] = ss[k] = cs[k] = sc[k] = 0
                for s in range(done, groups[g, 1]):
                    for k in range(np.uint64(length)):
                        c0, s0, c1, s1 = (
                            later[0, s, k],
                            later[1, s, k],
                            later[0, s, k + shift],
                            later[1, s, k + shift],
                        )
                        cc[k] += c0 * c1
                        ss[k] += s0 * s1
                        cs[k] += c0 * s1
                        sc[k] += s0 * c1
                done = groups[g, 1]
                for k in range(length):
                    even[p, g, 0, ahead, k], odd[p, g, 0, ahead, k] = cc[k] + ss[k], cs[k] - sc[k]
                for k in range(length):
                    even[p, g, 1, ahead, k], odd[p, g, 1, ahead, k] = cc[k] - ss[k], cs[k] + sc[k]


@kernel
def _cosines(even: Floats, odd: Floats, groups: int, out: Floats) -> None:
    count = out.shape[1]
    pairs = (count // 2 + 1) * count
    best = np.empty(even.shape[1], np.float32)
    best.fill(-np.inf)
    for turn in range(len(even)):
        for k in range(len(best)):
            best[k] = max(best[k], even[turn, k] + abs(odd[turn, k]))
    scales = np.empty(count, np.float32)
    for p in range(len(out)):
        for g in range(groups):
            direct = (p * groups + g) * 2 * pairs
            for i in range(count):
                scales[i] = 1 / np.sqrt(even[0, direct + i] + 1e-3)
            for ahead in range(count // 2 + 1):
                for i in range(count):
                    j, k = i + ahead - count * (i + ahead >= count), direct + ahead * count + i
                    values = (even[0, k], even[-1, k + pairs], best[k], best[k + pairs])
                    for kind in range(KINDS):
                        value = values[kind] * scales[i] * scales[j]
                        out[p, i, j, g * KINDS + kind] = out[p, j, i, g * KINDS + kind] = value
