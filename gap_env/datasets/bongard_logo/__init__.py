"""Bongard-LOGO (Nie et al., 2020): six drawings fit a concept and six do not. Does the query fit it?"""

from collections.abc import Collection

from gap_env.datasets.base import Dataset, Request, Source, Task, select_tasks
from gap_env.datasets.bongard_logo import files
from gap_env.datasets.bongard_logo.base import TASKS
from gap_env.datasets.bongard_logo.generated import Generated
from gap_env.datasets.bongard_logo.library import TABLES, read_library
from gap_env.datasets.bongard_logo.splits import TESTS
from gap_env.errors import InputError, require_folder


def _load(request: Request) -> Dataset:
    if request.data is None:
        return Generated(_tasks(request, ["ff"]), request, None)
    require_folder("data", request.data)
    if release := files.find_release(request.data):
        return files.Files(release, _tasks(request, files.held_tasks(release)), request)
    if not any((request.data / table).exists() for table in TABLES):
        raise InputError(
            f"{request.data} holds neither Bongard-LOGO problems ({files.LAYOUT}) "
            f"nor the shape tables ({' and '.join(TABLES)})."
        )
    return Generated(_tasks(request, [task.name for task in TASKS]), request, read_library(request.data))


def _tasks(request: Request, available: Collection[str]) -> tuple[Task, ...]:
    tasks = select_tasks(request.task, TASKS, {})
    if owner := TESTS.get(request.split):
        if request.task not in (None, "all") and [task.name for task in tasks] != [owner]:
            raise InputError(f"The split {request.split} holds task {owner} only. Use split 'test'.")
        return select_tasks(owner, TASKS, {})
    return tuple(task for task in tasks if request.task != "all" or task.name in available)


SOURCE = Source(TASKS, _load, files.export, reads_problems=False)
