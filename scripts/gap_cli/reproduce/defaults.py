"""Our own results: the default model with no fovea, as in the papers, beside the engineered baseline."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from gap_cli.reproduce.cells import Cell, Flags, Model, disable_fovea
from gap_cli.reproduce.gap_paper import ART, CLEVR, OOD, SVRT
from gap_cli.reproduce.grids import Grid, Line, Request
from gap_env.datasets import load_dataset
from gap_env.datasets.svrt_ood.catalogue import SETS

_SEEDS = 3
_SVRT = [str(number) for number in range(1, 24)]
_HARDEST = ["8", "21"]
_DEVELOPED = ["irregular", "filled", "lines", "rectangles"]
_QUICK_SIZE = 1_500
_NOTE = "Default training with no fovea, and models chosen on validation data."
_ENGINEERED: Flags = {"model": "engineered"}


@cache
def _paper_policy(env: str, task: str | None = None) -> Flags:
    """Scores the default model, which is trained on many policies, with the paper's at its budget."""
    return {"agent": "saliency", "glimpses": load_dataset(env, task, size=1).glimpses}


def _training(request: Request, env: str, **flags: object) -> Flags:
    return disable_fovea({"env": env} | flags | ({"data": request.data} if request.data else {}))


def _size(request: Request, tasks: int = 1) -> Flags:
    """The quick preset differs only in scoring fewer generated problems."""
    return {"size": _QUICK_SIZE * tasks} if request.quick and not request.data else {}


def _separate(
    request: Request,
    tasks: Sequence[str],
    label: str,
    mean: float | None = None,
    scoring: Flags | None = None,
    **flags: object,
) -> Line:
    """A model for each SVRT task. The last column is their mean."""

    def cells(column: int, seed: int) -> list[Cell]:
        trainings = [
            _training(request, SVRT, task=task, **flags) for task in tasks[column : column + 1] or tasks
        ]
        return [Cell(Model([training], seed), _size(request) | (scoring or {})) for training in trainings]

    return Line(label, cells, [*[None] * len(tasks), mean])


def _svrt(request: Request) -> Grid:
    few = _training(request, SVRT, task="all", train_size=100, val_size=50)
    separate = partial(_separate, request, _SVRT)
    lines = [
        separate("1,000", 95.4, train_size=1_000),
        separate("1,000, saliency", 95.4, _paper_policy(SVRT), train_size=1_000),
        separate("1,000, engineered", train_size=1_000, model="engineered"),
        separate("500", 93.9, train_size=500),
        Line("100, shared", lambda _, seed: [Cell(Model([few], seed), _size(request, 23))], by_task=True),
    ]
    return Grid("SVRT, by training images a task", _NOTE, [*_SVRT, "Mean"], lines, _SEEDS)


def _ablation(request: Request) -> Grid:
    line = partial(_separate, request, _HARDEST, train_size=500, model="engineered")
    square: Flags = {"sensor": "multi-scale", "agent": "saliency", "glimpses": 8, "learned": 0}
    centred: Flags = square | {"agent": "centres"}
    lines = [
        line("Geometry alone, saliency, multi-scale", **square, relations=("geometry",)),
        line("+ likeness", **square),
        line("+ centres", **centred),
        line("+ log-polar-fine", learned=0, relations=("geometry", "likeness")),
        line("+ sight", learned=0, relations=("geometry", "likeness", "sight")),
        line("+ figure", learned=0),
        line("+ learned contents: the engineered model"),
        line("The same without flips", flips=False),
    ]
    return Grid("SVRT tasks 8 and 21, 500 images each", _NOTE, [*_HARDEST, "Mean"], lines, _SEEDS)


def _ood(request: Request) -> Grid:
    others = [name for name in SETS if name not in _DEVELOPED]
    columns = {name: [name] for name in SETS}
    columns |= {"The four developed on": _DEVELOPED, "The other nine": others, "Mean": list(SETS)}

    def cells(flags: Flags, scoring: Flags, column: int, seed: int) -> list[Cell]:
        model, scoring = Model([_training(request, OOD, **flags)], seed), scoring | _size(request)
        return [Cell(model, {"split": name} | scoring) for name in list(columns.values())[column]]

    lines = [
        Line("Default", partial(cells, {}, {}), [*[None] * (len(columns) - 1), 89.6]),
        Line("Saliency", partial(cells, {}, _paper_policy(OOD))),
        Line("Engineered", partial(cells, _ENGINEERED, {})),
    ]
    return Grid("SVRT #1-OOD", _NOTE, list(columns), lines, _SEEDS)


def _art(request: Request) -> Grid:
    tasks = ["sd", "rmts", "dist3", "id"]

    def cells(flags: Flags, paper_policy: bool, column: int, seed: int) -> list[Cell]:
        training = _training(request, ART, task=tasks[column], data_seed=seed, **flags)
        scoring = _paper_policy(ART, tasks[column]) if paper_policy else {}
        return [Cell(Model([training], seed), scoring | ({"size": 2_000} if request.quick else {}))]

    lines = [
        Line("Default", partial(cells, {}, False), (97.7, 96.3, 98.4, 96.8)),
        Line("Saliency", partial(cells, {}, True)),
        Line("Engineered", partial(cells, _ENGINEERED, False)),
    ]
    return Grid("ART, 95 glyphs held out", f"{_NOTE} Each seed holds out other glyphs.", tasks, lines, _SEEDS)


def _clevr(request: Request) -> Grid:
    columns = {
        task: (task, {"renderer": "full", "size": 500 if request.quick else None}) for task in ("rmts", "id")
    }
    for split in () if request.data else ("test", "ood-2"):
        columns |= {
            f"{task}, composite {split}": (task, {"split": split, "size": 500}) for task in ("rmts", "id")
        }

    def cells(flags: Flags, paper_policy: bool, column: int, seed: int) -> list[Cell]:
        task, scoring = list(columns.values())[column]
        scoring = {} if request.data else scoring
        policy = _paper_policy(CLEVR, task) if paper_policy else {}
        return [Cell(Model([_training(request, CLEVR, task=task, **flags)], seed), scoring | policy)]

    lines = [
        Line("Default", partial(cells, {}, False), [95.9, 93.4, *[None] * (len(columns) - 2)]),
        Line("Saliency", partial(cells, {}, True)),
        Line("Engineered", partial(cells, _ENGINEERED, False)),
    ]
    note = (
        f"{_NOTE} Without data, the first two columns are our own full renders, which take minutes to make."
    )
    return Grid("CLEVR-ART", note, list(columns), lines, _SEEDS)


GRIDS: dict[str, Callable[[Request], Grid]] = {
    "svrt": _svrt,
    "svrt-ablation": _ablation,
    "svrt-ood": _ood,
    "art": _art,
    "clevr-art": _clevr,
}
