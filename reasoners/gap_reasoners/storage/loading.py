"""Reasoners, and parts of them, from run folders."""

from pathlib import Path
from typing import Any

import torch

from gap_env import InputError
from gap_env.agent_lookup import SB3
from gap_env.datasets import env_of, is_built_in
from gap_env.datasets.options import UNSTORED
from gap_env.datasets.seen import Seen
from gap_env.perception.sensors import SENSORS, Sensor
from gap_env.reasoner import SHIPPED
from gap_reasoners import sharing
from gap_reasoners.architectures import CORES, ENCODERS, CoreSpec, EncoderSpec
from gap_reasoners.devices import resolve_device
from gap_reasoners.encoders.objects.encoder import ObjectEncoder
from gap_reasoners.encoders.objects.perceiver import get_locator_width, is_pretrained
from gap_reasoners.network import Network
from gap_reasoners.reasoner import NetworkReasoner
from gap_reasoners.spec import NetworkSpec
from gap_reasoners.storage import formats, provenance, runs
from gap_reasoners.storage.schema import Mismatch, check
from gap_reasoners.threads import one_thread_in_workers

SHIPPED_FOLDER = Path(__file__).parents[1] / "shipped"


def load_reasoner(run: str | Path, env: str | None = None, device: str = "auto") -> NetworkReasoner:
    """Open a stored reasoner.

    Args:
        run: A run folder, or "shipped".
        env: Which environment's network to take, from a run that has several. By default its first, which
            is also what a run gives for an environment that it lacks.
        device: "auto" (CUDA, then MPS, then CPU), or a torch device.

    Returns:
        The reasoner, to pass to `gym.make`, `evaluate` or `benchmark`.

    Example:
        >>> reasoner = gap_reasoners.load_reasoner("shipped", "GAP-ART-v0")
    """
    folder, target, env = run_folder(run), resolve_device(device), env and env_of(env)
    # Building draws initial weights, which must not disturb the caller's seeded stream.
    with runs.reading(folder, "reasoner") as settings, one_thread_in_workers(), torch.random.fork_rng([]):
        entries = _entries(settings)
        if run == SHIPPED and env and env not in entries:
            raise InputError(
                f"No reasoner ships for {env}. Train one with gap-env train, and pass it as reasoner."
            )
        env = env if env and env in entries else next(iter(entries))
        entry, data = entries[env], entries[env]["data"]
        network, weights = Network(NetworkSpec.from_json(entry["blueprint"])), runs.read_weights(folder)
        with runs.fitting():
            sharing.load(network, weights, settings["sharing"])
        notices = [] if runs.finished(folder) else [runs.unfinished_notice(run)]
        if data.get("folder") and settings["format"] == 1:
            notices.append(f"The run {run} has no record of its training images, so none could be left out.")
        return NetworkReasoner(
            network.eval().to(target),
            # A reasoner that was trained in turns with a policy lies in that policy's folder.
            str(folder.resolve().parent) if entry["agent"] == ".." else entry["agent"],
            data["data_seed"],
            _get_loader_options(env, data) | formats.data_options(settings, data["options"]),
            str(run),
            provenance.read(folder, env, data),
            tuple(notices),
            entry.get("saliency"),
            folder,
            runs.read_metrics(folder),
        )


def _get_loader_options(env: str, data: dict[str, Any]) -> dict[str, Any]:
    """Return the options that a custom loader was given. Built-in ones keep what they need in `settled`."""
    if is_built_in(env):
        return {}
    return {**data.get("chosen", {}), **dict.fromkeys(data.get("unstored_options", []), UNSTORED)}


def _entries(settings: dict[str, Any]) -> dict[str, Any]:
    """Each environment's part of a run's settings, once its form has been checked."""
    check(settings, {"sharing": sharing.Sharing, "environments": {}}, runs.SETTINGS)
    form = {"blueprint": NetworkSpec, "agent": str, "data": {"data_seed": int, "options": {}}}
    for env, entry in settings["environments"].items():
        check(entry, form, env, {EncoderSpec: ENCODERS, CoreSpec: CORES, Sensor: SENSORS})
        check(entry.get("saliency"), str | None, "saliency")
        check(entry["data"].get("chosen", {}), dict[str, Any], "chosen")
        check(entry["data"].get("unstored_options", []), list[str], "unstored_options")
        if entry["agent"].startswith(SB3):
            raise Mismatch("it names a pickled model as its agent, which no run folder may")
    if not settings["environments"] or not all(
        e["blueprint"]["tasks"] for e in settings["environments"].values()
    ):
        raise Mismatch("it has no environment, or one without tasks")
    return dict(settings["environments"])


def borrow(network: Network, part: str, name: str | Path) -> None:
    """Copy a part of the run `name` into `network`.

    The `part` is the stages of its "core", its "encoder", or all its "weights" but the pre-trained object
    encoder. The run must hold the last two for this dataset.
    """
    folder, dataset = run_folder(name), network.spec.dataset
    if part == "encoder" and isinstance(network.encoder, ObjectEncoder) and is_pretrained(folder):
        return network.encoder.perceiver.load(folder)
    with runs.reading(folder, "reasoner") as settings:
        datasets = [NetworkSpec.from_json(each["blueprint"]).dataset for each in _entries(settings).values()]
        weights, mode = runs.read_weights(folder), settings["sharing"]
    paths = ["encoder."]
    if part == "weights":
        paths = [name for name in network.state_dict() if not name.startswith(sharing.PERCEIVER)]
    if part == "core":
        dataset = dataset if dataset in datasets else datasets[0]
        stages = {
            f"core.{stage}.": sharing.stored_name(dataset, f"core.{stage}.", mode) for stage in network.core
        }
        paths = [path for path, stored in stages.items() if any(key.startswith(stored) for key in weights)]
    try:
        for path in paths:
            sharing.load(network, weights, mode, path, dataset)
    except (KeyError, RuntimeError) as error:
        raise InputError(
            f"The run {name} has no {part} that fits this model for {dataset}: {error}"
        ) from error


def read_locator_width(run: str | Path) -> int | None:
    """Return the width of the locator in a reasoner's or a pre-trained encoder's `run`, if it has one."""
    directory = run_folder(run)
    if is_pretrained(directory):
        directory /= "finder"
    paths = [path for name in (runs.WEIGHTS, runs.CHECKPOINT) if (path := directory / name).is_file()]
    return get_locator_width(runs.read_tensors(paths[0])) if paths else None


def seen_by_run(run: str | Path, env: str, kind: str = "reasoner") -> Seen | None:
    """The user's problems of `env` that a reasoner's or a policy's run was trained and validated on."""
    folder, env = run_folder(run), env_of(env)
    if is_pretrained(folder):  # it saw procedural scenes only
        return None
    with runs.reading(folder, kind) as settings:
        if kind == "policy":
            check(settings, {"training": {"env": str}}, runs.SETTINGS)
            records = {env_of(settings["training"]["env"]): settings}
        else:
            records = {name: entry["data"] for name, entry in _entries(settings).items()}
        return provenance.read(folder, env, records[env]) if env in records else None


def run_folder(name: str | Path) -> Path:
    """The folder that a run's name stands for."""
    return SHIPPED_FOLDER if name == SHIPPED else Path(name).expanduser()
