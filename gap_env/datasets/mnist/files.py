"""IDX files of digits: a user's, or MNIST's own, which are downloaded once."""

import gzip
import hashlib
import http.client
import math
import os
import re
import urllib.request
import zlib
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gap_env.arrays import Array
from gap_env.datasets.cache import Arrays, cached
from gap_env.datasets.images import read_bytes
from gap_env.errors import InputError, require_choice, require_folder
from gap_env.messages import tell

SIDE = 28
MIRROR = "https://ossci-datasets.s3.amazonaws.com/mnist"
MD5 = {
    "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
}
"""The published checksums of the official archives."""
_MIRROR_VARIABLE = "GAP_ENV_MNIST_MIRROR"
_HELD_OUT = 12
"""The last of so many parts of the training digits is for validation: 5,000 of MNIST's."""
_PATIENCE = 30
"""Seconds to wait for the server."""
_FILE_NAME = re.compile(
    r"(?:(?P<variant>qmnist|emnist-[a-z]+)-)?(?P<part>train|t10k|test)-(?P<kind>images|labels)"
    r"[-.]idx\d-(?:ubyte|int)(?:\.gz)?"
)
"""In lower case. Unpackers write a dot for the dash before "idx"."""
_DEFAULT_VARIANT = "mnist"
_TEN_CLASS_VARIANTS = (_DEFAULT_VARIANT, "qmnist", "emnist-digits", "emnist-mnist")
_IDX_TYPES: dict[bytes, np.dtype[Any]] = {b"\0\0\x08": np.dtype(np.uint8), b"\0\0\x0c": np.dtype(">i4")}
"""By the first three bytes of a file."""


class Digits(NamedTuple):
    """The digits of one split."""

    images: Array  # (digit, SIDE, SIDE), with the ground at 0
    labels: Array


def digits_of(split: str, folder: Path | None, variant: str | None = None) -> Digits:
    """A split's digits, from a folder of IDX files or else from MNIST. Validation's are training digits.

    `variant` chooses among the sets in `folder`, by the prefix of their file names.
    """
    if variant is not None:
        require_choice("MNIST variant", variant, _TEN_CLASS_VARIANTS)
    require_choice("MNIST split", split, ("train", "val", "test"))
    part = "t10k" if split == "test" else "train"
    if folder is None:
        if variant not in (None, _DEFAULT_VARIANT):
            raise InputError(
                f"variant={variant!r} is not downloaded. Pass the directory of its files as data."
            )
        arrays = cached("mnist", 1, part, partial(_download, part))
        images, labels = arrays["images"], arrays["labels"]
    else:
        require_folder("data", folder)
        images, labels = _read_part(folder, part, variant)
    origin = f"the {part} files of {folder or 'MNIST'}"
    if images.dtype != np.uint8 or images.shape[1:] != (SIDE, SIDE) or labels.shape != images.shape[:1]:
        raise InputError(
            f"Expected uint8 images of {SIDE}×{SIDE} with a label each in {origin}, not {images.dtype.name} "
            f"{images.shape} and labels {labels.shape}."
        )
    if len(labels) < (1 if split == "test" else _HELD_OUT) or not 0 <= labels.min() <= labels.max() <= 9:
        raise InputError(f"Expected {_HELD_OUT} digits or more, with labels from 0 to 9, in {origin}.")
    kept = len(labels) - len(labels) // _HELD_OUT
    rows = {"train": slice(kept), "val": slice(kept, None), "test": slice(None)}[split]
    return Digits(images[rows], labels[rows])


class _IdxFile(NamedTuple):
    path: Path
    variant: str
    part: str
    kind: str


def _read_part(directory: Path, part: str, variant: str | None) -> tuple[Array, Array]:
    """Return the upright images and the labels of `part`, which is "train" or "t10k"."""
    files = _list_files(directory)
    variant = variant or _choose_variant(directory, {file.variant for file in files})
    image_path, label_path = (_find(directory, files, variant, part, kind) for kind in ("images", "labels"))
    images = _read(image_path, image_path.stat().st_mtime_ns, variant.startswith("emnist"))
    labels = _read(label_path, label_path.stat().st_mtime_ns, False)
    # QMNIST has eight columns, of which the first is the class.
    return images, labels[:, 0] if variant == "qmnist" and labels.shape[1:] == (8,) else labels


def _list_files(directory: Path) -> list[_IdxFile]:
    """Return the IDX files up to two directories below `directory`, the shallowest first."""
    paths = [path for pattern in ("*", "*/*", "*/*/*") for path in sorted(directory.glob(pattern))]
    return [
        _IdxFile(
            path, match["variant"] or _DEFAULT_VARIANT, match["part"].replace("test", "t10k"), match["kind"]
        )
        for path in paths
        if (match := _FILE_NAME.fullmatch(path.name.lower())) and path.is_file()
    ]


def _choose_variant(directory: Path, variants: set[str]) -> str:
    """Return MNIST's own file names if they are among `variants`, and else the only set with ten classes."""
    if not variants or _DEFAULT_VARIANT in variants:
        return _DEFAULT_VARIANT
    usable = [variant for variant in _TEN_CLASS_VARIANTS if variant in variants]
    if len(usable) > 1:
        raise InputError(f"{directory} holds several sets. Choose one with --variant: {', '.join(usable)}.")
    if not usable:
        raise InputError(
            f"{directory} holds only {', '.join(sorted(variants))}. Use a set with ten classes: "
            f"{', '.join(_TEN_CLASS_VARIANTS)}."
        )
    return usable[0]


def _find(directory: Path, files: list[_IdxFile], variant: str, part: str, kind: str) -> Path:
    """Return the shallowest of the matching `files`. Two directories at that depth are an error."""
    paths = [file.path for file in files if file[1:] == (variant, part, kind)]
    if not paths:
        prefix = part if variant == _DEFAULT_VARIANT else f"{variant}-{part.replace('t10k', 'test')}"
        suffix = "idx3-ubyte" if kind == "images" else "idx2-int" if variant == "qmnist" else "idx1-ubyte"
        raise InputError(f"{directory} holds no {prefix}-{kind}-{suffix}, gzipped or not.")
    for path in paths:
        if len(path.parts) == len(paths[0].parts) and path.parent != paths[0].parent:
            raise InputError(f"Both {paths[0].parent} and {path.parent} hold digits. Pass one as data.")
    return paths[0]


@lru_cache(maxsize=4)
def _read(path: Path, changed: int, transpose: bool) -> Array:
    values = _parse(read_bytes(path), path)
    return np.ascontiguousarray(values.swapaxes(1, 2)) if transpose and values.ndim == 3 else values


def _parse(content: bytes, origin: object) -> Array:
    try:
        content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
        if content[:3] not in _IDX_TYPES or len(content) < 4:
            raise ValueError("it is no IDX file of uint8 or int32")
        dtype = _IDX_TYPES[content[:3]]
        shape = np.frombuffer(content, ">u4", content[3], 4).tolist()
        if len(content) != 4 + 4 * len(shape) + dtype.itemsize * math.prod(shape):
            raise ValueError("it is not as long as its header says")
    except (EOFError, OSError, ValueError, zlib.error) as error:
        raise InputError(f"Cannot read {origin}: {error}.") from error
    return np.frombuffer(content, dtype, offset=4 + 4 * len(shape)).reshape(shape)


def _download(part: str) -> Arrays:
    mirror, arrays = os.environ.get(_MIRROR_VARIABLE, MIRROR).rstrip("/"), {}
    advice = (
        f"Get {', '.join(MD5)} on another machine, and pass their folder as data. Or set "
        f"{_MIRROR_VARIABLE} to the address of another copy."
    )
    for kind, name in zip(("images", "labels"), (name for name in MD5 if name.startswith(part)), strict=True):
        tell(f"Downloading {mirror}/{name} into the cache.")
        try:
            with urllib.request.urlopen(f"{mirror}/{name}", timeout=_PATIENCE) as response:
                content = response.read()
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise InputError(f"Cannot download {mirror}/{name}: {error}. {advice}") from error
        if hashlib.md5(content, usedforsecurity=False).hexdigest() != MD5[name]:
            raise InputError(f"{mirror}/{name} does not match MNIST's checksum. {advice}")
        arrays[kind] = _parse(content, name)
    return arrays
