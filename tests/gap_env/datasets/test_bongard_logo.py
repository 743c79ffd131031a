"""Bongard-LOGO against its rules, which are written out again here, and against released images."""

import json
import shutil
from collections import Counter
from math import degrees, pi
from pathlib import Path

import numpy as np
import pytest

from gap_agents.scripted.finders import finder_for
from gap_agents.scripted.finders.strokes import shapes
from gap_env.datasets import Role, load_dataset
from gap_env.datasets.bongard_logo import SOURCE
from gap_env.datasets.bongard_logo.designed import concepts
from gap_env.datasets.bongard_logo.generated import random_poses, render
from gap_env.datasets.bongard_logo.library import TABLES, read_library
from gap_env.datasets.bongard_logo.strokes import Stroke, Style, ends
from gap_env.datasets.images import read_drawing, write_drawing
from gap_env.errors import InputError

SPLIT_FILE = "ShapeBongard_V2_split.json"
NOVEL = "has_eight_straight_lines"


def load(*arguments, **options):
    return load_dataset("GAP-BongardLOGO-v0", *arguments, **options)


def programs(dataset, count):
    return [dataset.programs(number) for number in range(count)]


def names(dataset):
    return {dataset.puzzle(number).name for number in range(dataset.size // 2)}


def geometry(shape):
    return tuple(stroke[:3] for stroke in shape)


def line(style, turn=0.0):
    return Stroke(1.0, 0.0, turn, style)


def arc(style):
    return Stroke(pi / 4, pi / 2, 0.0, style)


@pytest.fixture
def release(originals):
    return originals / "bongard-logo" / "ShapeBongard_V2"


@pytest.fixture
def tables(originals, tmp_path):
    for table in TABLES:
        shutil.copyfile(originals / "bongard-logo" / table, tmp_path / table)
    return tmp_path


@pytest.fixture
def designs(tables):
    return {geometry(design.shape): design for design in read_library(tables)}


@pytest.fixture
def exported(tmp_path):
    SOURCE.export(load("ff", "test", size=4), "test", tmp_path)
    return tmp_path


def test_a_puzzle_gives_one_problem_for_each_query():
    dataset = load()
    assert (dataset.size, dataset.glimpses, [task.name for task in dataset.tasks]) == (None, 2, ["ff"])
    images = dataset.puzzle(3).images
    for problem in (dataset.problem(6), dataset.problem(7)):
        assert np.shape(problem.panels) == dataset.shape == (13, 1, 512, 512)
        assert list(problem.roles) == [Role.EXAMPLE] * 6 + [Role.COUNTEREXAMPLE] * 6 + [Role.CANDIDATE]
        assert np.array_equal(problem.panels, [*images[1, :6], *images[0, :6], images[problem.label, 6]])
    assert images.dtype == np.uint8 and images.max() == 255 and (images == 0).mean() > 0.9
    labels = np.array([dataset.problem(i).label for i in range(400)]).reshape(-1, 2)
    assert (labels.sum(1) == 1).all() and 0.4 < labels[:, 0].mean() < 0.6


def test_a_problem_is_a_function_of_its_index():
    first, second = load(), load(size=6)
    forwards = [first.problem(i).panels for i in range(6)]
    assert np.array_equal(forwards[::-1], [second.problem(i).panels for i in reversed(range(6))])
    for other in (load(data_seed=1).problem(0), load(split="val").problem(0), first.problem(2**47)):
        assert not np.array_equal(other.panels[0], forwards[0][0])
    assert np.array_equal(load(split="test").problem(5).panels, load(split="test_ff").problem(5).panels)


def test_each_free_form_negative_changes_one_stroke():
    changes = Counter()
    for concept, _, positives, negatives in programs(load(), 200) + programs(load(split="test"), 40):
        (scene,) = set(positives)
        assert len(positives) == len(negatives) == 7 and [str(len(shape)) for shape in scene] == list(concept)
        for negative in negatives:
            ((at, old, new),) = [
                (at, old, new)
                for pair in zip(scene, negative, strict=True)
                for at, (old, new) in enumerate(zip(*pair, strict=True))
                if old != new
            ]
            (change,) = [
                name for name in ("sweep", "turn", "style") if getattr(old, name) != getattr(new, name)
            ]
            changes[change] += 1
            assert new[:2] in (line(0)[:2], arc(0)[:2])
            if change == "turn":
                assert at and round(degrees(new.turn)) in range(-150, 151, 30)
                assert abs(degrees(new.turn - old.turn)) > 45
    assert len(changes) == 3 and min(changes.values()) > 0.2 * changes.total()


def test_free_form_splits_are_apart():
    train, val, test = (programs(load(split=split), 300) for split in ("train", "val", "test"))
    assert Counter(each.concept for each in test) == {("9",): 150, ("4", "5"): 150}
    for split in (train, val):
        counts = Counter(each.concept for each in split)
        assert set(counts.values()) == {30} and max(sum(map(int, concept)) for concept in counts) == 8
    assert not {each.positives[0] for each in train} & {each.positives[0] for each in val}
    assert (load(split="val").size, load(split="test").size) == (600, 1200)


def test_shapes_are_placed_as_specified():
    scene = ((line(0), line(0, pi / 2)), (arc(0), arc(0), line(0)))
    poses = random_poses([scene] * 200, "ff", 0)
    start, frame = poses[..., 0], poses[..., 1]
    assert 80 <= abs(frame).min() < abs(frame).max() <= 140
    assert 125 <= abs(start[:, 0]).min() < abs(start[:, 0]).max() <= 250
    assert abs(start[:, 0] - start[:, 1]).min() >= 300
    assert np.allclose(np.angle(frame[:, 0] / start[:, 0]), 0)
    assert abs(np.angle(frame[:, 1] / frame[:, 0])).max() <= pi / 3
    for k, shape in enumerate(scene):
        assert abs((start[:, k, None] + frame[:, k, None] * ends(shape)).view(float)).max() <= 360


@pytest.mark.parametrize(
    ("problem", "scene", "poses"),
    [
        (
            "ff_nact2_5_0000",
            ((line(1), line(1, pi / 2)), (line(4), line(1, 2 * pi / 3), line(2, 2 * pi / 3), arc(2), arc(2))),
            [(15.2 + 143.6j, 134.7, 1.482), (283.4 - 161.5j, 115.9, 2.034)],
        ),
        (
            "ff_nact2_5_0270",
            ((arc(1), arc(2), arc(1), arc(2), line(3)), (arc(1), line(4))),
            [(72.5 + 269j, 118.8, 3.337), (-80.9 - 109.2j, 126.1, 4.049)],
        ),
    ],
)
def test_drawing_reproduces_a_released_image(release, problem, scene, poses):
    fitted = np.array([[(start, scale * np.exp(1j * heading)) for start, scale, heading in poses]])
    ours = render([scene], fitted, "ff").ravel()
    theirs = read_drawing(release / "ff" / "images" / problem / "1" / "0.png").ravel()
    assert np.corrcoef(ours, theirs)[0, 1] > 0.98
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.03)


def test_a_basic_negative_replaces_one_shape_within_its_family(tables, designs):
    for concept, _, positives, negatives in programs(load("bd", data=tables), 100):
        fitting, *others = ([designs[geometry(shape)] for shape in scene] for scene in positives)
        assert tuple(design.name for design in fitting) == concept and others == [fitting] * 6
        broken = []
        for scene in negatives:
            shown = [designs[geometry(shape)] for shape in scene]
            assert [design.family for design in shown] == [design.family for design in fitting]
            (part,) = [k for k, design in enumerate(shown) if design != fitting[k]]
            broken.append(part)
        assert broken[:6].count(0) == 6 // len(concept)
        for shape in (shape for scene in positives + negatives for shape in scene):
            assert not (designs[geometry(shape)].plain and any(stroke.style for stroke in shape))


def test_an_abstract_negative_lacks_one_attribute(tables, designs):
    assert Counter(map(len, concepts(read_library(tables)))) == {1: 26, 2: 194}
    for concept, _, positives, negatives in programs(load("hd", data=tables), 200):
        values = np.array(
            [
                [designs[geometry(shape)].attributes[name] for name in concept]
                for (shape,) in positives + negatives
            ]
        )
        assert len({geometry(shape) for (shape,) in positives + negatives}) == 14
        assert (values[:7] == 1).all() and values.min() == 0 and ((values[7:] == 0).sum(1) == 1).all()
        assert ((values[7:13] == 0).sum(0) == 6 // len(concept)).all()
        styles = {stroke.style for (shape,) in positives + negatives for stroke in shape}
        assert not ("exist_triangle" in concept and Style.TRIANGLE in styles)
        assert not ("exist_quadrangle" in concept and Style.SQUARE in styles)
        if "exist_regular" in concept and not {"exist_triangle", "exist_quadrangle"} & set(concept):
            assert styles <= {Style.NORMAL, Style.ZIGZAG}


def test_designed_concepts_are_held_out(tables):
    def found(task, split):
        return {frozenset(each.concept) for each in programs(load(task, split, tables), 400)}

    pairs = found("bd", "test")
    assert {len(pair) for pair in pairs} == {2} and not pairs & (found("bd", "train") | found("bd", "val"))
    train, comb, novel = (found("hd", split) for split in ("train", "test_hd_comb", "test_hd_novel"))
    assert (len(train), len(comb), len(novel), len(train | comb | novel)) == (187, 17, 16, 220)
    assert all(NOVEL in concept for concept in novel) and not any(
        NOVEL in concept for concept in train | comb
    )
    assert found("hd", "val") == train and found("hd", "test") == comb | novel
    splits = ("test_bd", "test_hd_comb", "test_hd_novel")
    assert [load(split=split, data=tables).size for split in splits] == [960, 800, 640]


def test_all_means_what_is_available(tables):
    assert [task.name for task in load("all").tasks] == ["ff"]
    mix = load("all", data=tables)
    for task, name in enumerate(("ff", "bd", "hd")):
        assert mix.problem(6 + 2 * task).task == task
        assert np.array_equal(mix.problem(6 + 2 * task).panels, load(name, data=tables).problem(2).panels)


def test_figures_counts_shapes_and_stays_put_in_them():
    dataset = load()
    right = [
        len(finder_for(dataset)(panel)) == len(dataset.programs(n).concept)
        for n in range(40)
        for panel in dataset.problem(2 * n).panels
    ]
    assert np.mean(right) > 0.97
    scenes = [((line(style), line(0, pi / 2), arc(style)),) for style in Style] * 4
    poses = random_poses(scenes, "hd", 0)
    centres = np.array([shapes(image[None])[0] for image in render(scenes, poses, "hd")])
    within = ((centres - 255.5) @ [1, -1j] / 0.64 - poses[:, 0, 0]) / poses[:, 0, 1]
    assert within.std() < 0.02


def test_figures_come_largest_first():
    image = np.zeros((1, 512, 512), np.uint8)
    assert shapes(image).shape == (0, 2)
    image[0, 0, 0] = 255
    assert np.allclose(shapes(image), [(0, 0)])
    image[0, 100:140, 200:240] = image[0, 412:, 412:] = 255
    assert np.allclose(shapes(image), [(461.5, 461.5), (219.5, 119.5)])


def test_every_released_sample_is_read_with_its_labels(release):
    dataset = load("all", "all", release.parent)
    assert dataset.size == 12
    for index in range(dataset.size):
        problem, name = dataset.problem(index), dataset.puzzle(index // 2).name
        folder = release / dataset.tasks[problem.task].name / "images" / name
        files = [*(f"{label}/{k}.png" for label in (1, 0) for k in range(6)), f"{problem.label}/6.png"]
        assert np.array_equal(problem.panels, [read_drawing(folder / file) for file in files])
    assert sum(dataset.problem(index).label for index in range(12)) == 6
    for split, listed in json.loads((release / SPLIT_FILE).read_text()).items():
        assert names(load(split=split, data=release)) == set(listed)
    assert (load("hd", "test", release).size, load("all", "test", release).size) == (4, 8)
    assert [task.name for task in load("all", "train", release).tasks] == ["ff"]


def test_an_export_is_read_back(exported):
    assert json.loads((exported / SPLIT_FILE).read_text()) == {
        "test_ff": ["ff_nact9_0000", "ff_nact4_5_0001"]
    }
    written, read = (
        {(np.array(problem.panels).tobytes(), problem.label) for problem in map(dataset.problem, range(4))}
        for dataset in (load(split="test"), load(split="test", data=exported))
    )
    assert len(read) == 4 and read == written
    with pytest.raises(InputError, match="exists already"):
        SOURCE.export(load(size=2), "train", exported)
    with pytest.raises(InputError, match="endless"):
        SOURCE.export(load(), "train", exported / "new")


def test_names_give_the_splits_without_a_split_file(exported):
    (exported / SPLIT_FILE).unlink()
    assert load(split="test", data=exported).size == 4
    with pytest.raises(InputError, match=r"no ff problems in split 'train'.*test_ff, all"):
        load(data=exported)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "bd"}, "human_designed_shapes.tsv.*NVlabs/Bongard-LOGO"),
        ({"split": "test_hd_novel"}, "Task hd needs the official shapes"),
        ({"task": "ff", "split": "test_bd"}, "holds task bd only"),
        ({"task": "free"}, "ff, bd, hd, all"),
        ({"split": "all"}, "train, val, test"),
        ({"data": "nowhere"}, "does not exist"),
        ({"data": Path(__file__).parent}, "holds neither"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        load(**arguments)


def test_bad_files_are_named(exported):
    def refused(message, **arguments):
        with pytest.raises(InputError, match=message):
            names(load(split="test", data=exported, **arguments))

    refused("no problems of task hd", task="hd")
    refused("has 4 queries, not 6", size=6)
    image = exported / "ff/images/ff_nact9_0000/0/3.png"
    image.write_bytes(b"not an image")
    refused(r"3\.png.*damaged")
    image.unlink()
    refused(r"3\.png.*No such file")
    write_drawing(image, np.zeros((1, 8, 8), np.uint8))
    refused(r"3\.png is 8×8")
    for content in ("{", "[]", '{"test": "ff_nact9_0000"}'):
        (exported / SPLIT_FILE).write_text(content)
        refused(rf"Cannot read .*{SPLIT_FILE}")


def test_bad_tables_are_named(tables):
    path = tables / TABLES[0]
    text = path.read_text()
    for content, message in [
        ("", "not a table of shapes"),
        (text.replace("line_1.0", "curve_1.0", 1), "damaged at 'equilateral_traingle'"),
        (text.replace("line_1.0", "line_nan", 1), "cannot be drawn"),
        ("\n".join(text.splitlines()[:3]), "too few shapes"),
    ]:
        path.write_text(content)
        with pytest.raises(InputError, match=message):
            load("hd", data=tables)
    path.unlink()
    with pytest.raises(InputError, match=r"shapes\.tsv: No such file"):
        load("bd", data=tables)
