"""A run's record of the images that it was trained and validated on."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gap_env import Dataset, InputError
from gap_env.arrays import Array
from gap_env.datasets import seen
from gap_env.datasets.folder.catalogue import first_alike
from gap_env.datasets.seen import Seen, Subset
from gap_env.datasets.validation import read_problem
from gap_env.errors import InputWarning
from gap_env.messages import progress_bar, show_data, tell
from gap_env.outputs import write_whole
from gap_reasoners.storage import runs
from gap_reasoners.storage.schema import Mismatch, check

IMAGES = "images.safetensors"
_UNBOUNDED_SAMPLE_SIZE = 1_000
"""The least number of an unbounded training split's first problems that are recorded."""


def survey(training: Dataset, validation: Dataset, folder: str | Path | None) -> tuple[Seen | None, Dataset]:
    """Say what is trained on, and read a user's problems once, which also names any damaged file.

    Returns their record, and `validation` without its copies of training problems. A built-in generator
    needs no record, since its splits never overlap.
    """
    show_data({"train": training, "val": validation}, folder)
    if training.disjoint_splits and validation.disjoint_splits:
        return None, validation
    if not training.asks and (question := read_problem(training, 0).question):
        raise InputError(
            f"{training.origin(0)} has the question {question!r:.60}, which training would ignore. Set "
            "asks = True on the dataset."
        )
    sample_size = max(_UNBOUNDED_SAMPLE_SIZE, validation.size or 0)
    with progress_bar(transient=True) as bar:
        trained, held_out = (
            seen.fingerprints(data, bar.track(range(data.size or sample_size), description="Reading"))
            for data in (training, validation)
        )
    prints = np.concatenate([trained, held_out])
    originals = first_alike(prints["digest"])
    # A generator's labels may be noisy, or depend on the order of the panels, which a digest ignores.
    for clash in np.flatnonzero(training.stored & (prints["kind"] != prints["kind"][originals]))[:1]:
        first, second = (
            training.origin(k) if k < len(trained) else validation.origin(k - len(trained))
            for k in (int(originals[clash]), int(clash))
        )
        raise InputError(f"{first} and {second} are the same image, in two classes. Remove one.")
    known = Seen(trained)
    if not len(kept := np.flatnonzero([each not in known for each in held_out])):
        advice = "" if folder else " Give a separate val, or make the loader follow request.split."
        raise InputError(
            f"{validation.origin(0)} and every other validation image is a training image too.{advice}"
        )
    record = Seen(np.concatenate([trained, held_out[kept]]), training.settled, training.collection)
    validation = Subset(validation, kept, len(held_out) - len(kept))
    if validation.left_out:
        tell(f"Left out of val, as copies of training images: {validation.left_out:,}.")
    return record, validation


def merged(*records: Seen | None) -> Seen | None:
    """Join the records of seen problems, or return `None` if there are none. The first gives the options."""
    if not (present := [record for record in records if record]):
        return None
    return Seen(
        np.concatenate([record.prints for record in present]), present[0].options, present[0].collection
    )


def entry(record: Seen | None) -> dict[str, Any]:
    """Return the part of a run's settings that describes a record, so that `--resume` refuses other data."""
    if record is None:
        return {}
    described = {
        "count": len(record.prints),
        "options": dict(record.options),
        "collection": record.collection,
    }
    return {"images": described | {"contents": seen.checksum(record.prints)}}


def write(folder: Path, records: dict[str, Seen | None]) -> None:
    """Store the record of each environment that has one. A format 1 run has no place for it."""
    tensors = {env: torch.from_numpy(each.prints.view(np.uint8)) for env, each in records.items() if each}
    if tensors and runs.read_settings(folder)["format"] == 1:
        notice = f"The run {folder} has no record of its training images, so a change in them goes unnoticed."
        warnings.warn(notice, InputWarning, stacklevel=1)
    elif tensors and not (folder / IMAGES).exists():
        write_whole(folder / IMAGES, runs.encode(tensors))


def read(folder: Path, env: str, settings: dict[str, Any]) -> Seen | None:
    """Load what a run has seen of `env`, or return `None` if its `settings` hold no `entry` for that."""
    if "images" not in settings:
        return None
    described = settings["images"]
    with runs.damage(folder):
        check(described, {"options": dict[str, Any], "collection": str | None, "contents": str}, "images")
        stored = runs.read_tensors(folder / IMAGES) if (folder / IMAGES).is_file() else {}
        prints = _prints(stored[env].numpy()) if env in stored else None
        if prints is None or seen.checksum(prints) != described["contents"]:
            raise Mismatch(f"its {IMAGES} is missing, or is another run's")
    return Seen(prints, described["options"], described["collection"])


def _prints(stored: Array) -> Array | None:
    whole = stored.nbytes % seen.FINGERPRINT.itemsize == 0
    return np.frombuffer(stored.tobytes(), seen.FINGERPRINT) if whole else None
