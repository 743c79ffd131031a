"""A search for a reasoner's learning rate and sizes."""

import json
import shlex
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from gap_env import Dataset, InputError
from gap_env.datasets.base import stable_seed
from gap_env.errors import MOST_SEED, require_count
from gap_env.outputs import write_whole
from gap_reasoners.storage import provenance, runs
from gap_reasoners.storage.schema import check
from gap_reasoners.training.config import OF_THE_RUN, ReasonerConfig
from gap_reasoners.training.jobs import TrainingJob, resolve
from gap_reasoners.training.loop import Diverged, Metrics
from gap_reasoners.training.run import train_networks

Flags = dict[str, Any]
TRIALS = "trials.json"
_SIZES = ("width", "pair_width", "layers", "channels")
_RATE_REACH = 10
_RANDOM_TRIALS = 5


@dataclass(frozen=True, kw_only=True)
class TuningConfig(ReasonerConfig):
    """How a search is run. The settings of training that are given stay fixed."""

    out: str | Path
    """A new folder, for the trials' runs and scores."""
    trials: int = 20
    """How many settings to try."""
    seed: int = 0
    """Of the search, and of every trial."""
    resume: bool = False
    """Go on with an interrupted search, or with a finished one up to more --trials."""


@dataclass
class Trial:
    """One training of a search.

    Args:
        name: That of its run folder, inside the search's.
        flags: The settings that were tried.
        ended: Whether its training is over.
        metrics: Its validation scores. A trial that diverged has none.
    """

    name: str
    flags: Flags
    ended: bool = False
    metrics: Metrics | None = None

    @property
    def accuracy(self) -> float:
        """Its validation accuracy, balanced over the classes, or 0 if it diverged."""
        return runs.merit(self.metrics) if self.metrics else 0.0


def tune(env: str | Dataset | TuningConfig, **settings: Any) -> list[Trial]:
    """Search for a reasoner's learning rate, batch and sizes, on validation data. It needs the extra "lab".

    Args:
        env: An environment id, a dataset of your own, or a whole `TuningConfig`.
        **settings: Those of `train`, which stay fixed, and `trials`.

    Returns:
        The trials, the best first.

    Example:
        >>> best, *_ = gap_reasoners.tune("GAP-SVRT-v0", task=7, trials=10, out="runs/search")
    """
    config = TuningConfig.of(env, settings)
    runs.require_open(out := Path(config.out).expanduser(), config.resume)
    require_count("trials", config.trials)
    require_count("seed", config.seed, 0, MOST_SEED)
    job, path = resolve(config), out / TRIALS
    search = _Search(_open_settings(config, job), config.seed)
    record = {"seed": config.seed, "flags": shlex.join(train_flags(config))} | provenance.entry(job.seen)
    with runs.writing(out, "tuning", record, config.resume):
        with runs.damage(out):
            stored = json.loads(path.read_bytes()) if path.exists() else []
            check(stored, list[Trial], TRIALS)
            for each in stored:
                check(each["flags"], dict.fromkeys(search.usual, float), "flags")
                if each.get("metrics"):
                    check(each["metrics"], {"val_accuracy": float, "val_loss": float}, "metrics")
        trials = [Trial(**each) for each in stored]

        def save() -> None:
            write_whole(path, json.dumps(list(map(asdict, trials)), indent=2).encode())

        for number in range(config.trials):
            name = f"trial-{number:03}"
            if number == len(trials):
                trials.append(Trial(name, search.suggest(trials)))
                save()
            if not (trial := trials[number]).ended:
                tried = {flag: trial.flags[flag] for flag in search.usual}
                with suppress(Diverged):
                    trial.metrics = train_networks([replace(config, out=out / name, resume=True, **tried)])
                trial.ended = True
                save()
    if not any(trial.metrics for trial in trials):
        raise InputError("Every trial diverged. Try a lower --rate.")
    return sorted((trial for trial in trials if trial.ended), key=_rank)


def _rank(trial: Trial) -> tuple[float, float]:
    """Among equal accuracies, the lowest loss wins, as it does within a run."""
    return (-trial.accuracy, trial.metrics["val_loss"]) if trial.metrics else (1, 0)


def train_flags(config: ReasonerConfig) -> list[str]:
    """The arguments of `gap-env train` that give this config, apart from `OF_THE_RUN` and any objects."""
    record = config.record(*OF_THE_RUN, "trials")
    defaults = {each.name: each.default for each in fields(config)}
    words = [record.pop("env")]
    for name, value in record.items():
        if value not in (None, [], defaults.get(name)):
            values = () if defaults.get(name) is False else value if isinstance(value, list) else (value,)
            words += [f"--{name.replace('_', '-')}", *map(str, values)]
    return words


def _open_settings(config: ReasonerConfig, job: TrainingJob) -> Flags:
    """The preset's value of each setting that the model has and the user has left open."""
    model = vars(job.spec.core) | vars(job.spec.encoder)
    usual: Flags = {"rate": job.schedule.rate, "batch": job.schedule.batch}
    if not (config.encoder_from or config.core_from or config.pretrained):  # borrowed weights fix the sizes
        usual |= {name: model[name] for name in _SIZES if name in model}
    if not (usual := {name: value for name, value in usual.items() if getattr(config, name) is None}):
        raise InputError("Your flags fix the rate, the batch and every size, which leaves nothing to tune.")
    return usual


class _Search:
    """A suggestion depends on the seed and the earlier trials alone, so an interruption changes nothing."""

    def __init__(self, usual: Flags, seed: int) -> None:
        try:
            import optuna
        except ImportError as error:
            raise InputError('Tuning needs the extra "lab": pip install ".[lab]".') from error
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.usual, self._seed, self._optuna = usual, seed, optuna
        self._space = {name: self._around(name, value) for name, value in usual.items()}

    def suggest(self, earlier: list[Trial]) -> Flags:
        if not earlier:
            return self.usual
        optuna, seed = self._optuna, stable_seed(self._seed, len(earlier)) % 2**32
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.add_trials(
            optuna.trial.create_trial(params=trial.flags, distributions=self._space, value=trial.accuracy)
            for trial in earlier
        )
        flags: Flags = study.ask(self._space).params
        return flags | ({"rate": _rounded(flags["rate"])} if "rate" in flags else {})

    def _around(self, name: str, value: Any) -> Any:
        kinds = self._optuna.distributions
        if name == "rate":
            return kinds.FloatDistribution(
                _rounded(value / _RATE_REACH), _rounded(value * _RATE_REACH), log=True
            )
        if name == "layers":
            return kinds.IntDistribution(max(value // 3, 1), 2 * value)
        # An odd size is not halved, since it may have to be a multiple of something.
        return kinds.CategoricalDistribution([value // 2] * (value % 2 == 0) + [value, 2 * value])


def _rounded(rate: float) -> float:
    return float(f"{rate:.2g}")
