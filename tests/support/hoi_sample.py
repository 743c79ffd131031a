"""A tiny made-up release in the format of Bongard-HOI. In a positive, a figure stands on a block."""

import json
from pathlib import Path
from random import Random

import cv2
import numpy as np

PROBLEMS = 8
SPLITS = ["train"] + [
    f"{part}_{thing}_obj_{act}_act"
    for part in ("val", "test")
    for thing in ("seen", "unseen")
    for act in ("seen", "unseen")
]
FOLDERS = (
    "./hake_images_20190730",
    "hcvrd",
    "./hico_20160224_det/images/train2015",
    "./openimages/images",
    "./pic/image/train",
    "./vcoco/val2014",
)
_POOL = 12
"""Photos of each label in a split, which its problems draw from."""


def write(root: Path) -> Path:
    """Returns the folder to pass as `data`."""
    (root / "bongard_hoi_release").mkdir(parents=True)
    for split in SPLITS:
        random = Random(split)
        pools = [[_photo(root, f"{split}_{k}", rides, random) for k in range(_POOL)] for rides in (1, 0)]
        problems = [[*(random.sample(pool, 7) for pool in pools), "ride++block"] for _ in range(PROBLEMS)]
        (root / "bongard_hoi_release" / f"bongard_hoi_{split}.json").write_text(json.dumps(problems))
    return root


def _photo(root, name, rides, random):
    """Write one, and return its record."""
    folder, width, height = random.choice(FOLDERS), random.randrange(88, 120), random.randrange(88, 120)
    photo = np.full((height, width, 3), [random.randrange(200, 250) for _ in range(3)], np.uint8)
    x, y = random.randrange(42, 52), random.randrange(54, 62)
    block = [x, y, x + 24, y + 16]
    person = [x + 7, y - 32, x + 17, y] if rides else [x - 22, y - 16, x - 12, y + 16]
    cv2.rectangle(photo, block[:2], block[2:], [random.randrange(200) for _ in range(3)], -1)
    cv2.rectangle(photo, (person[0], person[1] + 11), person[2:], (60, 50, 40), -1)
    cv2.circle(photo, (person[0] + 5, person[1] + 5), 5, (60, 50, 40), -1, cv2.LINE_AA)
    path = f"{folder}/{name}_{rides}.jpg"
    (root / "hake/images" / folder).mkdir(parents=True, exist_ok=True)
    (root / "hake/images" / path).write_bytes(cv2.imencode(".jpg", photo)[1].tobytes())
    scale = 1.6 if "openimages" in folder else 1
    return {
        "im_path": path,
        "crop_bbox": [int(edge / scale) for edge in (8, 8, width - 4, height - 4)],
        "sub_bbox": [int((edge - 8) / scale) for edge in person],
        "obj_bbox": [int((edge - 8) / scale) for edge in block],
        "sub_class": "person",
        "obj_class": "block",
        "act_class": "ride" if rides else "no_interaction",
        "sub_id": -1,
        "obj_id": -1,
        "act_id": -1,
    }
