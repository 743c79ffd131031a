"""Tells two sources of 128×128 line drawings apart, for the fidelity benchmarks."""

import sys
from typing import NoReturn

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from gap_env.jit import kernel

Image = NDArray[np.uint8]
Features = NDArray[np.float32]

LIMIT = 0.55
PARTS = 6  # no task has more shapes
PAIRS = np.triu_indices(PARTS, 1)


@kernel
def pixel_statistics(parts: NDArray[np.int32], rank: NDArray[np.int64]) -> tuple[Features, Features]:
    """The counts of the 256 patterns around an inked pixel, and the city-block gaps between parts."""
    patterns = np.zeros(256, np.float32)
    gaps = np.zeros((PARTS, PARTS), np.float32)
    rows, columns = np.nonzero(parts)
    owners = np.array([rank[parts[rows[i], columns[i]]] for i in range(len(rows))])
    for i in range(len(rows)):
        code = 0
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                if dy or dx:
                    code = 2 * code + (parts[(rows[i] + dy) % 128, (columns[i] + dx) % 128] > 0)
        patterns[code] += 1
    for b in range(1, min(PARTS, len(rank) - 1)):
        ys, xs = rows[owners == b], columns[owners == b]
        for k in np.flatnonzero(owners < b):
            gap = 256
            for j in range(len(ys)):
                gap = min(gap, int(abs(rows[k] - ys[j]) + abs(columns[k] - xs[j])))
            if gaps[owners[k], b] == 0 or gap < gaps[owners[k], b]:
                gaps[owners[k], b] = gap
    return patterns, gaps


def describe(image: Image) -> Features:
    """Texture, then the sizes, positions, gaps and nesting of the connected parts, largest first."""
    _, parts, found, centroids = cv2.connectedComponentsWithStats(image)
    order = 1 + np.argsort(-found[1:, cv2.CC_STAT_AREA], kind="stable")
    patterns, gaps = pixel_statistics(np.asarray(parts, np.int32), np.argsort(np.append(order, 0)))
    order = order[:PARTS]
    table = np.zeros((PARTS, 7))
    table[: len(order)] = np.hstack((found[order], centroids[order]))
    low, size, ink, centre = table[:, :2], table[:, 2:4], table[:, 4], table[:, 5:]
    high, (a, b) = low + size, PAIRS
    present = ink[b] > 0
    distances = np.hypot(*(centre[a] - centre[b]).T) * present
    nested = ((low[a] < low[b]) & (high[a] > high[b])).all(axis=1)
    shown = slice(len(order))
    extent = np.append(low[shown].min(axis=0), high[shown].max(axis=0))
    loops = cv2.findContours(image, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = sorted(map(cv2.contourArea, loops), reverse=True) + [0.0] * 2 * PARTS
    pair_gaps = np.sort(gaps[PAIRS])[::-1]
    closest = pair_gaps[max(present.sum() - 1, 0)]
    return np.concatenate(
        (
            np.sqrt(patterns),
            table.ravel(),
            np.abs(centre - 64).ravel(),
            np.sqrt(areas[: 2 * PARTS]),
            np.sort(distances)[::-1],
            np.log1p(pair_gaps),
            np.log1p(gaps[PAIRS]),
            np.abs(ink[a] - ink[b]) * present < 1,
            nested,
            extent,
            np.log(np.maximum(np.abs(extent - (0, 0, 128, 128)), 1)),
            centre[shown].std(axis=0),
            (ink.sum(), len(found), len(loops), np.log1p(closest), closest <= 2),
        ),
        dtype=np.float32,
    )


def detection_accuracy(first: Features, second: Features, labels: NDArray[np.int64]) -> float:
    """The two-fold held-out accuracy of a network that tells the rows of `first` from those of `second`."""
    both = torch.from_numpy(np.concatenate((first, second)))
    both = both[:, (both != both.median(dim=0).values).float().mean(dim=0) > 0.01]
    both = ((both - both.mean(dim=0)) / both.std(dim=0)).clamp(-4, 4)
    # Each label gets its own output, so that opposite errors in the two labels cannot cancel.
    output = torch.from_numpy(np.tile(labels, 2))[:, None]
    source = (torch.arange(len(both)) >= len(first)).float()
    torch.manual_seed(0)
    folds = torch.randperm(len(both)).chunk(2)
    correct = 0
    for train, test in (folds, folds[::-1]):
        network = torch.nn.Sequential(
            torch.nn.Linear(both.shape[1], 64), torch.nn.ReLU(), torch.nn.Linear(64, 2)
        )
        optimiser = torch.optim.Adam(network.parameters(), lr=5e-3)
        for _ in range(200):
            batch = train[torch.randint(len(train), (256,))]
            logits = network(both[batch]).gather(1, output[batch])[:, 0]
            loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, source[batch])
            # Most statistics carry no signal: without this penalty their noise drowns the few that do.
            loss += 2e-3 * network.get_parameter("0.weight").norm(dim=0).sum()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        guesses = network(both[test]).gather(1, output[test])[:, 0] > 0
        correct += int((guesses == source[test]).sum())
    return correct / len(both)


def with_stray_pixels(image: Image) -> Image:
    """Four more pixels beside the outlines."""
    altered = image.copy()
    beside = np.flatnonzero(np.roll(image, 1, axis=1) > image)
    altered.flat[beside[np.linspace(0, len(beside) - 1, 6, dtype=int)[1:-1]]] = 255
    return altered


def nearer_the_top(image: Image) -> Image:
    """Everything moved up by a third of the blank rows above it."""
    return np.roll(image, -(int(image.any(axis=1).argmax()) // 3), axis=0)


def use_one_thread() -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)


def conclude(comparisons: list[float], controls: list[float]) -> NoReturn:
    passed = all(score < LIMIT for score in comparisons) and all(score >= LIMIT for score in controls)
    print(f"{'PASS' if passed else 'FAIL'}: our images must score under {LIMIT:.0%}, and controls must not")
    sys.exit(not passed)
