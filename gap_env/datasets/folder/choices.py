"""The arguments that settle how a folder is read, where it could be read in several ways."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gap_env.errors import InputError, require_count

FOLDERS, NONE = "folders", "none"
"""The `labels` that ignores every table, and the `split_column` that ignores every given split."""
NAMES = ("labels", "file_column", "label_column", "split_column", "class_level")


@dataclass(frozen=True)
class Choices:
    """The choices in `NAMES` that say how a folder is read: the user's first, then a run's."""

    given: Mapping[str, Any]
    """The user's, by name. One that does not fit the folder is an error."""
    remembered: Mapping[str, Any]
    """Those that a run was trained with. They hold where they fit, since new data may be laid out anew."""
    classes: Sequence[str] | None = None
    """Those of a run, which tell which level of folders is meant."""

    def __post_init__(self) -> None:
        if not isinstance(self.remembered, Mapping):
            raise InputError(f"layout must map names to choices, unlike {self.remembered!r:.60}.")
        if self.get("class_level") is not None:
            require_count("class_level", self.get("class_level"))
        known = self.classes
        if known is not None and (isinstance(known, str) or not hasattr(known, "__len__") or not len(known)):
            raise InputError(f"classes must be a list of names, not {known!r:.60}.")

    def get(self, name: str) -> Any:
        """The choice of this name, or `None`."""
        return self.given.get(name, self.remembered.get(name))

    def refuse_if_given(self, name: str, fault: str) -> None:
        """Raise `InputError` if the user gave the choice `name`, which does not fit. `fault` says why."""
        if name in self.given:
            raise InputError(f"{flag(name)} is {self.given[name]}, but {fault}.")


def flag(name: str) -> str:
    """An argument's name on the command line."""
    return f"--{name.replace('_', '-')}"
