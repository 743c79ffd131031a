"""The SVRT generator, judged from its pixels alone."""

import multiprocessing
import random
from collections import Counter
from functools import cache
from itertools import combinations, permutations

import cv2
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.stats import ks_2samp

from gap_env.datasets.svrt.canvas import halo
from gap_env.datasets.svrt.generator import draw
from pictures import ink_statistics

TASKS = range(1, 24)
INK = (
    *(189, 260, 305, 260, 312, 145, 468, 330, 149, 144, 294, 188),
    *(394, 108, 146, 221, 146, 218, 164, 117, 169, 108, 297),
)


@cache
def sample(task, label):
    return [draw(task, label, seed) for seed in range(200)]


class Shape:
    """A connected part of an image, with points as x + iy."""

    def __init__(self, mask):
        self.mask = mask
        self.pixels = np.argwhere(mask)
        self.points = self.pixels @ (1j, 1)
        self.centre = self.points.mean()
        self.form = (self.pixels - self.pixels[0]).tobytes()

    def holds(self, other):
        outside = self.mask.astype(np.uint8)
        cv2.floodFill(outside, None, (0, 0), 1)
        return not outside[other.mask].any()

    def gap(self, other):
        return cdist(self.pixels, other.pixels, "cityblock").min()


def shapes(image):
    """The connected parts, from the most ink to the least."""
    count, parts = cv2.connectedComponents(image)
    return sorted((Shape(parts == part) for part in range(1, count)), key=lambda shape: -len(shape.pixels))


def groups(found):
    """The centres of each set of identical shapes, the largest set first."""
    forms = Counter(shape.form for shape in found).most_common()
    return [[shape.centre for shape in found if shape.form == form] for form, _ in forms]


def copies(found):
    return [len(group) for group in groups(found)]


def mismatch(first, second):
    """The mean distance between two sets of points, once centred and brought to unit size."""
    first, second = ((points - points.mean()) / points.std() for points in (first, second))
    distances = np.abs(first[:, None] - second)
    return distances.min(axis=0).mean() + distances.min(axis=1).mean()


def by_distance(found):
    """Three shapes as the closest pair and then the other one."""
    return min(permutations(found), key=lambda order: abs(order[0].centre - order[1].centre))


def middle_last(found):
    return max(permutations(found), key=lambda order: abs(order[0].centre - order[1].centre))


def off_line(found):
    a, b, c = (shape.centre for shape in middle_last(found))
    return abs(((c - a) / (b - a)).imag * (b - a))


def is_square(found, tolerance):
    lengths = sorted(abs(a.centre - b.centre) for a, b in combinations(found, 2))
    return np.ptp(np.divide(lengths, [1, 1, 1, 1, 2**0.5, 2**0.5])) < tolerance


def equal_separations(found):
    (a, b), (c, d) = groups(found)
    return abs(abs(a - b) - abs(c - d)) < 3


def equal_offsets(found):
    (a, b), (c, d) = groups(found)
    return min(abs(a - b - c + d), abs(a - b + c - d)) < 1e-6


def odd_one_equidistant(found):
    three, (odd,) = groups(found)
    return np.ptp(np.abs(np.array(three) - odd)) < 10


def symmetric_positions(found):
    centres = np.array([shape.centre for shape in found])
    # A shape's centroid is off its centre, by the same amount for all six.
    centres -= centres.real.mean()
    return np.abs(centres[:, None] + centres.conj()).min(axis=0).max() < 1e-6


def is_own_flip(found):
    image = sum(shape.mask for shape in found)
    return np.array_equal(image, image[:, ::-1])


def mirror_mismatch(first, second):
    heading = (second.centre - first.centre) / abs(second.centre - first.centre)
    return mismatch(-(heading**2) * first.points.conj(), second.points)


def turned_mismatch(first, second):
    turns = np.exp(1j * np.radians(range(0, 360, 6)))
    return min(mismatch(first.points[::2] * turn, second.points) for turn in turns)


# task: (the test for label 1, the share of images on which pixels alone must decide it)
RULES = {
    1: (lambda found: copies(found) == [2], 1),
    2: (lambda found: found[0].gap(found[1]) <= 3, 1),
    4: (lambda found: found[0].holds(found[1]), 1),
    5: (lambda found: copies(found) == [2, 2], 1),
    6: (equal_separations, 1),
    7: (lambda found: copies(found) == [3, 3], 1),
    8: (lambda found: found[0].holds(found[1]) and mismatch(found[0].points, found[1].points) < 0.08, 0.97),
    9: (lambda found: middle_last(found)[2] is not found[0], 0.99),
    10: (lambda found: is_square(found, 3), 0.99),
    11: (lambda found: len(found) == 1, 1),
    12: (lambda found: by_distance(found)[2] is found[0], 0.99),
    13: (equal_offsets, 1),
    14: (lambda found: off_line(found) < 2, 1),
    15: (lambda found: copies(found) == [4], 1),
    16: (is_own_flip, 1),
    17: (odd_one_equidistant, 0.95),
    18: (symmetric_positions, 1),
    19: (lambda found: mismatch(found[0].points, found[1].points) < 0.16, 0.9),
    20: (lambda found: mirror_mismatch(*found) < 0.17, 0.9),
    22: (lambda found: copies(found) == [3], 1),
    23: (lambda found: found[0].holds(found[1]) != found[0].holds(found[2]), 1),
}


@pytest.mark.parametrize("task", RULES)
def test_the_rule_shows_in_the_pixels(task):
    rule, share = RULES[task]
    right = [rule(shapes(image)) == label for label in (0, 1) for image in sample(task, label)[:100]]
    assert np.mean(right) >= share


def test_task_3_has_two_pairs_or_a_trio_and_a_single():
    for label, expected in ((0, 3), (1, 1)):
        found = [shapes(image) for image in sample(3, label)[:100]]
        assert all(len(parts) == 2 and parts[0].gap(parts[1]) >= 18 for parts in found)
        ratios = np.array([len(first.pixels) / len(second.pixels) for first, second in found])
        assert np.mean(np.abs(np.log(ratios / expected)) < 0.5) > 0.95


def test_task_21_matches_after_turning():
    different, same = (
        np.array([turned_mismatch(*shapes(image)) for image in sample(21, label)[:30]]) for label in (0, 1)
    )
    # Small shapes look alike at some angle, so the originals reach only 0.83 by this measure.
    assert np.mean(same[:, None] < different) > 0.75


@pytest.mark.parametrize(("task", "least"), [(2, 18), (11, 11)])
def test_label_0_keeps_its_distance(task, least):
    assert min(Shape.gap(*shapes(image)) for image in sample(task, 0)) == least


@pytest.mark.parametrize("label", [0, 1])
def test_what_both_labels_share(label):
    assert all(Shape.holds(*shapes(image)) for image in sample(2, label)[:50])
    assert all(is_square(shapes(image), 10) for image in sample(15, label)[:50])
    assert all(off_line(shapes(image)) < 8 for image in sample(22, label)[:50])


# The shares are those of 1,500 original images each.
@pytest.mark.parametrize(("task", "label", "share"), [(8, 0, 0.17), (13, 0, 0.41), (13, 1, 0.23)])
def test_redraws_bias_nesting_as_in_the_original(task, label, share):
    found = [shapes(draw(task, label, seed)) for seed in range(600)]
    nested = [any(a.holds(b) for a, b in combinations(parts, 2)) for parts in found]
    assert np.mean(nested) == pytest.approx(share, abs=0.07)


def test_task_6_leaks_as_in_the_original():
    def share(label):
        return np.mean([image[117:].any() or image[:, 117:].any() for image in sample(6, label)])

    assert share(0) == 0
    assert share(1) == pytest.approx(0.44, abs=0.1)


@pytest.mark.parametrize("task", TASKS)
def test_format_border_and_ink(task):
    images = np.stack(sample(task, 0) + sample(task, 1))
    assert images.shape[1:] == (128, 128)
    assert images.dtype == np.uint8
    assert ((images == 0) | (images == 255)).all()
    assert not images[:, [0, -1]].any()
    assert not images[:, :, [0, -1]].any()
    assert np.count_nonzero(images) / len(images) == pytest.approx(INK[task - 1], rel=0.04)


@pytest.mark.parametrize("task", TASKS)
def test_ink_and_spread_match_the_originals(task, originals):
    path = originals / "svrt" / f"task-{task:02}.npz"
    with np.load(path) as packed:
        theirs, labels = np.unpackbits(packed["ink"][:800], axis=-1), packed["labels"][:800]
    for label in (0, 1):
        test = ks_2samp(ink_statistics(sample(task, label)), ink_statistics(theirs[labels == label]))
        assert test.pvalue.min() > 1e-5


@pytest.mark.parametrize("task", TASKS)
def test_an_image_is_a_pure_function_of_its_arguments(task):
    for seed in (0, 2**63, 2**64 - 1):
        image = draw(task, 1, seed)
        expected = image.copy()
        image[:] = 7
        draw(task, 0, 5)
        assert np.array_equal(draw(np.int64(task), np.int8(1), np.uint64(seed)), expected)
    assert len({image.tobytes() for image in sample(task, 0) + sample(task, 1)}) == 400


def test_neighbouring_seeds_and_tasks_are_independent():
    ink = np.array([[np.count_nonzero(image) for image in sample(task, 1)] for task in (16, 18)])
    assert abs(np.corrcoef(ink[0, 1:], ink[0, :-1])[0, 1]) < 0.25
    assert abs(np.corrcoef(ink)[0, 1]) < 0.25


def test_global_random_state_is_untouched():
    random.seed(0)
    np.random.seed(0)
    for task in TASKS:
        draw(task, 0, 0)
    assert random.random() == random.Random(0).random()
    assert np.random.random() == np.random.RandomState(0).random()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
def test_a_forked_process_draws_the_same_images():
    arguments = [(task, 1, 3) for task in TASKS]
    expected = [draw(*each) for each in arguments]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.starmap_async(draw, arguments).get(timeout=60), expected)


@pytest.mark.parametrize("arguments", [(0, 0, 0), (24, 0, 0), (1, 2, 0), (1, 0, -1), (1, 0, 2**64)])
def test_arguments_out_of_range_are_refused(arguments):
    with pytest.raises(ValueError, match="not"):
        draw(*arguments)


@pytest.mark.parametrize("reach", [0, 1, 16, 32])
def test_a_halo_is_a_city_block_dilation(reach):
    image = draw(1, 0, 0)
    distance = ndimage.distance_transform_cdt(image == 0, "taxicab")
    assert np.array_equal(halo(image, reach), 255 * (distance <= reach))
