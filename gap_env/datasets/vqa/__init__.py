"""Visual question answering: VQAv2 (Goyal et al., 2017) from its files, or generated questions."""

from collections.abc import Sequence

from gap_env.datasets.base import Dataset, Request, Source, select_tasks
from gap_env.datasets.vqa import release
from gap_env.datasets.vqa.base import GENERATED, PHOTOS
from gap_env.datasets.vqa.files import Files
from gap_env.datasets.vqa.generated import Generated
from gap_env.errors import InputError

TASKS = (GENERATED, PHOTOS)


def _load(request: Request, answers: Sequence[str] | None = None) -> Dataset:
    """The data decides the task, so a `task` argument can only confirm it.

    Args:
        request: The task, split and size.
        answers: For photos, the answers to choose from. By default the commonest in training.
    """
    wanted = select_tasks("all" if request.task is None else request.task, TASKS, {})
    dataset = Generated(request) if request.data is None else Files(request.data, request, answers)
    held = dataset.tasks[0].name
    if held == GENERATED.name and (GENERATED not in wanted or answers is not None):
        raise InputError(
            "These are generated questions. Task photos, a list of answers and a reasoner that was trained "
            "on photos all need VQAv2 as data: get it from https://visualqa.org/download.html."
        )
    if held == PHOTOS.name and PHOTOS not in wanted:
        raise InputError(f"{request.data} holds task photos. Leave data out for generated questions.")
    return dataset


SOURCE = Source(TASKS, _load, release.export)
