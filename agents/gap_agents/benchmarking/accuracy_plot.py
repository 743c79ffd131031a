"""The plot of accuracy against the number of glimpses."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.optimize import isotonic_regression

from gap_agents.benchmarking.baselines import BEST_BLIND, describe_fovea
from gap_agents.benchmarking.results import Results, Row
from gap_env.arrays import Array
from gap_env.errors import printable
from gap_env.rendering.figures import shortened, styled
from gap_env.rendering.panels import WIDTH

_COLOURS = ["#0072b2", "#e66100", "#008560", "#7b52ab", "#cc5a96", "#be8c00", "#0096a0"]
_MARKERS = "osD^vP"
_BLIND_COLOR, _BLIND_MARKER = "#555555", "X"
_PITCH = 0.016
"""Between neighbouring error bars, as a share of the axis: a little more than a marker's width."""


@styled()
def plot_accuracy(results: Results, reasoner: str) -> Figure:
    """Draw the accuracies under `reasoner`, and say how that was trained."""
    figure = Figure((WIDTH, 3.4), layout="constrained")
    axes, fovea = figure.add_subplot(), results.select(reasoner)[0].fovea
    lines = draw_accuracy(axes, results, reasoner)
    title = f"{results.caption(reasoner)} The sensor has {describe_fovea(fovea)}."
    axes.set_title(textwrap.fill(printable(title), 75), size=8, loc="left")
    figure.set_figheight(max(figure.get_figheight(), 0.15 * sum(label.count("\n") + 2 for _, label in lines)))
    figure.legend(
        *zip(*lines, strict=True), loc="outside right center", frameon=False, fontsize=8, labelspacing=0.9
    )
    return figure


def draw_accuracy(axes: Axes, results: Results, reasoner: str) -> list[tuple[Line2D, str]]:
    """Draw a line with intervals for each requested agent and for the best blind agent, and a line at chance.

    Returns:
        Each line with its legend label, which says what the agent sees.
    """
    curves: list[tuple[str, list[Row], str, str]] = []
    for index, name in enumerate(name for name in results.agents if name not in results.added_agents):
        if agent_rows := [row for row in results.select(reasoner) if row.agent == name]:
            style = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
            curves.append((printable(shortened(name, 28)), agent_rows, *style))
    curves.append((f"{BEST_BLIND} agent", results.select_best_blind(reasoner), _BLIND_COLOR, _BLIND_MARKER))

    rows = [row for _, curve_rows, *_ in curves for row in curve_rows]
    budgets, used = sorted({row.glimpses for row in rows}), np.array([row.glimpses_used for row in rows])
    fewest = int(used.min())  # which is below every budget if an agent stops
    span = budgets[-1] - fewest + 1
    pitch = min(_PITCH * span, 0.7 * min(np.diff(budgets), default=span) / len(curves))
    positions = np.split(spread(used, pitch), np.cumsum([len(curve[1]) for curve in curves[:-1]], dtype=int))
    lines = []
    for (label, curve_rows, color, marker), x in zip(curves, positions, strict=True):
        mean, low, high = 100 * np.array([row.accuracy for row in curve_rows]).T
        (line,) = axes.plot(x, mean, color=color, lw=1, marker=marker, ms=3.5)
        axes.vlines(x, low, high, color=color, lw=1)
        lines.append((line, f"{label}\n" + textwrap.fill(printable(f"sees {curve_rows[0].sees}"), 32)))
    lines.append((axes.axhline(100 * rows[0].chance, color=_BLIND_COLOR, lw=0.8, ls=":"), "chance"))
    axes.set(xlabel="Mean glimpses used on a panel", ylabel="Accuracy (%)", xticks=sorted({fewest, *budgets}))
    margin = max(0.5, _PITCH * span * (len(curves) + 1) / 2)
    axes.set_xlim(fewest - margin, budgets[-1] + margin)
    axes.grid(axis="y", color="#e4e7ec")
    axes.set_axisbelow(True)
    return lines


def spread(places: Array, pitch: float) -> Array:
    """Move places as little as will leave `pitch` between any two. Equal ones keep their order."""
    order, steps = np.argsort(places, kind="stable"), pitch * np.arange(len(places))
    return np.asarray((isotonic_regression(places[order] - steps).x + steps)[np.argsort(order)])
