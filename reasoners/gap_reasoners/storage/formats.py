"""The versions of a run folder, and what brings an earlier one up to date when it is read.

Format 2 added checksums, the record of the images that a run has seen, and more of how they were read.
The model that format 1 calls "relational" is now "engineered".
Format 3 added frozen models' revisions,
the fovea, the retinal periphery and the width of the object encoder's locator. It also
records the problems of custom datasets, and the names of their options that cannot be stored.
"""

from typing import Any

from gap_env.datasets.images import FULL_WHITE

FORMAT = 3
_ADDED_IN_2 = (
    *("checksum", "images", "collection", "contents", "sides", "level", "objects"),
    *("longest", "reuse", "damage"),
)
_OFF = (
    *("clutter", "cluttered", "stop", "stops", "cost", "belief", "sees_belief"),
    *("other_foveas", "portable", "also", "start", "binary_loss", "dropout", "side", "pair_width"),
)
_LOCATOR_WIDTH_IN_2 = 96
_RENAMED_IN_2 = (("model", "relational", "engineered"), ("model", None, "engineered"))


def upgraded(settings: dict[str, Any]) -> dict[str, Any]:
    """A run's settings, with what earlier versions left unsaid or named otherwise as it is today.

    Their only head for numbers made four tracks, and a search called its flags a lesson. Their Abstractor and
    Transformer were not yet those of the authors' code, and are now the `legacy` ones.
    """

    def upgrade(value: Any) -> Any:
        if isinstance(value, list):
            return [upgrade(each) for each in value]
        if not isinstance(value, dict):
            return value
        changed = {key: upgrade(each) for key, each in value.items()}
        if "standard_contents" in value:  # which only those two cores have
            return {"legacy": True} | changed
        if value.get("name") == "objects" and "relations" in value:
            return {"locator_width": _LOCATOR_WIDTH_IN_2} | changed
        return {"tracks": 4} | changed if value.get("kind") == "numbers" else changed

    settings = dict(upgrade(settings))
    if isinstance(flags := settings.pop("lesson", None), str):
        settings["flags"] = flags
    return settings


def data_options(settings: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """The dataset options of a run with these settings, as this version takes them.

    Format 1 read 16-bit images at their full range, and recorded only the median of the images' sizes.
    """
    if settings["format"] == 1 and "side" in options:
        return {"sides": [], "white": FULL_WHITE, "objects": False} | options
    return options


def differences(stored: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    """How the settings that a run began with differ from those that it is to go on with, in words."""
    same = {"format": stored["format"], "checksum": stored.get("checksum")}
    changes = _changes(upgraded(stored), wanted | same)
    # A setting that is newer than the run changes nothing while it is off.
    changes = [(name, old, new) for name, old, new in changes if old is not None or new or name not in _OFF]
    if stored["format"] < 3:
        changes = _drop_changes_of_format_3(changes)
    if stored["format"] == 1:
        changes = [
            (name, old, new)
            for name, old, new in changes
            if (old is not None or not (name in _ADDED_IN_2 or (name, new) == ("white", FULL_WHITE)))
            and (name, old, new) not in _RENAMED_IN_2
        ]
    lines = (
        "the data has changed"
        if name in ("images", "collection", "contents")
        else f"{name} was {old!s:.80}, not {new!s:.80}"
        for name, old, new in changes
    )
    return list(dict.fromkeys(lines))


def _drop_changes_of_format_3(changes: list[tuple[str, Any, Any]]) -> list[tuple[str, Any, Any]]:
    """Return `changes` without those that come from resuming an earlier format with the same arguments.

    Such a run has no record of a custom dataset, whose `val_size` included copies of training problems. It
    recorded "relational" where a relation had selected the engineered model, which its blueprint shows.
    """
    added = {name for name, old, _ in changes if old is None and name in ("images", "unstored_options")}
    ignored = added | ({"val_size"} if "images" in added else set())
    return [change for change in changes if change[0] not in ignored and change != _RENAMED_IN_2[0]]


def _changes(old: Any, new: Any, name: str = "") -> list[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        return [change for key in old | new for change in _changes(old.get(key), new.get(key), key)]
    if name == "flags" and isinstance(old, str) and isinstance(new, str):  # in any order
        old, new = (dict(each.partition(" ")[::2] for each in text.split(" --")) for text in (old, new))
        return _changes(old, new)
    return [] if old == new else [(name, old, new)]
