"""A yardstick for GAP-Folder-v0: logistic regression on the default backbone's features of whole photographs.

python benchmarks/whole_image.py TRAINING_FOLDER TEST_FOLDER
"""

from pathlib import Path

import numpy as np
import timm
import torch
import tyro
from PIL import Image
from sklearn.linear_model import LogisticRegression

from gap_env.datasets import load_dataset
from gap_reasoners.architectures import Pretrained


@torch.no_grad()
def main(training: Path, test: Path, /) -> None:
    """Train on the split that `gap-env train` would, and score all of `test`, with the same classes."""
    model = timm.create_model(
        Pretrained.backbone.removeprefix("timm/"), pretrained=True, num_classes=0
    ).eval()
    config = timm.data.resolve_model_data_config(model)
    transform = timm.data.create_transform(**config)

    def features(folder: Path, split: str):
        data = load_dataset("GAP-Folder-v0", None, split, folder)
        problems = [data.problem(index) for index in range(data.size)]
        images = (Image.fromarray(each.panels[0].transpose(1, 2, 0)) for each in problems)
        return np.array([model(transform(each)[None])[0] for each in images]), [p.label for p in problems]

    classifier = LogisticRegression(max_iter=1_000).fit(*features(training, "train"))
    accuracy = classifier.score(*features(test, "all"))
    print(f"{100 * accuracy:.1f}%, from images of {config['input_size'][1:]} pixels")


if __name__ == "__main__":
    tyro.cli(main)
