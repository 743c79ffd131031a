"""Figures for a paper."""

from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from fakes import SVRT, Ragged, Recorder
from gap_agents import benchmark
from gap_agents.benchmarking.accuracy_plot import plot_accuracy
from gap_env import Dataset, InputError, Problem, Task, evaluate, make_setting, render
from gap_env.rendering.heat_maps import density
from gap_env.rendering.labels import place_labels
from gap_env.rendering.plots import plot_scanpaths


class Picture(Dataset):
    size, tasks = 1, (Task("Picture", "1", ("a", "b")),)

    def __init__(self, image, inverted):
        self.image, self.inverted, self.shape = image, inverted, (1, *image.shape)

    def problem(self, index):
        return Problem([self.image], 0)


def drawn(data, scanpath):
    """The grey levels inside the panel of a sheet."""
    figure = plot_scanpaths(make_setting(data), [0], np.array([scanpath], np.float32), ["title"])
    figure.set_dpi(200)
    (canvas := FigureCanvasAgg(figure)).draw()
    left, bottom, right, top = figure.axes[0].bbox.padded(-4).extents.astype(int)
    return np.asarray(canvas.buffer_rgba())[::-1][bottom:top, left:right, :3].mean(2)


def test_marks_leave_a_small_shape_as_it_was():
    image = np.zeros((1, 128, 128), np.uint8)
    image[0, 60:67, 60:67], image[0, 61:66, 61:66] = 255, 0
    bare = drawn(Picture(image, True), [[np.nan] * 2]) < 10
    marked = drawn(Picture(image, True), np.random.default_rng(0).uniform(-0.06, 0.05, (12, 2))) < 10
    assert bare.sum() > 100 and marked[bare].all()


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_saccade_shows_on_any_photograph(level):
    levels = drawn(Picture(np.full((3, 64, 64), level, np.uint8), False), [[-0.8, 0], [0.8, 0]])
    assert np.abs(levels[:, levels.shape[1] // 2] - level).max() > 80


def test_every_visit_is_numbered_and_no_label_covers_another():
    points = np.array([[0.5, 0.5], [0.55, 0.5], *[[0.5, 0.5]] * 3, [0.5, 0.55], [0, 0]])
    labels = place_labels(points, np.zeros((64, 64, 3), np.uint8), 0.05)
    assert [label.text for label in labels] == ["1,3–5", "2", "6", "7"]
    for first, second in combinations(labels, 2):
        width = 0.3 * (len(first.text) + len(second.text))
        assert (np.abs(first.centre - second.centre) > np.array([width, 1]) * 0.05).any()
    assert (labels[-1].centre > 0.02).all()


def test_heat_lies_where_the_fixations_are():
    heat = density(np.array([[0.51, -0.51], [np.nan, np.nan]]), 40, 80)
    assert np.unravel_index(heat.argmax(), heat.shape) == (9, 60) and heat.mean() == pytest.approx(1)
    result = evaluate(Ragged(), "grid", reasoner=Recorder(), glimpses=1)
    assert result.heat_map().axes[0].get_title("left") == "grid"
    assert len(result.heat_map([0, 1]).axes) == result.panels[:2].sum()


def test_render_writes_sheets(tmp_path):
    setting = make_setting(SVRT, split="test", glimpses=2, reasoner=Recorder())
    assert render(setting, "grid", tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")
    texts = ElementTree.parse(render(setting, "grid", tmp_path / "a.svg", 5, 2)).getroot().itertext()
    assert [text[:2] for text in texts if "✓" in text or "✗" in text] == ["5:", "6:"]
    unanswered = make_setting(SVRT, reasoner=None)
    assert (
        PIL.Image.open(render(unanswered, "grid", tmp_path / "a.png", episodes=4, sheet=True)).width == 1400
    )
    for name, flags, cause in (
        ("a.svg", {}, "already exists"),
        ("a.gif", {"sheet": True}, "Unknown file type"),
        ("b.pdf", {"episodes": 257}, "holds 256"),
    ):
        with pytest.raises(InputError, match=cause):
            render(setting, "grid", tmp_path / name, **flags)
    assert len(list(tmp_path.iterdir())) == 3


def test_a_benchmark_writes_every_figure_with_its_error_bars_apart(tmp_path):
    name, flags = "_../<b>$x^$", {"size": 2, "budgets": [1, 2], "seeds": 1, "out": tmp_path}
    results = benchmark(SVRT, agents={name: "grid"}, reasoner=Recorder(), figures=("svg", "pdf"), **flags)
    agents = ("1-b-x", "2-random", "3-grid", "4-stationary", "5-prior")
    stems = [f"{kind}-{agent}" for kind in ("scanpaths", "heat-maps") for agent in agents]
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {
        f"{stem}.{kind}" for stem in ("accuracy", "heat-maps", *stems) for kind in ("svg", "pdf")
    }
    for stem in ("accuracy", "heat-maps"):
        assert name in ElementTree.parse(tmp_path / "figures" / f"{stem}.svg").getroot().itertext()
    bars = plot_accuracy(results, results.rows[0].reasoner).axes[0].collections
    places = np.sort([segment[0, 0] for each in bars for segment in each.get_segments()])
    assert np.diff(places).min() > 0.01 and np.abs(places - [1, 1, 2, 2]).max() < 0.05
    with pytest.raises(InputError, match="Unknown figure type"):
        benchmark(SVRT, figures=("eps",))
