"""CLEVR-ART: its rules, its two renderers, the cache and the official layout."""

import os
import shutil
import subprocess
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from gap_env.datasets.base import Request, Role
from gap_env.datasets.cache import Arrays, cached
from gap_env.datasets.clevr_art import SOURCE, composite, full, stage
from gap_env.datasets.clevr_art.base import ClevrArt
from gap_env.datasets.clevr_art.objects import COLOURS, OBJECTS
from gap_env.datasets.images import write_image
from gap_env.errors import InputError

LOAD = (
    "from gap_env.datasets.base import Request; from gap_env.datasets.clevr_art import SOURCE\n"
    "def load(split, **options): return SOURCE.load(Request('rmts', split, None, None, 0), **options)\n"
)


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAP_ENV_CACHE", str(folder))
        yield folder


def load(task: str, split: str, /, **arguments: Any) -> ClevrArt:
    data, size, seed = arguments.pop("data", None), arguments.pop("size", None), arguments.pop("seed", 0)
    dataset = SOURCE.load(Request(task, split, data, size, seed), **arguments)
    assert isinstance(dataset, ClevrArt)
    return dataset


def run(script: str, cache: Path) -> str:
    environment = os.environ | {"GAP_ENV_CACHE": str(cache)}
    command = [sys.executable, "-c", LOAD + script]
    return subprocess.check_output(command, env=environment, text=True, timeout=120)


def answer(row: list[Any]) -> int:
    """From a row of an official list."""
    if len(row) == 6:
        right = [k for k in (0, 1) if (row[2 + 2 * k] == row[3 + 2 * k]) == (row[0] == row[1])]
    else:
        right = [k for k in range(4) if row[5 + k] == (row[3] if row[2] == row[0] else row[4])]
    (label,) = right
    return label


@pytest.mark.parametrize("task", ["rmts", "id"])
def test_problems_follow_the_rules_and_splits_are_apart(task: str) -> None:
    rows = {}
    for split, count in (("train", 12_000), ("val", 1_000), ("test", 1_000)):
        dataset: Any = load(task, split)
        rows[split] = [dataset.listing(i) for i in range(count)]
        labels = [answer(row) for row in rows[split][:600]]
        assert labels == [dataset.arrangement(i).label for i in range(600)]
        assert np.ptp(np.bincount(labels)) == 0
    assert not set(map(tuple, rows["train"])) & set(map(tuple, rows["val"]))
    familiar = {(colour, 0, size, 0) for colour in range(4) for size in (0, 1)}
    novel = {(colour, shape, 2, 1) for colour in range(4, 8) for shape in (1, 2)}
    assert [{thing for row in held for thing in row} for held in rows.values()] == [familiar, familiar, novel]
    assert load(task, "ood-2").listing(5) == rows["test"][5] != load(task, "test", seed=1).listing(5)


@pytest.mark.parametrize(("mix", "same"), [("balanced", 500), ("original", 270)])
def test_the_share_of_same_problems(mix: str, same: int) -> None:
    dataset = load("rmts", "test", mix=mix)
    assert sum(row[0] == row[1] for row in map(dataset.listing, range(1000))) == same


def test_settings() -> None:
    mix = load("all", "test")
    assert (mix.shape, mix.size, mix.glimpses, mix.inverted) == ((4, 3, 128, 128), 20_000, 35, False)
    assert (load("rmts", "train").size, load("rmts", "train").glimpses) == (None, 23)


def test_objects_project_where_specified() -> None:
    pixels = (
        (stage.project(stage.above(stage.slots(6, 142), 0.5))[:, :2] - stage.MARGIN) * 320 / stage.FRAME[0]
    )
    expected = [[83, 76], [156, 74], [228, 73], [50, 160], [166, 156], [278, 153]]
    assert pixels.round().tolist() == expected


def test_pixels_show_the_listed_colours() -> None:
    dataset = load("rmts", "test")
    palette = np.array(list(COLOURS.values()), float)[4:]
    for index in range(20):
        problem, row = dataset.problem(index), dataset.listing(index)
        assert problem.roles == [Role.CANDIDATE] * 2 and problem.label == answer(row)
        for k, panel in enumerate(problem.panels):
            light = (panel / 255) ** 2.2
            light *= np.ptp(light, axis=0) > 0.45 * light.max(0)  # the ground is nearly grey
            quarters = light.reshape(3, 2, 64, 2, 64).sum((2, 4)).reshape(3, 4).T
            seen = 4 + (quarters @ palette.T / np.linalg.norm(palette, axis=1)).argmax(1)
            assert seen.tolist() == [thing[0] for thing in row[:2] + row[2 + 2 * k : 4 + 2 * k]]


@pytest.mark.parametrize("split", ["train", "ood-2", "vehicles"])
def test_a_composite_is_close_to_a_full_render(split: str) -> None:
    scene, places = [OBJECTS[split][k] for k in (0, 1, 4, 7)], stage.jittered_slots(1, 4, 3)[0]
    traced = full.photograph(scene, places, stage.jittered_lamps(0)).astype(int)
    error, control = (np.abs(composite.compose(s, places, 0) - traced).mean() for s in (scene, scene[::-1]))
    assert error < 1.5 and error < control / 2


def test_the_full_renderer_shows_the_same_problem() -> None:
    fast, slow = (load("rmts", "test", renderer=renderer).problem(3) for renderer in ("composite", "full"))
    coloured = [np.ptp(problem.panels, axis=1) > 30 for problem in (fast, slow)]
    assert fast.label == slow.label
    assert (coloured[0] & coloured[1]).sum() > 0.7 * (coloured[0] | coloured[1]).sum()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_renders_the_same_pixels(tmp_path: Path) -> None:
    script = (
        "import multiprocessing, zlib\n"
        "def digest(i): return zlib.crc32(load('val', renderer='full').problem(i).panels[1].tobytes())\n"
        "digest(0)\n"
        "with multiprocessing.get_context('fork').Pool(1) as pool: print(pool.apply(digest, [1]))\n"
    )
    panel = load("rmts", "val", renderer="full").problem(1).panels[1]
    assert int(run(script, tmp_path)) == zlib.crc32(panel.tobytes())


def test_mitsuba_is_needed_only_while_the_cache_is_cold(cache: Path) -> None:
    load("rmts", "test", renderer="full").problem(3)
    script = (
        "import sys; sys.modules['mitsuba'] = None\n"
        "dataset = load('test', renderer='full'); dataset.problem(3)\n"
        "try: dataset.problem(4)\n"
        "except ValueError as error: print(error)\n"
    )
    assert "pip install mitsuba" in run(script, cache)


def test_the_cache_builds_once_and_mends_any_damage(cache: Path) -> None:
    builds = []

    def build() -> Arrays:
        builds.append(1)
        return {"a": np.arange(9), "b": np.ones(2)}

    for version in (1, 1, 2):
        cached("toy", version, "entry", build)
    assert len(builds) == 2
    path = cache / "toy-v1" / "entry.npz"
    whole = path.read_bytes()
    flipped = [whole[:i] + bytes([whole[i] ^ 255]) + whole[i + 1 :] for i in range(len(whole))]
    for damaged in (b"", whole[:-9], *flipped):
        path.write_bytes(damaged)
        arrays = cached("toy", 1, "entry", build)
        assert {name: array.tolist() for name, array in arrays.items()} == {"a": [*range(9)], "b": [1, 1]}


def test_an_unusable_cache_folder_is_named(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("GAP_ENV_CACHE", __file__)
    with pytest.raises(InputError, match="Set GAP_ENV_CACHE"):
        cached("toy", 1, "entry", dict)


def test_an_export_reads_back(tmp_path: Path) -> None:
    dataset = load("rmts", "test", size=5)
    SOURCE.export(dataset, "test", tmp_path)
    SOURCE.export(load("rmts", "test", size=2), "ood-1", tmp_path)
    with pytest.raises(InputError, match="lists other problems"):
        SOURCE.export(load("rmts", "test", size=2, seed=1), "ood-2", tmp_path)
    shutil.rmtree(tmp_path / "rmts_images/test_ood/prob_1")
    stored = load("all", "test", data=tmp_path)
    assert (stored.size, load("rmts", "all", data=tmp_path).size) == (4, 6)
    for index, original in enumerate(map(dataset.problem, (0, 2, 3, 4))):
        problem = stored.problem(index)
        assert problem.label == original.label and np.array_equal(problem.panels, original.panels)


@pytest.fixture
def official(tmp_path: Path) -> Path:
    """Training folders as OCRA's renderer leaves them, with images for problem 0 only."""
    rows = np.array([load("id", "train").listing(i) for i in range(100)])
    folder = tmp_path / "output" / "idrules_images" / "train_ood"
    for number in range(100):
        (folder / f"prob_{number}").mkdir(parents=True)
    for k in range(4):
        write_image(folder / "prob_0" / f"CLEVR_{k}.png", np.full((3, 240, 320), k, np.uint8))
    np.savez(tmp_path / "identity_rules_ood_train.npz", x=rows, y=[answer(row) for row in rows.tolist()])
    return tmp_path


def test_validation_is_carved_out_of_official_training_data(official: Path) -> None:
    splits = [load("id", split, data=official) for split in ("train", "val")]
    train, val = ({str(split.listing(i)) for i in range(split.size or 0)} for split in splits)
    assert len(train | val) == len(train) + len(val) == 100 and 0 < len(val) < 25
    everything = load("id", "all", data=official)
    assert np.array_equal(everything.problem(0).panels, [np.full((3, 128, 128), k) for k in range(4)])
    with pytest.raises(InputError, match=r"prob_1.CLEVR_0\.png"):
        everything.problem(1)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        (None, "is missing"),
        ({"y": np.array([{}])}, "not plain arrays"),
        ({"y": np.zeros(100, int)}, "not a list for id"),
        ({"x": np.zeros((100, 9, 4), int), "y": np.full(100, 4)}, "labels outside"),
        ({"x": np.zeros((5, 9, 4), int), "y": np.zeros(5, int)}, "lists 5 problems"),
    ],
)
def test_a_bad_list_is_named(official: Path, arrays: dict[str, Any] | None, cause: str) -> None:
    path = official / "identity_rules_ood_train.npz"
    path.unlink()
    if arrays:
        np.savez(path, **arrays)
    with pytest.raises(InputError, match=f"{path.name}.*{cause}"):
        load("id", "train", data=official)


def test_bad_arguments(official: Path) -> None:
    cases: list[tuple[str, str, dict[str, Any], str]] = [
        ("id", "ood-3", {}, "vehicles"),
        ("id", "test", {"mix": "even"}, "balanced, original"),
        ("id", "test", {"renderer": "blender"}, "composite, full"),
        ("id", "test", {"data": official}, "test_ood"),
        ("rmts", "train", {"data": official}, "no folder rmts_images"),
        ("id", "all", {"data": official, "size": 101}, "100 problems, not 101"),
        ("id", "train", {"data": official, "renderer": "full"}, "no renderer"),
        ("id", "train", {"data": official / "nowhere"}, "does not exist"),
    ]
    for task, split, arguments, message in cases:
        with pytest.raises(InputError, match=message):
            load(task, split, **arguments)
