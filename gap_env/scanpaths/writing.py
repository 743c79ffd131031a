"""Scanpaths to a table."""

import numpy as np
import pandas as pd

from gap_env.arrays import Floats, Ints
from gap_env.datasets import Dataset
from gap_env.scanpaths.images import Images, file_names, pixels_of


def scanpath_table(dataset: Dataset, indices: Ints, scanpaths: Floats) -> pd.DataFrame:
    """Give a row for each fixation.

    Args:
        dataset: The split, without clutter.
        indices: The problems.
        scanpaths: Their locations (problem, panel × glimpse, 2), NaN for glimpses that were not taken.

    Returns:
        The columns `problem`, `panel`, `order`, `x` and `y`, with `file` if each problem is one, and
        otherwise `checksum`. A problem without any fixation has one row, whose order, x and y are empty.
    """
    paths = scanpaths.reshape(len(indices), dataset.shape[0], -1, 2)
    taken = ~np.isnan(paths[..., 0])
    taken[~taken.any((1, 2)), 0, 0] = True
    row, panel, order = taken.nonzero()
    images = [Images.of(dataset, int(index)) for index in indices]
    sizes = np.array([(images[r].shown[p], images[r].original[p]) for r, p in zip(row, panel, strict=True)])
    x, y = pixels_of(paths[taken], sizes[:, 0], sizes[:, 1]).T
    table = pd.DataFrame({"problem": indices[row], "panel": panel, "order": order, "x": x, "y": y})
    table["order"] = table["order"].astype("Int64").mask(np.isnan(x))
    if (names := file_names(dataset)) and len(names) == len(dataset.all_origins()):
        table.insert(1, "file", np.array([names[dataset.origin(int(index))] for index in indices])[row])
    else:
        table["checksum"] = np.array([each.checksum for each in images])[row]
    return table
