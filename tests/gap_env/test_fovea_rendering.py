"""The fovea, the retinal periphery and priority maps, in frames and scanpath sheets."""

import cv2
import numpy as np
import pytest

from fakes import SVRT, Ragged, Recorder, Still
from gap_env import Agent, make_agent, make_setting
from gap_env.env import GlimpseEnv
from gap_env.perception import retina
from gap_env.perception.coordinates import to_locations
from gap_env.perception.projection import project, unwarp
from gap_env.perception.sensors import SENSORS, LogPolarFine
from gap_env.rendering import Viewer, canvas, frame, scanpath_sheet
from gap_env.rendering.films import step_through
from gap_env.rendering.observations import MAX_CONTRAST, NO_CONTRAST, render_periphery
from gap_env.rendering.plots import plot_scanpaths
from gap_env.rendering.scene import capture
from pictures import noise

LAYOUT = frame._SINGLE


def crop(rgb, rect):
    return rgb[rect.top : rect.bottom, rect.left : rect.right]


def compute_distances(shape, x, y):
    ys, xs = np.indices(shape)
    return np.hypot(xs - x, ys - y)


def make_env(image, *actions, **arguments):
    env = GlimpseEnv(Still(image), "rgb_array", reasoner=None, glimpses=4, **arguments)
    env.reset()
    for action in actions:
        env.step(action)
    return env


@pytest.mark.parametrize("channel_count", [1, 3])
@pytest.mark.parametrize("side", [128, 512])
def test_project_restores_a_uniform_image_up_to_the_fovea_and_the_border(side, channel_count):
    sensor = LogPolarFine(inner=side / 64, outer=side / 2, fovea=side * 21 / 128)
    image = np.full((channel_count, side, side), 153, np.uint8)
    pixels = np.array([[0.6 * side, 0.55 * side], [2, 3]])
    projection = project(sensor, sensor.glimpse(image, to_locations(pixels, side, side)), pixels, image.shape)
    is_seen = np.any([compute_distances((side, side), *pixel) <= sensor.fovea for pixel in pixels], 0)
    assert np.isnan(projection[:, ~is_seen]).all()
    np.testing.assert_allclose(projection[:, is_seen], 0.6, atol=0.01)


@pytest.mark.parametrize(("fovea", "radius"), [(13, 13), (21, 21), (None, 69.8), (500, 69.8)])
def test_unwarp_keeps_the_geometry_and_colors_of_the_image(fovea, radius):
    sensor, image = LogPolarFine(fovea=fovea), np.full((3, 161, 161), 102, np.uint8)
    image[0, :80, 81:] = 255
    planes = unwarp(sensor, sensor.glimpse(image, np.zeros((1, 2)))[0], 3, 200)
    assert sensor.footprint(0, 0)[0].radius == pytest.approx(radius, abs=0.1)
    is_inside = compute_distances((200, 200), 99.5, 99.5) <= 100
    assert np.array_equal(np.isfinite(planes[0]), is_inside)
    np.testing.assert_allclose(planes[1:, is_inside], 0.4, atol=0.01)
    np.testing.assert_allclose(
        planes[0, [32, 32, 167, 167], [167, 32, 32, 167]], [1, 0.4, 0.4, 0.4], atol=0.01
    )


def test_fovea_view_depends_only_on_pixels_inside_the_fovea():
    image, other = noise(3, 128, 128), noise(3, 128, 128, seed=1)
    is_inside = compute_distances((128, 128), 63.5, 63.5) <= 21
    original, changed_outside, changed_inside = (
        crop(make_env(pixels, [0, 0], fovea=21).render(), LAYOUT.fovea)
        for pixels in (image, np.where(is_inside, image, other), np.where(is_inside, other, image))
    )
    assert np.array_equal(original, changed_outside)
    assert (original != changed_inside).any(2).mean() > 0.6


@pytest.mark.parametrize(("side", "fovea"), [(128, 21), (256, 30), (512, 84)])
def test_frame_outlines_the_last_fovea_and_shades_what_no_fovea_covered(side, fovea):
    locations, zoom = np.array([[-0.5, -0.5], [0.5, 0.25]]), 512 / side
    image, sensor = np.full((3, side, side), 200, np.uint8), LogPolarFine.from_side(side)
    env = make_env(image, *locations, sensor=sensor, fovea=fovea)
    panel = crop(env.render(), frame.IMAGE).astype(int)
    first, last = (
        compute_distances((512, 512), *pixel) - fovea * zoom
        for pixel in ((locations + 1) / 2 * (side - 1) + 0.5) * zoom - 0.5
    )
    is_outline = (np.abs(panel - canvas.FOCUS).max(2) < 40) & (last > 10 - fovea * zoom)
    assert is_outline.sum() > 200 and np.abs(last[is_outline]).max() < 2.5
    is_unshaded, distances = (panel == 200).all(2), np.minimum(first, last)
    assert is_unshaded[distances < -4].mean() > 0.9 and not is_unshaded[distances > 4].any()


@pytest.mark.parametrize("fovea", [10, None])
def test_scanpath_sheets_shade_only_with_a_fovea(fovea):
    env = make_env(np.full((3, 64, 128), 200, np.uint8), [-0.5, 0], fovea=fovea)
    figure = plot_scanpaths(env.setting, [0], env.episodes.scanpaths, ["title"])
    is_unshaded = (np.asarray(figure.axes[0].images[0].get_array()) == 200).all(2)
    assert np.array_equal(is_unshaded, compute_distances((64, 128), 31.75, 31.5) <= (fovea or np.inf))
    sheet = scanpath_sheet(env.episodes, 256)[12 + 64 :, 12:]
    assert (sheet[64, 52] == 200).all() and (sheet[20, 180] == 200).all() == (fovea is None)


def test_periphery_view_shows_the_observation_at_every_step_of_several_panels():
    env = GlimpseEnv(Ragged(), reasoner=None, fovea=8, actions="saccade")
    observation, _ = env.reset(options={"index": 1})
    checked_count = 0
    for action in [3, 40, 77, 111, 13, 58, 95, 130]:
        scene = capture(env.episodes, 0)
        rgb = render_periphery(scene.panels[scene.next_panel], 512)
        targets = observation["location"] * observation["scanpath"][0, 2] + retina.CELL_OFFSETS
        is_visible = (np.abs(targets) < 0.95).all(1)
        xs, ys = ((targets[is_visible] + 1) / 2 * rgb.shape[1::-1]).astype(int).T
        values = (rgb[ys, xs] - np.array(NO_CONTRAST)) / np.subtract(MAX_CONTRAST, NO_CONTRAST)
        np.testing.assert_allclose(values, observation["periphery"].reshape(3, -1).T[is_visible], atol=0.01)
        checked_count += (values > 0.1).sum()
        observation = env.step(action)[0]
    assert checked_count > 200


def test_frame_draws_the_periphery_only_if_it_is_observed_and_marks_saccade_targets():
    image = np.zeros((1, 128, 128), np.uint8)
    retinal, absent, saccade = (
        crop(make_env(image, **arguments).render(), LAYOUT.periphery)
        for arguments in ({}, {"periphery": None}, {"actions": "saccade"})
    )
    assert (retinal == NO_CONTRAST).all(2).mean() > 0.7 and not (absent == NO_CONTRAST).all(2).any()
    marker_count = cv2.connectedComponents((retinal != saccade).any(2).astype(np.uint8))[0] - 1
    assert marker_count == (np.abs(retina.CELL_OFFSETS) <= 1).all(1).sum()


@pytest.mark.parametrize("sensor", SENSORS)
def test_last_glimpse_is_drawn_large_without_a_fovea(sensor):
    image = np.zeros((3, 160, 160), np.uint8)
    image[0] = 255
    view = crop(make_env(image, [0, 0], sensor=sensor, fovea=None).render(), LAYOUT.fovea).astype(int)
    assert (np.abs(view - (255, 0, 0)).max(2) < 8).mean() > 0.5


def test_priority_map_of_the_learned_agent_is_drawn_in_image_space():
    setting = make_setting(SVRT, split="test", reasoner=None, glimpses=2)
    initial, moment, _ = step_through(setting, "learned", make_agent("learned", setting), [0])
    assert initial.priority.shape == moment.priority.shape == (64, 64) and not initial.priority.any()
    scene = capture(make_env(np.zeros((1, 128, 128), np.uint8)).episodes, 0)
    heat = crop(frame.draw(scene, "learned", moment.priority).pixels(), LAYOUT.survey).sum(2, np.float32)
    heat = cv2.resize(heat, (64, 64), interpolation=cv2.INTER_AREA)
    assert np.corrcoef(heat.ravel(), moment.priority.ravel() ** 0.4)[0, 1] > 0.9


class PanelMarkingAgent(Agent):
    """Its priority map has one peak, in the column whose index is that of the panel."""

    def choose(self, observations):
        self.panel_index = int(observations["progress"][0, 1] * 4)
        return np.full((1, 2), 0.9)

    @property
    def priority_map(self):
        return np.eye(1, 16, self.panel_index, np.float32).reshape(1, 4, 4)


def test_priority_map_belongs_to_the_drawn_panel_when_a_choice_ends_the_episode():
    reasoner = Recorder()
    reasoner.believe = lambda sequence: np.tile([0.8, 0.1, 0.1], (len(sequence.task), 1))
    setting = make_setting(Ragged(), reasoner=reasoner, glimpses=1)
    moments = list(step_through(setting, "marker", PanelMarkingAgent(), [1]))
    assert [moment.priority.argmax() for moment in moments[1:]] == [0, 1, 2, 1]
    rgb = Viewer("rgb_array").render(moments[-1].episodes, 0, "marker", moments[-1].priority)
    is_peak = (crop(rgb, frame._BLOCKS.image) >= (240, 230, 0)).all(2)
    is_peak &= (crop(rgb, frame._BLOCKS.image) != canvas.PAGE).any(2)
    assert 0.25 < np.median(is_peak[:116].nonzero()[1]) / frame._BLOCKS.image.w < 0.5
