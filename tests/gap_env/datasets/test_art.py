"""ART against its rules, which are written out again here, and against what its pixels show."""

import csv
from collections import Counter
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pytest

from gap_env.arrays import Image
from gap_env.datasets.art import SOURCE, glyphs
from gap_env.datasets.art.generated import Generated
from gap_env.datasets.art.randomness import shuffled
from gap_env.datasets.base import Request, Role, TaskChoice
from gap_env.datasets.images import read_drawing
from gap_env.errors import InputError

TASKS = ("sd", "rmts", "dist3", "id")
ORIGINALS = Path(__file__).parents[3].parent / "shared" / "data" / "art-glyphs"
needs_originals = pytest.mark.skipif(not ORIGINALS.is_dir(), reason=f"no original glyphs in {ORIGINALS}")


def load(
    task: TaskChoice,
    split: str = "train",
    data: Path | None = None,
    size: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Generated:
    dataset = SOURCE.load(Request(task, split, data, size, seed), **options)
    assert isinstance(dataset, Generated)
    return dataset


def solve(task: str, scenes: list[list[int]]) -> int:
    if task == "sd":
        return len(set(scenes[0])) - 1
    half = len(scenes[0]) // 2
    rows = [(scene[:half], scene[half:]) for scene in scenes]
    if task == "dist3":
        fits = [sorted(top) == sorted(bottom) and len(set(top)) == 3 for top, bottom in rows]
    else:
        fits = [list(map(a.index, a)) == list(map(b.index, b)) and not set(a) & set(b) for a, b in rows]
    assert fits.count(True) == 1
    return fits.index(True)


def problems(dataset: Generated) -> list[tuple[tuple[int, ...], ...]]:
    (count,) = dataset.counts.values()
    return [tuple(map(tuple, dataset.arrangement(i).scenes)) for i in range(count)]


def glyphs_used(dataset: Generated) -> set[int]:
    return {glyph for i in range(1000) for scene in dataset.arrangement(i).scenes for glyph in scene}


def recognise(panel: Image, tiles: Image, task: str) -> list[int]:
    """The best-matching tile within the jitter's reach of each specified centre."""
    canvas = cv2.resize(panel[0], (160, 160))
    rows = (80,) if task == "sd" else (40, 120)
    columns = (40, 120) if task in ("sd", "rmts") else (40, 88, 136)
    windows = [canvas[y - 21 : y + 20, x - 21 : x + 20] for y in rows for x in columns]
    return [int(np.argmin([cv2.matchTemplate(w, t, cv2.TM_SQDIFF).min() for t in tiles])) for w in windows]


@pytest.mark.parametrize("split", ["train", "val", "test"])
@pytest.mark.parametrize("task", TASKS)
def test_labels_follow_the_rules_and_are_balanced(task: str, split: str) -> None:
    dataset = load(task, split)
    answers = len(dataset.tasks[0].answers)
    arrangements = [dataset.arrangement(i) for i in range(1200)]
    assert all(label == solve(task, scenes) for scenes, label in arrangements)
    labels = np.array([label for _, label in arrangements])
    assert np.bincount(labels[:24]).tolist() == [24 // answers] * answers
    for period in (2, 3, 4, 12):
        shares = np.bincount(labels[::period], minlength=answers) / len(labels[::period])
        assert np.abs(shares - 1 / answers).max() < 0.15


@pytest.mark.parametrize("task", TASKS)
def test_pixels_show_the_answer(task: str) -> None:
    dataset = load(task, "test")
    for index in range(4):
        problem = dataset.problem(index)
        assert np.shape(problem.panels) == dataset.shape and problem.panels[0].dtype == np.uint8
        assert problem.roles == (None if task == "sd" else [Role.CANDIDATE] * len(problem.panels))
        assert (
            solve(task, [recognise(panel, dataset.glyphs, task) for panel in problem.panels]) == problem.label
        )


@pytest.mark.parametrize(
    ("task", "holdout", "train", "test"),
    [
        *[("sd", 0, 18_810, 990), ("sd", 50, 4_900, 4_900), ("sd", 85, 420, 10_000), ("sd", 98, 4, 10_000)],
        *[(task, holdout, 10_000, 10_000) for task in TASKS[1:] for holdout in (0, 50, 85)],
        *[(task, 95, train, 10_000) for task, train in zip(TASKS, (40, 480, 360, 8_640), strict=True)],
    ],
)
def test_problem_counts(task: str, holdout: int, train: int, test: int) -> None:
    training = load(task, holdout=holdout)
    assert (training.counts, training.size) == ({task: train}, None)
    assert load(task, "test", holdout=holdout).size == test


@pytest.mark.parametrize(("task", "distinct"), [("sd", 25), ("rmts", 480), ("dist3", 360), ("id", 7_200)])
def test_training_holds_every_problem_of_five_glyphs_and_no_other(task: str, distinct: int) -> None:
    dataset = load(task)
    known = set(problems(dataset))
    assert len(known) == distinct
    assert all(tuple(map(tuple, dataset.arrangement(2**47 + i).scenes)) in known for i in range(500))
    if task == "dist3":
        assert len({problem[0][:5] for problem in known}) == distinct


@pytest.mark.parametrize("task", TASKS)
def test_splits_are_apart(task: str) -> None:
    train, val, test = (glyphs_used(load(task, split)) for split in ("train", "val", "test"))
    assert train == val and len(train) == 5 and test == set(range(100)) - train
    assert glyphs_used(load(task, seed=1)) != train
    training, validation, testing = (
        set(problems(load(task, s, holdout=0))) for s in ("train", "val", "test")
    )
    if task == "sd":  # there are only 100 "same" pairs, and training uses every "different" one left
        assert all(a == b for ((a, b),) in testing & (training | validation))
    else:
        assert len(training | validation | testing) == 22_000


def test_a_problem_is_a_function_of_its_index_and_repeats_with_fresh_jitter() -> None:
    first, second = load("sd", size=400), load("sd")
    images = [first.problem(i).panels[0].tobytes() for i in range(400)]
    assert images[::-1] == [second.problem(i).panels[0].tobytes() for i in reversed(range(400))]
    assert len(set(images)) > 395
    assert Counter(str(first.arrangement(i)) for i in range(40)) == Counter(
        str(first.arrangement(i)) for i in range(360, 400)
    )


def test_tasks_take_turns() -> None:
    mix = load("all", "test")
    assert (mix.shape, mix.glimpses, mix.size, load("sd,rmts").glimpses) == ((4, 1, 128, 128), 35, 40_000, 20)
    for i, task in enumerate(TASKS):
        assert mix.problem(8 + i).task == i
        assert np.array_equal(mix.problem(8 + i).panels, load(task, "test").problem(2).panels)


@pytest.mark.parametrize("count", [1, 2, 3, 12, 257])
def test_shuffling_permutes(count: int) -> None:
    assert sorted(shuffled(i, count, 2**64 - 1) for i in range(count)) == list(range(count))


def test_font_glyphs_differ_as_much_as_the_originals() -> None:
    tiles = glyphs.font_glyphs().astype(np.float32)
    distances = np.abs(tiles[:, None] - tiles).mean((2, 3))[np.triu_indices(100, 1)]
    assert tiles.shape == (100, 32, 32) and distances.min() > 18


@needs_originals
def test_original_glyphs_are_stretched_as_specified() -> None:
    ink = load("id", data=ORIGINALS).glyphs.mean((1, 2)) / 255
    assert np.percentile(100 * ink, [0, 50, 100]).round().tolist() == [9, 33, 67]


@pytest.fixture
def tiles(tmp_path: Path) -> Path:
    (tmp_path / "imgs").mkdir()
    for k, tile in enumerate(glyphs.font_glyphs()[::-1]):
        np.save(tmp_path / "imgs" / f"resizedcropped{k}.npy", 255 - tile)
    return tmp_path


def test_stretched_tiles_are_read_as_they_are(tiles: Path) -> None:
    assert np.array_equal(load("sd", data=tiles).glyphs, glyphs.font_glyphs()[::-1])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (np.array([{}]), "allow_pickle"),
        (np.zeros((32, 32)), "float64"),
        (np.full((32, 32), 255, np.uint8), "blank"),
        (255 - glyphs.font_glyphs()[0], "the same"),
    ],
)
def test_a_bad_glyph_is_named(tiles: Path, content: Image | None, cause: str) -> None:
    path = tiles / "imgs" / "resizedcropped7.npy"
    path.unlink()
    if content is not None:
        np.save(path, content)
    with pytest.raises(InputError, match=rf"resizedcropped7\.npy.*{cause}"):
        load("sd", data=tiles)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"holdout": 98}, "too few glyphs: rmts needs 5"),
        ({"holdout": 200}, "too few glyphs"),
        ({"holdout": "95"}, "whole number"),
        ({"split": "ood"}, "train, val, test"),
        ({"data": Path("nowhere")}, "does not exist"),
        ({"data": Path(__file__).parent}, "holds no ART glyphs"),
    ],
)
def test_bad_arguments(arguments: dict[str, Any], message: str) -> None:
    with pytest.raises(InputError, match=message):
        load("rmts", **arguments)


def test_export(tmp_path: Path) -> None:
    dataset = load("all", "test", size=8)
    SOURCE.export(dataset, "test", tmp_path)
    rows = list(csv.DictReader((tmp_path / "id/test/labels.csv").read_text().splitlines()))
    assert [int(row["label"]) for row in rows] == [dataset.problem(i).label for i in (3, 7)]
    assert np.array_equal(read_drawing(tmp_path / "id/test/prob_1/2.png"), dataset.problem(7).panels[2])
    with pytest.raises(InputError, match="exists already"):
        SOURCE.export(dataset, "test", tmp_path)
    with pytest.raises(InputError, match="endless"):
        SOURCE.export(load("sd"), "train", tmp_path)
