"""SVRT #1-OOD (Puebla and Bowers, 2022): train on SVRT task 1, test on 13 other kinds of shape."""

from gap_env.datasets.base import Dataset, Request, Source, select_tasks
from gap_env.datasets.svrt_ood import files
from gap_env.datasets.svrt_ood.catalogue import FAMILIAR_SPLITS, TASKS, TEST_SPLITS
from gap_env.datasets.svrt_ood.familiar import Familiar
from gap_env.datasets.svrt_ood.generated import Generated
from gap_env.errors import InputError, require_choice


def _load(request: Request) -> Dataset:
    select_tasks(request.task, TASKS, {})  # refuses any other task
    require_choice("split", request.split, [*FAMILIAR_SPLITS, *TEST_SPLITS, "all"])
    if request.data is not None:
        return files.read(request.data, request)
    if request.split == "all":
        raise InputError("The split 'all' is every test file under data. Pass data, or choose 'test'.")
    if request.split in FAMILIAR_SPLITS:
        return Familiar(request)
    return Generated(TEST_SPLITS[request.split], request.size, request.seed)


SOURCE = Source(TASKS, _load, files.export)
