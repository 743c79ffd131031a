"""Tables with a row for each eye tracker sample instead of each fixation.

The functions need the columns `width` and `height`, which give the image size in pixels.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from gap_env.errors import InputError
from gap_env.scanpaths.reading import PANEL_KEY, Fixations, parse_integers

_MAX_DISPERSION = 0.2
"""The maximum range of x or y within one fixation, as a fraction of the image's longer side."""
_MAX_SAMPLE_DISTANCE = 0.03
"""The typical upper limit of the distance between two samples of one fixation, in the same unit."""
_MIN_SHORT_STEP_COUNT = 4
_MIN_REGULAR_INTERVAL_COUNT = 20
_INTERVAL_TOLERANCE = 0.15
_MIN_FIXATION_MILLISECONDS = 100
_MAX_FIXATION_COUNT = 100
"""The maximum median number of rows for a panel, which is about 25 seconds of fixations."""


def merge_samples(table: Fixations, notes: list[str]) -> Fixations:
    """Return a table with one row for each fixation, and append to `notes` what was merged.

    Consecutive rows with the same value in the column `fixation` become their mean position. Without that
    column, a table of samples raises `InputError`.
    """
    table = replace(table, rows=table.rows.sort_values([*PANEL_KEY, "order"]))
    if "fixation" not in table.rows or (table.rows["fixation"] == "").all():
        if not table.is_export:
            _check_not_samples(table)
        return table
    rows = table.rows[table.rows["fixation"] != ""]
    if len(rows) == len(table.rows) and (rows["fixation"] != _get_previous(rows, "fixation")).all():
        return table
    numbered = replace(table, rows=rows)
    rows = rows.assign(fixation=parse_integers(numbered, "fixation"))
    advice = "Number each image's fixations in ascending order, and leave the cell empty between fixations."
    numbered.refuse(
        rows["fixation"] < _get_previous(rows, "fixation"),
        f"has the fixation {{fixation}} after a higher one. {advice}",
    )
    positions = rows.groupby([*PANEL_KEY, "fixation"])[["x", "y"]]
    dispersion = (positions.transform("max") - positions.transform("min")).max(axis=1)
    numbered.refuse(
        dispersion > _MAX_DISPERSION * _get_longer_side(rows),
        f"begins the fixation {{fixation}}, whose samples span over {_MAX_DISPERSION:.0%} of the image. "
        + advice,
    )
    rows[["x", "y"]] = positions.transform("mean")
    merged = rows.drop_duplicates([*PANEL_KEY, "fixation"])
    notes.append(
        f"{len(rows):,} samples in {table.name} were averaged into {len(merged):,} fixations. "
        f"Samples without a fixation number, which were skipped: {len(table.rows) - len(rows):,}."
    )
    return replace(table, rows=merged)


def _check_not_samples(table: Fixations) -> None:
    """Raise `InputError` if most rows barely move, have a constant sampling interval, or are too many."""
    rows = table.rows
    steps = rows.groupby(PANEL_KEY)[["order", "x", "y"]].diff().dropna()
    is_short = np.hypot(steps["x"], steps["y"]) < _MAX_SAMPLE_DISTANCE * _get_longer_side(rows)[steps.index]
    interval = steps["order"].median()
    is_regular = (steps["order"] / interval - 1).abs() <= _INTERVAL_TOLERANCE
    row_count = rows.groupby(PANEL_KEY).size().median()
    if is_short.sum() >= _MIN_SHORT_STEP_COUNT and is_short.mean() > 0.5:
        reason = (
            f"{is_short.mean():.0%} of its rows are within {_MAX_SAMPLE_DISTANCE:.0%} of the image size "
            "from the previous row"
        )
    elif (
        interval != 1
        and interval < _MIN_FIXATION_MILLISECONDS
        and is_regular.mean() > 0.5
        and row_count > _MIN_REGULAR_INTERVAL_COUNT
    ):
        reason = f"its order rises at a constant interval of {interval:g}"
    elif row_count > _MAX_FIXATION_COUNT:
        reason = f"it has a median of {row_count:g} rows for an image"
    else:
        return
    raise InputError(
        f"The rows of {table.name} look like eye tracker samples, not fixations: {reason}. Give one row for "
        "each fixation, or add a column fixation with each row's fixation number."
    )


def _get_previous(rows: pd.DataFrame, column: str) -> pd.Series:
    """Return the value of `column` in the previous row of the same panel, or NaN in its first row."""
    return rows.groupby(PANEL_KEY)[column].shift()


def _get_longer_side(rows: pd.DataFrame) -> pd.Series:
    return rows[["width", "height"]].max(axis=1)
