"""The one way this package compiles a function."""

import hashlib
import inspect
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum, EnumMeta
from functools import cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])
_NumbaCache: Any = FunctionCache  # which has no annotations
_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}
"""Packages whose code is not fingerprinted. Numba implements their functions, and checks its version."""
_SCALAR_TYPES = (int, float, complex, str, bytes, slice, range, Enum, np.generic, np.dtype)


class _DispensableCache(_NumbaCache):  # type: ignore[misc]
    """Numba's own fails on a damaged file or a full disk, though it could just compile."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """Add the kernel's dependencies to numba's key, which covers only the kernel's own file."""
        fingerprint = hashlib.sha256(repr(list(_describe_value((self._py_func, sig), set()))).encode())
        return super()._index_key(sig, codegen), fingerprint.hexdigest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # it reads the index first, which may still be damaged
            super().save_overload(sig, data)


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Kernels start no threads, so forking is safe."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        compiled._cache = _DispensableCache(function)
    except RuntimeError:  # neither the package's folder nor the user's cache folder can be written
        _warn_once()
    return cast(Function, compiled)


def _describe_value(value: Any, visited: set[object], names: tuple[str, ...] = ()) -> Iterator[object]:
    """Yield what the compiler reads from `value`, as items whose `repr` is the same in every process.

    It reads the loaded objects, because their files may have changed since they were imported.

    Args:
        value: A function, a constant, a module or a numba type.
        visited: The functions and modules that are already described.
        names: The attribute names to look up if `value` is a module.
    """
    children: Any = ()
    yield type(value).__name__
    if isinstance(value, Dispatcher):
        yield sorted(value.targetoptions.items())
        children = [value.py_func]
    elif isinstance(value, _Intrinsic):
        children = [value._defn]
        with suppress(OSError):  # the module also registers data models, which no function refers to
            yield inspect.findsource(value._defn.__code__)[0]
    elif isinstance(value, FunctionType):
        yield value.__qualname__
        if value not in visited and not _is_library(value.__module__):
            visited.add(value)
            names = _collect_names(value.__code__)
            children = [value.__code__, value.__defaults__, value.__closure__]
            children += [value.__globals__[name] for name in names if name in value.__globals__]
    elif isinstance(value, ModuleType):
        yield value.__name__
        if (value, names) not in visited and not _is_library(value.__name__):
            visited.add((value, names))
            children = [vars(value)[name] for name in names if name in vars(value)]
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        children = value.co_consts
    elif isinstance(value, CellType):
        children = [value.cell_contents]
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, tuple | numba.types.BaseTuple):
        # Numba's key for a named tuple argument omits the field order.
        yield len(value), getattr(value, "_fields", None), getattr(value, "fields", None)
        children = value
    elif isinstance(value, frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, type):
        yield value.__qualname__, getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
        children = value if isinstance(value, EnumMeta) else ()
    elif isinstance(value, _SCALAR_TYPES):
        yield value
    else:
        yield getattr(value, "__name__", None)  # a built-in function or a ufunc
    for child in children:
        yield from _describe_value(child, visited, names)


def _collect_names(code: CodeType) -> tuple[str, ...]:
    """Return the global and attribute names in `code` and in its nested functions and comprehensions."""
    nested = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return (*code.co_names, *(name for inner in nested for name in _collect_names(inner)))


def _is_library(module_name: str | None) -> bool:
    return str(module_name).partition(".")[0] in _LIBRARIES


@cache
def _warn_once() -> None:
    warnings.warn(
        "Compiled code cannot be kept, so every start is slow. Set NUMBA_CACHE_DIR to a writable folder.",
        stacklevel=1,
    )
