"""The 100 glyphs, as inverted 32×32 tiles: drawn from a font, or read from the original files."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from gap_env.arrays import Image
from gap_env.datasets.images import read_drawing
from gap_env.errors import InputError, require_folder

COUNT = 100
SIDE = 32

# The original symbols in their order, with stand-ins at 19, 41, 61, 72 and 88 for those that the font lacks.
_SYMBOLS = (
    "♨☯⚙☭☊♔&⚠♛✖☜⚑¶☈⚖➡<♭✉⚓∅❀@☰∏€≠¢☸⬇♠♫⚄☺⬣⌁$©●☂♮♀✂☘§♻⚚↺♜▲"
    "♘✓♥☞☾▰⬟❜⚛☄✈⌘∂⚱∫⬅☁⬆¥⚗♯☗Ω⚔☢⚘♝◆⌫☃✎∑∀☠☟★☎☀♃∞∈∪+?~■☮%>✆"  # noqa: RUF001
)
_LAYOUTS = f"K.png or resizedcroppedK.npy, for K from 0 to {COUNT - 1}"


def stretch(glyph: Image) -> Image:
    """The paper's tile: the ink's box and a margin of one pixel, stretched to a square by way of 48×48."""
    x, y, width, height = cv2.boundingRect(glyph)
    tile = glyph[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
    for side in (48, SIDE):
        rows, columns = ((2 * np.arange(side) + 1) * length // (2 * side) for length in tile.shape)
        tile = tile[np.ix_(rows, columns)]
    return tile


@cache
def font_glyphs() -> Image:
    """Draw the default glyphs, (glyph, row, column), from DejaVu Sans, which matplotlib ships."""
    import matplotlib
    from PIL import ImageFont

    # Drawing large and shrinking keeps the font's hinting out of the result.
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    font = ImageFont.truetype(path, 192, layout_engine=ImageFont.Layout.BASIC)
    tiles = []
    for symbol in _SYMBOLS:
        mask = font.getmask(symbol)
        large = np.frombuffer(bytes(mask), np.uint8).reshape(mask.size[::-1])
        x, y, width, height = cv2.boundingRect(large)
        scale = (SIDE - 2) / max(width, height)
        size = round(width * scale), round(height * scale)
        small = cv2.resize(large[y : y + height, x : x + width], size, interpolation=cv2.INTER_AREA)
        tiles.append(stretch(np.pad(np.asarray(small, np.uint8), 1)))
    return np.stack(tiles)


def read_glyphs(root: Path) -> Image:
    """Read the glyphs from `root` or its folder `imgs`. Stretched .npy tiles are preferred to pictures."""
    require_folder("glyph", root)
    for folder in (root, root / "imgs"):
        for name, read in (("resizedcropped{}.npy", _read_tile), ("{}.png", _read_picture)):
            paths = [folder / name.format(k) for k in range(COUNT)]
            if any(path.exists() for path in paths):
                return _distinct([read(path) for path in paths], paths)
    raise InputError(f"{root} holds no ART glyphs. Expected {_LAYOUTS}.")


def _read_picture(path: Path) -> Image:
    return stretch(read_drawing(path)[0])


def _read_tile(path: Path) -> Image:
    try:
        with path.open("rb") as file:
            tile = np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the glyph {path}: {error}") from error
    if tile.shape != (SIDE, SIDE) or tile.dtype != np.uint8:
        raise InputError(f"{path} is {tile.dtype} {tile.shape}, and a glyph is uint8 {(SIDE, SIDE)}.")
    return np.asarray(255 - tile, np.uint8)


def _distinct(tiles: list[Image], paths: list[Path]) -> Image:
    """A blank or repeated glyph would make labels wrong."""
    seen: dict[bytes, Path] = {}
    for tile, path in zip(tiles, paths, strict=True):
        if not tile.any():
            raise InputError(f"The glyph {path} is blank.")
        if (first := seen.setdefault(tile.tobytes(), path)) != path:
            raise InputError(f"The glyphs {first} and {path} are the same.")
    return np.stack(tiles)
