import cv2
import numpy as np
import pytest

from gap_agents import CentresAgent, GridAgent, RandomAgent, SaliencyAgent
from gap_agents.scripted.finders import finder_for
from gap_agents.scripted.finders.contours import outlines
from gap_agents.scripted.patches import PatchAgent, SnappedAgent
from gap_env.agent import NO_IMAGE
from gap_env.datasets import load_dataset


def boxes(*corners):
    canvas = np.zeros((128, 128), np.uint8)
    for left, top, right, bottom in corners:
        cv2.rectangle(canvas, (left, top), (right, bottom), 255)
    return canvas[None]


def test_centroids_are_sub_pixel_largest_first_and_ignore_nesting():
    image = boxes((20, 20, 31, 30), (10, 10, 90, 71), (100, 100, 115, 120))
    np.testing.assert_allclose(outlines(image), [(50, 40.5), (107.5, 110), (25.5, 25)])


def test_touching_figures_count_apart():
    np.testing.assert_allclose(outlines(boxes((10, 10, 40, 40), (40, 20, 60, 30))), [(25, 25), (50, 25)])


@pytest.mark.parametrize("env", ["GAP-ART-v0", "GAP-CLEVR-ART-v0"])
def test_each_object_gets_one_centre(env):
    data = load_dataset(env, "rmts")
    assert np.mean([len(finder_for(data)(data.problem(i).panels[0])) == 4 for i in range(50)]) > 0.85


def test_centres_come_first_then_the_papers_fixations():
    image = boxes((10, 10, 40, 40), (80, 90, 100, 100))
    plan = CentresAgent().plan(image, 6)
    np.testing.assert_allclose((plan[:2] + 1) * 63.5, [(25, 25), (90, 95)], atol=1e-4)
    np.testing.assert_array_equal(plan[2:], SaliencyAgent().plan(image, 4))
    assert CentresAgent().plan(image, 1).shape == (1, 2)
    assert CentresAgent().plan(boxes(), 2).tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize("glimpses", [1, 2, 5, 15, 16, 35])
def test_the_grid_spreads_any_budget_evenly(glimpses):
    plan = GridAgent().plan(NO_IMAGE, glimpses)
    assert len(np.unique(plan, axis=0)) == glimpses
    assert np.abs(plan.mean(0)).max() < 0.15


def test_random_depends_on_its_seed():
    first, again, other = (RandomAgent(seed).plan(NO_IMAGE, 4) for seed in (0, 0, 1))
    assert (first == again).all() and (first != other).all()


def test_patches_cover_a_vit_grid_or_every_position():
    assert (
        np.unique(np.rint((PatchAgent(128, 128).plan(NO_IMAGE, 12_996) + 1) * 63.5), axis=0)
        == np.argwhere(np.ones((114, 114))) + 7
    ).all()
    image = boxes((10, 10, 40, 40))
    snapped, lattice = SnappedAgent().plan(image, 4), PatchAgent(128, 128).plan(NO_IMAGE, 64)
    assert set(map(tuple, snapped)) <= set(map(tuple, lattice))
    assert 0 < np.abs(snapped - SaliencyAgent().plan(image, 4)).max() * 63.5 < 8.1
