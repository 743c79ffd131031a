"""CLEVR-ART (Webb, Mondal & Cohen, 2023): two ART tasks with rendered solids in place of glyphs."""

from dataclasses import replace
from typing import Literal

from gap_env.datasets.art.rules import make_task
from gap_env.datasets.base import Dataset, Request, Source, select_tasks
from gap_env.datasets.clevr_art import files
from gap_env.datasets.clevr_art.generated import Generated
from gap_env.errors import InputError

TASKS = tuple(make_task("CLEVR-ART", name) for name in ("rmts", "id"))
_UNBALANCED = "In the original mix, the front row alone scores 73%: pick the pair that differs."


def _load(
    request: Request,
    mix: Literal["balanced", "original"] | None = None,
    renderer: Literal["composite", "full"] | None = None,
) -> Dataset:
    """Load CLEVR-ART.

    Args:
        request: The task, split and size.
        mix: The share of each rule in rmts. By default balanced.
        renderer: Paste objects that were rendered once, which is the default, or render every scene.
    """
    options = {name: value for name, value in (("mix", mix), ("renderer", renderer)) if value is not None}
    tasks = select_tasks(request.task, TASKS, {"idrules": ["id"]})
    if request.data is not None or options.get("mix") == "original":
        tasks = tuple(replace(task, caveat=_UNBALANCED) if task.name == "rmts" else task for task in tasks)
    if request.data is None:
        return Generated(tasks, request, **options)
    if options:
        raise InputError(f"Images read from data take no {' or '.join(options)}: that is for generated ones.")
    if request.task == "all":
        tasks = tuple(task for task in tasks if files.task_folder(request.data, task)) or tasks
    return files.Files(request.data, tasks, request.split, request.size)


SOURCE = Source(TASKS, _load, files.export)
