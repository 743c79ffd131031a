"""The paper's equations, transcribed as plainly as possible, to check the kernels against."""

import numpy as np
from scipy import ndimage


def blurred(image, mode="constant"):
    smooth = ndimage.gaussian_filter(image / 255, 1.4, radius=3, axes=(1, 2), mode=mode)
    return smooth / (smooth.max() or 1)


def error_neurons(image, blur, border, aggregate):
    planes = blurred(image, {"zero": "constant", "edge": "nearest"}[border]) if blur else image / 255
    _, height, width = image.shape
    padded = np.pad(planes, ((0, 0), (2, 2), (2, 2)), {"zero": "constant", "edge": "edge"}[border])
    saliency = np.zeros((height, width))
    for y, x in np.ndindex(height, width):
        distances = [
            ((padded[:, y : y + 5, x : x + 5] - padded[:, v : v + 5, u : u + 5]) ** 2).sum()
            for v in range(max(y - 1, 0), min(y + 2, height))
            for u in range(max(x - 1, 0), min(x + 2, width))
            if (v, u) != (y, x)
        ]
        saliency[y, x] = {"min": min, "mean": np.mean}[aggregate](distances)
    return saliency


def scanpath(saliency, count, radius, soft):
    height, width = saliency.shape
    rows, columns = np.indices(saliency.shape)
    saliency, path, (x, y) = saliency.copy(), [], (width - 1, height - 1)
    for step in range(count):
        away = np.hypot(columns - x, rows - y)
        seen = saliency * (away > radius) if step else saliency
        if seen.max() == 0:
            x, y = width - 1, height - 1
        else:
            y, x = np.unravel_index(np.where(seen == seen.max(), away, np.inf).argmin(), seen.shape)
        path.append((x, y))
        if soft is None:
            saliency *= np.hypot(columns - x, rows - y) > radius
        else:
            d = np.hypot((columns - x) * 2 / (width - 1), (rows - y) * 2 / (height - 1))
            saliency *= (1 - np.exp(-((soft * d**2) ** 2))).astype(np.float32)
    return np.array(path)


def multi_scale(image, x, y, regions, normalise):
    margin, scales = max(regions), []
    padded = np.pad(image / 255, ((0, 0), (margin, margin), (margin, margin)))
    for side in regions:
        top, left, cell = y + margin - side // 2, x + margin - side // 2, side // 15
        region = padded[:, top : top + side, left : left + side]
        for plane in region.reshape(-1, 15, cell, 15, cell).mean((2, 4)):
            scales.append(plane / (plane.max() or 1) if normalise and cell > 1 else plane)
    return np.array(scales)


def log_polar_fine(image, x, y, points=12):
    within = (np.arange(points) + 0.5) / points - 0.5
    angles = (np.arange(32)[:, None, None, None] + within[:, None]) * 2 * np.pi / 32
    radii = 2 * 32 ** ((np.arange(21)[:, None, None] + within) / 20)
    u, v = radii * np.cos(angles), radii * np.sin(angles)
    planes = []
    for plane in image / 255:
        centred = ndimage.shift(np.pad(plane, 80), (int(y) - y, int(x) - x), order=1)
        planes.append(ndimage.map_coordinates(centred, [v + int(y) + 80, u + int(x) + 80], order=1))
    return np.mean(planes, (3, 4))
