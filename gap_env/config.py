"""The settings that commands and library functions share. Each field is a flag, and a keyword."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from gap_env.agent import Agent
from gap_env.agent_lookup import (
    AgentChoice,
    agent_name,
    get_training_sensor,
    make_agent,
    own_reasoners,
    seen_by,
)
from gap_env.datasets import Dataset, env_of, find_source, first_problems, load_dataset, require_no_selection
from gap_env.datasets.base import MOST_PROBLEMS, TaskChoice
from gap_env.datasets.seen import Seen, Subset
from gap_env.errors import MOST_SEED, InputError, require_count, require_known
from gap_env.perception.saliency import Saliency
from gap_env.perception.sensors import Sensor
from gap_env.perception.sensors.fovea import Fovea, apply_fovea, get_fovea
from gap_env.reasoner import SHIPPED, SHIPPED_FOR, Reasoner, TrainedReasoner
from gap_env.setting import AGENT_ARGUMENTS, Setting, check_keywords, make_setting

VALIDATION_SIZE, VALIDATION_A_TASK = 1_000, 200
"""By default validation has at most the first in all, or the second for each task if that is more."""


class _TakesDatasetOptions(type):
    """Keywords that are no field of the config go into its `options`."""

    def __call__(cls, **settings: Any) -> Any:
        own = {each.name for each in fields(cls)}  # type: ignore[arg-type]
        options = {name: settings.pop(name) for name in list(settings) if name not in own}
        return super().__call__(**settings | {"options": {**settings.get("options", {}), **options}})


@dataclass(frozen=True, kw_only=True)
class DataConfig(metaclass=_TakesDatasetOptions):
    """Which problems to use."""

    env: str | Dataset
    """An environment id, such as GAP-SVRT-v0."""
    task: TaskChoice = None
    """A number or name, several with commas, a family, or 'all'. By default the dataset's first."""
    data: str | Path | None = None
    """A folder in an official layout, or of your own images. By default, problems are generated."""
    data_seed: int | None = None
    """Picks the problems. By default the reasoner's, or 0."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The dataset's own arguments. They may also be given as keywords."""

    @classmethod
    def of(cls, env: "str | Dataset | Self", settings: Mapping[str, Any]) -> Self:
        """The config for a library function's arguments, the first of which may be a whole config."""
        return replace(env, **settings) if isinstance(env, cls) else cls(env=env, **settings)  # type: ignore[arg-type]

    @property
    def recorded_options(self) -> dict[str, Any]:
        """The dataset's own arguments that JSON can hold, for a run's settings."""
        return {
            name: as_json(value)
            for name, value in self.options.items()
            if value is None or as_json(value) is not None
        }

    @classmethod
    def get_field_names(cls) -> list[str]:
        """Return the keywords that the config takes for any dataset."""
        return [config_field.name for config_field in fields(cls)]

    def dataset(self, split: str, size: int | None = None) -> Dataset:
        """Load a split, or its first `size` problems. A dataset object stands for any split."""
        known_options = find_source(self.env).options if isinstance(self.env, str) else {}
        require_known(env_of(self.env), self.options, [*self.get_field_names(), *known_options])
        require_no_selection(self.env, self.task, self.data, self.data_seed)
        if isinstance(self.env, str):
            return load_dataset(
                self.env, self.task, split, self.data, size, self.data_seed or 0, **self.options
            )
        return first_problems(self.env, size)

    def record(self, *left_out: str) -> dict[str, Any]:
        """The settings as JSON, with the dataset's own among them. Objects are `None`."""
        names = [each.name for each in fields(self) if each.name not in ("options", *left_out)]
        record = self.recorded_options | {name: as_json(getattr(self, name)) for name in names}
        return record | {"env": self.env if isinstance(self.env, str) else env_of(self.env)}


@dataclass(frozen=True, kw_only=True)
class TrainingDataConfig(DataConfig):
    """Which problems to train and to validate on."""

    val: Dataset | None = None
    """Validation problems, for a dataset object. By default part of it is held out."""
    val_size: int | None = None
    """Validation problems for each task. By default at most 1,000, or 200 in a mix."""

    def training(self, size: int | None) -> Dataset:
        """The training split, or its first `size` problems."""
        if isinstance(self.env, str) or self.val is not None:
            return self.dataset("train", size)
        return first_problems(_divided(self.dataset("train"))[0], size)

    def validation(self) -> Dataset:
        """The validation split, cut to `val_size`."""
        if self.val is not None:
            env_of(whole := self.val)
            training = self.dataset("train")
            if list(whole.tasks) != list(training.tasks):
                raise InputError("val must have the same tasks as the training data.")
            if whole.shape[1] != training.shape[1]:
                raise InputError(
                    f"val has {whole.shape[1]} channel(s), and the training data has {training.shape[1]}."
                )
        else:
            whole = self.dataset("val") if isinstance(self.env, str) else _divided(self.dataset("val"))[1]
        size = max(VALIDATION_SIZE, VALIDATION_A_TASK * len(whole.tasks))
        if self.val_size is not None:
            require_count("val_size", self.val_size, most=MOST_PROBLEMS // len(whole.tasks))
            size = self.val_size * len(whole.tasks)
        elif whole.size is not None:
            size = min(size, whole.size)
        if isinstance(self.env, str) and self.val is None:
            return whole if size == whole.size else self.dataset("val", size)
        require_count("size", size, most=whole.size)
        validation = Subset(whole, range(size))
        validation.disjoint_splits = False  # the user chose the objects, and may pass any split as any other
        return validation


def _divided(data: Dataset) -> tuple[Dataset, Dataset]:
    """Return disjoint training and validation problems. Unbounded validation begins beyond any `size`."""
    if data.size is None:
        return data, Subset(data, range(MOST_PROBLEMS, 2 * MOST_PROBLEMS))
    if data.size < 2:
        raise InputError("A dataset needs two problems or more, so that one can be held out for validation.")
    held_out, kept = np.split(np.random.default_rng(0).permutation(data.size), [max(data.size // 10, 1)])
    return Subset(data, kept), Subset(data, held_out)


@dataclass(frozen=True, kw_only=True)
class EpisodeConfig(DataConfig):
    """Which problems to show, through which sensor, and what answers them."""

    reasoner: str | Path | Reasoner = SHIPPED
    """A run folder, or 'shipped'."""
    sensor: str | Sensor | None = None
    """See `gap-env list`. By default the reasoner's."""
    fovea: Fovea = "auto"
    """The radius in pixels beyond which the sensor reads nothing. None is no limit. auto is the radius that a
    stored policy or else the reasoner was trained with."""
    glimpses: int | None = None
    """Fixations on each panel. By default the reasoner's."""
    clutter: int = 0
    """Distracting fragments on each panel, which never change the label."""
    saliency: str | Saliency | None = None
    """The map behind peaks and the paper's policy; see `gap-env list`. By default the dataset's usual one."""
    device: str = "auto"
    """auto (CUDA, then MPS, then CPU), or a torch device such as cpu or cuda:1."""

    def setting(self, split: str, size: int | None = None, unseen_by: Sequence[Seen] = ()) -> Setting:
        """The setting of a split. A held-out one lacks what the reasoner and `unseen_by` have seen."""
        check_keywords(self.env, self.options, self.get_field_names())
        given = {name: self.options.get(name, "auto") for name in AGENT_ARGUMENTS}
        setting = make_setting(
            self.env,
            self.task,
            split,
            self.data,
            size,
            self.data_seed,
            self.sensor,
            self.glimpses,
            reasoner=self.reasoner,
            saliency=self.saliency,
            device=self.device,
            clutter=self.clutter,
            unseen_by=unseen_by,
            fovea=self.fovea,
            constraints={name: value for name, value in given.items() if value != "auto"},
            **self.options,
        )
        if self.reasoner == SHIPPED and (env := env_of(self.env)) not in SHIPPED_FOR:
            data = f" --data {self.data}" if self.data else ""
            raise InputError(
                f"No reasoner ships for {env}. Train one with `gap-env train {env}{data} --out RUN`, then "
                "add --reasoner."
            )
        return setting

    def adopt_policy_fovea(self, setting: Setting, agents: Iterable[AgentChoice]) -> Setting:
        """Return `setting` with the fovea that the stored policies among `agents` were trained with.

        It is unchanged if a fovea or a sensor object was given, if those policies' foveas differ, or if the
        reasoner takes only its own.
        """
        if self.fovea != "auto" or not isinstance(self.sensor, str | None):
            return setting
        unlimited = apply_fovea(setting.sensor, None)
        sensors = [get_training_sensor(agent, setting) for agent in agents]
        foveas = {
            get_fovea(sensor) for sensor in sensors if sensor and apply_fovea(sensor, None) == unlimited
        }
        if len(foveas) == 1:
            with suppress(InputError):
                return setting.replace_fovea(*foveas)
        return setting

    def dataset(self, split: str, size: int | None = None) -> Dataset:
        """Load a split as `setting` does: a held-out one lacks the problems that the reasoner has seen."""
        return self.setting(split, size).dataset


@dataclass(frozen=True, kw_only=True)
class RolloutConfig(EpisodeConfig):
    """Which agent to run, and on which problems."""

    split: str = "test"
    """train, val, test, a named test set, or 'all' for every file under --data."""
    size: int | None = None
    """The number of problems. By default the whole split."""
    agent: AgentChoice | None = None
    """A name, a run folder, sb3:PATH, or a CSV file of scanpaths to replay. By default the one that the
    reasoner's run records."""
    seed: int | None = None
    """For an agent that draws at random. By default 0."""

    def held_out(self) -> Setting:
        """The setting, without the problems that the reasoner or the agent has seen.

        Where no reasoner ships, a policy's own answers, if it was trained with one.
        """
        config, env, agents = self, env_of(self.env), [self.agent] if self.agent else []
        own = own_reasoners(agents)
        if own and self.reasoner == SHIPPED and env not in SHIPPED_FOR:
            config = replace(self, reasoner=own[0])
        return config.adopt_policy_fovea(config.setting(self.split, self.size, seen_by(agents, env)), agents)


def chosen_agent(setting: Setting, agent: AgentChoice | None, seed: int | None) -> tuple[str, Agent]:
    """The name and the agent that were asked for, or else those that the setting's reasoner records."""
    if seed is not None:
        require_count("seed", seed, 0, MOST_SEED)
    if agent is None:
        agent = setting.reasoner.agent if isinstance(setting.reasoner, TrainedReasoner) else "saliency"
    name, instance = agent_name(agent), make_agent(agent, setting, seed)
    setting.check_agent(instance, name)
    return name, instance


def rollout_setting(
    env: "Setting | str | Dataset", agent: AgentChoice | None, arguments: Mapping[str, Any]
) -> Setting:
    """A setting as it is, or the test split's for an id or a dataset with a command's keywords."""
    if not isinstance(env, Setting):
        return RolloutConfig(env=env, agent=agent, **arguments).held_out()
    if arguments:
        raise InputError(f"A Setting is complete already. Give {', '.join(arguments)} to make_setting.")
    return env


def as_json(value: Any) -> Any:
    """A value as JSON holds it, with paths as text. Anything that JSON cannot hold is `None`."""

    def text(each: object) -> object:
        if isinstance(each, Path):
            return str(each)
        if isinstance(each, np.generic):
            return each.item()
        raise TypeError

    try:
        return json.loads(json.dumps(value, default=text))
    except TypeError:
        return None
