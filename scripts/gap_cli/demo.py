"""`gap-env demo`."""

from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

import gap_agents
from gap_agents.benchmarking.baselines import describe_fovea
from gap_env import make_agent, make_setting
from gap_env.rendering import has_display
from gap_env.rendering.films import save, show, step_through

ENV = "GAP-SVRT-v0"
TASKS = (21, 1, 23)
"""Those whose episodes a window shows. A file gets the first."""
AGENTS = {"saliency": "the paper's policy", "learned": "the default"}


@dataclass(frozen=True, kw_only=True)
class Demo:
    """Score the best blind agent, the paper's policy and the default agent on SVRT, and show episodes."""

    out: Path | None = None
    """A new .png, .gif or .mp4 file. By default a window or, with no display, gap-demo.png."""
    size: int = 460
    """Test problems to score each agent on."""
    device: str = "auto"
    """auto (CUDA, then MPS, then CPU), or a torch device such as cpu or cuda:1."""

    def __call__(self) -> None:
        """Print the agents' accuracies, and show their episodes in a window or save them to a file."""
        windowed = self.out is None and has_display()
        setting = make_setting(ENV, split="test", device=self.device)
        results = gap_agents.benchmark(
            ENV,
            task="all",
            agents=list(AGENTS),
            reasoner=setting.reasoner,
            budgets=[setting.glimpses],
            size=self.size,
            seeds=1,
            workers=1,
            device=self.device,
        )
        rows = {row.agent: row for row in results.select()}
        (blind,) = results.select_best_blind()
        roles = {blind.agent: "the best blind agent", **AGENTS}
        print(
            f"{ENV}, {self.size} generated test problems, {setting.glimpses} glimpses and "
            f"{describe_fovea(setting.fovea)}"
        )
        print(f"  {'chance':10} {blind.chance:6.1%}")
        for name, role in roles.items():
            print(
                f"  {name:10} {rows[name].accuracy.mean:6.1%}  {role:20}  sees {rows[name].sees}", flush=True
            )
        task_settings = [
            make_setting(ENV, task, "test", reasoner=setting.reasoner, device=self.device)
            for task in TASKS[: None if windowed else 1]
        ]
        moments = chain.from_iterable(
            step_through(task_setting, name, make_agent(name, task_setting), [0])
            for task_setting in task_settings
            for name in roles
        )
        if windowed:
            print(f"Each problem is shown with {', then '.join(roles)}. Space pauses, and Escape closes.")
            show(moments)
            return
        names = (Path(f"gap-demo{f'-{number}' if number > 1 else ''}.png") for number in count(1))
        out = self.out or next(name for name in names if not name.exists())
        save(moments, out)
        print(f"Saved an episode of each to {out}.")
