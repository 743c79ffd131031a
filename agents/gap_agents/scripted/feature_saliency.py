"""Error neurons on the features of a pretrained network ("Mind the GAP", Appendix E)."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import torch

from gap_env.arrays import Floats, Image
from gap_env.errors import InputError
from gap_env.perception.saliency import error_neurons

MODEL = "resnet18.a1_in1k"
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]  # of ImageNet, as is the deviation
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]
# Feature i is centred on pixel 2 i. Resizing would shift the map by half a pixel.
_DOUBLE = np.array([[2.0, 0, 0], [0, 2.0, 0]])


@dataclass(frozen=True)
class FeatureErrorNeurons:
    """Error neurons on the first layer of an ImageNet ResNet-18, whose weights download on first use."""

    def __call__(self, image: Image) -> Floats:
        colours = (image / np.float32(255) - _MEAN) / _DEVIATION  # grey broadcasts to three channels
        layer = _first_layer()
        with torch.inference_mode():
            features = layer(torch.from_numpy(colours)[None])[0].numpy()
        size = image.shape[2], image.shape[1]
        saliency = cv2.warpAffine(error_neurons(features), _DOUBLE, size, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(saliency, np.float32)


@cache
def _first_layer() -> torch.nn.Module:
    try:
        import timm
    except ImportError as error:
        raise InputError("Saliency on ResNet features needs timm: pip install timm.") from error
    try:
        with torch.random.fork_rng(devices=[]):  # building a model draws from the caller's random stream
            network = timm.create_model(MODEL, pretrained=True)
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot load the weights of timm/{MODEL} from Hugging Face: {error}") from error
    convolution, norm, activation = map(network.get_submodule, ("conv1", "bn1", "act1"))
    assert isinstance(convolution, torch.nn.Conv2d)
    convolution.padding_mode = "replicate"  # zeros would make the image's own corners salient
    return torch.nn.Sequential(convolution, norm, activation).eval()
