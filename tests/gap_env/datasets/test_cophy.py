import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

from fakes import run_python
from gap_agents.scripted.finders.colours import coloured_centres
from gap_env import InputError
from gap_env.datasets import load_dataset
from gap_env.datasets.cophy import SOURCE, generated, physics
from gap_env.datasets.cophy.drawing import draw
from gap_env.datasets.cophy.experiments import differ, draw_experiment, run
from gap_env.datasets.cophy.scenarios import SCENARIOS, TOWER
from gap_env.datasets.cophy.starts import RULES, stable

pytest.importorskip("pybullet")

ENV = "GAP-CoPhy-v0"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GAP_ENV_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    root = tmp_path_factory.mktemp("cophy")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAP_ENV_CACHE", str(root / "cache"))
        for split, task, size in (("val", "all", 3), ("test", "collision", 1)):
            SOURCE.export(load_dataset(ENV, task, split, size=size), split, root / "data")
    return root / "data"


def same(first, second):
    return np.array_equal(first.panels, second.panels) and np.array_equal(first.target, second.target, True)


def test_a_problem_is_the_same_in_any_mix_and_order_and_from_the_cache(cache):
    endless = [load_dataset(ENV, name).problem(7) for name in reversed(SCENARIOS)][::-1]
    assert not cache.exists()
    mix = load_dataset(ENV, "all", size=30)
    for _ in range(2):
        assert all(same(mix.problem(21 + task), problem) for task, problem in enumerate(endless))
    others = [load_dataset(ENV, split="val"), load_dataset(ENV, split="test"), load_dataset(ENV, data_seed=1)]
    starts = {abs(data.record(0).ab[0]).tobytes() for data in (mix, *others)}
    assert len(starts) == 4


@pytest.mark.parametrize("task", SCENARIOS)
def test_none_of_d_reaches_the_panels(task, monkeypatch):
    data = load_dataset(ENV, task)
    before = data.problem(0)

    def other_future(scenario, random):
        experiment = draw_experiment(scenario, random)
        experiment.cd[1:, :, :3] += 0.5
        return experiment

    monkeypatch.setattr(generated, "draw_experiment", other_future)
    after = data.problem(0)
    assert np.array_equal(before.panels, after.panels) and not same(before, after)


def test_tracks_are_in_the_order_of_colours_and_absent_objects_have_none():
    data, counts = load_dataset(ENV, "balls", "val"), set()
    for index in range(8):
        problem, held = data.problem(index), data.baselines(index)["holding C"][:, 0]
        present = np.isfinite(problem.target).all((1, 2))
        assert np.isnan(problem.target[~present]).all() and np.abs(problem.target[present]).max() <= 1
        pixels, c = (held[present] + 1) * 55.5, problem.panels[-1]
        x, y = pixels.round().astype(int).T
        paints = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0)])
        assert np.array_equal(c[:, y, x].T > 0, paints[present])
        found = coloured_centres(c)
        assert len(found) == len(pixels)
        assert np.linalg.norm(found[:, None] - pixels, axis=-1).min(1).max() < 1
        counts.add(len(found))
    assert counts == {3, 4}


def test_a_hidden_centroid_moves_onto_its_object():
    image = np.zeros((3, 112, 112), np.uint8)
    image[0, 50:60, 20:80] = 200
    image[:, 48:62, 44:56] = np.array([0, 200, 0])[:, None, None]
    x, y = coloured_centres(image).round().astype(int).T
    assert image[:, y, x].argmax(0).tolist() == [0, 1]


@pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=SCENARIOS)
def test_a_mass_matters_to_cd_and_shows_in_ab(scenario):
    masses, ab, cd = draw_experiment(scenario, np.random.default_rng(0))
    switches = [np.where(np.arange(len(masses)) == k, 11 - masses, masses) for k in range(cd.shape[1])]
    matter = [other for other in switches if differ(scenario, cd, run(scenario, cd[0], other / other.min()))]
    assert matter and all(differ(scenario, ab, run(scenario, ab[0], other / other.min())) for other in matter)


def test_towers_that_are_called_stable_stand_in_the_simulator():
    random, masses = np.random.default_rng(0), np.ones(4)
    towers = [RULES["tower"].start(random) for _ in range(40)]
    moved = [np.ptp(physics.simulate(TOWER, each, masses, 5)[:, -1, 2]) > 0.3 for each in towers]
    assert np.mean([stable(each, masses) != fell for each, fell in zip(towers, moved, strict=True)]) > 0.85


def test_pybullet_is_silent_and_only_needed_to_simulate(monkeypatch):
    code = f"from gap_env.datasets import load_dataset; load_dataset('{ENV}', split='val').record(0)"
    assert run_python("-c", code) == ""
    monkeypatch.setitem(sys.modules, "pybullet", None)
    physics._client.cache_clear()
    data = load_dataset(ENV, split="val")
    data.problem(0)
    with pytest.raises(InputError, match="pip install pybullet"):
        data.problem(1)


def test_an_export_reads_back(exported):
    ours, read = (load_dataset(ENV, "all", "val", data, 3) for data in (None, exported))
    for index in range(3):
        first, second = ours.problem(index), read.problem(index)
        np.testing.assert_array_equal(first.target, second.target)
        assert np.abs(np.subtract(first.panels, second.panels, dtype=int)).mean() < 8
    assert load_dataset(ENV, None, "all", exported / "collision").size == 2
    with pytest.raises(InputError, match="exists already"):
        SOURCE.export(ours, "val", exported)
    with pytest.raises(InputError, match=r"needs the list Datasets/ballsCF_4_train\.txt"):
        load_dataset(ENV, data=exported)


@pytest.mark.parametrize("name", ["ab/rgb.mp4", "cd/states.npy", "COLORS.txt", "confounders.npy"])
@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_text("junk")])
def test_a_bad_file_is_named(exported, tmp_path, name, harm):
    folder = shutil.copytree(exported / "collision", tmp_path / "collision")
    harm(folder / "0" / name)
    with pytest.raises(InputError, match=name.split("/")[-1]):
        load_dataset(ENV, None, "all", folder).problem(0)


@pytest.mark.parametrize(("index", "floor"), [(0, "gravel"), (1, "tiles"), (2, "tiles")])
def test_physics_and_drawing_agree_with_the_official_samples(originals, index, floor):
    data = load_dataset(ENV, "all", "all", originals / "filtered-cophy")
    record, problem = data.record(index, whole=True), data.problem(index)
    scenario = data.scenario(record.task)
    assert np.isfinite(problem.target).all((1, 2)).sum() == (3, 2, 4)[index]
    states = physics.simulate(replace(scenario, frames=30), record.ab[0], record.masses)
    assert np.abs(states - record.ab[:30])[..., :3].max() < 0.25
    frames = draw(scenario, record.ab[scenario.shown], record.colours, floor)
    for ours, theirs in zip(frames, problem.panels, strict=False):
        gaps = np.linalg.norm(coloured_centres(ours)[:, None] - coloured_centres(theirs), axis=-1)
        assert gaps.shape == (len(scenario.solids),) * 2 and gaps.min(1).max() < 1
        assert abs(ours.mean() - theirs.mean()) < 5


def test_a_list_of_missing_experiments_is_refused(originals):
    with pytest.raises(InputError, match=r"lacks 300. of the 3008"):
        load_dataset(ENV, "balls", "test", originals / "filtered-cophy")


@pytest.mark.parametrize("inside", ["", "CoPhy_112", "CoPhy_112/ballsCF", "CoPhy_112/ballsCF/4"])
def test_the_download_loads_as_it_unpacks(exported, tmp_path, inside):
    """Balls and towers lie one level deeper than collisions, and an id need not be a number."""
    (lists := tmp_path / "Datasets").mkdir()
    for name, folder in (("balls", "ballsCF/4"), ("collision", "collisionCF"), ("tower", "blocktowerCF/4")):
        official = SCENARIOS[name].official
        shutil.copytree(exported / official / "0", tmp_path / "CoPhy_112" / folder / "17_3")
        (lists / f"{official}_test.txt").write_text("17_3\n")
    read, ours = load_dataset(ENV, "all", "test", tmp_path / inside), load_dataset(ENV, "all", "val")
    assert read.size == (1 if "balls" in inside else 3)
    for index in range(read.size):
        np.testing.assert_array_equal(read.problem(index).target, ours.problem(index).target)
