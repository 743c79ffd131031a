import cv2
import numpy as np
import pytest
from scipy import ndimage

import equations
from gap_env.errors import InputError
from gap_env.perception.coordinates import to_locations
from gap_env.perception.sensors import SENSORS, Crop, LogPolar, LogPolarFine, MultiScale, log_polar_fine
from pictures import IMAGES, drawing, noise

IMAGES = {**IMAGES, "large noise": noise(3, 300, 270)}


def fixations(image):
    _, height, width = image.shape
    inside = np.random.default_rng(0).integers(0, (width, height), (3, 2))
    return np.array([(0, 0), (width - 1, 0), (0, height - 1), (width - 1, height - 1), *inside])


def check(sensor, image, pixels, expected, atol):
    glimpses = sensor.glimpse(image, to_locations(pixels, *image.shape[1:]))
    assert glimpses.shape[1:] == sensor.shape(len(image))
    assert 0 <= glimpses.min() <= glimpses.max() <= 1
    np.testing.assert_allclose(glimpses, [expected(x, y) for x, y in pixels], atol=atol)


@pytest.mark.parametrize("image", IMAGES.values(), ids=list(IMAGES))
class TestAgainstEquations:
    def test_crop(self, image):
        check(
            Crop(),
            image,
            fixations(image),
            lambda x, y: equations.multi_scale(image, x, y, [15], False),
            1e-6,
        )

    @pytest.mark.parametrize(
        ("regions", "normalise"), [((15, 30, 45), False), ((15, 60, 120), True), ((240, 270), False)]
    )
    def test_multi_scale(self, image, regions, normalise):
        def expected(x, y):
            return equations.multi_scale(image, x, y, regions, normalise)

        check(MultiScale(regions, normalise=normalise), image, fixations(image), expected, 1e-6)

    def test_log_polar(self, image):
        flags = cv2.WARP_POLAR_LOG | cv2.INTER_NEAREST | cv2.WARP_FILL_OUTLIERS

        def expected(x, y):
            return [
                cv2.warpPolar(p, (21, 21), (float(x), float(y)), 48, flags) for p in equations.blurred(image)
            ]

        check(LogPolar(), image, fixations(image), expected, 0.51 / 255)

    def test_log_polar_fine(self, image):
        pixels = np.concatenate([fixations(image), fixations(image)[3:] * 0.77])
        check(LogPolarFine(), image, pixels, lambda x, y: equations.log_polar_fine(image, x, y), 1e-4)


FINE = [LogPolarFine(inner=2, outer=64), LogPolarFine(5, 4, 0.7, 19), LogPolarFine(1, 2, 1, 3)]


def cell_means(sensor, image, locations):
    """`LogPolarFine` by its definition, for any settings: shift the image, then average over each cell."""
    within = (np.arange(12) + 0.5) / 12 - 0.5
    angles = (np.arange(sensor.angles)[:, None, None, None] + within[:, None]) * 2 * np.pi / sensor.angles
    rings = (np.arange(sensor.rings)[:, None, None] + within) / (sensor.rings - 1)
    radii = sensor.inner * (sensor.outer / sensor.inner) ** rings
    glimpses = []
    for x, y in (locations.astype(float) + 1) / 2 * (np.array(image.shape[:0:-1]) - 1):
        points = [radii * np.sin(angles) + int(y) + 2, radii * np.cos(angles) + int(x) + 2]
        planes = [ndimage.shift(np.pad(p / 255, 2), (int(y) - y, int(x) - x), order=1) for p in image]
        glimpses.append([ndimage.map_coordinates(p, points, order=1).mean((2, 3)) for p in planes])
    return np.array(glimpses)


def anywhere(count):
    inside = np.random.default_rng(0).uniform(-1, 1, (count, 2))
    return np.array([(-1, -1), (1, 1), (1, -0.3), (0.3, -1), (0, 0), *inside], np.float32)


@pytest.fixture(params=["scatter", "gather"])
def either_path(request, monkeypatch):
    """Send every fine glimpse one way, whatever its ink."""
    tables = log_polar_fine._scatter_tables

    def forced(sensor):
        reach, _, *rest = tables(sensor)
        return reach, (2 * reach + 1) ** 2 if request.param == "scatter" else 0, *rest

    monkeypatch.setattr(log_polar_fine, "_scatter_tables", forced)


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("sensor", FINE, ids=str)
class TestBothFinePaths:
    @pytest.mark.parametrize(
        "shape", [(3, 128, 128), (1, 200, 171), (2, 40, 17), (4, 9, 16), (7, 5, 33), (1, 1, 50), (3, 50, 1)]
    )
    def test_cells_hold_their_means(self, sensor, shape):
        image, locations = noise(*shape), anywhere(4)
        expected = cell_means(sensor, image, locations)
        np.testing.assert_allclose(sensor.glimpse(image, locations), expected, rtol=0, atol=1e-5)

    def test_blank_cells_are_exactly_zero(self, sensor):
        image, locations = np.full((3, 65, 65), 255, np.uint8), anywhere(4)
        image[:, :40, :40] = image[1] = 0
        glimpses, blank = sensor.glimpse(image, locations), cell_means(sensor, image, locations) == 0
        assert not glimpses[blank].any()
        assert glimpses.max() <= 1


@pytest.mark.parametrize("sensor", FINE, ids=str)
def test_a_fine_glimpse_has_the_same_bits_in_any_batch(sensor):
    mixed = np.concatenate([drawing(2, 90, 90), noise(1, 90, 90)])
    images = [noise(3, 128, 128), drawing(3, 100, 70), noise(3, 50, 61), mixed]
    retinas, sizes = np.zeros((4, 3, 130, 136), np.uint8), np.array([image.shape[1:] for image in images])
    for retina, image in zip(retinas, images, strict=True):
        retina[:, : image.shape[1], : image.shape[2]] = image
    rng = np.random.default_rng(0)
    repeats = rng.integers(1, 4, 60)
    panels, locations = rng.integers(-1, 4, 60).repeat(repeats), anywhere(55).repeat(repeats, 0)
    out = np.full((len(panels), *sensor.shape(3)), np.nan, np.float32)
    sensor.read(retinas, sizes, panels, locations, out)
    for glimpse, panel, location in zip(out, panels, locations, strict=True):
        alone = sensor.glimpse(images[panel], location[None])[0] if panel >= 0 else 0
        np.testing.assert_array_equal(glimpse, alone)


def test_only_dense_windows_are_gathered(monkeypatch):
    gathered = []
    monkeypatch.setattr(log_polar_fine, "gather", lambda *arguments: gathered.extend(arguments[4]))
    image = np.concatenate([drawing(1, 128, 200), noise(1, 128, 200)], axis=2)
    FINE[0].glimpse(image, np.array([(-0.7, 0), (0.7, 0), (-0.9, 0.5)]))
    assert gathered == [1]


@pytest.mark.parametrize("size", [(128, 128), (90, 300), (400, 31)])
def test_coverage_is_the_glimpse_of_a_white_image(size):
    sensor, locations = FINE[0], anywhere(8)
    coverage = sensor.coverage(np.tile(size, (len(locations), 1)), locations)
    white = cell_means(sensor, np.full((1, *size), 255), locations)[:, 0]
    assert coverage.dtype == np.float32
    assert 0 <= coverage.min() <= coverage.max() <= 1
    np.testing.assert_allclose(coverage, white, rtol=0, atol=0.07)
    # Only a few cells around each corner may be approximate.
    assert (abs(coverage - white) > 1e-5).mean() < 0.03


def test_coverage_is_exact_away_from_corners():
    sensor, sizes = FINE[0], np.array([(300, 200), (40, 301), (300, 300)])
    locations = np.array([(-0.87, 0.1), (0.05, 0.3), (0.1, 0.1)], np.float32)
    for coverage, size, location in zip(sensor.coverage(sizes, locations), sizes, locations, strict=True):
        white = cell_means(sensor, np.full((1, *size), 255), location[None])[0, 0]
        np.testing.assert_allclose(coverage, white, rtol=0, atol=1e-5)
        assert not coverage[white == 0].any()


def test_coverage_needs_a_size_for_each_location():
    with pytest.raises(InputError, match="must both be"):
        LogPolarFine().coverage(np.array([(9, 9)]), anywhere(1))


def test_a_quarter_turn_shifts_the_fine_glimpse():
    image = noise(1, 101, 101)
    upright, turned = (
        LogPolarFine().glimpse(i, np.zeros((1, 2))) for i in (image, np.rot90(image, -1, (1, 2)))
    )
    np.testing.assert_allclose(np.roll(upright, 8, axis=2), turned, atol=1e-5)


@pytest.mark.parametrize("name", SENSORS)
def test_sensors_keep_to_the_papers_budget(name):
    assert np.prod(SENSORS[name]().shape(1)) <= 675


def test_impossible_settings_are_refused():
    with pytest.raises(InputError, match="multiples of 15"):
        MultiScale((15, 40))
    with pytest.raises(InputError, match="inner < outer"):
        LogPolarFine(inner=70)
