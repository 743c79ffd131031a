"""Frozen models, from the Hugging Face Hub or a folder. Runs record a name and revision, not weights."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor

from gap_env import InputError
from gap_env.messages import tell
from gap_env.outputs import expand_path

_TIMM = "timm/"


class Backbone(NamedTuple):
    """A frozen image model, with the mean and standard deviation of each channel that normalise its input."""

    model: Any
    embed: Callable[[Tensor], Tensor]
    """From normalised RGB images to a vector for each."""
    mean: tuple[float, ...]
    std: tuple[float, ...]
    side: int | None
    """Of its input, if it takes only one size."""


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Within this block, turn a missing package or a failure to load the model `name` into `InputError`."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'{name} needs the extra "pretrained": pip install ".[pretrained]" ({error}).'
        ) from error
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot load the model {name}: {error}") from error


def _announce(name: str, revision: str | None = None) -> None:
    """Say so before a model is downloaded."""
    from huggingface_hub import constants, try_to_load_from_cache

    if not _get_directory(name) and not try_to_load_from_cache(name, "model.safetensors", revision=revision):
        tell(
            f"Downloading the pretrained model {name} from Hugging Face, once, into {constants.HF_HUB_CACHE}."
        )


def fetch_revision(name: str) -> str | None:
    """Return the current revision of the model `name`, for a run to record.

    That is the checksum of a directory's files, or the commit of the Hub's main branch, which is downloaded.
    It is `None` for a timm model whose weights are not on the Hub.
    """
    from huggingface_hub import constants

    if directory := _get_directory(name):
        return _compute_checksum(directory)
    with loading(name):
        if name.startswith(_TIMM):
            _create_timm_model(name, None)
            repository = _get_timm_repository(name) or name
        else:
            _create_transformer(repository := name, None)
            with suppress(OSError):  # a language model has none
                _read_processor_config(name, None)
    reference = Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "refs", "main")
    return reference.read_text(encoding="utf-8").strip() if reference.is_file() else None


def transformer(name: str, revision: str | None = None) -> Any:
    """Load the frozen transformers model `name`, at a `revision` from `fetch_revision`, or as it is now."""
    return _load_cached(_create_transformer, name, _verify_revision(name, revision), os.getpid())


def backbone(name: str, revision: str | None = None) -> Backbone:
    """Load a frozen image model: timm's if `name` begins with "timm/", or else as `transformer` does."""
    loaded: Backbone = _load_cached(_create_backbone, name, _verify_revision(name, revision), os.getpid())
    return loaded


@lru_cache(maxsize=2)
def _load_cached(create: Callable[[str, str | None], Any], name: str, revision: str | None, pid: int) -> Any:
    """`pid` is part of the cache key, since a forked process cannot use a model on its parent's GPU."""
    with loading(name):
        return create(name, revision)


def _get_directory(name: str) -> Path | None:
    return path if not name.startswith(_TIMM) and (path := expand_path(name)).is_dir() else None


def _compute_checksum(directory: Path) -> str:
    checksum = hashlib.sha256()
    for pattern in ("config.json", "preprocessor_config.json", "[!.]*.safetensors"):
        for name in sorted(path.name for path in directory.glob(pattern)):
            with (directory / name).open("rb") as file:
                checksum.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{checksum.hexdigest()}"


def _verify_revision(name: str, revision: str | None) -> str | None:
    """Return the revision to load. A directory has only its current one, so any other raises `InputError`."""
    if (directory := _get_directory(name)) is None:
        return revision
    if revision not in (None, checksum := _compute_checksum(directory)):
        raise InputError(
            f"The model in {name} has changed since the run was trained: its revision is {checksum:.19}, not "
            f"{revision:.19}. Restore its files, or train again."
        )
    return checksum


def _get_source(name: str, revision: str | None) -> dict[str, Any]:
    """Return the arguments by which transformers finds a model."""
    directory = _get_directory(name)
    return {
        "pretrained_model_name_or_path": str(directory or name),
        "revision": "main" if directory or revision is None else revision,
    }


def _create_transformer(name: str, revision: str | None) -> Any:
    """Load only from safetensors, and run no remote code."""
    import transformers

    _announce(name, revision)
    source = _get_source(name, revision)
    model = transformers.AutoModel.from_pretrained(**source, use_safetensors=True, trust_remote_code=False)
    return model.float().eval().requires_grad_(False)


def _read_processor_config(name: str, revision: str | None) -> dict[str, Any]:
    import transformers

    return dict(transformers.ImageProcessingMixin.get_image_processor_dict(**_get_source(name, revision))[0])


def _get_timm_repository(name: str) -> str | None:
    import timm

    return getattr(timm.models.get_pretrained_cfg(name.removeprefix(_TIMM)), "hf_hub_id", None)


def _create_timm_model(name: str, revision: str | None) -> Any:
    import timm

    _announce(name, revision)
    overlay = {"hf_hub_id": f"{_get_timm_repository(name)}@{revision}"} if revision else None
    return timm.create_model(
        name.removeprefix(_TIMM), pretrained=True, num_classes=0, pretrained_cfg_overlay=overlay
    )


def _create_backbone(name: str, revision: str | None) -> Backbone:
    if name.startswith(_TIMM):
        model = _create_timm_model(name, revision)
        config = model.pretrained_cfg
        side = config["input_size"][1] if config.get("fixed_input_size") else None
        return Backbone(model.eval(), model, config["mean"], config["std"], side)
    model = _create_transformer(name, revision)
    model, config = getattr(model, "vision_model", model), _read_processor_config(name, revision)
    crop = config.get("crop_size", getattr(model.config, "image_size", None))
    return Backbone(
        model,
        lambda images: _pooled(model, images),
        config.get("image_mean", (0.5,) * 3),
        config.get("image_std", (0.5,) * 3),
        crop["height"] if isinstance(crop, dict) else crop,
    )


def _pooled(model: Any, images: Tensor) -> Tensor:
    """The mean over places. A classifier's checkpoint may have no weights for the model's own pooling."""
    states: Tensor = model(pixel_values=images).last_hidden_state
    return states.mean((2, 3)) if states.ndim == 4 else states.mean(1)
