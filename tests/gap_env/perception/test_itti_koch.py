import cv2
import numpy as np
import pytest

from gap_env.perception.itti_koch import IttiKoch
from pictures import IMAGES, noise

CENTRES = [(x, y) for x in range(16, 128, 32) for y in range(16, 128, 32)]


def disc(colour):
    return lambda canvas, x, y: cv2.circle(canvas, (x, y), 5, colour, -1)


def bar(dx, dy):
    return lambda canvas, x, y: cv2.line(canvas, (x - dx, y - dy), (x + dx, y + dy), (255, 255, 255), 2)


@pytest.mark.parametrize(
    "image", [*IMAGES.values(), noise(3, 1, 1), noise(3, 1, 50), noise(3, 99, 201)[:, ::-1]]
)
def test_any_image_gives_a_map(image):
    saliency = IttiKoch()(image)
    assert (saliency.shape, saliency.dtype, saliency.flags.c_contiguous) == (
        image.shape[1:],
        np.float32,
        True,
    )
    assert np.isfinite(saliency).all()
    assert saliency.min() >= 0


@pytest.mark.parametrize("colour", [(0,), (77,), (200, 30, 90)])
def test_nothing_stands_out_of_a_uniform_image(colour):
    assert not IttiKoch()(np.tile(np.array(colour, np.uint8)[:, None, None], (1, 128, 128))).any()


@pytest.mark.parametrize("odd", [(48, 80), (80, 48)])
@pytest.mark.parametrize(
    ("usual", "unusual"),
    [
        (disc((90, 90, 90)), disc((255, 255, 255))),
        (disc((120, 120, 120)), disc((240, 60, 60))),
        (bar(0, 8), bar(8, 0)),
    ],
    ids=["intensity", "colour", "orientation"],
)
def test_the_odd_one_pops_out(usual, unusual, odd):
    canvas = np.full((128, 128, 3), 40, np.uint8)
    for centre in CENTRES:
        (unusual if centre == odd else usual)(canvas, *centre)
    peak = cv2.minMaxLoc(IttiKoch()(canvas.transpose(2, 0, 1)))[3]
    assert np.abs(np.subtract(peak, odd)).max() <= 3


def test_twins_are_both_salient():
    canvas = np.zeros((129, 129), np.uint8)
    for x in (32, 96):
        disc(255)(canvas, x, 64)
    saliency = IttiKoch()(canvas[None])
    assert min(saliency[64, 32], saliency[64, 96]) > 0.9 * saliency.max() > 0.1
