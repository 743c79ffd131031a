"""Compositional Visual Relations (Zerroug et al., 2022): which of four images breaks the others' rule?"""

from gap_env.datasets.base import Dataset, Request, Source
from gap_env.datasets.cvr import files
from gap_env.datasets.cvr.catalogue import TASKS, choose
from gap_env.datasets.cvr.generated import Generated


def _load(request: Request) -> Dataset:
    if request.data is None:
        return Generated(choose(request.task, TASKS), request)
    return files.Files(request.data, request)


SOURCE = Source(TASKS, _load, files.export)
