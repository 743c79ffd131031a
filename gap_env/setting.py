"""The environment's arguments, checked and with their defaults filled in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from gap_env.agent import Actions, Agent, Periphery
from gap_env.clutter import Cluttered, require_clutter
from gap_env.datasets import Dataset, env_of, find_source, first_problems, load_dataset, require_no_selection
from gap_env.datasets.base import MOST_PROBLEMS, TaskChoice
from gap_env.datasets.images import LONGEST_SIDE
from gap_env.datasets.options import restore_options
from gap_env.datasets.seen import Seen, unseen
from gap_env.env_spec import decode_argument
from gap_env.errors import (
    InputError,
    get_parameter_names,
    require_choice,
    require_count,
    require_known,
    require_non_negative,
)
from gap_env.perception.saliency import Saliency
from gap_env.perception.saliency_model import SaliencyModel, make_saliency, usual_saliency
from gap_env.perception.sensors import SENSORS, Sensor, make_sensor, sensor_name, usual_sensor
from gap_env.perception.sensors.fovea import Fovea, apply_fovea, get_fovea
from gap_env.periphery import PERIPHERIES
from gap_env.reasoner import SHIPPED, SHIPPED_FOR, Reasoner, TrainedReasoner, load_reasoner

Reward = Literal["final", "dense"]
MOST_GLIMPSES = 2**14
MOST_PANELS = 2**10
AGENT_ARGUMENTS = {
    "actions": "actions",
    "periphery": "periphery",
    "history": "history",
    "stop": "stops",
    "belief": "sees_belief",
}
"""The arguments that an agent decides, each with the attribute of `Agent` that declares it."""


@dataclass(frozen=True)
class Setting:
    """All that decides an environment's episodes. `make_setting` builds one from names and defaults.

    Args:
        dataset: The split whose problems are shown.
        sensor: What a glimpse holds. It carries the fovea.
        glimpses: Fixations on each panel.
        actions: "absolute", "relative", "grid", "peaks" or "saccade".
        periphery: What an observation holds of the whole panel: `None`, "retinal", "thumbnail", "saliency" or
            "full".
        history: How many of the last glimpses an observation holds.
        reasoner: What answers. With `None`, there is no answer and no reward.
        reward: "final" or "dense".
        saliency: The map behind peaks, the saliency periphery and the paper's policy. By default the
            dataset's usual one.
        device: Where stored policies run.
        clutter: Distracting fragments on each panel, which never change the label.
        stop: Whether an action can end a panel early.
        cost: What each glimpse takes off the reward.
        belief: Whether an observation holds the reasoner's current probabilities.
        constraints: The values that the user gave for `AGENT_ARGUMENTS`. A scored agent must match them.
    """

    dataset: Dataset
    sensor: Sensor
    glimpses: int
    actions: Actions = "absolute"
    periphery: Periphery = None
    history: int = 1
    reasoner: Reasoner | None = None
    reward: Reward = "final"
    saliency: Saliency | None = None
    device: str = "auto"
    clutter: int = 0
    stop: bool = False
    cost: float = 0.0
    belief: bool = False
    constraints: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        require_count("glimpses", self.glimpses)
        require_count("history", self.history)
        for what, count, most in (
            ("glimpses on a panel", self.glimpses, MOST_GLIMPSES),
            ("glimpses of history", self.history, MOST_GLIMPSES),
            ("panels in a problem", self.dataset.shape[0], MOST_PANELS),
            ("pixels on a side", max(self.dataset.shape[2:]), LONGEST_SIDE),
        ):
            if count > most:
                raise InputError(f"There can be at most {most:,} {what}, not {count:,}.")
        require_choice("actions", self.actions, get_args(Actions))
        require_choice("periphery", self.periphery, (None, *PERIPHERIES))
        require_choice("reward", self.reward, get_args(Reward))
        require_clutter(self.dataset, self.clutter)
        for name in self.constraints:
            require_choice("constraint", name, AGENT_ARGUMENTS)
        for name in ("stop", "belief"):
            require_choice(name, getattr(self, name), (False, True))
        require_non_negative("cost", self.cost)
        object.__setattr__(self, "cost", float(self.cost))
        if self.belief and self.dataset.tasks[0].kind == "numbers":
            raise InputError("belief needs answers that have probabilities, and these are numbers.")
        if not isinstance(self.sensor, Sensor):
            raise InputError(f"The sensor must be a name or a Sensor, not {self.sensor!r}.")
        if isinstance(self.reasoner, TrainedReasoner):
            prefixes = self.reward == "dense" or self.stop or self.belief
            self.reasoner.check(self.dataset.tasks, self.sensor, self.glimpses, prefixes)
            if self.reasoner.channels != self.dataset.shape[1]:
                own = "grey" if self.reasoner.channels == 1 else "colour"
                raise InputError(
                    f"The reasoner was trained on {own} images, and these have {self.dataset.shape[1]} "
                    "channel(s). Leave out --colour, and they are converted."
                )
        elif not isinstance(self.reasoner, Reasoner | None):
            raise InputError(
                f"The reasoner must be a run folder or have `believe`, unlike {self.reasoner!r}."
            )

    @property
    def fovea(self) -> float | None:
        """The radius in pixels beyond which the sensor reads nothing, or `None`."""
        return get_fovea(self.sensor)

    def replace_fovea(self, fovea: Fovea) -> "Setting":
        """Return the same setting with another fovea.

        Args:
            fovea: A radius in pixels, `None` for no limit, or "auto" to keep the current one.

        Returns:
            A setting that differs only in its sensor.
        """
        return replace(self, sensor=apply_fovea(self.sensor, fovea))

    @property
    def shown(self) -> Dataset:
        """The problems as episodes show them, with their clutter."""
        return Cluttered(self.dataset, self.clutter) if self.clutter else self.dataset

    @property
    def unrewarded(self) -> "Setting":
        """The same observations, with the reasoner asked only if they hold its belief."""
        return replace(self, reasoner=self.reasoner if self.belief else None, reward="final")

    @property
    def saliency_model(self) -> SaliencyModel:
        """The saliency map, and the inhibition of return that suits the dataset."""
        usual = usual_saliency(self.dataset)
        return replace(usual, saliency=self.saliency) if self.saliency else usual

    def for_agent(self, agent: Agent) -> "Setting":
        """Give an agent the actions and observations that it needs.

        Args:
            agent: The one that is to act.

        Returns:
            A setting with the same problems, sensor, budget and reasoner.
        """
        declared = {name: getattr(agent, attribute) for name, attribute in AGENT_ARGUMENTS.items()}
        return replace(self, saliency=agent.required_saliency or self.saliency, **declared)

    def check_agent(self, agent: Agent, name: str) -> None:
        """Raise `InputError` if an agent contradicts the `constraints`.

        Args:
            agent: The one that is to be scored.
            name: What the message calls it.
        """
        for argument, value in self.constraints.items():
            declared = getattr(agent, AGENT_ARGUMENTS[argument])
            if value == getattr(self, argument) != declared:
                raise InputError(
                    f"The agent {name} needs {argument}={declared!r}, which contradicts "
                    f"{argument}={value!r}. Leave out {argument}, or choose an agent made for that value."
                )


def check_keywords(env: str | Dataset, given: Iterable[str], other_names: Iterable[str] = ()) -> None:
    """Raise `UnknownArgument` unless each `given` keyword is valid for `env`, or among the `other_names`."""
    options = find_source(env).options if isinstance(env, str) else {}
    require_known(env_of(env), given, [*get_parameter_names(make_setting), *options, *other_names])


def choose_periphery(sensor: Sensor) -> Periphery:
    """Return the default periphery: "retinal" if `sensor` has a fovea, and else `None`."""
    return "retinal" if get_fovea(sensor) else None


def make_setting(
    env: str | Dataset,
    task: TaskChoice = None,
    split: str = "train",
    data: str | Path | None = None,
    size: int | None = None,
    data_seed: int | None = None,
    sensor: str | Sensor | Mapping[str, Any] | None = None,
    glimpses: int | None = None,
    actions: Actions = "absolute",
    periphery: Periphery | Literal["auto"] = "auto",
    history: int = 1,
    reasoner: str | Path | Reasoner | None = SHIPPED,
    reward: Reward = "final",
    saliency: str | Saliency | None = None,
    device: str = "auto",
    clutter: int = 0,
    stop: bool = False,
    cost: float = 0.0,
    belief: bool = False,
    unseen_by: Sequence[Seen] = (),
    fovea: Fovea = "auto",
    constraints: Mapping[str, Any] | None = None,
    **options: Any,
) -> Setting:
    """Resolve an environment's arguments, without building it. `gym.make` takes the same ones.

    Args:
        env: An environment id, or a dataset of your own, which is one split already.
        task: A number or name, a list of them, a family, or "all". By default the dataset's first.
        split: "train", "val", "test", a named test set, or "all". Unless it is train or val, it lacks the
            user's problems that the reasoner was trained or validated on. That is its only effect on a
            dataset object.
        data: A folder in an official layout, or of your own images. By default problems are generated.
        size: The number of problems. By default the whole split.
        data_seed: Picks the problems. By default the reasoner's, or 0.
        sensor: A name, a `Sensor`, or a dict of its "name" and fields. By default the reasoner's, or
            "log-polar-fine" (RAM's on MNIST).
        glimpses: Fixations on each panel. By default the reasoner's, or the dataset's.
        actions: "absolute", "relative", "grid", "peaks" or "saccade".
        periphery: `None`, "retinal", "thumbnail", "saliency" or "full". "auto" is "retinal" where there is a
            fovea, and else `None`.
        history: How many of the last glimpses an observation holds.
        reasoner: "shipped" (none, where none ships), a run folder, an object, or `None`.
        reward: "final" or "dense".
        saliency: A name or a function. By default the reasoner's, or the dataset's usual map.
        device: For the reasoner and stored policies: "auto" (CUDA, then MPS, then CPU) or a torch device.
        clutter: Distracting fragments on each panel, which never change the label.
        stop: Whether an action can end a panel early.
        cost: What each glimpse takes off the reward.
        belief: Whether an observation holds the reasoner's current probabilities.
        unseen_by: The records of other runs, such as a policy's, whose files are left out too.
        fovea: The radius in pixels beyond which the sensor "log-polar-fine" reads nothing. `None` is no
            limit. "auto" is that of a `Sensor` object, else the reasoner's, else 0.16 of the longer side.
        constraints: Values of actions, periphery, history, stop or belief that a scored agent must declare
            too. `periphery=None` adds itself.
        **options: The dataset's own, which `gap-env list ENV` shows.

    Returns:
        The setting, for `evaluate`, `render` or `make_agent`.

    Example:
        >>> setting = gap_env.make_setting("GAP-SVRT-v0", task=21, split="test", size=200)
    """
    name = env_of(env)
    check_keywords(env, options)
    require_no_selection(env, task, data, data_seed)
    sensor, saliency = decode_argument("sensor", sensor), decode_argument("saliency", saliency)
    if isinstance(reasoner, str | Path):
        absent = reasoner == SHIPPED and name not in SHIPPED_FOR
        reasoner = None if absent else load_reasoner(reasoner, name, device)
    elif isinstance(reasoner, TrainedReasoner) and device != "auto":
        reasoner.to(device)
    if belief and reasoner is None:
        raise InputError("belief needs a reasoner. Train one with gap-env train, and pass it as reasoner.")
    trained = reasoner if isinstance(reasoner, TrainedReasoner) else None
    if trained:
        if isinstance(env, str):
            options = restore_options(find_source(env).options, trained.data_options, options)
        saliency = saliency or trained.saliency
    if data_seed is None:
        data_seed = trained.data_seed if trained else 0
    records = [*([trained.seen] if trained and trained.seen else []), *unseen_by]
    is_held_out = bool(records) and not str(split).startswith(("train", "val"))
    if not isinstance(env, str):
        dataset = unseen(env, records, size) if is_held_out else first_problems(env, size)
    else:
        trained_on = (records[0].collection or "") if is_held_out and trained and trained.seen else None
        load = partial(load_dataset, name, task, split, data, data_seed=data_seed, trained_on=trained_on)
        load = partial(load, **options)
        dataset = _load_unseen(load, records, size) if is_held_out else load(size)
    usual = trained.sensor if trained else usual_sensor(dataset)
    if sensor is None or sensor == sensor_name(usual):
        sensor = usual
    elif isinstance(sensor, str):
        sensor = make_sensor(sensor)
    elif not isinstance(sensor, Sensor):
        raise InputError(f"sensor must be a Sensor or one of: {', '.join(SENSORS)}. It is {sensor!r:.80}.")
    sensor = apply_fovea(sensor, fovea)
    constraints = dict(constraints or {}) | ({"periphery": None} if periphery is None else {})
    if periphery == "auto":
        periphery = choose_periphery(sensor)
    if glimpses is None:
        glimpses = trained.glimpses if trained else dataset.glimpses
    chosen = None if saliency is None else make_saliency(saliency)
    return Setting(
        dataset,
        sensor,
        glimpses,
        actions,
        periphery,
        history,
        reasoner,
        reward,
        chosen,
        str(device),
        clutter,
        stop,
        cost,
        belief,
        constraints,
    )


def _load_unseen(load: Callable[[int | None], Dataset], records: Sequence[Seen], size: int | None) -> Dataset:
    """Load a split's first `size` problems that are in none of the `records`. `load` takes a size."""
    split = load(None)
    if split.disjoint_splits:
        return load(size)
    if size is not None and not split.stored:
        load(size)  # raises unless the loader has that many, or generates them on request
        if split.size is not None and split.size < size:
            split = load(min(2 * size, MOST_PROBLEMS))
    return unseen(split, records, size)
