"""CVR against its rules, which are written out again here, and against the official files."""

import cmath
import shutil
from collections.abc import Callable
from colorsys import rgb_to_hsv
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pytest

from gap_agents.scripted.finders import finder_for
from gap_env.arrays import Array, Image
from gap_env.datasets import Dataset, Problem, Role, load_dataset
from gap_env.datasets.cvr import SOURCE
from gap_env.datasets.cvr.generated import Generated
from gap_env.datasets.cvr.sampler import Figure, Scene
from gap_env.errors import InputError

NAMES = [task.name for task in SOURCE.tasks]
CASES = [(name, "train") for name in NAMES] + [(name, "test_gen") for name in NAMES[:9]]


def load(*arguments: Any, **keywords: Any) -> Dataset:
    return load_dataset("GAP-CVR-v0", *arguments, **keywords)


def generated(task: str, split: str = "train") -> Generated:
    dataset = load(task, split)
    assert isinstance(dataset, Generated)
    return dataset


def pixels(figure: Figure) -> Array:
    """(pixel, 2) as x and y in the image."""
    points = figure.outline + complex(int(128 * figure.centre.real), int(128 * figure.centre.imag))
    return np.stack([points.real, points.imag], 1).astype(np.int32)


def equal(a: Array, b: Array) -> bool:
    return a.shape == b.shape and np.allclose(a, b)


def same(a: Figure, b: Figure) -> bool:
    return equal(a.contour, b.contour)


def mirrors(a: Figure, b: Figure) -> bool:
    return equal(a.contour.real, -b.contour.real) and equal(a.contour.imag, b.contour.imag)


def turned(a: Figure, b: Figure) -> bool:
    return not same(a, b) and equal(a.contour / a.contour[0], b.contour / b.contour[0])


def one_hue(a: Figure, b: Figure) -> bool:
    gap = abs((rgb_to_hsv(*a.colour)[0] - rgb_to_hsv(*b.colour)[0] + 0.5) % 1 - 0.5)
    assert not 1e-6 < gap < 0.149
    return gap < 0.1


def contains(large: Figure, small: Figure) -> bool:
    wall = pixels(large)
    return all(cv2.pointPolygonTest(wall, point, False) > 0 for point in pixels(small).tolist())


def touch(a: Figure, b: Figure) -> bool:
    return bool(np.abs(pixels(a)[:, None] - pixels(b)).max(2).min() <= 1)


def symmetric(a: Figure, b: Figure) -> bool:
    """Whether the line halfway between the centres reflects one onto the other."""
    normal, middle = (b.centre - a.centre) / abs(b.centre - a.centre), (a.centre + b.centre) / 2
    first, second = ((each.centre + each.size * each.contour - middle) / normal for each in (a, b))
    return equal(-first.conj(), second)


def by_size(scene: Scene) -> Scene:
    return sorted(scene, key=lambda each: -each.size)


def along(scene: Scene, axis: complex) -> Scene:
    return sorted(scene, key=lambda each: (each.centre / axis).real)


def parallel(a: Scene, b: Scene) -> bool:
    turn = (a[1].centre - a[0].centre) / (b[1].centre - b[0].centre)
    return abs(np.cos(cmath.phase(turn))) > 0.5**0.5


WITHIN: dict[str, Callable[[Scene], bool]] = {
    "inside": lambda s: contains(*by_size(s)),
    "contact": lambda s: touch(*s),
    "shape_shape": lambda s: same(*s),
    "rot_rot_1": lambda s: turned(*s),
    "flip_flip_1": lambda s: mirrors(*s),
    "color_color_1": lambda s: one_hue(*s),
    "sym_mir": lambda s: symmetric(*s),
    "count_count": lambda s: len(s) % 2 == 0,
}
"""Rules that one image obeys or breaks."""
BETWEEN: dict[str, Callable[[Scene, Scene], bool]] = {
    "shape": lambda a, b: same(*a, *b),
    "pos": lambda a, b: abs(a[0].centre - b[0].centre) < 0.2,
    "size": lambda a, b: 0.5 < a[0].size / b[0].size < 2,
    "color": lambda a, b: one_hue(*a, *b),
    "rot": lambda a, b: turned(*a, *b),
    "flip": lambda a, b: same(*a, *b) or mirrors(*a, *b),
    "count": lambda a, b: len(a) == len(b),
    "size_size_1": lambda a, b: all(map(same, by_size(a), by_size(b))),
    "size_color_1": lambda a, b: one_hue(by_size(a)[0], by_size(b)[0]),
    "shape_color": lambda a, b: all(same(x, y) == one_hue(x, y) for x in a for y in b),
    "shape_inside": lambda a, b: all(map(same, by_size(a), by_size(b))) and contains(*by_size(b)),
    "pos_contact": lambda a, b: parallel(a, b) and touch(*b),
}
"""Rules on which two images agree or differ."""
ORDERED: dict[str, Callable[[Scene, Scene], bool]] = {
    "pos_size_1": lambda _, b: b[0].size > b[1].size,
    "pos_shape_1": lambda a, b: all(map(same, a, b)),
}
"""The same, for objects in order along one of the axes."""


def follows(name: str, scenes: list[Scene]) -> bool:
    """Whether the first three obey the rule and the last does not."""
    if name in WITHIN:
        return [WITHIN[name](scene) for scene in scenes] == [True, True, True, False]
    rule = BETWEEN.get(name) or ORDERED[name]
    views = [[along(s, axis) for s in scenes] for axis in (1, 1j)] if name in ORDERED else [scenes]
    return any(rule(a, b) and rule(b, c) and rule(c, a) and not rule(a, odd) for a, b, c, odd in views)


def outlier_last(problem: Problem) -> list[bytes]:
    panels = [panel.tobytes() for panel in problem.panels]
    odd = panels.pop(problem.label)
    return [*sorted(panels), odd]


def ink(scene: Scene) -> Array:
    mask = np.zeros((128, 128), bool)
    for points in map(pixels, scene):
        x, y = points[((points >= 0) & (points < 128)).all(1)].T
        mask[y, x] = True
    return mask


@pytest.mark.parametrize(("name", "split"), CASES)
def test_three_obey_the_rule_and_the_labelled_panel_does_not(name: str, split: str) -> None:
    dataset = generated(name, split)
    for index in range(25):
        scenes, problem = dataset.scenes(index), dataset.problem(index)
        assert follows(name, scenes)
        assert np.shape(problem.panels) == dataset.shape and problem.panels[0].dtype == np.uint8
        assert list(problem.roles or ()) == [Role.CANDIDATE] * 4
        drawn = Problem([panel.any(0) for panel in problem.panels], problem.label)
        assert outlier_last(drawn) == outlier_last(Problem([ink(scene) for scene in scenes], 3))
        for each in (each for scene in scenes for each in scene):
            assert max(abs(each.centre.real - 0.5), abs(each.centre.imag - 0.5)) <= (1 - each.size) / 2 + 0.01
            assert np.abs(np.diff(pixels(each), axis=0)).max() == 1


def test_roughness_does_not_give_the_outlier_of_inside_away() -> None:
    dataset = generated("inside")
    rough = [[len(by_size(scene)[0].contour) > 150 for scene in dataset.scenes(i)] for i in range(400)]
    assert np.abs(np.mean(rough, 0) - 0.5).max() < 0.1


def test_labels_are_uniform_whatever_the_index() -> None:
    dataset = load("all")
    labels = np.array([dataset.problem(i).label for i in range(4400)])
    for period in (1, 2, 3, 4, 22):
        assert np.abs(np.bincount(labels[::period]) / len(labels[::period]) - 0.25).max() < 0.1


def test_a_problem_is_a_function_of_task_split_seed_and_index() -> None:
    mix = load("all", "test")
    for number, name in enumerate(NAMES):
        mixed, alone = mix.problem(44 + number), load(f"task_{name}", "test").problem(2)
        assert (mixed.task, mixed.label) == (number, alone.label)
        assert np.array_equal(mixed.panels, alone.panels)
    sets = [load(split=split, data_seed=seed) for split in ("train", "val", "test") for seed in (0, 1)]
    assert len({outlier_last(each.problem(i))[3] for each in sets for i in (0, 1, 2**47)}) == 18


def test_families_and_sizes() -> None:
    assert [len(load(family).tasks) for family in ("elementary", "compositions", "rot,TASK_pos")] == [
        9,
        13,
        2,
    ]
    sizes = [load("elementary", split).size for split in ("train", "val", "test", "test_gen")]
    assert sizes == [None, 4_500, 9_000, 9_000] and load(size=7).size == 7


@pytest.mark.parametrize(("task", "split"), [("all", "test"), ("elementary", "test_gen")])
def test_figures_counts_the_objects(task: str, split: str) -> None:
    dataset = generated(task, split)
    right = [
        sorted(len(finder_for(dataset)(panel)) for panel in dataset.problem(i).panels)
        == sorted(map(len, dataset.scenes(i)))
        for i in range(440)
    ]
    assert np.mean(right) > 0.94


def test_figures_finds_faint_nested_and_cut_objects() -> None:
    canvas = np.zeros((128, 128, 3), np.uint8)
    cv2.rectangle(canvas, (60, 60), (121, 120), (255, 255, 255))
    cv2.rectangle(canvas, (20, -5), (50, 30), (0, 0, 200))
    cv2.rectangle(canvas, (70, 70), (80, 85), (9, 0, 0))
    assert equal(finder_for(load())(canvas.transpose(2, 0, 1)), np.array([(90.5, 90), (35, 15), (75, 77.5)]))
    assert finder_for(load())(np.zeros((3, 128, 128), np.uint8)).shape == (0, 2)


def test_official_files_are_read_with_the_last_tile_as_the_label(originals: Path) -> None:
    def tiles(path: Path) -> list[Image]:
        picture = ~np.asarray(cv2.imread(str(path)), np.uint8).transpose(2, 0, 1)[::-1]
        return [picture[:, 4:132, x : x + 128] for x in range(4, 544, 136)]

    dataset = load("all", "all", originals / "cvr")
    problems = [dataset.problem(i) for i in range(dataset.size or 0)]
    read = [(f"task_{dataset.tasks[each.task].name}", outlier_last(each)) for each in problems]
    paths = (originals / "cvr").glob("*/*/*.png")
    assert sorted(read) == sorted((path.parts[-3], outlier_last(Problem(tiles(path), 3))) for path in paths)
    assert np.bincount([each.label for each in problems], minlength=4).min() >= 18


def test_outlines_resemble_the_official_ones(originals: Path) -> None:
    def looks(dataset: Dataset) -> Array:
        rows = []
        for panel in (panel for i in range(dataset.size or 0) for panel in dataset.problem(i).panels):
            hull = cv2.convexHull(np.argwhere(panel.any(0)).astype(np.int32))
            width, height = cv2.boundingRect(hull)[2:]
            rows.append([width, cv2.contourArea(hull) / width / height, panel.any(0).sum() / width])
        return np.asarray(np.mean(rows, 0))

    tasks = "shape,pos,size,color,rot,flip"
    assert np.allclose(looks(load(tasks, size=300)), looks(load(tasks, data=originals / "cvr")), rtol=0.08)


@pytest.fixture
def exported(tmp_path: Path) -> Path:
    SOURCE.export(load("color,sym_mir", "val", size=6), "val", tmp_path)
    return tmp_path


def test_an_export_reads_back(exported: Path) -> None:
    ours, stored = load("color,sym_mir", "val", size=6), load("all", "val", exported)
    assert (stored.tasks, stored.size) == (ours.tasks, 6)
    assert all(outlier_last(stored.problem(i)) == outlier_last(ours.problem(i)) for i in range(6))
    picture = np.asarray(cv2.imread(str(exported / "task_color/val/00002.png")))
    assert picture.shape == (136, 544, 3) and not picture[:4].any() and not picture[:, 132:140].any()
    with pytest.raises(InputError, match="exists already"):
        SOURCE.export(ours, "val", exported)
    with pytest.raises(InputError, match="endless"):
        SOURCE.export(load(), "train", exported)


def test_a_root_that_is_named_like_a_rule_still_gives_its_rules(exported: Path, tmp_path_factory) -> None:
    root = shutil.copytree(exported, tmp_path_factory.mktemp("cvr") / "task_data")
    assert load("all", "val", root).tasks == load("all", "val", exported).tasks


def test_any_folder_is_a_task_and_a_file_keeps_its_order(exported: Path) -> None:
    shutil.copytree(exported / "task_color", exported / "task_new_rule")
    assert [task.name for task in load("compositions", "val", exported).tasks] == ["sym_mir", "new_rule"]
    alone, mix = load(None, "all", exported / "task_new_rule"), load("all", "val", exported)
    assert all(np.array_equal(alone.problem(i).panels, mix.problem(3 * i + 2).panels) for i in range(3))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"junk", "damaged"), (cv2.imencode(".png", np.zeros((8, 9), np.uint8))[1].tobytes(), "9×8.*544×136")],
    ids=["damaged", "small"],
)
def test_a_bad_file_is_named_when_it_is_read(exported: Path, content: bytes, message: str) -> None:
    (exported / "task_color/val/00001.png").write_bytes(content)
    dataset = load("color", "val", exported)
    with pytest.raises(InputError, match=rf"00001\.png.*{message}"):
        dataset.problem(1)


@pytest.mark.parametrize(
    ("arguments", "folder", "message"),
    [
        ({"task": "colour"}, None, "no task 'colour'"),
        ({"split": "all"}, None, "train, val, test, test_gen"),
        ({"task": "all", "split": "test_gen"}, None, "Only elementary"),
        ({}, "nowhere", "does not exist"),
        ({}, "task_color/val", "holds no CVR puzzles"),
        ({"task": "rot"}, "", "no task 'rot'. Choose from: color"),
        ({"split": "test"}, "", "Choose from: val, all"),
        ({"split": "val", "size": 4}, "", "has 3 puzzles, not 4"),
        ({"task": "empty"}, "", "holds no images"),
    ],
)
def test_bad_arguments(exported: Path, arguments: dict[str, Any], folder: str | None, message: str) -> None:
    (exported / "task_empty").mkdir()
    with pytest.raises(InputError, match=message):
        load(data=None if folder is None else exported / folder, **arguments)
