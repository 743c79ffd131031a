"""Results as tables: for the terminal and the page, and as JSON and CSV."""

import json
from collections.abc import Sequence

from gap_agents.benchmarking.baselines import BEST_BLIND, NOTHING, describe_fovea
from gap_agents.benchmarking.intervals import Interval
from gap_agents.benchmarking.results import Results, Row
from gap_env.tables import Table, csv_bytes

FORMAT = 1


def overall(results: Results, reasoner: str) -> Table:
    """Each agent's accuracy, gain and lead over the best blind agent at each budget, under one reasoner."""
    rows = [
        [
            f"{row.glimpses}" + f" (used {row.glimpses_used:.1f})" * (row.glimpses_used < row.glimpses),
            row.agent,
            row.sees,
            _interval(row.accuracy, ""),
            _interval(row.gain, "+"),
            f"{row.lead.mean * 100:+.1f}" if row.lead else BEST_BLIND,
            f"{row.balanced_accuracy * 100:.1f}",
            str(len(row.seeds)),
        ]
        for row in results.select(reasoner)
    ]
    header = [
        "Glimpses",
        "Agent",
        "Sees",
        "Accuracy (%)",
        f"Gain over {results.baseline}",
        "Lead over blind",
        "Balanced (%)",
        "Seeds",
    ]
    first = results.select(reasoner)[0]
    title = f"{first.problems:,} problems and {describe_fovea(first.fovea)}, with 95% intervals. "
    title += f"Chance is {first.chance:.1%}."
    if (majority := first.majority_baseline) is not None:
        title += f" Always giving the commonest class scores {majority:.1%}."
    return Table(title, header, rows, (results.caption(reasoner),))


def by_class(results: Results, reasoner: str) -> Table | None:
    """Each agent's accuracy on each class at the greatest budget, where there is one task of classes."""
    budget = max(row.glimpses for row in results.select(reasoner))
    rows = [row for row in results.select(reasoner) if row.glimpses == budget]
    rows = [row for row in rows if row.agent not in results.added_agents or row.agent == row.best_blind]
    body = [
        [name, f"{each['problems']:,}", *(f"{row.classes[name]['accuracy'] * 100:.1f}" for row in rows)]
        for name, each in rows[0].classes.items()
    ]
    header = ["Class", "Problems", *(row.agent + f" ({BEST_BLIND})" * (row.lead is None) for row in rows)]
    title = f"Accuracy by class (%), with {budget} glimpses. Chance is {rows[0].chance:.1%}."
    notes = results.describe_views(rows), results.caption(reasoner)
    return Table(title, header, body, notes) if body else None


def by_reasoner(results: Results) -> Table:
    """Each agent's accuracy under each reasoner."""
    names = list(dict.fromkeys(row.reasoner for row in results.rows))
    cells: dict[tuple[int, str, str], str] = {}
    for row in (row for name in names for row in results.select(name)):
        cells[row.glimpses, row.agent, row.reasoner] = f"{row.accuracy.mean * 100:.1f}"
        cells[row.glimpses, BEST_BLIND, row.reasoner] = _format_best_blind(row)
    rows = []
    for best in results.select_best_blind():
        requested = _select_requested(
            results, [row for row in results.select() if row.glimpses == best.glimpses]
        )
        for agent, sees in (*((row.agent, row.sees) for row in requested), (BEST_BLIND, NOTHING)):
            scores = (cells.get((best.glimpses, agent, name), "–") for name in names)
            rows.append([str(best.glimpses), agent, sees, *scores])
    title = f"Policy × reasoner, accuracy (%). Chance is {results.rows[0].chance:.1%}."
    return Table(title, ["Glimpses", "Agent", "Sees", *names], rows, tuple(map(results.caption, names)))


def by_task(results: Results, reasoner: str) -> list[Table]:
    """Return a table of tasks × agents for each budget. An arrow marks a gain whose interval excludes 0."""
    requested = _select_requested(results, results.select(reasoner))
    agents = list(dict.fromkeys(row.agent for row in requested))
    task_rows: dict[int, dict[str, dict[str, Row]]] = {}
    for row in results.select(reasoner, tasks=True):
        task_rows.setdefault(row.glimpses, {}).setdefault(row.task, {})[row.agent] = row
    return [
        Table(
            f"{budget} glimpses",
            ["Task", *agents, BEST_BLIND.capitalize(), "Chance"],
            [_format_task(rows, agents) for rows in tasks.values()],
            (results.describe_views(results.select(reasoner)), results.caption(reasoner)),
        )
        for budget, tasks in task_rows.items()
    ]


def _select_requested(results: Results, rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.agent not in results.added_agents]


def _format_task(rows: dict[str, Row], agents: Sequence[str]) -> list[str]:
    """Return the cells of one task in `by_task`, from its `rows` by agent."""
    first = next(iter(rows.values()))
    scores = [_format_marked_accuracy(rows[agent]) if agent in rows else "–" for agent in agents]
    return [first.task, *scores, _format_best_blind(first), f"{first.chance * 100:.1f}"]


def _format_marked_accuracy(row: Row) -> str:
    mark = "" if not row.gain else " ▲" if row.gain.low > 0 else " ▼" if row.gain.high < 0 else ""
    return f"{row.accuracy.mean * 100:.1f}{mark}"


def _format_best_blind(row: Row) -> str:
    return f"{row.best_blind_accuracy * 100:.1f} ({row.best_blind})"


def files(results: Results) -> dict[str, bytes]:
    """Return the contents of results.json, results.csv and problems.csv, by file name."""
    whole = {
        "format": FORMAT,
        "title": results.title,
        "baseline": results.baseline,
        "fovea": results.fovea,
        "trained_on": results.trained_on,
        "notes": results.notes,
        "rows": [row.record() for row in results.rows],
    }
    return {
        "results.json": json.dumps(whole, indent=1).encode(),
        "results.csv": csv_bytes(results.summary()),
        "problems.csv": csv_bytes(results.to_frame()),
    }


def _interval(interval: Interval | None, sign: str) -> str:
    if interval is None:
        return "–"
    mean, low, high = (f"{value * 100:{sign}.1f}" for value in interval)
    return f"{mean} [{low}, {high}]"
