"""The error for input that a user can correct, and how users' text is shown in messages."""

import inspect
import math
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from pathlib import Path

MOST_SEED = 2**32 - 1


class InputError(ValueError):
    """Bad input. The message names the cause, and the command line prints it without a traceback."""


class UnknownArgument(InputError, TypeError):
    """A keyword that nothing takes. Libraries such as TorchRL look for Python's own type and wording."""


class InputWarning(UserWarning):
    """Input that can be used, but may not be what the user takes it for."""


def printable(text: str) -> str:
    """The text with control characters and undecodable bytes as escapes, so that no terminal acts on them."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def require_choice(what: str, value: object, choices: Collection[object]) -> None:
    """Raise `InputError`, listing the choices, unless `value` is one. `what` names it in the message."""
    if value not in list(choices):
        raise InputError(f"Unknown {what} {value!r}. Choose from: {', '.join(map(str, choices))}.")


def require_known(owner: str, given: Iterable[str], known: Collection[str]) -> None:
    """Raise `UnknownArgument`, listing the `known` names, if a `given` keyword is not one of them."""
    for name in sorted(set(given) - set(known))[:1]:
        suggestion = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name, known, 1))
        raise UnknownArgument(
            f"{owner} got an unexpected keyword argument {name!r}.{suggestion} Valid names: "
            f"{', '.join(sorted(set(known)))}."
        )


def require_count(what: str, value: object, least: int = 1, most: int | None = None) -> None:
    """Raise `InputError`, naming `what`, unless `value` is an integer (no bool) from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} must be a whole number of at least {least}, not {value!r}.")
    if most is not None and int(value) > most:
        raise InputError(f"{what} can be at most {most:,}, not {value:,}.")


def require_positive(what: str, value: float) -> None:
    """Raise `InputError`, naming `what`, unless `value` is above 0 and finite."""
    if not (isinstance(value, Real) and 0 < value < math.inf):
        raise InputError(f"{what} must be positive and finite, not {value!r}.")


def require_non_negative(what: str, value: float) -> None:
    """Raise `InputError`, naming `what`, unless `value` is a finite number (no bool) of at least 0."""
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 <= value < math.inf):
        raise InputError(f"{what} must be a finite number of 0 or more, not {value!r}.")


def get_parameter_names(function: Callable[..., object]) -> list[str]:
    """Return the names of the parameters of `function` after the first, without its `**` parameter."""
    _, *parameters = inspect.signature(function).parameters.values()
    return [parameter.name for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD]


def require_folder(what: str, path: Path) -> None:
    """Raise `InputError` unless `path` is a folder. The message calls it "the `what` folder"."""
    if not path.is_dir():
        raise InputError(f"The {what} folder {path} {'is a file' if path.exists() else 'does not exist'}.")
