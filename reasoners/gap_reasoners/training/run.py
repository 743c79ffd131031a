"""Training a reasoner, from its settings to its run folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from gap_env import Dataset, InputError, environment_id
from gap_env.errors import MOST_SEED, require_choice, require_count, require_positive
from gap_reasoners.devices import resolve_device
from gap_reasoners.encoders.objects.encoder import ObjectEncoder
from gap_reasoners.reasoner import NetworkReasoner
from gap_reasoners.sharing import SHARED, Sharing, build_networks
from gap_reasoners.storage import provenance, runs
from gap_reasoners.storage.loading import load_reasoner
from gap_reasoners.training.config import OF_THE_RUN, ReasonerConfig
from gap_reasoners.training.jobs import initialise, resolve
from gap_reasoners.training.loop import Metrics, fit


def train(env: str | Dataset | ReasonerConfig, **settings: Any) -> NetworkReasoner:
    """Train a reasoner on agents' episodes, and keep the weights that do best in validation.

    Args:
        env: An environment id, a dataset of your own, or a whole `ReasonerConfig`.
        **settings: The flags of `gap-env train`, which are the fields of `ReasonerConfig`, and the dataset's
            own options. `out` is required. `agent`, `sensor` and `saliency` take names or objects, and `val`
            takes validation problems for a dataset object.

    Returns:
        The trained reasoner. Its `metrics` hold the validation scores.

    Example:
        >>> reasoner = gap_reasoners.train("GAP-SVRT-v0", task=21, out="runs/reasoner")
    """
    config = ReasonerConfig.of(env, settings)
    train_networks([config])
    return load_reasoner(Path(config.out), device=config.device)


def train_joint(
    envs: Sequence[str | Dataset | Mapping[str, Any]],
    sharing: Sharing = "reasoner",
    shared_rate: float | None = None,
    **settings: Any,
) -> dict[str, NetworkReasoner]:
    """Train reasoners for several environments at once, with parts in common.

    Args:
        envs: For each, an id, a dataset, or a dict of `train`'s arguments, with `env` among them.
        sharing: What they have in common: the "reasoner" (the core), the "encoder", "both" or "nothing".
        shared_rate: The learning rate of the shared weights. By default the first environment's.
        **settings: Those of `train` that hold for all, such as `out`, `seed` and `model`.

    Returns:
        Each environment's reasoner, by its id. All lie in one run folder.

    Example:
        >>> gap_reasoners.train_joint([{"env": "GAP-CVR-v0", "task": "all"}, "GAP-SVRT-v0"], out="runs/joint")
    """
    if isinstance(envs, str) or not envs:
        raise InputError("Name at least one environment, in a list.")
    owns = [each if isinstance(each, Mapping) else {"env": each} for each in envs]
    if common := [name for name in OF_THE_RUN if any(name in own for own in owns)]:
        raise InputError(f"{common[0]} holds for the whole run, so one environment cannot have its own.")
    configs = [ReasonerConfig(**{**settings, **own}) for own in owns]
    metrics, out = train_networks(configs, sharing, shared_rate), Path(configs[0].out)
    return {
        env: load_reasoner(out, env, configs[0].device) for env in map(environment_id, metrics["datasets"])
    }


def train_networks(
    configs: Sequence[ReasonerConfig], sharing: Sharing = "nothing", shared_rate: float | None = None
) -> Metrics:
    """Write one run, with a network for each config, and return its metrics. The first gives `OF_THE_RUN`."""
    run = configs[0]
    out, device = Path(run.out).expanduser(), resolve_device(run.device)
    runs.require_open(out, run.resume)
    require_count("seed", run.seed, 0, MOST_SEED)
    require_choice("sharing", sharing, SHARED)
    if shared_rate is not None:
        require_positive("The shared rate", shared_rate)
    jobs = [resolve(config, sharing in ("reasoner", "both")) for config in configs]
    torch.manual_seed(run.seed)
    networks = build_networks([job.spec for job in jobs], sharing)
    entries, perceivers = {}, set()
    for config, job, network in zip(configs, jobs, networks, strict=True):
        initialise(network, config, job)
        entries[environment_id(job.spec.dataset)] = {
            "blueprint": network.spec.to_json(),
            **(job.record or {}),
        }
        if isinstance(network.encoder, ObjectEncoder):
            perceivers.add(runs.encode(network.encoder.perceiver.state_dict()))
        network.to(device)
    if len(perceivers) > 1:
        raise InputError("A run has one pre-trained encoder. Give every environment the same --encoder-from.")
    settings = {"sharing": sharing, "shared_rate": shared_rate, "seed": run.seed, "environments": entries}
    with runs.writing(out, "reasoner", settings, run.resume) as finished:
        provenance.write(out, {env: job.seen for env, job in zip(entries, jobs, strict=True)})
        return finished or fit(networks, jobs, out, run.seed, sharing, shared_rate)
