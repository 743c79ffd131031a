import cv2
import numpy as np
import pytest

from gap_agents.scripted.finders.contours import blobs
from gap_env.perception.coordinates import to_locations
from gap_env.perception.sensors import LogPolarFine
from gap_reasoners.engineered.relations import POLAR
from gap_reasoners.engineered.relations.base import GlimpseLayout, Glimpses
from gap_reasoners.engineered.relations.turns import Turns

FORM = np.array([10, 6 + 7j, -2 + 4j, -9 + 6j, -7 - 5j, 1 - 10j])


def features(name, image, points, sensor=None):
    sensor, where = sensor or LogPolarFine(), to_locations(np.array(points, float), 128, 128)
    layout = GlimpseLayout(sensor.shape(len(image)), len(image), sensor.radii.astype(np.float32))
    relation, count = POLAR[name](layout), len(points)
    nodes = np.full((1, count, relation.node_width), np.nan, np.float32)
    pairs = np.full((1, count, count, relation.pair_width + 2), np.nan, np.float32)
    seen = Glimpses(layout, sensor.glimpse(image, where)[None], where[None], np.ones((1, count), bool))
    relation.fill(seen, nodes, pairs, 1)
    assert np.isnan(pairs[..., [0, -1]]).all()
    return nodes[0], pairs[0, ..., 1:-1]


def drawn(*outlines, fill=None):
    image = np.zeros((128, 128), np.uint8)
    for outline in outlines:
        points = [(np.stack([outline.real, outline.imag], 1) * 16).round().astype(np.int32)]
        if fill is not None:
            cv2.fillPoly(image, points, fill, shift=4)
        cv2.polylines(image, points, True, 255, 1, cv2.LINE_AA, 4)
    return image[None]


@pytest.mark.parametrize("name", POLAR)
@pytest.mark.parametrize("level", [0, 255, None])
def test_a_relation_fills_its_own_features_with_finite_numbers(name, level):
    image = np.random.default_rng(0).integers(256, size=(3, 128, 128), dtype=np.uint8)
    nodes, pairs = features(
        name, image if level is None else np.full_like(image, level), [(0, 0), (60, 70), (60, 70)]
    )
    assert np.isfinite(nodes).all() and np.isfinite(pairs).all()


def test_turns_recognise_a_copy_a_mirror_image_and_their_turns():
    figure, other = np.random.default_rng(0).normal(size=(2, 3, 32))
    mirrored = figure[:, (16 - np.arange(32)) % 32]
    signals = np.stack(
        [figure, 2 * figure, mirrored, np.roll(figure, 5, 1), np.roll(mirrored, -9, 1), other], 1
    )
    cosines = np.empty((1, 6, 6, 4), np.float32)
    Turns(32, np.array([[0, 3]]))(signals[None].astype(np.float32), cosines)
    expected = [[1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]]
    assert (cosines[0, 0, 1:] > 0.99).tolist() == expected
    np.testing.assert_array_equal(cosines[0], cosines[0].swapaxes(0, 1))


def test_a_figure_matches_its_scaled_and_turned_copy_beside_a_neighbour():
    other = np.array([10, 9j, -10 + 9j, -3, -4 - 10j])
    image = drawn(FORM + 30 + 30j, 2 * np.exp(1j) * FORM + 85 + 85j, other + 62 + 30j)
    best_turn = features("figure", image, [(30, 30), (85, 85), (62, 30)])[1][0, :, 2]
    assert best_turn[1] > 1.5 > 0.8 > best_turn[2]


@pytest.mark.parametrize(("width", "copy"), [(30, True), (32, False)])
def test_copies_tell_a_near_copy_from_an_exact_one_that_is_close_by(width, copy):
    image = np.zeros((1, 128, 128), np.uint8)
    cv2.rectangle(image[0], (20, 20, 30, 50), 255)
    cv2.rectangle(image[0], (54, 37, width, 50), 255)
    mismatch = features("copies", image, blobs(image))[1][0, 1, 0]
    assert mismatch < -1.9 if copy else mismatch > 0


@pytest.mark.parametrize("sides", [3, 4, 5, 6])
@pytest.mark.parametrize("fill", [0, 140, 255])
def test_edges_give_a_polygons_grey_and_its_number_of_sides(sides, fill):
    image = drawn(40 * np.exp(2j * np.pi * np.arange(sides) / sides + 0.3j) + 64 + 64j, fill=fill)
    (nodes,), _ = features("edges", image, [(64, 64)], LogPolarFine(24, 28, 2.5, 74))
    assert nodes[2:8].argmax() + 1 == sides
    assert (nodes[-1] + 2) / 4 == pytest.approx(fill / 255, abs=0.01)


def test_silhouettes_part_hue_from_size_on_an_unevenly_lit_ground():
    image = np.tile(np.linspace(80, 170, 128, dtype=np.uint8)[:, None, None], (1, 128, 3))
    discs = [((32, 32), 9, (200, 40, 40)), ((96, 90), 9, (100, 20, 20)), ((96, 32), 9, (40, 40, 200))]
    discs.append(((32, 90), 14, (200, 40, 40)))
    for centre, radius, colour in discs:
        cv2.circle(image, centre, radius, colour, -1)
    centres = [centre for centre, *_ in discs]
    pairs = features("silhouette", image.transpose(2, 0, 1), centres, LogPolarFine(24, 20, 2, 30))[1]
    assert (pairs[0, 1:, :2] == 2).tolist() == [[False, False], [True, False], [False, True]]
