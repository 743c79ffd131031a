"""The dataset options that a run records, converted back to the arguments of a loader."""

from collections.abc import Mapping
from inspect import Parameter
from pathlib import Path
from typing import Any

from gap_env.errors import InputError

UNSTORED = "<an object that the run could not store>"
"""The recorded value of an option that JSON cannot hold."""


def restore_options(
    parameters: Mapping[str, Parameter], recorded: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the `given` options, and the `recorded` ones for the loader's other `parameters`.

    Raises:
        InputError: If an option is recorded as `UNSTORED`, and is not given.
    """
    restored = {
        name: _restore_value(parameters[name], value)
        for name, value in recorded.items()
        if name in parameters and name not in given
    }
    return restored | dict(given)


def _restore_value(parameter: Parameter, value: Any) -> Any:
    """JSON stores a path as a string and a tuple as a list. The annotation or the default has the type."""
    if value == UNSTORED:
        raise InputError(
            f"The reasoner was trained with an object as the dataset option {parameter.name}, which its run "
            f"could not store. Pass {parameter.name} again."
        )
    types = f"{parameter.annotation} {type(parameter.default)}"
    if isinstance(value, str) and "Path" in types:
        return Path(value)
    return tuple(value) if isinstance(value, list) and "tuple" in types.lower() else value
