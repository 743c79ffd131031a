"""Filtered-CoPhy (Janny et al., 2022): given A and what followed, what will follow the altered start C?"""

from gap_env.datasets.base import Dataset, Request, Source, select_tasks
from gap_env.datasets.cophy import files
from gap_env.datasets.cophy.base import TASKS
from gap_env.datasets.cophy.generated import Generated


def _load(request: Request) -> Dataset:
    if request.data is None:
        return Generated(select_tasks(request.task, TASKS, {}), request)
    return files.Files(request.data, request)


SOURCE = Source(TASKS, _load, files.export)
