"""Outputs that appear whole or not at all. A leading `~` in any of their paths is the home directory."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from gap_env.errors import InputError

_INSIDE = ".partial"
_FILE_MANAGER_METADATA = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|\.directory", re.IGNORECASE)
_RETRY_DELAYS = tuple(0.02 * 2**attempt for attempt in range(8))
"""In seconds, about five in total."""


class WriteError(OSError, InputError):
    """An `OSError` on an output file, whose message names the path."""

    def __str__(self) -> str:
        return f"Cannot write {self.filename}: {self.strerror}."


@contextmanager
def report_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` in this block to a `WriteError` for `path`. A full disk's error names no file."""
    try:
        yield
    except OSError as error:
        raise WriteError(error.errno, error.strerror or str(error), str(path)) from error


def expand_path(path: str | Path) -> Path:
    """Return `path` with a leading `~` expanded. Unlike `Path.expanduser`, it accepts "~a.csv"."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def retry_while_locked(operation: Callable[[], object]) -> None:
    """Call `operation`, and retry it for a few seconds while it raises `PermissionError`.

    Windows cannot replace, rename or delete a file that another process, such as a virus scanner, has open.
    """
    for delay in _RETRY_DELAYS:
        try:
            operation()
        except PermissionError:
            time.sleep(delay)
        else:
            return
    operation()


def list_entries(directory: Path) -> set[str]:
    """Return the names in `directory`, without the metadata files that file managers create."""
    return {child.name for child in directory.iterdir() if not _FILE_MANAGER_METADATA.fullmatch(child.name)}


def require_unused(path: Path, advice: str = "Choose another name.") -> None:
    """Refuse an output that exists, unless it is an empty folder."""
    path = expand_path(path)
    if path.exists() and not (path.is_dir() and not list_entries(path)):
        raise InputError(f"{path} already exists, and nothing is overwritten. {advice}")


def file_stem(number: int, name: str) -> str:
    """A name that any file system takes, from the end of a user's text. `number` keeps alike ones apart."""
    return "-".join([str(number), *re.findall("[A-Za-z0-9]+", name[-40:])])


def write_whole(path: Path, content: bytes) -> None:
    """Write a file atomically: however this is interrupted, it holds its old content or the new."""
    path = expand_path(path)
    partial = partial_of(path)
    with report_write_errors(path):
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            retry_while_locked(lambda: partial.replace(path))
        finally:
            partial.unlink(missing_ok=True)


def partial_of(path: Path) -> Path:
    """Where `write_whole` puts a file while it is being written."""
    return path.with_name(f"{path.name}.partial")


def require_free(path: Path) -> None:
    """Refuse an output that exists, unless it is a folder with only the remains of a killed command."""
    path = expand_path(path)
    if not (path.is_dir() and list_entries(path) == {_INSIDE}):
        require_unused(path)


@contextmanager
def appearing_whole(path: Path) -> Iterator[Path]:
    """Gives a hidden place to write a file or folder, which moves to `path` if the block succeeds.

    What a killed command left in that place is removed first. If the move would overwrite something that has
    appeared in the meantime, the output gets another name, which the `InputError` gives.
    """
    from filelock import FileLock, Timeout  # slow to import

    path = expand_path(path)
    # An empty folder that exists stays, since it may be a mount point or a shell's working directory.
    hidden = path / _INSIDE if path.is_dir() else path.with_name(f".{path.name}{_INSIDE}")
    staged = hidden / "output" / (path.name or "files")
    with report_write_errors(path):
        hidden.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(hidden / "lock", timeout=0).acquire()
        except Timeout as error:
            raise InputError(f"Another process is writing to {path}.") from error
    try:
        with lock:
            shutil.rmtree(staged.parent, ignore_errors=True)
            with report_write_errors(path):
                staged.parent.mkdir()
            yield staged
            with report_write_errors(path):
                _move_output(staged, path, hidden.parent)
    finally:
        shutil.rmtree(hidden, ignore_errors=True)


def _move_output(staged: Path, path: Path, fallback_directory: Path) -> None:
    """Move `staged` to `path`, or to an unused name in `fallback_directory` if `path` is in conflict."""
    moves = {staged: path}
    if path.is_dir() and staged.is_dir():
        moves = {staged / name: path / name for name in list_entries(staged)}
    if conflicts := sorted(target for target in moves.values() if target.exists()):
        candidates = (fallback_directory / f"{staged.stem}-{index}{staged.suffix}" for index in count(2))
        _rename_path(staged, fallback := next(name for name in candidates if not name.exists()))
        raise InputError(
            f"{conflicts[0]} already exists, and nothing is overwritten. The output is {fallback}."
        )
    for source, target in moves.items():
        _rename_path(source, target)


def _rename_path(source: Path, target: Path) -> None:
    retry_while_locked(lambda: source.rename(target))
