import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest

from gap_env import InputError
from gap_env.datasets.images import measure, read_drawing, read_image

COLOUR = np.array([[(255, 0, 0), (0, 160, 0), (0, 0, 255)], [(0, 0, 0), (255, 255, 255), (90, 90, 90)]], "u1")
COLOUR = COLOUR.repeat(16, 0).repeat(16, 1)
GREY = COLOUR[..., 1]
picture = PIL.Image.fromarray


def error(path, expected):
    image = read_image(path).transpose(1, 2, 0)
    assert measure(path)[:2] == image.shape[:2] == expected.shape[:2]
    return np.abs(image - np.atleast_3d(expected).astype(int)).mean()


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [(suffix, "RGB") for suffix in ("png", "JPG", "bmp", "tiff", "webp")]
    + [(suffix, "P") for suffix in ("png", "bmp", "tif", "gif")]
    + [(suffix, "RGBA") for suffix in ("png", "bmp", "tif", "webp")]
    + [("jpeg", "CMYK"), ("tif", "CMYK")],
)
def test_formats_and_modes_give_the_same_picture(tmp_path, suffix, mode):
    path = tmp_path / f"größe 写真.{suffix}"
    converted = picture(COLOUR).convert(mode, palette=PIL.Image.Palette.ADAPTIVE)
    lossy = suffix.lower().startswith("jp")
    converted.save(path, **({"quality": 100, "subsampling": 0} if lossy else {"lossless": True}))
    assert error(path, COLOUR) <= lossy


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_deep_pixels_are_scaled_and_not_clipped(tmp_path, suffix):
    for pixels in (GREY, COLOUR):
        cv2.imwrite(str(path := tmp_path / f"a.{suffix}"), np.atleast_3d(pixels)[..., ::-1] * np.uint16(257))
        assert error(path, pixels) == 0
    for pixels in ((GREY * np.uint16(257)).astype(">u2"), GREY / np.float32(255)):
        picture(pixels).save(path := tmp_path / "b.tif")
        assert error(path, GREY) == 0


@pytest.mark.parametrize(
    ("ink", "alpha", "stroke", "ground"),
    [(255, 255, 255, 0), (240, 255, 240, 0), (255, 0, 255, 255), (0, 20, 235, 255), (200, 255, 200, 255)],
)
def test_strokes_on_a_clear_ground_stay_visible(tmp_path, ink, alpha, stroke, ground):
    pixels = np.zeros((8, 8, 4), np.uint8)
    pixels[3] = ink, ink, ink, alpha
    picture(pixels).save(tmp_path / "strokes.png")
    image = read_image(tmp_path / "strokes.png")
    assert (image[:, 3] == stroke).all() and (image[:, 4:] == ground).all()


def test_transparency_is_laid_on_white(tmp_path):
    picture(np.dstack([0 * GREY, ~GREY])).save(path := tmp_path / "a.png")
    assert error(path, GREY) == 0
    assert np.array_equal(read_drawing(path)[0], ~GREY)
    for mode in ("L", "P"):
        picture(GREY).convert(mode).save(path, transparency=90)
        assert error(path, np.where(GREY == 90, 255, GREY)) == 0


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize(
    ("orientation", "stored"), [(3, np.rot90(GREY, 2)), (5, GREY.T), (6, np.rot90(GREY))], ids=["3", "5", "6"]
)
def test_exif_orientation_is_applied_once(tmp_path, suffix, orientation, stored):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    picture(stored).save(path := tmp_path / f"a.{suffix}", exif=exif, lossless=True)
    assert error(path, GREY) < 1


def test_a_bad_file_is_named_with_its_cause(tmp_path):
    picture(COLOUR).save(tmp_path / "whole.png")
    whole = (tmp_path / "whole.png").read_bytes()
    (tmp_path / "cut.png").write_bytes(whole[:70])
    (tmp_path / "empty.jpg").touch()
    picture(GREY * np.float32(3)).save(tmp_path / "bright.tif")
    picture(GREY).save(tmp_path / "pages.tif", save_all=True, append_images=[picture(~GREY)])
    for side in (12_000, 50_000):
        header = b"IHDR" + struct.pack(">II", side, side) + whole[24:29]
        (tmp_path / f"{side}.png").write_bytes(
            whole[:12] + header + zlib.crc32(header).to_bytes(4) + whole[33:]
        )
    for name, cause in {
        "cut.png": "damaged",
        "empty.jpg": "damaged",
        "absent.png": "No such file",
        "bright.tif": "white is unknown",
        "pages.tif": "several frames",
        "12000.png": "134,217,728 pixels",
        "50000.png": "134,217,728 pixels",
    }.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            measure(tmp_path / name), read_image(tmp_path / name)
