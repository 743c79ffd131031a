"""Arrays that are slow to make, kept in the user's cache folder."""

import os
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from gap_env.arrays import Array
from gap_env.errors import InputError
from gap_env.outputs import retry_while_locked

Arrays = dict[str, Array]
_VARIABLE = "GAP_ENV_CACHE"


def cache_folder() -> Path:
    """Return the folder that GAP_ENV_CACHE names, or else the user's usual one. It may not exist yet."""
    return Path(os.environ.get(_VARIABLE) or user_cache_path("gap-env", appauthor=False)).expanduser()


def read_arrays(path: Path) -> Arrays:
    """Everything in an .npz file, checked against its checksums and without pickle."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is not None:
                raise zipfile.BadZipFile("its checksum is wrong")
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path}: it is damaged, or not plain arrays ({error}).") from error


def cached(generator: str, version: int, key: str, build: Callable[[], Arrays]) -> Arrays:
    """What `build` returns. Of processes that ask at once, one builds. A damaged entry is built again."""
    path = cache_folder() / f"{generator}-v{version}" / f"{key}.npz"
    if arrays := _intact(path):
        return arrays
    with ExitStack() as held:
        locked = False
        with _writing_to(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(path.with_suffix(".lock")))
            locked = True
        if arrays := _intact(path):
            return arrays
        arrays = build()
        if locked:
            with _writing_to(path.parent):
                _store(arrays, path)
    return arrays


def _store(arrays: Arrays, path: Path) -> None:
    partial = path.with_suffix(".partial")
    try:
        with partial.open("wb") as file:
            np.savez_compressed(file, names=np.array(sorted(arrays)), **arrays)  # type: ignore[arg-type]
        retry_while_locked(lambda: partial.replace(path))
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    """Report a failure to write: an error in a cache folder that the user chose, and otherwise a warning."""
    try:
        yield
    except OSError as error:
        message = f"Cannot write to the cache {folder}: {error.strerror}. Set {_VARIABLE} to another folder."
        if os.environ.get(_VARIABLE):
            raise InputError(message) from error
        warnings.warn(message, stacklevel=1)


def _intact(path: Path) -> Arrays | None:
    try:
        arrays = read_arrays(path)
    except InputError:
        return None
    # Checksums miss damage to the archive's directory, which can drop or rename an array.
    names = np.asarray(arrays.pop("names", ())).tolist()
    return arrays if names == sorted(arrays) else None
