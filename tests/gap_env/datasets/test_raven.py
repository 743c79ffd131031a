"""RAVEN against its rules, which are written out again here, and against the official files."""

import json
from collections import Counter
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from gap_agents.scripted.finders.convex import convex_shapes
from gap_env.datasets import Role, load_dataset
from gap_env.datasets.raven import SOURCE
from gap_env.datasets.raven.configurations import CONFIGURATIONS, Entity
from gap_env.datasets.raven.drawing import draw
from gap_env.errors import InputError

TASKS = ("center", "2x2", "3x3", "left-right", "up-down", "out-in", "out-grid")
LOOKS = ("shape", "size", "colour")
SAMPLES = {"raven": 9, "i-raven": 5, "raven-fair": 21}


def load(task="all", split="train", **arguments):
    return load_dataset("GAP-RAVEN-v0", task, split, **arguments)


@cache
def puzzles(task, candidates="i-raven"):
    dataset = load(task, candidates=candidates)
    return [dataset.puzzle(i) for i in range(500 if candidates == "i-raven" else 80)]


def annotated(root):
    """Each official file's task, problem, and panels as its XML describes them."""
    for task, configuration in CONFIGURATIONS.items():
        paths = sorted((root / configuration.folder).glob("*.xml"))
        for index, path in enumerate(paths):
            panels = [
                tuple(
                    [entity(node, component) for node in group.iter("Entity")]
                    for group, component in zip(
                        panel.iter("Component"), configuration.components, strict=True
                    )
                )
                for panel in ElementTree.parse(path).iter("Panel")
            ]
            yield task, load(task, "all", data=root).problem(index), panels


def entity(node, component):
    shape, size, colour, angle = (int(node.get(key)) for key in ("Type", "Size", "Color", "Angle"))
    slot = component.slots.index(tuple(json.loads(node.get("bbox"))[:2]))
    return Entity(slot, shape, size + 1, colour, angle)


def distributed(rows):
    a, b, c = rows[0]
    return len({a, b, c}) == 3 and set(rows[1:]) == {(b, c, a), (c, a, b)}


def level_rules(rows, arithmetic):
    """The rules other than Constant that three rows of numbers obey."""
    found = {"distribute"} if distributed(rows) else set()
    if any(all(b - a == c - b == step for a, b, c in rows) for step in (-2, -1, 1, 2)):
        found.add("progression")
    sums = any(all(a + sign * b == c for a, b, c in rows) for sign in (-1, 1))
    if arithmetic and sums and (rows[0][1] or rows[1][1]):
        found.add("arithmetic")
    return found


def position_rules(rows, slots):
    def moved(occupied, step):
        return {(slot + step) % slots for slot in occupied}

    found = {"distribute"} if distributed(rows) else set()
    for step in (-2, -1, 0, 1, 2):
        if all(moved(a, step) == b and moved(b, step) == c for a, b, c in rows):
            found.add("progression" if step else "constant")
    if all(a | b == c for a, b, c in rows) or all(a - b == c for a, b, c in rows):
        found.add("arithmetic")
    return found


def rules(matrix, slots):
    """Every (attribute, rule) that one component's objects obey in nine panels."""

    def rows(feature):
        return [tuple(feature(objects) for objects in matrix[k : k + 3]) for k in (0, 3, 6)]

    places = rows(lambda objects: frozenset(each.slot for each in objects))
    found = {("layout", f"position {rule}") for rule in position_rules(places, slots)}
    found |= {("layout", f"number {rule}") for rule in level_rules(rows(len), True)}
    for look in LOOKS:
        bags = rows(lambda objects, look=look: sorted(getattr(each, look) for each in objects))
        if all(a == b == c or len({*a, *b, *c}) == 1 for a, b, c in bags):
            found.add((look, "constant"))
        if all(bag[0] == bag[-1] for row in bags for bag in row):
            levels = [tuple(bag[0] for bag in row) for row in bags]
            found |= {(look, rule) for rule in level_rules(levels, look != "shape")}
    return found


def completed(task, panels, candidate):
    return {
        (k, *found)
        for k, component in enumerate(CONFIGURATIONS[task].components)
        for found in rules([panel[k] for panel in (*panels[:8], candidate)], len(component.slots))
    }


def solve(task, panels):
    """The candidates that keep a rule for every attribute for which any candidate keeps one."""
    kept = [{found[:2] for found in completed(task, panels, candidate)} for candidate in panels[8:]]
    return [k for k, attributes in enumerate(kept) if attributes == set.union(*kept)]


def features(panel):
    """What a guess from the candidates alone could use."""
    return [
        value
        for objects in panel
        for value in (len(objects), *(tuple(sorted(field)) for field in zip(*objects, strict=True)))
    ]


def credit(scores, label):
    """The chance that a guess among the best is right."""
    return (scores[label] == max(scores)) / scores.count(max(scores))


def majority_vote(candidates):
    columns = list(zip(*map(features, candidates), strict=True))
    return [sum(column.count(column[k]) for column in columns) for k in range(8)]


def centres_are_found(task, image, panel):
    components = CONFIGURATIONS[task].components
    places = [c.slots[each.slot] for c, objects in zip(components, panel, strict=True) for each in objects]
    found, truth = convex_shapes(image), np.floor(160 * np.array(places))[:, ::-1]
    return len(found) == len(truth) and np.linalg.norm(truth[:, None] - found, axis=2).min(1).max() < 1.5


@pytest.mark.parametrize("candidates", SAMPLES)
@pytest.mark.parametrize("task", TASKS)
def test_exactly_one_candidate_is_right(task, candidates):
    for panels, label in puzzles(task, candidates)[:250]:
        assert solve(task, panels) == [label]


def test_every_rule_occurs():
    seen = Counter(
        found[1:] for panels, label in puzzles("3x3") for found in completed("3x3", panels, panels[8 + label])
    )
    # Seven for the layout, three for the shape, and four each for size and colour.
    assert len(seen) == 7 + 3 + 4 + 4 and min(seen.values()) > 40


@pytest.mark.parametrize(
    ("candidates", "least", "most"), [("i-raven", 0.115, 0.135), ("raven-fair", 0.15, 0.4), ("raven", 0.9, 1)]
)
def test_a_majority_vote_needs_biased_candidates(candidates, least, most):
    every = [puzzle for task in TASKS for puzzle in puzzles(task, candidates)]
    assert least <= np.mean([credit(majority_vote(panels[8:]), label) for panels, label in every]) <= most


def test_no_value_or_place_marks_the_answer():
    """A guess by how often each feature's value was right in other puzzles is at chance."""
    right, shown, credits = Counter(), Counter(), []
    for task in TASKS:
        for panels, label in puzzles(task):
            keys = [[(task, *key) for key in enumerate([k, *features(panels[8 + k])])] for k in range(8)]
            scores = [sum((right[key] + 1) / (shown[key] + 8) for key in each) for each in keys]
            credits.append(credit(scores, label))
            right.update(keys[label])
            shown.update(key for each in keys for key in each)
    assert np.mean(credits) == pytest.approx(1 / 8, abs=0.017)


@pytest.mark.parametrize("task", TASKS)
def test_candidates_look_different_and_their_centres_are_found(task):
    for panels, _ in puzzles(task)[: 300 if task == "out-grid" else 20]:
        images = draw(CONFIGURATIONS[task], panels[8:])
        assert len({image.tobytes() for image in images}) == 8
        for image, panel in zip(images, panels[8:], strict=True):
            assert centres_are_found(task, image[None], panel)


def test_shapes_that_touch_a_divider_or_an_outline_count_apart():
    image = np.zeros((1, 160, 160), np.uint8)
    assert convex_shapes(image).shape == (0, 2)
    image[0, :, 80] = 255
    for x, radius in [(41, 37), (103, 21), (16, 10)]:
        cv2.circle(image[0], (x, 70), radius, 255, 2)
    assert convex_shapes(image) == pytest.approx(np.array([(41, 70), (103, 70), (16, 70)]), abs=1)


def test_a_problem_is_a_function_of_its_task_split_seed_and_index():
    mix = load("all", "test")
    assert (mix.shape, mix.glimpses, mix.size, mix.flippable) == ((16, 1, 160, 160), 9, 14_000, False)
    assert (load().size, load("2x2", "val").size, load(size=5).size) == (None, 2_000, 5)
    for k, task in enumerate(TASKS):
        problem, alone = mix.problem(np.int64(14 + k)), load(CONFIGURATIONS[task].folder, "test").problem(2)
        assert (problem.task, problem.label, mix.tasks[k].name) == (k, alone.label, task)
        assert np.array_equal(problem.panels, alone.panels) and np.shape(problem.panels) == mix.shape
        assert list(problem.roles) == [Role.CONTEXT] * 8 + [Role.CANDIDATE] * 8
    streams = [load(), load(data_seed=1), load(split="val"), mix]
    assert len({str(stream.puzzle(i).panels[:8]) for stream in streams for i in range(100)}) == 400


@pytest.mark.parametrize("variant", SAMPLES)
def test_official_files_are_read_solved_redrawn_and_searched(originals, variant):
    samples = list(annotated(originals / variant))
    assert len(samples) == load("all", "all", data=originals / variant).size == SAMPLES[variant]
    # The first puzzle's sizes, 2 4 6 twice and then 1 3, are both a progression and a sum.
    assert [len(solve(task, panels)) for task, _, panels in samples] == [2] + [1] * (len(samples) - 1)
    for task, problem, panels in samples:
        assert problem.label in solve(task, panels)
        ours = draw(CONFIGURATIONS[task], panels)[:, None]
        assert np.abs(ours.astype(int) - problem.panels).max() <= 16  # OpenCV's versions interpolate apart
        for image, panel in zip(problem.panels, panels, strict=True):
            assert centres_are_found(task, image, panel)


@pytest.fixture
def exported(tmp_path):
    SOURCE.export(load("center,3x3", "test", size=5), "test", tmp_path / "RAVEN")
    return tmp_path / "RAVEN"


def test_an_export_is_read_back(exported):
    SOURCE.export(load("center", size=7), "train", exported)
    names = {path.stem for path in (exported / "center_single").iterdir()}
    assert names == {*(f"RAVEN_{k}_train" for k in (*range(6), 10)), *(f"RAVEN_{k}_test" for k in (8, 9, 18))}
    ours, read = load("center,3x3", "test"), load("all", "test", data=exported.parent)
    assert (read.tasks, read.size) == (ours.tasks, 5)
    for index in range(5):
        before, after = ours.problem(index), read.problem(index)
        assert (before.label, before.task, before.roles) == (after.label, after.task, after.roles)
        assert np.array_equal(before.panels, after.panels)
    assert load(None, "all", data=exported / "center_single").size == 10
    with pytest.raises(InputError, match="exists already"):
        SOURCE.export(read, "test", exported)
    with pytest.raises(InputError, match="endless"):
        SOURCE.export(load(), "train", exported)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (None, "damaged"),
        ({"image": np.array([{}])}, "not plain arrays"),
        ({"image": np.zeros((16, 80, 80), np.uint8)}, "80, 80"),
        ({"image": np.zeros((16, 160, 160))}, "float64"),
        ({"target": 8}, "0 to 7"),
        ({"target": [1, 2]}, "0 to 7"),
        ({"target": None}, "has no target"),
    ],
)
def test_a_bad_file_is_named_when_it_is_reached(exported, change, cause):
    path = exported / "center_single" / "RAVEN_9_test.npz"
    if change is None:
        path.write_bytes(path.read_bytes()[:500])
    else:
        arrays = {"image": np.zeros((16, 160, 160), np.uint8), "target": 0} | change
        np.savez(path, **{key: value for key, value in arrays.items() if value is not None})
    dataset = load("center", "test", data=exported)
    dataset.problem(0)
    with pytest.raises(InputError, match=rf"RAVEN_9_test\.npz.*{cause}"):
        dataset.problem(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "4x4"}, "no task '4x4'"),
        ({"split": "all"}, "train, val, test"),
        ({"candidates": "fair"}, "i-raven, raven, raven-fair"),
        ({"data": "nowhere"}, "does not exist"),
        ({"data": Path(__file__).parent}, "holds no RAVEN puzzles"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        load(**arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "2x2"}, "no puzzles of task 2x2"),
        ({"task": "out-in"}, "holds no RAVEN puzzles"),
        ({"split": "val"}, "no split 'val'. Choose from: test, all"),
        ({"size": 4}, "has 3 puzzles, not 4"),
        ({"candidates": "raven"}, "for generated puzzles"),
    ],
)
def test_bad_requests_for_files(exported, arguments, message):
    (exported / CONFIGURATIONS["out-in"].folder).mkdir()
    with pytest.raises(InputError, match=message):
        load(**{"task": "center", "split": "test", "data": exported} | arguments)
