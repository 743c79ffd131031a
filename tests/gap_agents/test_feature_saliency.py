import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch

from gap_agents.scripted import feature_saliency
from gap_agents.scripted.feature_saliency import FeatureErrorNeurons
from gap_env.errors import InputError
from gap_env.perception.saliency import ErrorNeurons, error_neurons
from pictures import IMAGES


@pytest.fixture
def saliency():
    return FeatureErrorNeurons()


def offline(*args, **kwargs):
    raise OSError("offline")


@pytest.mark.parametrize(
    ("timm", "cause"),
    [(None, "pip install timm"), (SimpleNamespace(create_model=offline), "weights.*offline")],
)
def test_what_is_missing_is_named(timm, cause, monkeypatch):
    feature_saliency._first_layer.cache_clear()
    monkeypatch.setitem(sys.modules, "timm", timm)
    with pytest.raises(InputError, match=cause):
        FeatureErrorNeurons()(IMAGES["tiny"])


@pytest.mark.parametrize("name", IMAGES)
def test_float_planes_give_the_map_of_the_image(name):
    expected = ErrorNeurons(blur=False, border="edge")(IMAGES[name])
    np.testing.assert_allclose(error_neurons(IMAGES[name] / np.float32(255)), expected, rtol=1e-4, atol=1e-6)


def test_loading_leaves_the_random_stream_alone(saliency):
    feature_saliency._first_layer.cache_clear()
    state = torch.get_rng_state()
    saliency(IMAGES["tiny"])
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    "image", [*IMAGES.values(), IMAGES["tiny"][:, :1, :1], IMAGES["colour noise"][:, ::-1]]
)
def test_any_image_gives_a_map(saliency, image):
    values = saliency(image)
    assert (values.shape, values.dtype, values.flags.c_contiguous) == (image.shape[1:], np.float32, True)
    assert np.isfinite(values).all()
    assert values.min() >= 0


def test_only_the_object_is_salient(saliency):
    image = np.full((3, 96, 128), 150, np.uint8)
    image[0, 28:33, 88:93] = 255
    values = saliency(image)
    assert np.abs(np.subtract(cv2.minMaxLoc(values)[3], (90, 30))).max() <= 4
    assert values[:, :64].max() < 1e-6 * values.max()
