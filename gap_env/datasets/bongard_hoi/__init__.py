"""Bongard-HOI (Jiang et al., 2022): six photos show an action on an object and six do not. Does the query?"""

from gap_env.datasets.base import Dataset, Request, Source, select_tasks
from gap_env.datasets.bongard_hoi.files import TASKS, Files, export
from gap_env.datasets.bongard_hoi.release import LAYOUT
from gap_env.errors import InputError


def _load(request: Request) -> Dataset:
    select_tasks(request.task, TASKS, {})
    if request.data is None:
        raise InputError(
            "Bongard-HOI is made of photos, so it cannot be generated. Get its annotations and images from "
            "https://zenodo.org/record/7079175 (https://github.com/NVlabs/Bongard-HOI has the terms), unpack "
            f"both into one folder, and pass that as data. It should hold {LAYOUT}."
        )
    return Files(request.data, request)


SOURCE = Source(TASKS, _load, export)
