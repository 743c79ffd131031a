"""Image files, upright and in eight bits: as pictures, or as inverted grey drawings."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from PIL import ExifTags, ImageOps

from gap_env.arrays import Array, Image
from gap_env.errors import InputError

MOST_PIXELS = 2**27
LONGEST_SIDE = 2**16
LOSSY = (".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".gif")
"""Suffixes of the formats in which saving may change pixels."""
SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".pbm", ".pgm", ".ppm", ".pnm", *LOSSY)
FULL_WHITE = 2**16 - 1
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_VANISHING = 224  # the level from which a mark hardly shows on white
_SIDEWAYS = (5, 6, 7, 8)  # of the eight EXIF orientations


def read_image(path: Path) -> Image:
    """RGB, (3, height, width), not inverted. Transparency is laid on white, or on black under white marks."""
    return decode(read_bytes(path), path)


def decode(encoded: bytes, origin: str | Path) -> Image:
    """`read_image` for the contents of a file. Errors name `origin`."""
    return with_channels(from_pixels(_pixels(encoded, origin), origin), 3)


def read_planes(path: Path, white: int | None = None) -> Image:
    """As `read_image`, but a grey file keeps its one channel.

    `white` is that of a 16-bit file. By default the file's brightest value tells, as it can in a drawing.
    """
    pixels = read_pixels(path)
    return from_pixels(pixels, path, white or white_for(peak(pixels)) or FULL_WHITE)


def read_pixels(path: Path) -> Array:
    """A file's upright pixels at their own depth, as (height, width) or (height, width, channel)."""
    return _pixels(read_bytes(path), path)


def read_drawing(path: Path) -> Image:
    """A dark-on-light drawing as one inverted grey channel."""
    return ~with_channels(read_planes(path), 1)


def is_lossy(name: str | Path) -> bool:
    """Whether a file of this name may have lost detail when it was saved."""
    return str(name).lower().endswith(LOSSY)


def measure(path: str | Path, content: bytes | None = None) -> tuple[int, int, int]:
    """The height and width of a file's one image when it is upright, and its `peak`.

    Of an 8-bit file, only the header is read. Give its `content` if that has been read already.
    """
    with _opened(path if content is None else io.BytesIO(content), path) as picture:
        # A camera's MPO file is one photo with its previews.
        if getattr(picture, "is_animated", False) and picture.format != "MPO":
            raise InputError(f"{path} has several frames or pages. Save the one that you mean by itself.")
        sideways = _orientation(picture) in _SIDEWAYS and picture.format != "TIFF"  # whose size is upright
        height, width = picture.size if sideways else picture.size[::-1]
        deep = picture.mode[0] == "I" or _has_deep_colour(picture)
    return height, width, peak(read_pixels(Path(path))) if deep else 0


def peak(pixels: Array) -> int:
    """The brightest value of 16-bit pixels, without their alpha. Other depths give 0."""
    if pixels.dtype.name != "uint16":
        return 0
    return int((pixels[..., :-1] if pixels.shape[2:] in ((2,), (4,)) else pixels).max())


def white_for(brightest: int) -> int | None:
    """White in the shallowest of 8, 10, 12, 14 and 16 bits that holds this `peak`, unless that is 0."""
    return next((2**bits - 1 for bits in range(8, 17, 2) if 0 < brightest < 2**bits), None)


def write_image(path: Path, image: Image) -> None:
    """Write a grey or RGB image, channels first, to a PNG file that must not exist yet."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(cv2.imencode(".png", image[::-1].transpose(1, 2, 0))[1].tobytes())


def write_drawing(path: Path, image: Image) -> None:
    """The inverse of `read_drawing`. An inverted RGB image is written in colour."""
    write_image(path, ~image)


def read_bytes(path: str | Path) -> bytes:
    """Return a file's contents. If it cannot be read, raise `InputError` with its name and the reason."""
    try:
        with io.FileIO(path) as file:
            return file.readall()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def with_channels(image: Image, channels: int) -> Image:
    """Grey as RGB, or RGB as grey."""
    if len(image) == channels:
        return image
    if channels == 3:
        return image.repeat(3, 0)
    return np.asarray(cv2.cvtColor(cv2.merge(list(image)), cv2.COLOR_RGB2GRAY)[None], np.uint8)


def require_within_limits(height: int, width: int, origin: str | Path) -> None:
    """Raise `InputError`, naming `origin`, if an image of this size is empty or too large to accept."""
    if not 0 < height * width <= MOST_PIXELS or max(height, width) > LONGEST_SIDE:
        raise InputError(
            f"{origin} is {width:,}×{height:,}. An image may have from 1 to {MOST_PIXELS:,} pixels, "
            f"and {LONGEST_SIDE:,} on a side."
        )


def picture_pixels(picture: PIL.Image.Image, origin: str | Path) -> Array:
    """The upright pixels of a Pillow image of any mode, for `from_pixels`."""
    if _orientation(picture) != 1:
        picture = ImageOps.exif_transpose(picture) or picture
    if picture.mode[0] in "IF":  # Pillow's own conversion would clip these
        pixels = np.asarray(picture)
        return pixels if picture.mode == "F" else _narrowed(pixels, np.uint16, origin)
    mode = ("L" if picture.mode in ("1", "L", "LA") else "RGB") + "A" * picture.has_transparency_data
    return np.asarray(picture if picture.mode == mode else picture.convert(mode))


def from_pixels(pixels: Array, origin: str | Path, white: int = FULL_WHITE) -> Image:
    """One or three planes, from (height, width) or (height, width, channel), with alpha last if any."""
    if pixels.dtype.kind in "fb":
        if not 0 <= pixels.min() <= pixels.max() <= 1:
            raise InputError(
                f"{origin} has values from {pixels.min():g} to {pixels.max():g}, so its white is unknown. "
                "Scale floats to between 0 and 1."
            )
        pixels = np.rint(pixels * np.float32(255)).astype(np.uint8)
    elif pixels.dtype.name == "uint16":
        pixels = _eight_bits(pixels.astype(np.uint16, copy=False), white)
    elif pixels.dtype != np.uint8:
        pixels = _narrowed(pixels, np.uint8, origin)
    planes = [pixels] if pixels.ndim == 2 else list(cv2.split(pixels))
    if len(planes) in (2, 4):
        return _flattened(planes[:-1], planes[-1])
    return np.array(planes, np.uint8)


def _flattened(planes: list[Array], alpha: Array) -> Image:
    """Laid on white, or on black if all that shows is so light that it would vanish on white."""
    on_white: Image = ~np.array([cv2.multiply(~plane, alpha, scale=1 / 255) for plane in planes], np.uint8)
    if on_white.min() < _VANISHING:
        return on_white
    on_black: Image = np.array([cv2.multiply(plane, alpha, scale=1 / 255) for plane in planes])
    return on_black if np.ptp(on_black) > np.ptp(on_white) else on_white


def _eight_bits(pixels: Array, white: int) -> Array:
    narrow = cv2.convertScaleAbs(pixels, alpha=255 / white)
    if pixels.shape[2:] in ((2,), (4,)):  # alpha has the full range, whatever the data's depth
        narrow[..., -1] = np.rint(pixels[..., -1] / 257)
    return narrow


def _narrowed(pixels: Array, dtype: type[np.uint8 | np.uint16], origin: str | Path) -> Array:
    narrow = pixels.astype(dtype)
    if (narrow != pixels).any():
        raise InputError(
            f"{origin} has values from {pixels.min()} to {pixels.max()}, so its white is unknown. "
            f"Scale them to between 0 and {np.iinfo(dtype).max}."
        )
    return narrow


def _pixels(encoded: bytes, origin: str | Path) -> Array:
    with _opened(io.BytesIO(encoded), origin) as picture:
        # Benchmarks come as plain files, which OpenCV decodes in three quarters of the time.
        plain = picture.format == "PNG" and picture.mode in ("L", "RGB") and not picture.info
        direct = plain or _has_deep_colour(picture)
        pixels = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_UNCHANGED) if direct else None
        if pixels is None:
            return picture_pixels(picture, origin)
    if pixels.ndim == 2:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


def _has_deep_colour(picture: PIL.Image.Image) -> bool:
    """Whether an upright file has 16-bit colour, of which Pillow would keep only the upper eight bits."""
    tiles = getattr(picture, "tile", None)
    if picture.format not in ("PNG", "TIFF") or picture.mode not in ("RGB", "RGBA") or not tiles:
        return False
    return ";16" in str(tiles[0][3]) and _orientation(picture) == 1


def _orientation(picture: PIL.Image.Image) -> int:
    # PNG's own `getexif` decodes every pixel, in search of a tag that the format wants before them.
    return int(PIL.Image.Image.getexif(picture).get(ExifTags.Base.Orientation) or 1)


@contextmanager
def _opened(file: str | Path | io.BytesIO, origin: str | Path) -> Iterator[PIL.Image.Image]:
    """With its header read and its size checked. Damage that shows inside the block is reported too."""
    try:
        # Pillow warns of flawed metadata, and of sizes that are within our limit.
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(file, formats=_FORMATS) as picture:
            require_within_limits(picture.height, picture.width, origin)
            yield picture
    except InputError:
        raise
    except PIL.Image.DecompressionBombError as error:
        raise InputError(f"{origin} is too large. An image may have {MOST_PIXELS:,} pixels.") from error
    except (OSError, ValueError, SyntaxError, TypeError, EOFError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or not an image"
        raise InputError(f"Cannot read the image {origin}: {cause}.") from error
