"""Names of classes, splits and files, as people spell them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache

SPLITS = ("train", "val", "test")
TRAIN, VAL, TEST = range(3)
UNASSIGNED = -1
_SPELLINGS = (
    dict.fromkeys(("train", "training", "trainval", "trn"), TRAIN)
    | dict.fromkeys(("val", "valid", "validation", "validate", "dev"), VAL)
    | dict.fromkeys(("test", "testing", "eval", "evaluation", "holdout", "heldout", "tst"), TEST)
)
_FILLER = re.compile(r"(?:dataset|data|set|split|images|image|imgs|img|files|samples)$")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\xad")) | {0: " "}
_SHOWN = 20


def folded(name: str) -> str:
    """Return a form of a name for comparing, which ignores case, spacing and how accents are encoded."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def class_name(label: object) -> str:
    """Return a label as a class's name, in which 1.0 and 1.00e+00 become 1, and 1 000 becomes 1000."""
    name = " ".join(unicodedata.normalize("NFC", str(label)).translate(_INVISIBLE).split())
    number = unicodedata.normalize("NFKC", name) if name.replace(".", "").isdecimal() else name
    if re.fullmatch(r"-?\d(\.\d+)?[eE][-+]\d\d", number):
        return f"{Decimal(number).normalize():f}"
    if re.fullmatch(r"[1-9]\d{0,2}( \d{3})+", number):
        return number.replace(" ", "")
    return re.sub(r"^(-?\d+)\.0+$", r"\1", number)


def in_order(name: str) -> tuple[bool, int, str]:
    """A sort key under which classes that are numbered from 0 keep their numbers."""
    return not name.isdecimal(), len(name) * name.isdecimal(), folded(name)


def words(name: str) -> list[str]:
    """The words of a name in lower case, without numbers and fillers: `TrainingSet_2017` has `training`."""
    found = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return [word for each in found if (word := _FILLER.sub("", each))]


@lru_cache(maxsize=1024)
def split_named(name: str) -> int:
    """The split of a name that means nothing else, such as `val`, `training_set` or `train2017`."""
    return _SPELLINGS.get("".join(words(name)), UNASSIGNED)


@lru_cache(maxsize=1024)
def split_mentioned(name: str) -> int:
    """Return the one split that a name mentions, as in `seg_train` or `bullet_train`, or `UNASSIGNED`."""
    splits = {_SPELLINGS[word] for word in words(name) if word in _SPELLINGS}
    return splits.pop() if len(splits) == 1 else split_named(name)


def told_apart(splits: dict[str, int]) -> dict[str, int]:
    """Correct the splits of sibling names: beside a `test`, and with no val, `eval` is the val split."""
    evals = [
        name for name, split in splits.items() if split == TEST and {"eval", "evaluation"} & {*words(name)}
    ]
    if VAL in splits.values() or len(evals) == list(splits.values()).count(TEST):
        return splits
    return splits | dict.fromkeys(evals, VAL)


def listed(names: Iterable[str], most: int = _SHOWN) -> str:
    """The first few names with commas, and how many more there are."""
    every: Sequence[str] = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")
