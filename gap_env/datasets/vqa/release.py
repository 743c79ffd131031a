"""The files of VQAv2, nested as in the official repository or flat.

[Questions/]v2_OpenEnded_mscoco_SUBSET_questions.json
[Annotations/]v2_mscoco_SUBSET_annotations.json
[Images/][mscoco/][SUBSET/]COCO_SUBSET_000000000123.jpg
"""

import json
import sys
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from gap_env.datasets.base import Dataset
from gap_env.datasets.images import write_image
from gap_env.datasets.photos import read_json
from gap_env.datasets.stored import exporting
from gap_env.datasets.vqa.base import GENERATED, Entry, Vqa
from gap_env.errors import InputError

SUBSETS = {"train": "train2014", "val": "heldout", "test": "val2014"}
"""The answers to test2015 are not public, so val2014 is the test. Only an export has `heldout`."""
QUESTIONS = "v2_OpenEnded_mscoco_{}_questions.json"

_ANNOTATIONS = "v2_mscoco_{}_annotations.json"
_OURS = "gap-env-generated"
"""The `data_type` that keeps exported generated questions under their own task."""


class Subset(NamedTuple):
    """The questions of one subset, such as train2014, and whether gap-env generated them."""

    entries: list[Entry]
    generated: bool


def find_questions(root: Path, subset: str) -> Path | None:
    """Return the file of a subset's questions, in `root` or its Questions folder, or `None`."""
    return _find(root, "Questions", QUESTIONS.format(subset))


def find_photo(root: Path, subset: str, image_id: int) -> Path:
    """Return a photo's path in any of the usual layouts under `root`, or raise `InputError`."""
    stem = _stem(subset, image_id)
    for folder in ("Images/mscoco", "", "Images", "images", "mscoco"):
        for name in (f"{subset}/{stem}.jpg", f"{subset}/{stem}.png", f"{stem}.jpg"):
            if (path := root / folder / name).is_file():
                return path
    raise InputError(
        f"{root} lacks the photo {stem}.jpg. Unpack COCO's {subset}.zip there, or in its Images/mscoco."
    )


def read_subset(root: Path, subset: str) -> Subset:
    """Read a subset's questions and annotations from `root`, or raise `InputError`. The result is cached."""
    name = _ANNOTATIONS.format(subset)
    questions, annotations = find_questions(root, subset), _find(root, "Annotations", name)
    if questions is None or annotations is None:
        raise InputError(f"{root} lacks {name if questions else QUESTIONS.format(subset)}.")
    return _read(questions, annotations, tuple(path.stat().st_mtime_ns for path in (questions, annotations)))


def export(dataset: Dataset, split: str, root: Path) -> None:
    """Write a finite split under `root` in the flat layout, with PNG images that read back unchanged."""
    assert isinstance(dataset, Vqa)
    subset = SUBSETS.get(split, SUBSETS["train"])
    paths = [root / name.format(subset) for name in (QUESTIONS, _ANNOTATIONS)]
    with exporting(dataset, [*paths, root / subset]) as indices:
        entries = [dataset.entry(index) for index in indices]
        for image_id, index in {entry.image_id: index for index, entry in enumerate(entries)}.items():
            write_image(root / subset / f"{_stem(subset, image_id)}.png", dataset.image(index))
        header = {"data_type": _OURS if dataset.tasks[0] == GENERATED else "mscoco", "data_subtype": subset}
        for path, key, record in zip(paths, ("questions", "annotations"), (_asked, _answered), strict=True):
            path.write_text(
                json.dumps(header | {key: [record(entry) for entry in entries]}), encoding="utf-8"
            )


def _asked(entry: Entry) -> dict[str, Any]:
    return {"question_id": entry.question_id, "image_id": entry.image_id, "question": entry.question}


def _answered(entry: Entry) -> dict[str, Any]:
    return {key: value for key, value in entry._asdict().items() if key != "question"} | {
        "multiple_choice_answer": Counter(entry.answers).most_common(1)[0][0],
        "answers": [{"answer": answer, "answer_id": k + 1} for k, answer in enumerate(entry.answers)],
    }


def _stem(subset: str, image_id: int) -> str:
    return f"COCO_{subset}_{image_id:012}"


def _find(root: Path, folder: str, name: str) -> Path | None:
    paths = (root / name, root / folder / name, root / folder.lower() / name)
    return next((path for path in paths if path.is_file()), None)


@lru_cache(maxsize=len(SUBSETS))  # training loads its files three times, and they take many seconds
def _read(questions: Path, annotations: Path, _modified: tuple[int, ...]) -> Subset:
    asked, answered = _contents(questions, "questions"), _contents(annotations, "annotations")
    by_id = {record["question_id"]: record for record in answered["annotations"]}
    entries = []
    for record in asked["questions"]:
        number, image_id, question = (record.get(key) for key in ("question_id", "image_id", "question"))
        if not (isinstance(image_id, int) and isinstance(question, str)):
            raise InputError(f"Question {number} of {questions} needs a whole image_id and a question.")
        annotation = by_id.get(number, {})
        answers = annotation.get("answers")
        if not (isinstance(answers, list) and answers and all(isinstance(each, str) for each in answers)):
            raise InputError(f"{annotations} has no list of text answers to question {number}.")
        types = (sys.intern(str(annotation.get(key, "unknown"))) for key in ("question_type", "answer_type"))
        entries.append(Entry(number, image_id, question, tuple(answers), *types))
    return Subset(entries, asked.get("data_type") == _OURS)


def _contents(path: Path, key: str) -> Any:
    contents = read_json(path, _slim)
    records = contents.get(key) if isinstance(contents, dict) else None
    if not isinstance(records, list) or not records:
        raise InputError(f"Cannot read {path}: it has no list of {key}.")
    seen = set()
    for place, record in enumerate(records):
        if not (isinstance(record, dict) and isinstance(record.get("question_id"), int)):
            raise InputError(f"Cannot read {path}: entry {place} has no whole question_id.")
        if record["question_id"] in seen:
            raise InputError(f"Cannot read {path}: it has question {record['question_id']} twice.")
        seen.add(record["question_id"])
    return contents


def _slim(record: dict[str, Any]) -> Any:
    answer = record.get("answer")
    return sys.intern(answer) if isinstance(answer, str) and "question_id" not in record else record
