"""MNIST digits on a canvas: the four tasks of the Recurrent Attention Model (Mnih et al., 2014)."""

from gap_env.datasets.base import Dataset, Request, Source, select_tasks
from gap_env.datasets.mnist.canvases import TASKS, Canvases
from gap_env.datasets.mnist.files import digits_of


def _load(request: Request, variant: str | None = None) -> Dataset:
    """Load MNIST.

    Args:
        request: The task, split and size.
        variant: Which set in data to read: mnist, qmnist, emnist-digits or emnist-mnist. By default the
            reasoner's, else mnist, else the only one.
    """
    tasks = select_tasks(request.task, TASKS, {"centered": ["centred"]})
    dataset = Canvases(tasks, digits_of(request.split, request.data, variant), request)
    dataset.settled = {} if variant is None else {"variant": variant}
    return dataset


SOURCE = Source(TASKS, _load, reads_problems=False)
