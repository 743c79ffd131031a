"""Run folders: settings as JSON with a format version, safetensors weights, and metrics. No pickle."""

import errno
import hashlib
import json
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from filelock import FileLock, Timeout

from gap_env import InputError
from gap_env.errors import InputWarning
from gap_env.outputs import list_entries, partial_of, require_unused, retry_while_locked, write_whole
from gap_reasoners.interfaces import Tensors
from gap_reasoners.storage.formats import FORMAT, differences, upgraded
from gap_reasoners.storage.schema import Mismatch, check

SETTINGS, WEIGHTS, METRICS = "settings.json", "weights.safetensors", "metrics.json"
CHECKPOINT, _LOCK = "checkpoint.safetensors", ".lock"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_UNREADABLE = (Mismatch, json.JSONDecodeError, UnicodeDecodeError, safetensors.SafetensorError)
_MISFITS = (ArithmeticError, AssertionError, LookupError, MemoryError, RuntimeError, ValueError)
"""What building a model raises if its settings are of the right types but make no sense."""


def require_open(folder: Path, resume: bool) -> None:
    """Refuse a folder that is in use, unless it is a run to take up again."""
    traces = {_LOCK, partial_of(folder / SETTINGS).name}  # of a run that was killed as it began
    if not (resume and folder.is_dir() and ((folder / SETTINGS).exists() or list_entries(folder) <= traces)):
        require_unused(folder, "Choose another name, or add --resume to go on with an unfinished run.")


@contextmanager
def writing(
    folder: Path, kind: str, settings: dict[str, Any], resume: bool
) -> Iterator[dict[str, Any] | None]:
    """Hold a run's folder. Gives the metrics if the run has finished already."""
    wanted = json.loads(json.dumps({"format": FORMAT, "kind": kind, **settings}))
    text = json.dumps(wanted | {"checksum": _settings_checksum(wanted)}, indent=2, ensure_ascii=False)
    require_open(folder, resume)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK, timeout=0):
            if not (folder / SETTINGS).exists():
                write_whole(folder / SETTINGS, text.encode(errors="backslashreplace") + b"\n")
            stored = read_settings(folder)
            if stored["kind"] != kind:
                raise InputError(f"{folder} holds no {kind} run, and nothing is overwritten.")
            if changed := differences(stored, wanted):
                raise InputError(f"{folder} was begun with other settings: {'; '.join(changed)}.")
            if metrics := finished(folder):
                _tidy(folder)
            yield metrics
    except Timeout as error:
        raise InputError(f"Another process is writing to {folder}.") from error
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. What was saved is intact. Make room, and run the "
            "command again, with --resume if it has that flag."
        ) from error


def read_metrics(folder: Path) -> dict[str, Any]:
    """Return the metrics of a run's best weights so far. They are empty before its first validation."""
    with damage(folder):
        metrics = json.loads((folder / METRICS).read_bytes()) if (folder / METRICS).exists() else {}
        check(metrics, {}, METRICS)
        return dict(metrics)


def finished(folder: Path) -> dict[str, Any] | None:
    """The metrics of a run that has ended."""
    metrics = read_metrics(folder)
    return metrics if metrics.get("finished") else None


def merit(metrics: dict[str, Any]) -> float:
    """The validation score by which weights are chosen. Format 1 has only the plain accuracy."""
    return float(metrics.get("val_balanced_accuracy", metrics["val_accuracy"]))


def save(folder: Path, weights: Tensors, metrics: dict[str, Any]) -> None:
    """Replace the weights and then the metrics in a run's folder.

    Each file is written whole or not at all.
    """
    write_whole(folder / WEIGHTS, encode(weights))
    write_whole(folder / METRICS, json.dumps(metrics, indent=2).encode())


def finish(folder: Path, metrics: dict[str, Any]) -> dict[str, Any]:
    """Store the metrics with the mark "finished", delete the run's checkpoint, and return those metrics."""
    metrics = metrics | {"finished": True}
    write_whole(folder / METRICS, json.dumps(metrics, indent=2).encode())
    _tidy(folder)
    return metrics


def reopen(folder: Path) -> None:
    """Let a finished run be trained again."""
    _delete_file(folder / METRICS)


def _tidy(folder: Path) -> None:
    for path in (folder / CHECKPOINT, partial_of(folder / CHECKPOINT), partial_of(folder / WEIGHTS)):
        _delete_file(path)


def _delete_file(path: Path) -> None:
    retry_while_locked(lambda: path.unlink(missing_ok=True))


def encode(tensors: Tensors, metadata: dict[str, str] | None = None) -> bytes:
    """The content of a safetensors file, with a checksum that `read_tensors` checks."""
    # Copies, since safetensors refuses tensors that share memory.
    copies = {name: values.detach().cpu().contiguous().clone() for name, values in tensors.items()}
    metadata = metadata or {}
    return safetensors.torch.save(copies, metadata | {"sha256": _checksum(copies, metadata)})


@contextmanager
def reading(folder: Path, kind: str) -> Iterator[dict[str, Any]]:
    """The settings of a run, to `check` and build from inside the block. An unfinished run gives a warning.

    A failure to build counts as damage only if the settings have been edited. Otherwise the fault is ours.
    """
    if not (folder / SETTINGS).is_file():
        reason = f"it has no {SETTINGS}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a {kind} run: {reason}.")
    settings = read_settings(folder)
    if settings["kind"] != kind:
        raise InputError(f"{folder} holds a trained {settings['kind']}, not a {kind}.")
    if not (folder / WEIGHTS).is_file():
        raise InputError(f"{folder} has no {WEIGHTS}. Its training stopped before the first validation.")
    edited = settings["format"] > 1 and settings.get("checksum") != _settings_checksum(settings)
    with damage(folder, *(_MISFITS if edited else ())):
        if settings["format"] > 1 and "sha256" not in read_metadata(folder / WEIGHTS):
            raise Mismatch(f"{WEIGHTS} has lost its checksum")
        yield upgraded(settings)
    if not finished(folder):
        warnings.warn(unfinished_notice(folder), InputWarning, stacklevel=1)


def unfinished_notice(folder: Path | str) -> str:
    """What to tell someone who uses a run that has not ended."""
    return f"The run {folder} is unfinished, so these are its best weights so far. Finish it with --resume."


def notices(reasoners: Iterable[object], policies: Iterable[Path]) -> list[str]:
    """What a report must add about these reasoners and policies' folders, such as that one is unfinished."""
    unfinished = [unfinished_notice(folder) for folder in policies if not finished(folder)]
    return [notice for reasoner in reasoners for notice in getattr(reasoner, "notices", ())] + unfinished


def read_settings(folder: Path) -> dict[str, Any]:
    """A run's settings, if this version reads their format."""
    with damage(folder):
        settings: dict[str, Any] = json.loads((folder / SETTINGS).read_bytes())
        check(settings, {"format": int}, SETTINGS)
        if not 1 <= settings["format"] <= FORMAT:
            raise InputError(
                f"{folder} has format {settings['format']}, and this gap-env reads 1 to {FORMAT}. Upgrade it."
            )
        check(settings, {"kind": str}, SETTINGS)
    return settings


def _settings_checksum(settings: dict[str, Any]) -> str:
    text = json.dumps({key: value for key, value in settings.items() if key != "checksum"}, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@contextmanager
def damage(folder: Path, *signs: type[Exception]) -> Iterator[None]:
    """Report as damage a run's file that cannot be parsed or fails a `check`, and any of `signs`."""
    caught: tuple[type[Exception], ...] = (*_UNREADABLE, *signs)
    try:
        yield
    except InputError:
        raise
    except caught as error:
        raise InputError(f"The run {folder} is damaged: {error}") from error


@contextmanager
def fitting() -> Iterator[None]:
    """Put this round the one call that copies stored weights into a model. A misfit becomes a `Mismatch`."""
    try:
        yield
    except (KeyError, RuntimeError) as error:
        raise Mismatch(
            f"its weights do not fit its settings ({' '.join(str(error).split()):.200})"
        ) from error


def read_weights(folder: Path) -> Tensors:
    """Return the tensors of a run's best weights by name, checked against their checksum."""
    return read_tensors(folder / WEIGHTS)


def read_metadata(path: Path) -> dict[str, str]:
    """The text in a safetensors file's header."""
    with damage(path.parent), safetensors.safe_open(path, "pt") as file:
        return dict(file.metadata() or {})


def read_tensors(path: Path) -> Tensors:
    """The tensors in one of a run's files, which must match their checksum. Format 1 has none."""
    content = path.read_bytes()  # once, since a run that is still training may replace the file
    with damage(path.parent):
        tensors = safetensors.torch.load(content)
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        metadata = header.get("__metadata__") or {}
        if "sha256" in metadata and metadata.pop("sha256") != _checksum(tensors, metadata):
            raise Mismatch(f"{path.name} does not match its checksum")
    return tensors


def _checksum(tensors: Tensors, metadata: dict[str, str]) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name, values in sorted(tensors.items()):
        digest.update(f"{name}:{tuple(values.shape)}:{values.dtype}".encode())
        digest.update(values.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
