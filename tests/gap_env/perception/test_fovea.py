"""The fovea, the retinal periphery and saccades."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import gap_agents
from fakes import SVRT
from gap_env import Dataset, InputError, Problem, Task, make_setting
from gap_env.env import GlimpseEnv
from gap_env.perception import retina
from gap_env.perception.sensors import LogPolarFine

GENERATED = ["SVRT", "SVRT-OOD", "ART", "CLEVR-ART", "RAVEN", "CVR", "BongardLOGO", "VQA", "CoPhy"]


class Squares(Dataset):
    """One problem, with a small square on each panel."""

    tasks = (Task("Squares", "any", ("no", "yes")),)
    size = 1

    def __init__(self, *centres, shape=(128, 128), level=255, background=0):
        self.shape = (len(centres), 1, *shape)
        self.panels = np.full(self.shape, background, np.uint8)
        half = max(shape) // 32
        for panel, centre in zip(self.panels, centres, strict=True):
            x, y = np.rint((np.array(centre) + 1) / 2 * (np.array(shape[::-1]) - 1)).astype(int)
            panel[0, y - half : y + half, x - half : x + half] = level

    def problem(self, index):
        return Problem(list(self.panels), 0)


@pytest.mark.parametrize("fovea", [4, 13, 20.5, 45])
@pytest.mark.parametrize("density", [0.01, 1])
def test_fovea_reads_no_pixel_beyond_its_radius(fovea, density):
    rng = np.random.default_rng(0)
    image = (rng.integers(1, 256, (3, 128, 128)) * (rng.random((128, 128)) < density)).astype(np.uint8)
    sensor, (rows, columns) = LogPolarFine(fovea=fovea), np.mgrid[:128, :128]
    for location in rng.uniform(-1, 1, (10, 1, 2)).astype(np.float32):
        x, y = (location[0] + 1) * 63.5
        masked = image * (np.hypot(columns - x, rows - y) <= fovea)
        np.testing.assert_allclose(
            sensor.glimpse(image, location), sensor.glimpse(masked, location), atol=1e-5
        )


def test_fovea_keeps_the_glimpse_shape_and_its_inner_rings():
    image, centre = (
        np.random.default_rng(0).integers(256, size=(1, 128, 128), dtype=np.uint8),
        np.zeros((1, 2)),
    )
    limited, unlimited = (LogPolarFine(fovea=fovea).glimpse(image, centre) for fovea in (21, None))
    np.testing.assert_allclose(limited[..., :13], unlimited[..., :13], atol=1e-5)
    assert limited.shape == unlimited.shape and not limited[..., 14:].any()
    white = LogPolarFine(fovea=21).glimpse(np.full_like(image, 255), centre)[:, 0]
    np.testing.assert_allclose(
        LogPolarFine(fovea=21).coverage(np.array([[128, 128]]), centre), white, atol=1e-4
    )


@pytest.mark.parametrize("name", GENERATED)
def test_generated_datasets_default_to_a_fovea_and_the_retinal_periphery(name):
    setting, unrewarded = (
        make_setting(f"GAP-{name}-v0", reasoner=reasoner) for reasoner in ("shipped", None)
    )
    assert setting.fovea / max(setting.dataset.shape[2:]) == pytest.approx(0.16, abs=0.005)
    assert setting.sensor == unrewarded.sensor and setting.periphery == unrewarded.periphery == "retinal"


def test_fovea_none_restores_the_unlimited_sensor_without_a_periphery():
    setting = make_setting(SVRT, fovea=None)
    assert setting.sensor == LogPolarFine() and setting.periphery is None
    assert make_setting(SVRT, sensor=LogPolarFine()).fovea is None
    assert "periphery" not in gym.make(SVRT, periphery=None, reasoner=None).observation_space.spaces


@pytest.mark.parametrize("fovea", [0, -5, 3, float("nan"), float("inf"), True, "wide"])
def test_fovea_rejects_invalid_radii(fovea):
    with pytest.raises(InputError, match="fovea must be a radius of at least 4 pixels"):
        make_setting(SVRT, fovea=fovea, reasoner=None)


def test_fovea_rejects_other_sensors():
    assert make_setting(SVRT, sensor="crop", reasoner=None).periphery is None
    with pytest.raises(InputError, match="needs the sensor 'log-polar-fine'"):
        make_setting(SVRT, sensor="crop", fovea=20, reasoner=None)


@pytest.mark.parametrize("shape", [(128, 128), (90, 200), (1100, 1100)])
@pytest.mark.parametrize("style", [{}, {"level": 6}, {"level": 100, "background": 120}])
def test_saccades_to_the_brightest_cell_reach_the_object(shape, style):
    env = GlimpseEnv(Squares((0.7, -0.5), shape=shape, **style), actions="saccade", glimpses=2)
    observation, _ = env.reset()
    assert observation["periphery"].shape == (1, 16, 9) and observation["periphery"].max() == pytest.approx(1)
    observation, *_ = env.step(observation["periphery"].argmax())
    assert observation["location"] == pytest.approx([0.7, -0.5], abs=0.2)
    assert observation["periphery"][0, :, 3:].max() < 0.2


def test_retinal_periphery_reaches_the_opposite_corner():
    env = GlimpseEnv(Squares((0.9, 0.9)), glimpses=2)
    env.reset()
    periphery = env.step([-1, -1])[0]["periphery"][0]
    assert np.unravel_index(periphery.argmax(), periphery.shape) == (2, retina.RINGS - 1)


def test_retinal_periphery_and_saccades_start_from_the_centre_of_each_panel():
    env = GlimpseEnv(Squares((0.6, 0), (0.6, 0)), actions="saccade", glimpses=1)
    first, _ = env.reset()
    second, *_ = env.step(first["periphery"].argmax())
    np.testing.assert_array_equal(first["periphery"], second["periphery"])
    last, *_ = env.step(second["periphery"].argmax())
    np.testing.assert_array_equal(last["location"], second["location"])


def test_retinal_periphery_of_a_blank_panel_is_zero():
    assert not GlimpseEnv(Squares((0, 0), level=90, background=90)).reset()[0]["periphery"].any()


def test_saccade_masks_rule_out_cells_outside_the_panel():
    env = GlimpseEnv(Squares((0, 0)), actions="saccade", stop=True)
    env.reset()
    masks = env.action_masks()
    assert masks[-1] and masks[:-1].tolist() == (np.abs(retina.CELL_OFFSETS) <= 1).all(1).tolist()


def test_saccades_agree_between_single_vector_and_sb3_environments():
    arguments = {"actions": "saccade", "glimpses": 3, "reasoner": None}
    single, vector = gym.make(SVRT, **arguments), gym.make_vec(SVRT, 2, **arguments)
    check_env(single.unwrapped, skip_render_check=True)
    adapter = gap_agents.make_vec_env(SVRT, 2, seed=0, **arguments)
    single.reset(seed=0), vector.reset(seed=0), adapter.reset()
    for action in (23, 100):
        expected = single.step(action)[0]
        for observations in (vector.step(np.array([action, 0]))[0], adapter.step(np.array([action, 0]))[0]):
            for key, value in expected.items():
                np.testing.assert_array_equal(observations[key][0], value)
