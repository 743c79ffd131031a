"""The tables and figures of "Mind the GAP": what each compares, and the accuracies (%) that it reports."""

from dataclasses import dataclass
from typing import Any

from gap_env.datasets.svrt.catalogue import FAMILIES
from gap_env.datasets.svrt_ood.catalogue import SETS

SVRT, OOD, ART, CLEVR = (f"GAP-{name}-v0" for name in ("SVRT", "SVRT-OOD", "ART", "CLEVR-ART"))
_SD, _SR = (tuple(map(str, FAMILIES[family])) for family in ("sd", "sr"))


@dataclass(frozen=True)
class Column:
    """The mean over these tasks, each with a model of its own."""

    label: str
    tasks: tuple[str, ...]
    train_size: int | None = None
    split: str = "test"


@dataclass(frozen=True)
class Row:
    """One model in a table of the paper, with its published accuracy in each column, or `None`."""

    label: str
    flags: dict[str, Any] | None
    """Of `gap-env train`. `None` marks another author's model, which is cited and not run."""
    published: tuple[float | None, ...] = ()


@dataclass(frozen=True)
class Experiment:
    """One table or figure of the paper: the models in `rows`, each scored on `columns` in one `env`."""

    title: str
    env: str
    columns: list[Column]
    rows: list[Row]


_A, _T = {"model": "abstractor"}, {"model": "transformer"}
_VIT = {"agent": "patches", "sensor": "crop", "glimpses": 64}
ALL_PATCHES = 12_996
_MODELS: dict[str, dict[str, Any]] = {
    "ResNet": {"model": "resnet"},
    "Transformer": _T | _VIT,
    "GAP-Transformer": _T,
    "Abstractor": _A | _VIT,
    "GAP-Abstractor": _A,
}


def _rows(published: dict[str, tuple[float | None, ...]]) -> list[Row]:
    return [Row(label, _MODELS.get(label), figures) for label, figures in published.items()]


def _variants(variants: dict[str, dict[str, Any]], *published: tuple[float, ...]) -> list[Row]:
    """Each variant of the Transformer, then of the Abstractor."""
    rows = [
        (f"{name}, {variant}", model | flags)
        for name, model in (("Transformer", _T), ("Abstractor", _A))
        for variant, flags in variants.items()
    ]
    return [Row(label, flags, figures) for (label, flags), figures in zip(rows, published, strict=True)]


_SENSORS = {name: {"sensor": name} for name in ("multi-scale", "log-polar")}
_FAMILIES = [
    Column(f"{name}, {size:,}", tasks, size)
    for name, tasks in (("SD", _SD), ("SR", _SR))
    for size in (1000, 500)
]
_EVERY = {size: Column(f"All, {size:,}", _SD + _SR, size) for size in (100, 500, 1000)}
_OOD_MEAN = [Column("Mean of 13 sets", ("1",), 28_000)]
_ART = [Column(task, (task,)) for task in ("sd", "rmts", "dist3", "id")]
_CLEVR = [Column(task, (task,)) for task in ("rmts", "id")]
_TABLE_1 = {
    "Attn-ResNet": (68.8, 62.3, 97.7, 94.8, 83.9, 79.3),
    "GAMR": (82.1, 76.8, 98.7, 97.4, 90.8, 87.6),
    "OCRA": (90.3, 79.9, 95.0, 89.3, 92.8, 84.8),
    "Slot-Abstractor": (91.9, 82.2, 97.3, 91.8, 94.7, 87.2),
    "ResNet": (56.9, 54.9, 94.9, 85.2, 76.7, 70.7),
    "Transformer": (51.9, 51.6, 64.8, 59.9, 56.4, 55.9),
    "GAP-Transformer": (83.3, 78.4, 98.2, 97.3, 91.1, 88.3),
    "Abstractor": (51.3, 51.0, 60.9, 57.0, 54.6, 54.1),
    "GAP-Abstractor": (93.1, 90.5, 98.5, 96.6, 95.4, 93.9),
}

EXPERIMENTS = {
    "table-1": Experiment(
        "SVRT, by family and training size",
        SVRT,
        [*_FAMILIES, _EVERY[1000], _EVERY[500]],
        _rows(dict(_TABLE_1)),
    ),
    "table-2": Experiment(
        "SVRT #1-OOD",
        OOD,
        _OOD_MEAN,
        _rows(
            {
                "Best earlier model": (79.8,),
                "Transformer": (50.0,),
                "GAP-Transformer": (76.3,),
                "Abstractor": (66.2,),
                "GAP-Abstractor": (89.6,),
            }
        ),
    ),
    "table-3": Experiment(
        "ART, 95 glyphs held out",
        ART,
        _ART,
        _rows(
            {
                "GAMR": (83.5, 72.2, 68.6, 66.2),
                "OCRA": (87.9, 85.3, 86.4, 92.8),
                "Slot-Abstractor": (96.4, 91.6, 95.2, 96.4),
                "ResNet": (66.6, 49.9, 50.1, 54.8),
                "Transformer": (55.9, 51.3, 29.3, 33.3),
                "GAP-Transformer": (76.4, 62.2, 50.7, 55.5),
                "Abstractor": (70.9, 51.3, 58.9, 47.9),
                "GAP-Abstractor": (97.7, 96.3, 98.4, 96.8),
            }
        ),
    ),
    "table-4": Experiment(
        "CLEVR-ART",
        CLEVR,
        _CLEVR,
        _rows(
            {
                "GAMR": (70.4, 74.2),
                "OCRA": (93.3, 77.1),
                "Slot-Abstractor": (96.3, 91.6),
                "Transformer": (64.9, 52.2),
                "GAP-Transformer": (76.4, 64.7),
                "Abstractor": (77.8, 82.2),
                "GAP-Abstractor": (95.9, 93.4),
            }
        ),
    ),
    "table-d1": Experiment(
        "SVRT, by sensor",
        SVRT,
        _FAMILIES,
        _variants(
            _SENSORS,
            (80.8, 68.0, 97.9, 96.5),
            (83.3, 78.4, 98.2, 97.3),
            (93.1, 90.5, 98.5, 96.6),
            (92.5, 90.6, 98.2, 97.0),
        ),
    ),
    "table-d2": Experiment(
        "SVRT #1-OOD, by sensor", OOD, _OOD_MEAN, _variants(_SENSORS, (76.3,), (74.7,), (84.4,), (89.6,))
    ),
    "table-d3": Experiment(
        "ART, by sensor",
        ART,
        _ART,
        _variants(
            _SENSORS,
            (76.4, 62.2, 50.7, 55.5),
            (64.3, 52.6, 51.3, 57.0),
            (95.8, 95.3, 93.9, 91.1),
            (97.7, 96.3, 98.4, 96.8),
        ),
    ),
    "table-d4": Experiment(
        "CLEVR-ART, by sensor",
        CLEVR,
        _CLEVR,
        _variants(_SENSORS, (76.4, 64.7), (70.0, 63.0), (95.9, 93.4), (94.6, 92.5)),
    ),
    "table-d5": Experiment(
        "SVRT, with one sequence or both",
        SVRT,
        _FAMILIES[:1],
        _variants(
            {"contents": {"inputs": "contents"}, "locations": {"inputs": "locations"}, "both": {}},
            *[(figure,) for figure in (77.4, 72.8, 83.3, 81.0, 66.3, 93.1)],
        ),
    ),
    "table-d6": Experiment(
        "SVRT, by where the glimpses are",
        SVRT,
        _FAMILIES[:1],
        _variants(
            {
                "all patches": _VIT | {"glimpses": ALL_PATCHES, "batch": 1},
                "ViT patches": _VIT,
                "snapped to the grid": {"agent": "snapped"},
                "GAP": {},
            },
            *[(figure,) for figure in (50.9, 51.9, 53.8, 83.3, 50.2, 51.3, 58.6, 93.1)],
        ),
    ),
    "table-e7": Experiment(
        "CLEVR-ART id, by saliency map. The published vehicles are Super-CLEVR's, and ours are not",
        CLEVR,
        [Column(split, ("id",), split=split) for split in ("test", "vehicles")],
        [
            Row("Slot-Abstractor", None, (91.6, 24.1)),
            Row("GAP-Abstractor, error neurons", _A, (93.4, 72.3)),
            Row("GAP-Abstractor, on ResNet features", _A | {"agent": "resnet-saliency"}, (92.7, 80.2)),
            Row("GAP-Abstractor, Itti-Koch", _A | {"agent": "itti-koch"}, (90.2, 82.1)),
        ],
    ),
    # The paper prints no values for its figures, so only those that its tables repeat are here.
    "figure-4": Experiment(
        "SVRT, by training size",
        SVRT,
        list(_EVERY.values()),
        _rows({label: (None, row[5], row[4]) for label, row in _TABLE_1.items() if "ResNet" not in label}),
    ),
    "figure-5": Experiment(
        "SVRT #1-OOD, by test set",
        OOD,
        [*(Column(name, ("1",), 28_000, name) for name in SETS), *_OOD_MEAN],
        _rows({"GAP-Abstractor": (*[None] * 13, 89.6)}),
    ),
    "figure-7": Experiment(
        "CLEVR-ART, with new shapes",
        CLEVR,
        [
            Column(f"{task}, {split}", (task,), split=split)
            for task in ("rmts", "id")
            for split in ("test", "ood-1", "ood-2")
        ],
        _rows(
            {
                "Slot-Abstractor": (96.3, None, None, 91.6, None, None),
                "GAP-Abstractor": (95.9, None, None, 93.4, None, None),
            }
        ),
    ),
}
