"""Messages on standard error, which leaves standard output to results."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from gap_env.datasets import Dataset
from gap_env.datasets.folder.names import listed
from gap_env.errors import InputWarning, printable


def tell(line: str) -> None:
    """Print a line that may hold a user's text, so that the terminal acts on none of it."""
    print(printable(line), file=sys.stderr, flush=True)


def warn(notices: Iterable[str]) -> None:
    """Raise each as an `InputWarning`."""
    for notice in notices:
        warnings.warn(notice, InputWarning, stacklevel=2)


@contextmanager
def showing_warnings() -> Iterator[None]:
    """Inside this block, each `InputWarning` is shown once, as a plain line."""
    shown, usual = set(), warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if not issubclass(category, InputWarning):
            usual(message, category, *place, **more)
        elif str(message) not in shown:
            shown.add(str(message))
            tell(f"warning: {message}")

    with warnings.catch_warnings(action="always", category=InputWarning):
        warnings.showwarning = show
        yield


def progress_bar(transient: bool = False) -> Progress:
    """On standard error, which leaves standard output to results. A `transient` one leaves no trace."""
    columns, console = (*Progress.get_default_columns(), TimeElapsedColumn()), Console(stderr=True)
    return Progress(
        *columns, console=console, transient=transient, disable=transient and not console.is_terminal
    )


def show_data(splits: Mapping[str, Dataset], folder: str | Path | None, left_out: int = 0) -> None:
    """Say how the user's files were understood, and how many problems of each split are used.

    `left_out` counts the problems that a run had seen in the whole split, if only its beginning is used.
    """
    first = next(iter(splits.values()))
    for line in first.summary:
        tell(line)
    if len(first.tasks) == 1 and first.tasks[0].kind == "class" and "classes" not in first.settled:
        tell(f"Classes ({len(first.tasks[0].answers):,}): {listed(first.tasks[0].answers)}")
    source = f"from {folder or 'the examples'}" if first.stored else f"generated for {first.tasks[0].dataset}"
    sizes = (
        f"{'endless' if data.size is None else f'{data.size:,}'} ({name})" for name, data in splits.items()
    )
    tell(f"Problems used: {' and '.join(sizes)}, {source}.")
    if left_out := left_out or sum(data.left_out for data in splits.values()):
        tell(left_out_notice(left_out))


def left_out_notice(count: int) -> str:
    """Return the sentence that tells how many problems a score left out because the run had seen them."""
    return f"Left out of the score, as seen in training or validation: {count:,}."
