"""A config, resolved: its data loaded, its agents built, and every default filled in."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from gap_env import Agent, Dataset, InputError, Setting, environment_id, make_agent
from gap_env.agent_lookup import SB3, agent_name, run_folders, seen_by
from gap_env.datasets import is_built_in
from gap_env.datasets.base import MOST_PROBLEMS
from gap_env.datasets.seen import Seen
from gap_env.errors import require_choice, require_count
from gap_env.perception.saliency_model import make_saliency
from gap_env.perception.sensors import describe_sensor
from gap_env.perception.sensors.fovea import apply_fovea, get_fovea
from gap_reasoners.architectures import CORES, Convolutional, Objects, Relational
from gap_reasoners.defaults import Preset
from gap_reasoners.encoders.objects.census import take_census
from gap_reasoners.encoders.objects.features import RELATIONS
from gap_reasoners.engineered.relations import POLAR
from gap_reasoners.network import Network
from gap_reasoners.presets import PRESETS
from gap_reasoners.reasoner import NetworkReasoner
from gap_reasoners.spec import NetworkSpec
from gap_reasoners.storage import provenance
from gap_reasoners.storage.loading import borrow, read_locator_width, seen_by_run
from gap_reasoners.storage.revisions import pin_revision
from gap_reasoners.training.config import ReasonerConfig
from gap_reasoners.training.optimiser import Schedule

SIZES = ("layers", "width", "pair_width", "channels")
_MODEL_FLAGS = (
    *SIZES,
    "depth",
    "learned",
    "relations",
    "inputs",
    "pretrained",
    "backbone",
    "language_model",
)
_LONG_RUN = 6_000
"""Steps, beyond which a large folder's batches are not used again."""
_SCHEDULE_FLAGS = ("steps", "batch", "rate", "flips", "explore", "reuse", "entry")


@dataclass(frozen=True)
class TrainingJob:
    """All that one dataset's network is trained with."""

    spec: NetworkSpec
    setting: Setting
    validation: Dataset
    agent: Agent
    schedule: Schedule
    explorer: Agent | None = None
    """The agent of the schedule's exploring batches, if it is another."""
    seen: Seen | None = None
    """The record of the training and validation problems, if they are a user's."""
    record: dict[str, Any] | None = None
    """The environment's entry in the run's settings, apart from its network."""


def resolve(config: ReasonerConfig, shares_core: bool = False) -> TrainingJob:
    """Check a config, load its data, and take what it leaves open from the model's preset."""
    require_choice("model", config.model, PRESETS)
    for name, value in _given(config, "train_size", *SIZES, "depth", "learned").items():
        require_count(name, value, 0 if name in ("depth", "learned") else 1)
    validation = config.validation()
    tasks, preset = len(validation.tasks), preset_for(config, validation, shares_core)
    describe_sensor(preset.sensor)  # which refuses one that cannot be stored
    require_count("train_size", config.train_size or 1, most=MOST_PROBLEMS // tasks)
    size = config.train_size or (
        preset.train_size if isinstance(config.env, str) and not config.data else None
    )
    dataset = config.training(size and size * tasks)
    schedule = _schedule(config, preset, dataset)
    choice = config.agent or preset.agent
    glimpses = preset.glimpses
    if choice != preset.agent and preset.agent.startswith(("centres", "learned")):  # others need more
        glimpses = max(glimpses, min(dataset.glimpses, 15))
    setting = Setting(
        dataset,
        preset.sensor,
        glimpses if config.glimpses is None else config.glimpses,
        saliency=None if config.saliency is None else make_saliency(config.saliency),
        device=config.device,
        clutter=config.clutter,
    )
    source_runs = _lenders(config)
    encoder = pin_revision(preset.encoder, config.out, map(source_runs.get, ("encoder", "weights")))
    core = pin_revision(preset.core, config.out, map(source_runs.get, ("core", "weights")))
    spec = replace(NetworkSpec.of(encoder, core, setting), adapter=config.adapter)
    agent = make_agent(choice, setting, config.seed)
    explorer = make_agent("mixture", setting, config.seed) if schedule.explore else None
    seen, validation = provenance.survey(dataset, validation, config.data)
    if seen:  # borrowed weights and a trained agent have seen their own runs' images
        env = environment_id(spec.dataset)
        lenders = [seen_by_run(run, env) for run in _lenders(config).values()]
        seen = provenance.merged(seen, *lenders, *seen_by([choice], env))
    job = TrainingJob(spec, setting, validation, agent, schedule, explorer, seen)
    return replace(job, record=_record(config, job, preset))


def initialise(network: Network, config: ReasonerConfig, job: TrainingJob) -> None:
    """Give a new network its pre-trained and borrowed weights and its tasks' counts, and freeze parts."""
    network.encoder.begin()
    for part, run in _lenders(config).items():
        borrow(network, part, run)
    for part in config.freeze:
        require_choice("part to freeze", part, ("encoder", "core"))
        network.get_submodule(part).requires_grad_(False)
    take_census(network, job.setting, job.schedule.steps * job.schedule.batch)


def preset_for(config: ReasonerConfig, data: Dataset, shares_core: bool = False) -> Preset:
    """The model's preset for this data, with the core and the sizes that the config gives."""
    engineered = [name for name in config.relations or () if name in POLAR and name not in RELATIONS]
    if engineered and config.model == "relational":
        raise InputError(
            f"The relational model has no relation {', '.join(engineered)}. Add --model engineered, or "
            f"choose from: {', '.join(RELATIONS)}."
        )
    preset = PRESETS[config.model](data, config.sensor)
    if isinstance(preset.encoder, Convolutional) and (shares_core or config.core_from):
        usual = Relational()  # which is the core that other datasets have
        resized_encoder = replace(preset.encoder, width=usual.width, pair_width=usual.pair_width)
        preset = replace(preset, encoder=resized_encoder, core=usual)
    if config.core not in (None, preset.core.name):
        require_choice("core", config.core, CORES)
        preset = replace(preset, core=CORES[str(config.core)]())
    given = _given(config, *_MODEL_FLAGS)
    parts: list[Any] = [preset.encoder, preset.core]
    if foreign := [name for name in given if not any(name in vars(part) for part in parts)]:
        raise InputError(f"The {config.model} model has no setting {', '.join(foreign)}.")
    encoder, core = (
        replace(part, **{key: given[key] for key in vars(part) if key in given}) for part in parts
    )
    if isinstance(encoder, Objects):
        # The pre-trained weights come from the run that is resumed, or else from the one that lends them.
        source_run = config.out if config.resume else None
        widths = (read_locator_width(run) for run in (source_run, _lenders(config).get("encoder")) if run)
        encoder = replace(encoder, locator_width=next(filter(None, widths), encoder.locator_width))
    sensor = apply_fovea(preset.sensor, config.fovea)
    schedule = preset.schedule if get_fovea(sensor) else replace(preset.schedule, other_foveas=0.0)
    return replace(preset, encoder=encoder, core=core, sensor=sensor, schedule=schedule)


def _schedule(config: ReasonerConfig, preset: Preset, data: Dataset) -> Schedule:
    usual: dict[str, Any] = {"steps": round(preset.schedule.steps * len(data.tasks) ** 0.5)}
    if config.model == "relational" and data.stored and preset.schedule.reuse > 1:
        # Every file is seen. The more there are, the less often a batch comes again.
        batches = -(-(data.size or 0) // (config.batch or preset.schedule.batch))
        if batches * preset.schedule.reuse > usual["steps"]:
            reuse = min(-(-_LONG_RUN // batches), preset.schedule.reuse)
            usual = {"steps": batches * reuse, "reuse": reuse}
    if preset.core.fixed_length or config.agent:
        usual["explore"] = 0.0
    schedule = replace(preset.schedule, **usual | _given(config, *_SCHEDULE_FLAGS))
    if schedule.explore and preset.core.fixed_length:
        raise InputError(f"The {preset.core.name} core has a fixed number of glimpses, so it cannot explore.")
    return schedule


def _record(config: ReasonerConfig, job: TrainingJob, preset: Preset) -> dict[str, Any]:
    dataset, agent = job.setting.dataset, config.agent or preset.agent
    data = {
        "folder": config.data and str(config.data),
        "data_seed": config.data_seed or 0,
        "options": dict(dataset.settled),
        "chosen": config.recorded_options,
        "train_size": dataset.size,
        "val_size": job.validation.size,
    } | provenance.entry(job.seen)
    unstored = sorted(config.options.keys() - config.recorded_options)
    if unstored and isinstance(config.env, str) and not is_built_in(config.env):
        data["unstored_options"] = unstored
    training: dict[str, Any] = {"model": config.model, "freeze": config.freeze, "agent": agent_name(agent)}
    training |= {"clutter": config.clutter} if config.clutter else {}
    training |= {f"{part}_from": run for part, run in _lenders(config).items()}
    # The agent to score with must be found from any working directory, and never by loading a pickle.
    scored = preset.agent
    if folders := run_folders([agent]):
        scored = str(folders[0].resolve())
    elif isinstance(agent, str) and agent != "mixture" and not agent.startswith(SB3):
        scored = agent
    saliency = {"saliency": config.saliency} if isinstance(config.saliency, str) else {}
    return {"agent": scored, **saliency, "data": data, "training": training | asdict(job.schedule)}


def _lenders(config: ReasonerConfig) -> dict[str, str]:
    """The run from which each borrowed part comes."""
    lenders = {}
    for part, run in (
        ("weights", config.start),
        ("encoder", config.encoder_from),
        ("core", config.core_from),
    ):
        if folder := run.folder if isinstance(run, NetworkReasoner) else run:
            lenders[part] = str(folder)
        elif run:
            raise InputError(f"{part}_from takes a stored reasoner, and this one has no run folder.")
    return lenders


def _given(config: ReasonerConfig, *names: str) -> dict[str, Any]:
    return {name: getattr(config, name) for name in names if getattr(config, name) is not None}
