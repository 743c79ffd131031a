"""The experiments of "Take A Step Back", with the figures that it reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

from gap_cli.reproduce.cells import Cell, Flags, Model, disable_fovea
from gap_cli.reproduce.grids import Grid, Line, Request
from gap_env import InputError
from gap_env.datasets import environment_id
from gap_reasoners.sharing import Sharing


@dataclass(frozen=True)
class Domain:
    """One dataset's task in an experiment.

    `quick` and `paper` are (training problems a task, steps, tests).
    """

    dataset: str
    task: str
    quick: tuple[int, int, int]
    paper: tuple[int, int, int]

    def training(self, request: Request, share: float = 1, **flags: Any) -> Flags:
        """Return `gap-env train` flags for this domain, with a `share` of its problems.

        `flags` override them.
        """
        if request.data:
            raise InputError(
                "This experiment spans several datasets, and generates them all. Leave out --data."
            )
        size, steps, _ = self.quick if request.quick else self.paper
        training = {"env": environment_id(self.dataset), "task": self.task, "train_size": round(size * share)}
        quick = {"val_size": 16 if self.task in ("all", "elementary") else 96}
        return disable_fovea(training | {"steps": steps} | (quick if request.quick else {}) | flags)

    def scoring(self, request: Request) -> Flags:
        """Return this domain's `gap-env evaluate` flags: the number of test problems for the request."""
        return {"size": (self.quick if request.quick else self.paper)[2]}


DOMAINS = {
    "RAVEN": Domain("RAVEN", "all", (2_000, 6_000, 1_400), (6_000, 20_000, 14_000)),
    "CVR": Domain("CVR", "elementary", (100, 600, 900), (1_000, 10_000, 9_000)),
    "SVRT": Domain("SVRT", "21", (250, 600, 1_000), (28_000, 10_000, 28_000)),
    "LOGO": Domain("BongardLOGO", "ff", (400, 600, 600), (5_400, 10_000, 1_200)),
}
_BALLS = Domain("CoPhy", "balls", (500, 600, 300), (3_000, 10_000, 3_000))
_COLLISION = Domain("CoPhy", "collision", (500, 600, 300), (13_980, 10_000, 3_000))
_VQA = Domain("VQA", "generated", (1_500, 1_000, 1_000), (3_000, 10_000, 10_000))
_NEW = Domain("SVRT", "sd", (30, 600, 2_200), (100, 3_000, 22_000))
_ART = Domain("ART", "rmts", (500, 400, 1_000), (10_000, 3_000, 10_000))
_SMALL_NOTE = (
    "Small generated training sets, and the default model with its pre-trained encoder and no fovea."
)
_FULL_NOTE = "Generated data at the official sizes, and a ResNet-18 on whole panels. It needs a GPU."


def _note(request: Request) -> str:
    return _SMALL_NOTE if request.quick else _FULL_NOTE


def _joint(request: Request, sharing: Sharing, seed: int, share: float = 1, **flags: Any) -> Model:
    baseline = {} if request.quick else {"model": "resnet", "core": "mlp"}
    return Model(
        [each.training(request, share, **baseline | flags) for each in DOMAINS.values()], seed, sharing
    )


def _line(
    request: Request,
    label: str,
    model: Callable[[int], Model],
    published: Sequence[float | None] = (),
    **more: Any,
) -> Line:
    scorings = [each.scoring(request) for each in DOMAINS.values()]
    return Line(label, lambda column, seed: [Cell(model(seed), scorings[column], column, **more)], published)


def _grid(request: Request, title: str, lines: Sequence[Line], seeds: int = 2, **more: Any) -> Grid:
    return Grid(title, _note(request), list(DOMAINS), lines, seeds, **more)


def _sharing(request: Request) -> Grid:
    published: dict[Sharing, tuple[float, ...]] = {
        "nothing": (53.4, 74.0, 86.2, 72.2),
        "both": (35.9, 55.5, 51.6, 60.8),
        "encoder": (42.1, 54.8, 58.2, 63.2),
        "reasoner": (55.7, 72.4, 86.6, 69.6),
    }
    lines = [_line(request, mode, partial(_joint, request, mode), row) for mode, row in published.items()]
    return _grid(request, "What is shared (Table 1)", lines, 3)


def _cores(request: Request) -> Grid:
    published: dict[str, tuple[float, ...]] = {
        "abstractor": (),
        "transformer": (49.4, 78.5, 84.2, 69.3),
        "mlp": (55.7, 72.4, 86.6, 69.6),
        "cnn": (58.5, 74.0, 86.2, 62.2),
        "graph": (52.7, 78.8, 88.1, 71.3),
        "symbolic": (27.9, 69.7, 77.7, 59.7),
    }
    joint = partial(_joint, request, "reasoner")
    lines = [_line(request, "relational", joint if request.quick else partial(joint, core="relational"))]
    lines += [_line(request, core, partial(joint, core=core), row) for core, row in published.items()]
    return _grid(request, "The shared core (Table 3)", lines)


def _depth(request: Request) -> Grid:
    published = {
        0: (53.1, 47.6, 52.0, 56.2),
        2: (53.6, 58.7, 51.8, 62.5),
        4: (56.5, 67.6, 53.5, 66.5),
        6: (56.0, 74.7, 66.3, 69.5),
        8: (54.5, 79.2, 87.3, 68.7),
    }
    depths = [0, 2, 4] if request.quick else list(published)

    def probe(depth: int, seed: int) -> Model:
        trained = _joint(request, "nothing", seed, depth=depths[-1])
        flags = {"depth": depth, "encoder_from": trained, "freeze": ("encoder",), "adapter": True}
        return _joint(request, "reasoner", seed, 1, **flags)

    lines = [_line(request, f"{depth} blocks", partial(probe, depth), published[depth]) for depth in depths]
    return _grid(request, "Frozen encoders, cut short, under a new shared core (Table 2)", lines)


def _consistency(request: Request) -> Grid:
    published: dict[Sharing, tuple[float | None, ...]] = {
        "nothing": (76.9, 52.4, 99.4, None),
        "reasoner": (77.9, 53.5, 99.7, None),
    }
    lines = [
        _line(request, mode, partial(_joint, request, mode), row, measure="consistency")
        for mode, row in published.items()
    ]
    return _grid(request, "Consistency, by what is shared (Table 5)", lines, 3, unit="F1 (%)")


def _sizes(request: Request) -> Grid:
    joint = partial(_joint, request, "reasoner")
    lines = [
        _line(request, "The usual", joint),
        _line(request, "A quarter of the data", partial(joint, share=0.25)),
        _line(request, "Four times the data", partial(joint, share=4)),
        _line(request, "Half the width", partial(joint, width=32)),
        _line(request, "Twice the width", partial(joint, width=128)),
    ]
    return _grid(request, "Data and model size, at equal steps", lines)


def _transfer_lines(
    request: Request,
    target: Domain,
    sources: dict[str, Sequence[Domain]],
    published: dict[str, float],
    **more: Any,
) -> list[Line]:
    """The target's own encoder and another core are frozen. An adapter and a new head learn."""

    def cells(domains: Sequence[Domain] | None, column: int, seed: int) -> list[Cell]:
        model = own = Model([target.training(request)], seed)
        if domains is not None:
            flags: Flags = {"encoder_from": own, "freeze": ("encoder", "core"), "adapter": True}
            if domains:
                flags["core_from"] = Model([each.training(request) for each in domains], seed, "reasoner")
            # With the seed of `own`, an untrained core would be the very one that its encoder began with.
            model = Model([target.training(request, **flags)], seed + 1_000)
        return [Cell(model, target.scoring(request), **more)]

    rows: dict[str, Sequence[Domain] | None] = {
        "An untrained core": (),
        **sources,
        "Its own, not frozen": None,
    }
    return [Line(label, partial(cells, domains), [published.get(label)]) for label, domains in rows.items()]


def _transfer(request: Request) -> Grid:
    domains = [DOMAINS["CVR"], _ART, DOMAINS["LOGO"], DOMAINS["RAVEN"]]
    sources: dict[str, Sequence[Domain]] = {
        " + ".join(each.dataset for each in domains[:count]): domains[:count] for count in range(1, 5)
    }
    title = "A frozen core on SVRT's same-different tasks, by what it was trained on"
    note = "Generated data, and the default model with its pre-trained encoder and no fovea."
    return Grid(title, note, ["SVRT"], _transfer_lines(request, _NEW, sources, {}), 3)


def _collision(request: Request) -> Grid:
    domains = {"S": DOMAINS["SVRT"], "H": DOMAINS["LOGO"], "B": _BALLS, "V": _VQA}
    names = ["".join(group) for count in range(1, 5) for group in combinations(domains, count)]
    figures = (13.09, 9.9, 24.8, 14.85, 12.76, 7.41, 10.13, 9.53, 5.56, 6.29, 7.39, 6.75, 6.46, 6.18, 4.88)
    chosen = ["S", "SH", "SHB", "SHBV"] if request.quick else names
    sources: dict[str, Sequence[Domain]] = {name: [domains[letter] for letter in name] for name in chosen}
    lines = _transfer_lines(
        request, _COLLISION, sources, dict(zip(names, figures, strict=True)), measure="error"
    )
    note = (
        "S is SVRT, B is Balls and V is generated VQA. H is Bongard-LOGO, in place of Bongard-HOI. The "
        "published errors, for 3,000 samples, are of other keypoints on another scale."
    )
    return Grid(
        "A frozen core on Collision (Table 6)", note, ["Collision"], lines, 3, "Mean squared error × 1,000"
    )


def _general_encoder(request: Request) -> Grid:
    flags: Flags = {"model": "pretrained", "core": "relational"}
    joint = partial(_joint, request, share=0.25 if request.quick else 1)
    lines = [
        _line(
            request,
            "One frozen general encoder",
            lambda seed: joint("both", seed, **flags),
            (23.6, 74.6, 65.6, 58.1),
        ),
        _line(request, "An encoder for each", partial(joint, "reasoner"), (55.7, 72.4, 86.6, 69.6)),
    ]
    note = f"{_note(request)} The general encoder is the default backbone, on whole panels."
    return Grid("A frozen general encoder (Table 8)", note, list(DOMAINS), lines, 1 if request.quick else 3)


GRIDS: dict[str, Callable[[Request], Grid]] = {
    "sharing": _sharing,
    "cores": _cores,
    "depth": _depth,
    "consistency": _consistency,
    "sizes": _sizes,
    "transfer": _transfer,
    "transfer-collision": _collision,
    "general-encoder": _general_encoder,
}
