"""Tables with several scanpaths for one panel: those of different subjects, or of repeated trials."""

from dataclasses import replace

import pandas as pd

from gap_env.scanpaths.reading import PANEL_KEY, Fixations

_MAX_SINGLE_ROW_RUN_FRACTION = 0.1
"""In shuffled rows, a third or more of the ascending runs of `order` have length 1."""


def split_table(table: Fixations) -> list[Fixations]:
    """Return one table for each subject and each repetition of an image, in order of first appearance."""
    rows = table.rows
    for column in ("subject", "trial"):
        if (rows[column] != "").any():
            table.refuse(rows[column] == "", f"has no {column}, but other rows have one. Fill it in.")
    key = [column for column in ("subject", "file", *PANEL_KEY) if column in rows]
    repetitions = (~rows.duplicated([*key, "trial"])).groupby([rows[column] for column in key]).cumsum()
    repetitions = repetitions.groupby([rows[column] for column in (*key, "trial")]).transform("first")
    tables = []
    for (subject, repetition), group in rows.groupby([rows["subject"], repetitions], sort=False):
        labels = [subject] * bool(subject) + [f"repetition {repetition}"] * int(repetitions.max() > 1)
        name = f"{table.name} ({', '.join(labels)})" if labels else table.name
        tables.append(replace(table, name=name, rows=group, parent=table.parent or table))
    return tables


def check_single_scanpath(table: Fixations) -> None:
    """Raise `InputError` if the rows of one panel belong to more than one scanpath."""
    for column, key in (("subject", ["problem"]), ("trial", PANEL_KEY)):
        rows = table.rows[table.rows[column] != ""]
        first_values = rows.groupby(key)[column].transform("first")
        for row_number in rows.index[rows[column] != first_values][:1]:
            raise table.error(
                row_number,
                f"has {rows.at[row_number, column]:.80}, but an earlier row of the same problem has "
                f"{first_values[row_number]:.80}. These are separate scanpaths, and one agent replays one. "
                f"Save each {column} to its own file, or call gap_env.Replay(table).split_scanpaths().",
            )
    table.refuse(
        table.rows.duplicated([*PANEL_KEY, "order"]),
        "repeats the order {order:g} on its image. A table has one scanpath for each, so give each person or "
        "trial a table of their own.",
    )
    table.refuse(
        _find_restarts(table.rows),
        "restarts at the order {order:g} on its image, as a second scanpath would. Add a column subject or "
        "trial. If the rows are one scanpath, sort them by order.",
    )


def _find_restarts(rows: pd.DataFrame) -> pd.Series:
    """Mark the rows at which timestamps restart, if the table is a concatenation of sorted scanpaths."""
    orders = rows.groupby(PANEL_KEY)["order"]
    is_counter = orders.transform("max") - orders.transform("min") == orders.transform("size") - 1
    is_identified = (rows["subject"] != "") & (rows["trial"] != "")
    is_restart = (orders.diff() < 0) & ~is_counter & ~is_identified
    rows = rows.assign(is_restart=is_restart)
    restarts = rows.groupby(PANEL_KEY)["is_restart"]
    rows = rows.assign(run_index=restarts.cumsum())[restarts.transform("any")]
    run_lengths = rows.groupby([*PANEL_KEY, "run_index"]).size()
    return is_restart & bool((run_lengths == 1).mean() <= _MAX_SINGLE_ROW_RUN_FRACTION)
