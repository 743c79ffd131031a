"""A benchmark, from its settings to its report."""

import hashlib
from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, get_args

import numpy as np

from gap_agents.benchmarking import figures, page, tables
from gap_agents.benchmarking.baselines import BLIND_AGENTS
from gap_agents.benchmarking.cells import Scorer, score_all
from gap_agents.benchmarking.config import BenchmarkConfig, FileType
from gap_agents.benchmarking.fairness import training_of
from gap_agents.benchmarking.grid import Grid
from gap_agents.benchmarking.own_reasoners import OwnReasoners
from gap_agents.benchmarking.results import Results, summarise
from gap_agents.benchmarking.staleness import hash_inputs, is_user_registered, select_cacheable_cells
from gap_agents.learned import SHIPPED_FOLDER
from gap_env import Dataset, InputError, make_agent
from gap_env.agent_lookup import SB3, is_table, own_reasoners, sb3_file, seen_by
from gap_env.datasets import env_of
from gap_env.datasets.base import stable_seed
from gap_env.datasets.seen import Seen, checksum, fingerprints
from gap_env.errors import require_choice, require_count
from gap_env.messages import left_out_notice, show_data
from gap_env.outputs import write_whole
from gap_env.sampling import problem_count
from gap_env.scanpaths.replay import recorded_problems
from gap_reasoners.storage import runs
from gap_reasoners.storage.loading import run_folder, seen_by_run

USUAL_SIZE = 2_300
MOST_SEEDS = 1_000
_FREE = (
    "out",
    "resume",
    "workers",
    "scheduler",
    "device",
    "figures",
    "own_reasoners",
    "own_steps",
    "own_settings",
)
"""Settings that no kept cell depends on. An own reasoner's run checks its settings for itself."""


def benchmark(env: str | Dataset | BenchmarkConfig, **settings: Any) -> Results:
    """Score agents at several glimpse budgets on identical problems, beside the blind agents and chance.

    Args:
        env: An environment id, a dataset of your own, or a whole `BenchmarkConfig`.
        **settings: The flags of `gap-env benchmark`, which are the fields of `BenchmarkConfig`, and the
            dataset's own options. `agents` may be a dict from a name to an agent, or to a list with one for
            each training seed. With `out`, the report, its tables and its figures are written there.

    Returns:
        The scores, with `summary()` and `to_frame()` for pandas.

    Example:
        >>> gap_agents.benchmark("GAP-SVRT-v0", task=6, agents={"mine": agent, "paper": "saliency"})
    """
    config = BenchmarkConfig.of(env, settings)
    if out := Path(config.out).expanduser() if config.out else None:
        runs.require_open(out, config.resume)
    elif config.resume:
        raise InputError("resume needs the out folder of the benchmark to go on with.")
    require_count("seeds", config.seeds, most=MOST_SEEDS)
    for kind in config.figures:
        require_choice("figure type", kind, get_args(FileType))
    own = OwnReasoners.of(config)
    # Benchmarks of formats 1 and 2 keep the agents that they began with.
    is_legacy = bool(out and (out / runs.SETTINGS).exists() and runs.read_settings(out)["format"] < 3)
    grid = _grid(config, own, ("random",) if is_legacy else BLIND_AGENTS)
    if is_legacy:
        grid.notes.append(
            f"An earlier version began this benchmark. For all of {', '.join(BLIND_AGENTS)}, use a new --out."
        )
    title = env_of(config.env) + (f", {config.split} split" if isinstance(config.env, str) else "")
    title += f", with {config.clutter} fragments of clutter" if config.clutter else ""
    title += f" of {Path(config.data).name}" if config.data else ""
    if out is None:
        return summarise(title, grid, score_all(grid.cells, grid.scorer, config, None, ()))
    record = _record(config, grid)
    with runs.writing(out, "benchmark", record, config.resume):
        # Nothing tells whether an object is the one that an earlier start was given.
        named = not _given_objects(config)
        # The cells of formats 1 and 2 have no digest that would show an edit of a user's loader.
        cacheable = named and not (is_legacy and is_user_registered(config.env))
        lasting = select_cacheable_cells(grid, config.env) if cacheable else set()
        digest = hash_inputs(grid, config.env) if cacheable else ""
        if own:  # whose cells are not kept, since their runs can be replaced in between
            own.train(grid, out / "reasoners", named)
        outcomes = score_all(grid.cells, grid.scorer, config, out / "cells", lasting, digest)
        results = summarise(title, grid, outcomes)
        _write_report(results, out, config.figures)
        runs.finish(out, {"cells": len(grid.cells)})
    return results


def _write_report(results: Results, out: Path, kinds: tuple[FileType, ...]) -> None:
    for name, content in tables.files(results).items():
        write_whole(out / name, content)
    pictures = figures.draw(results, {"png", *kinds})
    report = page.build(results, pictures).encode(errors="backslashreplace")  # a name need not be Unicode
    write_whole(out / "report.html", report)
    for picture, kind in product(pictures.all, kinds):
        (out / "figures").mkdir(exist_ok=True)
        write_whole(out / "figures" / f"{picture.name}.{kind}", picture.files[kind])


def _grid(config: BenchmarkConfig, own: OwnReasoners | None, blind_agents: Sequence[str]) -> Grid:
    agents: dict[str, Any] = {}
    named = {
        name: [_key(member, f"{name} #{number}", agents) for number, member in enumerate(members)]
        for name, members in config.groups.items()
    }
    reasoners: dict[str, Any] = {}
    names = [
        _key(each, getattr(each, "name", type(each).__name__), reasoners)
        for each in (config.reasoner, *config.reasoners)
    ]
    unseen_by = _other_records(config) + (own.seen if own else [])
    whole = config.setting(config.split, config.size, unseen_by)
    tabled = [member for member in config.members if is_table(member)]
    size = whole.dataset.size
    if (indices := recorded_problems(make_agent(each, whole) for each in tabled)) is None:
        indices = np.arange(size := config.size or min(USUAL_SIZE, problem_count(whole.dataset)))
    scorer = Scorer(partial(config.setting, config.split, size, unseen_by), agents, reasoners, indices)
    show_data({config.split: scorer.setting.dataset}, config.data, whole.dataset.left_out)
    budgets = config.budgets or ((config.glimpses,) if config.glimpses else None)
    grid = Grid.of(scorer, named, budgets, config.seeds, names, blind_agents)
    if len(indices) != size:
        grid.notes.append(
            f"Every agent is scored on the {len(indices):,} problems that have recorded scanpaths."
        )
    if whole.dataset.left_out:
        grid.notes.append(left_out_notice(whole.dataset.left_out))
    if not own and (favoured := training_of(whole.reasoner).favoured):
        grid.notes.append(
            f"The reasoner favours {favoured}, which it was mostly trained on. For a fair comparison, add "
            "--own-reasoners, or train one with --explore 1."
        )
    return grid


def _key(given: object, key: str, objects: dict[str, Any]) -> str:
    """A name stands for itself. An object is put into `objects`, under a key that no other one has."""
    if isinstance(given, str | Path):
        return str(given)
    while objects.setdefault(key, given) is not given:
        key += "'"
    return key


def _other_records(config: BenchmarkConfig) -> list[Seen]:
    """What the policies and the further reasoners have seen, which a held-out split must lack too."""
    env, agents = env_of(config.env), config.members
    others = [
        seen_by_run(each, env) if isinstance(each, str | Path) else getattr(each, "seen", None)
        for each in (*config.reasoners, *own_reasoners(agents))
    ]
    return [*seen_by(agents, env), *filter(None, others)]


def _given_objects(config: BenchmarkConfig) -> bool:
    """Whether every cell depends on one."""
    common = (config.env, config.reasoner, config.sensor, config.saliency)
    return not all(isinstance(each, str | Path | None) for each in common)


def _record(config: BenchmarkConfig, grid: Grid) -> dict[str, Any]:
    """What must stay the same for kept cells to hold. A run may have been trained further in between."""
    data, indices = grid.scorer.setting.dataset, grid.scorer.indices
    digests = {}
    for name in dict.fromkeys(
        [entry.reasoner for entry in grid.entries] + [cell.agent for cell in grid.cells]
    ):
        folder = SHIPPED_FOLDER if name in ("learned", "mixture") else run_folder(name)
        file = sb3_file(name.removeprefix(SB3)) if name.startswith(SB3) else folder / runs.WEIGHTS
        file = Path(name).expanduser() if is_table(name) and not folder.is_dir() else file
        if file and file.is_file():
            digests[f"the checksum of {name}"] = hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    return config.record(*_FREE) | {
        "data": config.data and str(Path(config.data).expanduser().resolve()),
        "fovea": grid.scorer.setting.fovea,
        "problems": data.size,
        "the choice of problems": None if len(indices) == data.size else stable_seed(*indices.tolist()),
        "weights": digests,
        "contents": checksum(fingerprints(data)) if data.stored or config.data else None,
    }
