"""From an agent's name, run folder or file to the agent."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from gap_env.agent import Agent
from gap_env.datasets.seen import Seen
from gap_env.datasets.sheets import SHEETS
from gap_env.errors import InputError, InputWarning
from gap_env.perception.saliency_model import make_saliency
from gap_env.perception.sensors import Sensor
from gap_env.registry import AGENTS, HOW_TO_ADD, LOADERS, SALIENCY_MAPS
from gap_env.scanpaths.replay import Replay
from gap_env.setting import Setting

SB3 = "sb3:"
"""How the name of a Stable-Baselines3 zip file begins."""
AgentChoice: TypeAlias = str | Path | Agent
"""Whatever `make_agent` takes."""


def make_agent(agent: AgentChoice, setting: Setting, seed: int | None = None) -> Agent:
    """Build an agent for a setting.

    Args:
        agent: A registered agent's or saliency map's name; "saliency:R" for the paper's policy with a hard
            mask of radius R; a run folder; "sb3:PATH" for a Stable-Baselines3 zip file, which runs pickle
            and so must be one that you trust; a CSV file of scanpaths, for `Replay`; or an `Agent`.
        setting: The dataset, sensor and budget that it will act in.
        seed: For an agent that draws at random. By default 0, or an `Agent`'s stream as it stands.

    Returns:
        The agent, ready to act.

    Example:
        >>> agent = gap_env.make_agent("saliency", env.unwrapped.setting)
    """
    made = _build(agent, setting, seed or 0)
    if not isinstance(made, Agent):
        raise InputError(
            f"An agent is a name, a run folder or a gap_env.Agent, unlike {made!r:.80}. For a "
            "Stable-Baselines3 model, pass gap_agents.from_sb3(model, env)."
        )
    class_name, made = type(made).__name__, made.for_setting(setting)
    if not isinstance(made, Agent):
        raise InputError(f"{class_name}.for_setting must return a gap_env.Agent, not {made!r:.80}.")
    if seed is not None or isinstance(agent, str):
        made.reseed(seed or 0)
    return made


def _build(agent: AgentChoice, setting: Setting, seed: int) -> object:
    if not isinstance(agent, str | Path):
        return agent
    if isinstance(agent, str) and agent in AGENTS:
        entry = AGENTS[agent]
        if isinstance(entry, Agent):
            return entry
        return entry() if isinstance(entry, type) else entry(setting, seed)
    if isinstance(agent, str) and agent in SALIENCY_MAPS:
        return _build("saliency", replace(setting, saliency=make_saliency(agent)), seed)
    if isinstance(agent, str) and agent.startswith((SB3, "saliency:")):
        kind, _, argument = agent.partition(":")
        return LOADERS[kind](argument, setting)
    if (path := Path(agent).expanduser()).is_dir():
        return LOADERS["policy"](path, setting)
    if is_table(agent):
        return Replay(agent)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"To replay the scanpaths in {agent}, save them as CSV.")
    if path.suffix == ".zip":
        raise InputError(
            f"Loading a Stable-Baselines3 model runs pickle. If you trust it, write {SB3}{agent}."
        )
    names = ", ".join([*AGENTS, *SALIENCY_MAPS])
    raise InputError(
        f"Unknown agent {str(agent)!r}. Give a run folder, a CSV file, or one of: {names}. {HOW_TO_ADD}"
    )


def get_training_sensor(agent: AgentChoice, setting: Setting) -> Sensor | None:
    """Return the sensor that `agent` was trained with, or `None` if it records none."""
    if is_table(agent) or (agent in AGENTS and agent not in AGENTS.added()) or agent in SALIENCY_MAPS:
        return None
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # they recur when it is used
        return getattr(_build(agent, setting, 0), "training_sensor", None)


def is_table(agent: AgentChoice) -> bool:
    """Whether an agent is a scanpath table, or the name of one's file."""
    return isinstance(agent, Replay) or (
        isinstance(agent, str | Path) and str(agent).lower().endswith(SHEETS)
    )


def agent_name(agent: AgentChoice) -> str:
    """What reports call an agent: the name, folder or table that was given, or an object's class."""
    if isinstance(agent, Replay):
        return agent.name
    return str(
        agent if isinstance(agent, str | Path) else getattr(agent, "run_folder", None) or type(agent).__name__
    )


def run_folders(agents: Iterable[AgentChoice]) -> list[Path]:
    """The folders of those agents that are stored policies."""
    folders = [
        Path(agent).expanduser() if isinstance(agent, str | Path) else getattr(agent, "run_folder", None)
        for agent in agents
        if agent not in AGENTS and agent not in SALIENCY_MAPS
    ]
    return [folder for folder in folders if folder and folder.is_dir()]


def own_reasoners(agents: Iterable[AgentChoice]) -> list[str]:
    """The reasoners that were trained with these agents, and lie in their run folders."""
    return [str(own) for folder in run_folders(agents) if (own := folder / "reasoner").is_dir()]


def sb3_file(path: str) -> Path | None:
    """The file that "sb3:PATH" stands for, if there is one. As for `model.save`, ".zip" may be left out."""
    return next((file for name in (path, f"{path}.zip") if (file := Path(name).expanduser()).is_file()), None)


def seen_by(agents: Iterable[AgentChoice], env: str) -> list[Seen]:
    """What the stored policies among these agents have seen of a user's problems."""
    return [record for folder in run_folders(agents) if (record := LOADERS["seen"](folder, env, "policy"))]
