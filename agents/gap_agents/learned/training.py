"""Reinforcement learning of a glimpse policy."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn
from torch import nn

from gap_agents.learned.agent import PolicyAgent
from gap_agents.learned.algorithms import ALGORITHMS
from gap_agents.learned.imitation import imitate, imitation_optimiser
from gap_agents.learned.joint import LearningReasoner
from gap_agents.learned.portable import PortablePolicy
from gap_agents.learned.priority.algorithm import GroupPolicyGradient
from gap_agents.learned.priority.policy import PriorityPolicy
from gap_agents.learned.priority.retinotopic_policy import RetinotopicPolicy
from gap_agents.learned.priority.warm_start import warm_start
from gap_agents.learned.retinotopic_agent import RetinotopicAgent
from gap_agents.learned.spec import PolicySpec
from gap_agents.sb3 import make_vec_env
from gap_env import Agent, Dataset, InputError, Setting, evaluate
from gap_env.datasets.base import stable_seed
from gap_env.messages import progress_bar
from gap_env.rendering import scanpath_sheet
from gap_env.rollout import play_out
from gap_reasoners.devices import resolve_device
from gap_reasoners.interfaces import Tensors
from gap_reasoners.sharing import weights_of
from gap_reasoners.storage import runs
from gap_reasoners.storage.checkpoints import Checkpoint
from gap_reasoners.storage.schema import check
from gap_reasoners.training.loop import Metrics, validation_metrics
from gap_reasoners.training.optimiser import EPOCHS
from gap_reasoners.training.tensorboard_log import TensorBoardLog

_REPLAY_BYTES = 2 * 2**30
_SCORES = ("val_accuracy", "val_balanced_accuracy", "val_classes")


class Contrary(VecEnvWrapper):
    """Rewards wrong answers. How low such a policy gets shows how far a policy can steer the reasoner."""

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, infos = self.venv.step_wait()
        return observations, -rewards, ended, infos


def build_model(
    spec: PolicySpec, setting: Setting, rate: float, seed: int, contrary: bool = False, **more: Any
) -> BaseAlgorithm:
    """An untrained model, with its batched environment. `more` goes to the algorithm."""
    algorithm, arguments = ALGORITHMS[spec.algorithm], dict(vars(setting))
    envs = make_vec_env(arguments.pop("dataset"), algorithm.envs, **arguments)
    settings = algorithm.settings | more
    if algorithm.model is GroupPolicyGradient:  # it works out its own rewards
        settings["contrary"], contrary = contrary, False
    if "buffer_size" in settings:  # a replay buffer holds each observation twice
        weight = 2 * sum(np.asarray(part).nbytes for part in envs.observation_space.sample().values())
        settings["buffer_size"] = min(settings["buffer_size"], _REPLAY_BYTES // weight)
    build: Any = algorithm.model
    model: BaseAlgorithm = build(
        spec.policy_class,
        Contrary(envs) if contrary else envs,
        learning_rate=lambda remaining: rate * max(remaining, 0.05),
        policy_kwargs=spec.policy_settings(),
        seed=seed,
        device=resolve_device(setting.device),
        **settings,
    )
    return model


@dataclass
class Progress:
    """How far a run has come."""

    imitated: int = 0
    """Updates."""
    learned: int = 0
    adapted: int = 0
    """The rounds in which the policy, and the reasoner, have had their turn."""
    step: int = 0
    began: int = 0
    """The step at which this round began."""
    checks: int = 0
    """This round's validations."""
    best: Metrics = field(default_factory=dict)


class Trainer(BaseCallback):
    """Runs an algorithm in a run folder, from its checkpoint if it has one, and keeps the best policy there.

    A checkpoint holds neither episodes under way nor a replay buffer.
    """

    def __init__(
        self,
        model: BaseAlgorithm,
        setting: Setting,
        validation: Dataset,
        folder: Path,
        contrary: bool = False,
        companions: Sequence[nn.Module] = (),
        learning: LearningReasoner | None = None,
        others: Sequence[Setting] = (),
    ) -> None:
        """`companions` are other networks that the run changes. A `learning` one is kept with the policy.

        A portable policy is also validated on the `others`.
        """
        super().__init__()
        self.init_callback(model)
        self.agent: Agent
        if isinstance(model.policy, RetinotopicPolicy):
            task_keys = [] if model.policy.portable else [task.key for task in setting.dataset.tasks]
            self.agent = RetinotopicAgent(model.policy.map, setting, task_keys)
        elif isinstance(model.policy, PriorityPolicy) and model.policy.map.mosaic is None:
            self.agent = PortablePolicy(model.policy.map)
        else:
            self.agent = PolicyAgent(model.policy, setting.actions, setting.periphery, setting.history)
        self._setting, self._held_out, self._others = setting, replace(setting, dataset=validation), others
        self._folder, self._sign, self._seed = folder, -1 if contrary else 1, model.seed or 0
        self._best = {name: values.clone() for name, values in model.policy.state_dict().items()}
        self._imitation = imitation_optimiser(model.policy)
        loose = {f"best/{name}": values for name, values in self._best.items()}
        if isinstance(model, SAC) and model.log_ent_coef is not None:
            loose["entropy"] = model.log_ent_coef
        optimisers = [self._imitation, *_optimisers(model)]
        self._learning = learning
        self._best_reasoner: Tensors = {}
        if learning:
            companions, optimisers = [learning.network], [*optimisers, *learning.optimiser.optimisers]
            self._best_reasoner = {name: each.clone() for name, each in self._reasoner_weights().items()}
            loose |= {f"reasoner/{name}": values for name, values in self._best_reasoner.items()}
        self._checkpoint = Checkpoint(folder, [model.policy, *companions], optimisers, loose)
        stored = self._checkpoint.restore() or {}
        with runs.damage(folder):
            check(stored, Progress, runs.CHECKPOINT)
        self._progress = Progress(**stored)
        self._unsaved = False
        self._updates, self._refilled = getattr(model, "gradient_steps", 0), 0
        self._log = TensorBoardLog(folder, self._progress.step + bool(self._progress.best))
        model.set_logger(Logger(None, [_Scalars(self._log)]))
        if self._progress.best:
            self._take_up()

    def imitate(self, teachers: Sequence[tuple[Agent, Setting]], updates: int) -> None:
        """Teach the policy to repeat each teacher in its setting, for `updates` in all.

        Only a portable retinotopic policy takes more than one. A run that has begun learning skips this.
        """
        progress = self._progress
        if progress.best:
            return
        if any(teacher.stops for teacher, _ in teachers):
            raise InputError(
                "An agent that stops early cannot be imitated. Choose one that spends its budget."
            )
        course = updates, self._seed, self._imitation, progress.imitated
        if isinstance(self.model.policy, RetinotopicPolicy) and self.model.policy.portable:
            losses = warm_start(self.model.policy.map, teachers, *course)
        else:
            teacher, setting = teachers[0]
            losses = imitate(self.model.policy, teacher, setting, *course)
        with progress_bar() as bar:
            for loss in bar.track(losses, updates, progress.imitated, description="Imitating"):
                self.logger.record_mean("imitation/loss", loss)
                progress.imitated += 1
                if self._checkpoint.due:
                    self._save()

    def alternate(self, steps: int, rounds: int, adapt: Callable[[Path], Metrics] | None) -> Metrics:
        """Learn for `steps` in each round, and finish the run.

        After each, `adapt` trains the companions in the folder that it is given, and returns their metrics.
        """
        progress, inner = self._progress, self._folder / "reasoner"
        for number in range(progress.adapted, rounds):
            if progress.learned == number:
                runs.reopen(inner)  # so that `adapt` finds it finished only if this round finished it
                self._learn(steps)
            if adapt:
                progress.best |= {key: value for key, value in adapt(inner).items() if key in _SCORES}
            progress.adapted += 1
            self._save()
        if self._learning:
            runs.finish(inner, progress.best)
        return runs.finish(self._folder, progress.best | {"seconds": self._checkpoint.seconds})

    def _learn(self, steps: int) -> None:
        """The policy's turn in the next round. It ends on the weights that did best in validation."""
        progress = self._progress
        self._interval = steps / EPOCHS
        with progress_bar() as self._bar:
            self._job = self._bar.add_task("Training", total=steps)
            if not progress.checks:
                progress.began, progress.best = self.model.num_timesteps, {}
                self._validate()
            left = max(progress.began + steps - self.model.num_timesteps, 0)
            self.model.learn(left, self, reset_num_timesteps=False, log_interval=self._log_interval())
            if steps:
                self._validate()
        self.model.policy.load_state_dict(self._best)
        progress.learned, progress.checks = progress.learned + 1, 0
        self._save()

    def _take_up(self) -> None:
        model, step = self.model, self._progress.step
        model.num_timesteps = step
        model.set_random_seed(stable_seed(self._seed, step) % 2**31)  # or the first problems would come again
        if isinstance(model, OffPolicyAlgorithm):
            self._refilled = step + model.learning_starts
        self._store_best()

    def _reasoner_weights(self) -> Tensors:
        return weights_of([self._learning.network], "nothing") if self._learning else {}

    def _store_best(self) -> None:
        if self._learning:
            runs.save(self._folder / "reasoner", self._best_reasoner, self._progress.best)
        runs.save(self._folder, self._best, self._progress.best)

    def _merit(self, metrics: Metrics) -> float:
        """The mean reward: the score, less the cost of the glimpses if the policy can spare any."""
        spent: float = metrics.get("val_glimpses", 0) * self._setting.dataset.shape[0]
        return self._sign * runs.merit(metrics) - self._setting.cost * spent

    def _save(self) -> None:
        self._progress.step, self._unsaved = self.model.num_timesteps, False
        self._checkpoint.save(asdict(self._progress))

    def _validate(self) -> None:
        progress, step = self._progress, self.model.num_timesteps
        result = evaluate(self._held_out, self.agent)
        metrics = validation_metrics([result, *(evaluate(each, self.agent) for each in self._others)]) | (
            {"val_glimpses": result.glimpses_used} if self.agent.stops else {}
        )
        samples = play_out(self._held_out, self.agent, np.arange(min(self._held_out.dataset.size or 4, 4)))
        self._log.image("validation/scanpaths", scanpath_sheet(samples), step)
        self.logger.record("validation/accuracy", metrics["val_accuracy"])
        self.logger.dump(step)
        progress.checks, self._unsaved = progress.checks + 1, True
        if not progress.best or self._merit(metrics) >= self._merit(progress.best):
            progress.best = {"step": step, **metrics}
            for name, values in self.model.policy.state_dict().items():
                self._best[name].copy_(values)
            for name, values in self._reasoner_weights().items():
                self._best_reasoner[name].copy_(values)
            self._store_best()
        self._bar.update(self._job, description=f"Training (best validation {runs.merit(progress.best):.1%})")

    def _log_interval(self) -> int:
        """On-policy algorithms count it in rollouts, and off-policy ones in episodes."""
        return 200 if isinstance(self.model, OffPolicyAlgorithm) else 1

    def _on_rollout_start(self) -> None:
        """Every step so far has been learned from, which makes this the moment for a checkpoint."""
        if self._unsaved or self._checkpoint.due:
            self._save()
        if isinstance(self.model, OffPolicyAlgorithm):  # a few transitions, replayed often, would do harm
            self.model.gradient_steps = self._updates if self.model.num_timesteps >= self._refilled else 0

    def _on_step(self) -> bool:
        done = self.num_timesteps - self._progress.began
        self._bar.update(self._job, completed=done)
        if done >= self._progress.checks * self._interval:
            self._validate()
        return True


class _Scalars(KVWriter):
    def __init__(self, log: TensorBoardLog) -> None:
        self._log = log

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0
    ) -> None:
        for name, value in key_values.items():
            if "tensorboard" not in key_excluded[name]:
                self._log.scalar(name, float(value), step)


def _optimisers(model: BaseAlgorithm) -> list[torch.optim.Optimizer]:
    if not isinstance(model, SAC):
        return [model.policy.optimizer]
    return [
        each for each in (model.actor.optimizer, model.critic.optimizer, model.ent_coef_optimizer) if each
    ]
