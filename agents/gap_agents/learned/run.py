"""Training a policy, from its settings to its run folder."""

import copy
from contextlib import ExitStack
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from gap_agents.learned.algorithms import ALGORITHMS
from gap_agents.learned.config import NEW, PolicyConfig
from gap_agents.learned.joint import LearningReasoner
from gap_agents.learned.portable import PortablePolicy
from gap_agents.learned.priority.algorithm import GROUP
from gap_agents.learned.priority.retinotopic_policy import RetinotopicPolicy
from gap_agents.learned.retinotopic_agent import RetinotopicAgent
from gap_agents.learned.spec import PolicySpec
from gap_agents.learned.stored import StoredPolicy, load_agent
from gap_agents.learned.training import Trainer, build_model
from gap_env import Agent, Dataset, InputError, Setting, make_agent
from gap_env.agent_lookup import seen_by
from gap_env.config import TrainingDataConfig
from gap_env.datasets import env_of, first_problems
from gap_env.datasets.seen import Seen
from gap_env.errors import MOST_SEED, require_choice, require_count, require_positive
from gap_env.reasoner import SHIPPED, SHIPPED_FOR
from gap_env.setting import choose_periphery
from gap_reasoners import sharing
from gap_reasoners.limits import MOST_STEPS
from gap_reasoners.reasoner import NetworkReasoner
from gap_reasoners.storage import provenance, runs
from gap_reasoners.training.config import ReasonerConfig
from gap_reasoners.training.jobs import TrainingJob
from gap_reasoners.training.loop import Metrics, fit
from gap_reasoners.training.optimiser import Schedule

_ADAPTING_RATE = 5e-4
_WARM_RATE, _WARM_ENTROPY = 3e-4, 0.0
"""For a policy that starts from trained weights."""
_RETINOTOPIC_STEPS, _RETINOTOPIC_RATE, _RETINOTOPIC_ENTROPY = 200_000, 2e-3, 0.005
"""Behind a fovea, uniform choices earn nearly equal returns, and a larger entropy bonus outweighs those."""
_JOINT_STEPS, _JOINT_GROUP, _JOINT_ENTROPY, _PRACTICE = 2_000_000, 4, 0.02, 3
"""With a new reasoner, which needs more problems than the policy does."""


def train(
    env: str | Dataset | PolicyConfig, **settings: Any
) -> StoredPolicy | PortablePolicy | RetinotopicAgent:
    """Train a glimpse policy by reinforcement learning, and keep the weights that do best in validation.

    Args:
        env: An environment id, a dataset of your own, or a whole `PolicyConfig`.
        **settings: The flags of `gap-env train-agent`, which are the fields of `PolicyConfig`, and the
            dataset's own options. `out` is required. `reasoner`, `sensor`, `saliency` and `imitate` take
            names or objects, and `val` takes validation problems for a dataset object.

    Returns:
        The trained agent. Its `metrics` hold the validation scores. A new reasoner lies in OUT/reasoner.

    Example:
        >>> agent = gap_agents.train("GAP-SVRT-v0", task=6, glimpses=5, out="runs/policy")
    """
    config = PolicyConfig.of(env, settings)
    runs.require_open(out := Path(config.out).expanduser(), config.resume)
    requested, config = config, _resolved(config)
    assert config.algo
    learning = LearningReasoner(_reasoner_config(config)) if config.reasoner == NEW else None
    setting = _setting(config, learning)
    saliency = config.saliency or getattr(setting.reasoner, "saliency", None)
    spec = PolicySpec.of(config.algo, setting, saliency, config.portable)
    is_new_retinotopic = spec.policy_class is RetinotopicPolicy and not (learning or config.start)
    if is_new_retinotopic:
        steps = _RETINOTOPIC_STEPS if requested.steps is None else requested.steps
        config = replace(config, steps=steps, rate=requested.rate or _RETINOTOPIC_RATE)
    assert config.steps is not None and config.rate
    others = [
        replace(config, env=env, task="all", data=None, glimpses=None, options={}) for env in config.also
    ]
    turns = [setting, *(_setting(other, None) for other in others)]
    held_out = [
        replace(turn, dataset=each.validation()) for turn, each in zip(turns[1:], others, strict=True)
    ]
    data_seed = getattr(setting.reasoner, "data_seed", 0) if config.data_seed is None else config.data_seed
    if learning:
        seen, validation = learning.job.seen, learning.job.validation
    else:
        seen, validation = provenance.survey(setting.dataset, config.validation(), config.data)
    teachers = (
        [(make_agent(config.imitate, each, config.seed), each) for each in turns] if config.imitate else []
    )
    own: dict[str, Any] = {"group": config.group} if config.algo == "priority" else {}
    if config.portable:
        own |= {"turns": turns} | ({"ent_coef": _WARM_ENTROPY} if config.start else {})
    if is_new_retinotopic:
        own["ent_coef"] = _RETINOTOPIC_ENTROPY
    if learning:
        own |= {"judge": learning, "practice": _PRACTICE, "ent_coef": _JOINT_ENTROPY}
    model = build_model(spec, setting, config.rate, config.seed, config.contrary, **own)
    if config.start:
        _load_start_weights(model.policy.get_submodule("map"), config.start, setting)
        seen = seen and provenance.merged(seen, *seen_by([config.start], env_of(config.env)))
    training = config.record("out", "resume", "device") | {
        "glimpses": setting.glimpses,
        "data_seed": data_seed,
    }
    record = {"design": spec.to_json(), "training": training} | provenance.entry(seen)
    env = env_of(config.env)
    with runs.writing(out, "policy", record, config.resume) as finished, ExitStack() as inner:
        if not finished:
            provenance.write(out, {env: seen})
            if learning:
                entries = {"sharing": "nothing", "environments": {env: learning.record}}
                inner.enter_context(runs.writing(out / "reasoner", "reasoner", entries, True))
                provenance.write(out / "reasoner", {env: seen})
            companions = [_trainable(setting).network] if config.rounds else []
            trainer = Trainer(
                model, setting, validation, out, config.contrary, companions, learning, held_out
            )
            if teachers:
                trainer.imitate(teachers, config.imitation_steps)
            adapt = partial(_adapt_reasoner, config, setting, validation, trainer.agent, data_seed, seen)
            rounds = max(config.rounds, 1)
            trainer.alternate(config.steps // rounds, rounds, adapt if config.rounds else None)
    return load_agent(out, setting)


def _load_start_weights(network: torch.nn.Module, start: str | Path, setting: Setting) -> None:
    """Copy the weights of the portable policy `start` into `network`, which is to act in `setting`."""
    policy = make_agent(start, setting)
    weights = policy.network.state_dict() if isinstance(policy, PortablePolicy | RetinotopicAgent) else {}
    if weights and policy.periphery != setting.periphery:
        raise InputError(
            f"The start policy {start} sees periphery={policy.periphery!r}, not {setting.periphery!r}. "
            f"Pass --periphery {policy.periphery}."
        )
    if weights.keys() != network.state_dict().keys():
        raise InputError(f"start takes a portable policy, such as 'learned', and {start} is none.")
    network.load_state_dict(weights)


def _resolved(config: PolicyConfig) -> PolicyConfig:
    """The config, checked, with its algorithm's defaults filled in."""
    algo = config.algo or ("priority" if config.actions in (None, "absolute") else "ppo")
    require_choice("algo", algo, ALGORITHMS)
    algorithm = ALGORITHMS[algo]
    unshipped = config.reasoner == SHIPPED and env_of(config.env) not in SHIPPED_FOR
    new = unshipped or config.reasoner == NEW
    steps = (_JOINT_STEPS if new else algorithm.steps) if config.steps is None else config.steps
    rate = (_WARM_RATE if config.start else algorithm.rate) if config.rate is None else config.rate
    group = (_JOINT_GROUP if new else GROUP) if config.group is None and algo == "priority" else config.group
    require_positive("The learning rate", rate)
    require_count("reasoner_steps", config.reasoner_steps, most=MOST_STEPS)
    require_count("steps", steps, 0)
    require_count("seed", config.seed, 0, MOST_SEED)
    for name in ("rounds", "imitation_steps"):
        require_count(name, getattr(config, name), 0, MOST_STEPS)
    if group is not None:
        require_count("group", group, 2)
        if algo != "priority" or algorithm.envs % group:
            raise InputError(
                f"group is for the priority algorithm, and must divide its {algorithm.envs} episodes."
            )
    if config.contrary and (config.rounds or new):
        raise InputError(
            "A contrary policy is a control for a frozen reasoner, so it takes no rounds or new one."
        )
    if new and (config.rounds or algo != "priority"):
        raise InputError(
            "Only the priority algorithm trains a new reasoner, and with no rounds. Train one first with "
            "gap-env train, and add --reasoner."
        )
    if config.portable or config.also or config.start:
        config = _portable(config, algo, new)
    return replace(
        config, algo=algo, steps=steps, rate=rate, group=group, reasoner=NEW if new else config.reasoner
    )


def _portable(config: PolicyConfig, algo: str, new_reasoner: bool) -> PolicyConfig:
    if (
        algo != "priority"
        or config.stop
        or config.belief
        or config.periphery not in ("auto", "retinal", "thumbnail")
    ):
        raise InputError(
            "A portable policy, which also and start imply, is a priority map that sees the retinal "
            "periphery or a thumbnail. It takes no other algo or periphery, and neither stop nor belief."
        )
    if config.also and (new_reasoner or config.rounds or not isinstance(config.env, str)):
        raise InputError("also needs environment ids, and one trained reasoner that stays as it is for all.")
    if config.also and config.imitate and config.periphery == "thumbnail":
        raise InputError("With periphery='thumbnail', imitate takes one environment. Leave out also.")
    return replace(
        config, portable=True, periphery="retinal" if config.periphery == "auto" else config.periphery
    )


def _reasoner_config(config: PolicyConfig) -> ReasonerConfig:
    """That of a new reasoner: the default model, for the policy's data, sensor and budget."""
    names = [each.name for each in fields(TrainingDataConfig)]
    names += ["out", "sensor", "fovea", "saliency", "glimpses", "clutter", "seed", "device"]
    return ReasonerConfig(**{name: getattr(config, name) for name in names})


def _setting(config: PolicyConfig, learning: LearningReasoner | None) -> Setting:
    """That of training. Rounds get a copy of the reasoner, so that the caller's stays as it is."""
    assert config.algo
    if learning:
        setting = replace(learning.job.setting, reasoner=learning.reasoner)
        dataset = first_problems(setting.dataset, config.size)
    else:
        named = isinstance(config.env, str)
        setting = config.setting("train", config.size if named else None)
        dataset = setting.dataset if named else config.training(config.size)
    periphery = choose_periphery(setting.sensor) if config.periphery == "auto" else config.periphery
    actions = ALGORITHMS[config.algo].actions[0]
    if actions == "peaks" and periphery == "retinal":  # peaks would tell the policy of the whole image
        actions = "saccade"
    return replace(
        setting,
        dataset=dataset,
        actions=config.actions or actions,
        periphery=periphery,
        history=config.history,
        reward="final" if config.algo == "priority" else config.reward,
        reasoner=copy.deepcopy(_trainable(setting)) if config.rounds else setting.reasoner,
        stop=config.stop,
        cost=config.cost,
        belief=config.belief,
    )


def _trainable(setting: Setting) -> NetworkReasoner:
    if not isinstance(setting.reasoner, NetworkReasoner):
        raise InputError("Rounds train the reasoner too, so it must be one that gap_reasoners.train made.")
    return setting.reasoner


def _adapt_reasoner(
    config: PolicyConfig,
    setting: Setting,
    validation: Dataset,
    agent: Agent,
    data_seed: int,
    seen: Seen | None,
    folder: Path,
) -> Metrics:
    """Train the environment's reasoner in place, on the policy's episodes. Returns its metrics."""
    reasoner, env, seed = _trainable(setting), env_of(setting.dataset), config.seed
    schedule = Schedule(
        config.reasoner_steps,
        rate=_ADAPTING_RATE,
        explore=float(not reasoner.network.spec.core.fixed_length and config.reward == "dense"),
    )
    spec = replace(reasoner.network.spec, glimpses=setting.glimpses, sensor=setting.sensor)
    seen = provenance.merged(seen, reasoner.seen)
    job = TrainingJob(spec, setting, validation, agent, schedule, seen=seen)
    data = {"data_seed": data_seed, "options": reasoner.data_options | dict(job.setting.dataset.settled)}
    entry = {"blueprint": job.spec.to_json(), "agent": "..", "data": data | provenance.entry(job.seen)}
    with runs.writing(
        folder, "reasoner", {"sharing": "nothing", "environments": {env: entry}}, True
    ) as finished:
        if finished:
            sharing.load(reasoner.network, runs.read_weights(folder), "nothing")
        provenance.write(folder, {env: job.seen})
        torch.manual_seed(seed)  # the encoder's gates add noise, which must not depend on a resume
        return finished or fit([reasoner.network], [job], folder, seed)
