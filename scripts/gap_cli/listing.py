"""`gap-env list`."""

from collections.abc import Iterable
from dataclasses import dataclass

from gap_agents.learned.algorithms import ALGORITHMS
from gap_cli.flags import option_help
from gap_cli.reproduce import EXPERIMENTS
from gap_env.datasets import DATASETS, environment_id, find_source
from gap_env.perception.sensors import SENSORS
from gap_env.registry import AGENTS, SALIENCY_MAPS
from gap_reasoners.architectures import CORES
from gap_reasoners.encoders.objects.features import RELATIONS
from gap_reasoners.engineered.relations import POLAR
from gap_reasoners.presets import PRESETS


@dataclass(frozen=True)
class List:
    """Show the names that other commands take."""

    env: str | None = None
    """An environment id, to see what each of its tasks asks, and its own options."""

    def __call__(self) -> None:
        """Print the registered names or, for one environment, its tasks' answers and its options."""
        if self.env:
            for task in find_source(self.env).tasks:
                print(
                    f"{task.name:>5}  "
                    + "   ".join(f"{label}: {answer}" for label, answer in enumerate(task.answers))
                )
            for name, words in option_help(self.env).items():
                print(f"{name}: {words}")
            return
        print("Environments and their tasks")
        for env in map(environment_id, DATASETS):
            print(f"  {env:18} {' '.join(task.name for task in find_source(env).tasks)}")
        names: dict[str, Iterable[str]] = {
            "Agents": AGENTS,
            "Sensors": SENSORS,
            "Saliency maps, which are agents too": SALIENCY_MAPS,
            "Models": PRESETS,
            "Cores": CORES,
            "Relations": RELATIONS,
            "Relations of the engineered model": POLAR,
            "Algorithms": ALGORITHMS,
            "Experiments": EXPERIMENTS,
        }
        for title, each in names.items():
            print(f"{title}\n  {'  '.join(each)}")
