"""A saliency map of your own: a difference of Gaussians, which favours blobs.

gap-env evaluate GAP-SVRT-v0 --import own_saliency.py --agent blobs
gap-env train-agent GAP-SVRT-v0 --import own_saliency.py --saliency blobs --out runs/on-blobs
"""

import numpy as np
from scipy.ndimage import gaussian_filter

import gap_env


def blobs(image):
    grey = image.mean(0)  # from uint8 (channel, height, width)
    return np.abs(gaussian_filter(grey, 3) - gaussian_filter(grey, 8))


gap_env.register_saliency("blobs", blobs)
