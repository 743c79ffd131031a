"""Which split a puzzle belongs to. No seed enters, so that no run can test on another's training concepts."""

from collections.abc import Sequence

from gap_env.datasets.base import stable_seed

TESTS = {"test_ff": "ff", "test_bd": "bd", "test_hd_comb": "hd", "test_hd_novel": "hd"}
"""The official test splits, and the task of each."""
NOVEL = "has_eight_straight_lines"

_PUZZLES = {"val": 300, "test_ff": 600, "test_bd": 480, "test_hd_comb": 400, "test_hd_novel": 320}
_LONGEST = 9
_ONE_IN = 9
"""The share of pairs that is held out for testing, and of the remaining puzzles for validation."""


def official_splits(task: str, split: str) -> list[str]:
    """Return the release's names for a task's split. "test" stands for all of the task's test splits."""
    return [name for name, owner in TESTS.items() if owner == task] if split == "test" else [split]


def official_count(task: str, split: str) -> int:
    """Return how many puzzles of a task the release has in a validation or test split."""
    return sum(_PUZZLES[name] for name in official_splits(task, split))


def held_out(task: str, concept: Sequence[str]) -> str | None:
    """The test split that a concept is kept for, if any."""
    if task == "ff":
        return "test_ff" if sum(map(int, concept)) == _LONGEST else None
    if NOVEL in concept:
        return "test_hd_novel"
    if len(concept) == 2 and stable_seed("pair", *sorted(concept)) % _ONE_IN == 0:
        return "test_bd" if task == "bd" else "test_hd_comb"
    return None


def may_hold(splits: Sequence[str], task: str, concept: Sequence[str]) -> bool:
    """Return whether a task's puzzles about `concept` can fall into these official splits."""
    test = held_out(task, concept)
    return test in splits if test else splits[0] not in TESTS


def split_of(task: str, concept: Sequence[str], identity: str) -> str:
    """Puzzles of equal `identity` are never divided between training and validation."""
    return held_out(task, concept) or ("train" if stable_seed("val", identity) % _ONE_IN else "val")
