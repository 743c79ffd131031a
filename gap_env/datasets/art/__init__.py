"""Abstract Reasoning Tasks (Webb, Sinha & Cohen, 2021): four rules, tested on glyphs unseen in training."""

from gap_env.datasets.art import files
from gap_env.datasets.art.generated import Generated
from gap_env.datasets.art.rules import RULES, make_task
from gap_env.datasets.base import Dataset, Request, Source, select_tasks

TASKS = tuple(make_task("ART", name) for name in RULES)


def _load(request: Request, holdout: int | None = None) -> Dataset:
    """Load ART.

    Args:
        request: The task, split and size.
        holdout: How many glyphs are kept out of training. By default the reasoner's, or 95.
    """
    dataset = Generated(select_tasks(request.task, TASKS, {}), request, 95 if holdout is None else holdout)
    dataset.settled = {} if holdout is None else {"holdout": holdout}
    return dataset


SOURCE = Source(TASKS, _load, files.export, reads_problems=False)
