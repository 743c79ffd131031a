"""Seeded property tests of sensors, generators, splits and autoreset modes."""

import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from hypothesis import given, settings
from hypothesis import strategies as st

from fakes import Ragged, Recorder
from gap_env import Role
from gap_env.datasets import find_source, load_dataset
from gap_env.env import GlimpseEnv
from gap_env.perception.coordinates import to_locations
from gap_env.perception.sensors import Crop, LogPolar, LogPolarFine, MultiScale
from gap_env.vector import GlimpseVectorEnv


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, database=None, deadline=None)


seeds = st.integers(0, 2**32 - 1)
multi_scales = st.builds(
    lambda size, cells, normalise: MultiScale(tuple(size * cell for cell in cells), size, normalise),
    st.integers(1, 9),
    st.lists(st.integers(1, 20), min_size=1, max_size=3),
    st.booleans(),
)
sensors = st.one_of(
    st.builds(Crop, st.integers(1, 24)),
    multi_scales,
    st.builds(LogPolar, st.integers(1, 12), st.integers(2, 40), st.booleans()),
    st.builds(LogPolarFine, st.integers(1, 8), st.integers(2, 5), st.floats(0.5, 2), st.floats(2.5, 9)),
)
locations = st.lists(st.tuples(*[st.floats(-2, 2, width=32)] * 2), min_size=1, max_size=4).map(np.array)


@st.composite
def images(draw):
    shape = draw(st.sampled_from([1, 3])), draw(st.integers(1, 48)), draw(st.integers(1, 48))
    random, ink = np.random.default_rng(draw(seeds)), draw(st.sampled_from([1, 0.05, 0]))
    return (
        random.integers(draw(st.sampled_from([0, 255])), 256, shape) * (random.random(shape) < ink)
    ).astype(np.uint8)


def is_local(sensor):
    """Whether nothing is scaled by the image's or the glimpse's maximum."""
    return not (getattr(sensor, "blur", False) or getattr(sensor, "normalise", False))


@seeded(120)
@given(sensors, images(), locations)
def test_a_glimpse_is_in_range_and_depends_on_its_own_clipped_location_alone(sensor, image, where):
    before, glimpses = image.copy(), sensor.glimpse(image, where)
    assert glimpses.shape == (len(where), *sensor.shape(len(image))) and glimpses.dtype == np.float32
    assert glimpses.min() >= 0 and glimpses.max() <= image.any()
    np.testing.assert_array_equal(glimpses[-1:], sensor.glimpse(image, where[-1:].clip(-1, 1)))
    np.testing.assert_array_equal(image, before)


@seeded(120)
@given(sensors.filter(is_local), images(), st.lists(st.integers(0, 20), min_size=4, max_size=4), seeds)
def test_a_glimpse_moves_with_the_image_and_reads_zero_outside_it(sensor, image, margins, seed):
    pixel = np.random.default_rng(seed).integers(image.shape[:0:-1])[None]
    padded = np.pad(image, [(0, 0), margins[:2], margins[2:]])
    moved = to_locations(pixel + np.array([margins[2], margins[0]]), *padded.shape[1:])
    own = sensor.glimpse(image, to_locations(pixel, *image.shape[1:]))
    np.testing.assert_allclose(own, sensor.glimpse(padded, moved), atol=1e-4)


@seeded(80)
@given(sensors.filter(is_local), images(), locations)
def test_channels_are_sensed_apart_and_more_light_is_never_darker(sensor, image, where):
    glimpses = sensor.glimpse(image, where)
    by_channel = glimpses.reshape(len(where), -1, len(image), *glimpses.shape[2:])
    np.testing.assert_allclose(by_channel[:, :, -1], sensor.glimpse(image[-1:], where), atol=1e-6)
    assert (sensor.glimpse(image | 64, where) >= glimpses - 1e-6).all()


@seeded(60)
@given(multi_scales.filter(is_local), images(), seeds)
def test_a_multi_scale_sample_is_the_mean_of_its_cell_of_a_crop(sensor, image, seed):
    where, size = np.random.default_rng(seed).uniform(-1, 1, (1, 2)), sensor.size
    crops = [Crop(side).glimpse(image, where)[0] for side in sensor.regions]
    means = [crop.reshape(len(image), size, -1, size, len(crop[0]) // size).mean((2, 4)) for crop in crops]
    np.testing.assert_allclose(sensor.glimpse(image, where)[0], np.concatenate(means), atol=1e-4)


GENERATORS = ["SVRT", "SVRT-OOD", "ART", "RAVEN", "CVR", "BongardLOGO"]
SPLITS = ("train", "val", "test")
every_generator = pytest.mark.parametrize("env", [f"GAP-{name}-v0" for name in GENERATORS], ids=GENERATORS)


def tasks_of(env):
    """Bongard-LOGO's other tasks need the official shapes."""
    return st.sampled_from(["ff"] if "Bongard" in env else [task.name for task in find_source(env).tasks])


def content(problem):
    return b"".join(panel.tobytes() for panel in problem.panels), problem.label


def position_in(dataset):
    return st.integers(0, (dataset.size or 2**48) - 1)


@every_generator
@seeded(15)
@given(st.data(), st.sampled_from(SPLITS), seeds)
def test_a_problem_is_well_formed_and_a_pure_function_of_its_index(env, data, split, seed):
    task = data.draw(tasks_of(env))
    dataset, twin = (load_dataset(env, task, split, data_seed=seed) for _ in range(2))
    index = data.draw(position_in(dataset))
    problem = dataset.problem(index)
    assert 1 <= len(problem.panels) <= dataset.shape[0]
    assert all(p.shape == dataset.shape[1:] and p.dtype == np.uint8 and p.any() for p in problem.panels)
    asked = dataset.tasks[problem.task]
    assert 0 <= problem.label < len(asked.answers)
    if asked.kind == "choice":
        roles = zip(problem.panels, problem.roles, strict=True)
        candidates = [panel.tobytes() for panel, role in roles if role == Role.CANDIDATE]
        assert len(candidates) == len(asked.answers) and candidates.count(candidates[problem.label]) == 1
    twin.problem(data.draw(position_in(dataset)))
    assert content(twin.problem(index)) == content(problem)


@every_generator
def test_an_index_may_be_a_numpy_integer(env):
    dataset = load_dataset(env)
    assert all(
        content(dataset.problem(index)) == content(dataset.problem(int(index))) for index in np.arange(8)
    )


@every_generator
@seeded(8)
@given(st.data(), st.integers(0, 40), seeds)
def test_splits_and_data_seeds_share_no_problem_and_a_size_only_cuts_a_split_short(env, data, index, seed):
    task = data.draw(tasks_of(env))
    sets = [load_dataset(env, task, split, data_seed=each) for split in SPLITS for each in (seed, seed + 1)]
    index %= min(each.size or 2**48 for each in sets)
    problems = [content(each.problem(index)) for each in sets]
    assert len({pixels for pixels, _ in problems}) == len(sets)
    short = load_dataset(env, task, "test", size=index + 1, data_seed=seed)
    assert short.size == index + 1 and content(short.problem(index)) == problems[4]


@pytest.mark.parametrize("env", ["GAP-SVRT-v0", "GAP-RAVEN-v0", "GAP-CVR-v0"])
@seeded(12)
@given(st.data(), st.integers(0, 10**6), seeds)
def test_a_task_is_the_same_alone_as_in_a_mix(env, data, index, seed):
    tasks = data.draw(st.lists(tasks_of(env), min_size=2, max_size=4, unique=True))
    mixed = load_dataset(env, tasks, data_seed=seed).problem(index)
    alone = load_dataset(env, tasks[mixed.task], data_seed=seed).problem(index // len(tasks))
    assert mixed.task == index % len(tasks) and content(mixed) == content(alone)


@seeded(25)
@given(tasks_of("GAP-SVRT-v0"), st.sampled_from(SPLITS), st.integers(0, 1_000), seeds)
def test_every_pair_of_svrt_problems_holds_both_labels(task, split, pair, seed):
    dataset = load_dataset("GAP-SVRT-v0", task, split, data_seed=seed)
    assert {dataset.problem(2 * pair + k).label for k in (0, 1)} == {0, 1}


@seeded(45)
@given(
    st.sampled_from(AutoresetMode),
    st.fixed_dictionaries(
        {
            "glimpses": st.integers(1, 3),
            "history": st.integers(1, 2),
            "actions": st.sampled_from(["absolute", "relative", "grid", "peaks"]),
            "periphery": st.sampled_from([None, "thumbnail"]),
            "reward": st.sampled_from(["final", "dense"]),
        }
    ),
    st.integers(1, 3),
    seeds,
    st.sets(st.integers(0, 13), max_size=2),
)
def test_a_vector_env_equals_single_ones_in_every_autoreset_mode(mode, arguments, rows, seed, cuts):
    """Episodes differ in length, and after the steps in `cuts` some rows are reset by hand."""
    arguments = arguments | {"reasoner": Recorder(), "sensor": "crop"}
    ours = GlimpseVectorEnv(Ragged(), rows, mode, **arguments)
    theirs = SyncVectorEnv([lambda: GlimpseEnv(Ragged(), **arguments)] * rows, autoreset_mode=mode)
    np.testing.assert_equal(ours.reset(seed=seed)[0], theirs.reset(seed=seed)[0])
    ours.action_space.seed(seed)
    random = np.random.default_rng(seed)
    for step in range(14):
        actions = ours.action_space.sample()
        (seen, rewards, *ends, info), (expected, earned, *over, told) = (
            ours.step(actions),
            theirs.step(actions),
        )
        np.testing.assert_equal([seen, ends], [expected, over])
        np.testing.assert_allclose(rewards, earned, atol=1e-6)
        assert info.keys() == told.keys() and ours.observation_space.contains(seen)
        for row in ends[0].nonzero()[0]:
            outcome, single = info.get("final_info", info), told.get("final_info", told)
            assert [outcome[key][row] for key in ("answer", "label")] == [
                single[key][row] for key in ("answer", "label")
            ]
            if mode == AutoresetMode.SAME_STEP:
                np.testing.assert_equal(info["final_obs"][row], told["final_obs"][row])
        mask = ends[0] & (mode == AutoresetMode.DISABLED) | (random.random(rows) < 0.5) & (step in cuts)
        if mask.any():
            np.testing.assert_equal(*(envs.reset(options={"reset_mask": mask})[0] for envs in (ours, theirs)))
