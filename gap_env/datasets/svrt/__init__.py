"""The Synthetic Visual Reasoning Test (Fleuret et al., 2011): 23 binary tasks on closed outlines."""

from gap_env.datasets.base import Dataset, Request, Source, select_tasks
from gap_env.datasets.svrt import files
from gap_env.datasets.svrt.catalogue import FAMILIES, TASKS
from gap_env.datasets.svrt.generated import Generated


def _load(request: Request) -> Dataset:
    tasks = select_tasks(request.task, TASKS, FAMILIES)
    if request.data is None:
        return Generated(tasks, request.split, request.size, request.seed)
    if request.task == "all":
        held = files.task_folders(request.data)
        tasks = tuple(task for task in tasks if task.name in held) or tasks
    return files.Files(request.data, tasks, request)


SOURCE = Source(TASKS, _load, files.export)
