import numpy as np
import pytest

import equations
from gap_env.perception.coordinates import to_locations
from gap_env.perception.saliency import ErrorNeurons
from gap_env.perception.scanpath import Inhibition, winner_take_all
from pictures import IMAGES


@pytest.mark.parametrize("name", IMAGES)
@pytest.mark.parametrize(
    "settings",
    [(True, "zero", "min"), (True, "edge", "mean"), (False, "edge", "min"), (False, "zero", "mean")],
)
def test_error_neurons_follow_the_equation(name, settings):
    expected = equations.error_neurons(IMAGES[name], *settings)
    np.testing.assert_allclose(ErrorNeurons(*settings)(IMAGES[name]), expected, rtol=1e-4, atol=1e-6)


def test_corners_are_salient_and_straight_edges_are_not():
    image = np.zeros((1, 60, 60), np.uint8)
    image[:, 10:50, 10:50] = 255
    saliency = ErrorNeurons()(image)
    assert saliency[10, 10] > 0
    assert saliency[10, 30] == 0


@pytest.mark.parametrize("name", IMAGES)
@pytest.mark.parametrize("inhibition", [Inhibition(), Inhibition(5), Inhibition(7.44, soft=112.5)])
def test_winner_take_all_follows_the_equation(name, inhibition):
    saliency = ErrorNeurons()(IMAGES[name])
    expected = equations.scanpath(saliency, 25, inhibition.radius, inhibition.soft)
    locations, _ = winner_take_all(saliency, 25, inhibition)
    np.testing.assert_array_equal(locations, to_locations(expected, *saliency.shape))


def test_ties_go_to_the_nearest_and_an_empty_map_to_the_corner():
    saliency = np.zeros((41, 41), np.float32)
    saliency[[0, 30, 20], [0, 30, 10]] = 1
    locations, strengths = winner_take_all(saliency, 4, Inhibition())
    np.testing.assert_allclose(locations, [[0.5, 0.5], [-0.5, 0], [-1, -1], [1, 1]])
    assert strengths.tolist() == [1, 1, 1, 0]
