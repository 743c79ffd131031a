"""Values from users' code are validated where they enter, and errors name the cause."""

import copy
import pickle
from dataclasses import dataclass, replace
from types import SimpleNamespace

import cv2
import gymnasium as gym
import numpy as np
import PIL.Image
import pytest
from gymnasium.envs.registration import EnvSpec

from fakes import GENERATED, SVRT, Recorder
from gap_env import (
    Agent,
    Dataset,
    InputError,
    Planner,
    Problem,
    Role,
    Task,
    evaluate,
    generate,
    load_dataset,
    make_setting,
)
from gap_env.damage import Damaged
from gap_env.datasets.validation import read_problem
from gap_env.env import GlimpseEnv
from gap_env.perception.saliency import ErrorNeurons
from gap_env.perception.sensors import Crop, LogPolarFine, MultiScale

IMAGE = np.zeros((1, 16, 16), np.uint8)
BINARY = Task("Custom", "binary", ("no", "yes"))
CHOICE = Task("Custom", "choice", ("first", "second"), "choice")
REGRESSION = Task("Custom", "regression", (), "numbers", numbers=2)


class ListDataset(Dataset):
    def __init__(self, problems, task=BINARY, **attributes):
        self.problems, self.tasks, self.size, self.shape = problems, (task,), len(problems), (2, 1, 16, 16)
        vars(self).update(attributes)

    def problem(self, index):
        return self.problems[index]


class FixedPlanner(Planner):
    def __init__(self, location=(0, 0), **attributes):
        self.location = location
        vars(self).update(attributes)

    def plan(self, image, glimpses):
        return [self.location] * glimpses


def run_evaluation(dataset, agent=None, **arguments):
    defaults = {"reasoner": Recorder(), "sensor": "crop", "glimpses": 1}
    return evaluate(dataset, agent or FixedPlanner(), **defaults | arguments)


def make_dataset():
    return ListDataset([Problem([IMAGE], 0), Problem([IMAGE], 1)])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        *(({"label": label}, f"the label {label!r}") for label in (-1, 2, 1.0, "yes", None, True, [1])),
        *(({"task": task}, f"the task {task!r}") for task in (-1, 1, 0.0, "binary")),
        ({"panels": []}, "0 panels"),
        ({"panels": [IMAGE] * 3}, "3 panels"),
        ({"panels": None}, "a NoneType as its panels"),
        ({"panels": IMAGE}, "uint8 (16, 16) as panel 0"),
        ({"panels": [IMAGE, IMAGE / 255]}, "float64 (1, 16, 16) as panel 1"),
        ({"panels": [IMAGE[:, :0]]}, "uint8 (1, 0, 16) as panel 0"),
        ({"panels": [IMAGE.repeat(2, 2)]}, "uint8 (1, 16, 32) as panel 0"),
        ({"panels": [IMAGE.tolist()]}, "a list as panel 0"),
        *(({"roles": roles}, f"the roles {roles!r}") for roles in ([], [0, 0], [7], ["context"], 1)),
        ({"question": None}, "the question None"),
        *(
            ({"target": target}, f"the target {target!r}")
            for target in ([1], [0, 2], [-1, 1], [np.nan, 1], "a")
        ),
    ],
)
def test_invalid_problem_is_named_with_its_value(fields, message):
    valid = Problem([IMAGE], 0)
    dataset = ListDataset([valid, replace(valid, **fields)], inverted=True)
    for run in (run_evaluation, lambda data: GlimpseEnv(data, sensor="crop").reset(options={"index": 1})):
        with pytest.raises(InputError) as caught:
            run(dataset)
        assert f"Problem 1 of Custom has {message}" in str(caught.value)


@pytest.mark.parametrize(
    ("task", "problem", "message"),
    [
        (BINARY, ([IMAGE], 0), "is a tuple, not a gap_env.Problem"),
        (CHOICE, Problem([IMAGE] * 2, 0), "0 panel.s. with Role.CANDIDATE"),
        (CHOICE, Problem([IMAGE] * 2, 1, roles=[Role.CONTEXT, Role.CANDIDATE]), "label 1 and 1 panel"),
        (REGRESSION, Problem([IMAGE], 0), "target None. It must be 2 finite"),
        (REGRESSION, Problem([IMAGE], 0, target=np.ones(1)), "must be 2 finite"),
        (REGRESSION, Problem([IMAGE], 0, target=[1, np.inf]), "must be 2 finite"),
        (REGRESSION, Problem([IMAGE], 0, target=[np.nan, np.nan]), "must be 2 finite"),
    ],
)
def test_problem_must_fit_the_kind_of_its_task(task, problem, message):
    with pytest.raises(InputError, match=f"Problem 0 of Custom .*{message}"):
        run_evaluation(ListDataset([problem], task))


def test_integer_scalars_and_list_targets_are_converted():
    problems = [Problem([IMAGE], np.array(1)), Problem([IMAGE], np.uint8(0), target=[1, 0.5])]
    result = run_evaluation(ListDataset(problems))
    assert result.labels.tolist() == [1, 0] and result.targets.tolist() == [[0, 1], [1, 0.5]]


@pytest.mark.parametrize("env", [env for env in GENERATED if env not in ("GAP-CoPhy-v0", "GAP-CLEVR-ART-v0")])
def test_built_in_dataset_declares_inverted(env):
    assert isinstance(type(load_dataset(env)).inverted, bool)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"size": 0}, "size must be"),
        ({"size": 2.0}, "size must be"),
        ({"shape": (1, 16, 16)}, "shape must be"),
        ({"shape": (1, 1, 16.0, 16)}, "shape must be"),
        ({"tasks": (BINARY, BINARY)}, "'Custom/binary' occurs 2 times"),
        ({"tasks": (BINARY, REGRESSION)}, "mixes kind='numbers'"),
        ({"tasks": (replace(BINARY, kind="label"),)}, "'label'. Choose from: class, choice, numbers"),
        ({"tasks": (replace(BINARY, answers=(0, 1)),)}, r"must be strings, not \(0, 1\)"),
        ({"tasks": (replace(BINARY, answers=("a", "a")),)}, "'a' occurs 2 times"),
        ({"tasks": (replace(BINARY, numbers=3),)}, "needs kind='numbers'"),
        ({"tasks": (replace(REGRESSION, numbers=0),)}, "numbers of the task"),
        ({"tasks": (replace(REGRESSION, tolerance=0),)}, "tolerance of the task"),
    ],
)
def test_invalid_declaration_is_named(attributes, message):
    with pytest.raises(InputError, match=message):
        make_setting(ListDataset([Problem([IMAGE], 0)], **attributes))


def test_task_rejects_a_string_as_its_answers():
    with pytest.raises(InputError, match="tuple of strings, not 'yes'"):
        Task("Custom", "binary", "yes")


@pytest.mark.parametrize("belief", [[2, -1], [0, 0], [0.9, 0.9], [np.nan, 1]])
def test_beliefs_must_be_probabilities(belief):
    reasoner = SimpleNamespace(believe=lambda sequence: [belief])
    with pytest.raises(InputError, match=r"for problem 1\. A belief is probabilities that sum to 1"):
        run_evaluation(make_dataset(), reasoner=reasoner, indices=[1])


def test_beliefs_must_be_numbers():
    with pytest.raises(InputError, match=r"believe must return an array of numbers, not \['yes'"):
        run_evaluation(make_dataset(), reasoner=SimpleNamespace(believe=lambda sequence: ["yes", "no"]))


def test_plan_is_clipped_unless_it_is_in_pixels():
    assert run_evaluation(make_dataset(), FixedPlanner((1.1, 0))).scanpaths[0, 0].tolist() == [1, 0]
    with pytest.raises(InputError, match=r"FixedPlanner.plan gave the location \[8.0, 3.0\]"):
        run_evaluation(make_dataset(), FixedPlanner((8, 3)))


def test_for_setting_must_return_an_agent():
    with pytest.raises(InputError, match=r"FixedPlanner\.for_setting must return"):
        run_evaluation(make_dataset(), FixedPlanner(for_setting=lambda setting: None))


class GridStopper(Agent):
    periphery, actions, history, stops, sees_belief = "thumbnail", "grid", 2, True, True

    def choose(self, observations):
        return np.zeros(len(observations["location"]), int)


@pytest.mark.parametrize(
    ("argument", "declared", "other"),
    [
        ("periphery", "thumbnail", None),
        ("actions", "grid", "absolute"),
        ("history", 2, 1),
        ("stop", True, False),
        ("belief", True, False),
    ],
)
def test_argument_that_contradicts_the_agent_is_refused(argument, declared, other):
    for agent, needed, given in ((GridStopper(), declared, other), (FixedPlanner(), other, declared)):
        with pytest.raises(
            InputError, match=f"{argument}={needed!r}, which contradicts {argument}={given!r}"
        ):
            run_evaluation(make_dataset(), agent, **{argument: given})
        result = run_evaluation(make_dataset(), agent, **{argument: needed})
        np.testing.assert_array_equal(result.beliefs, run_evaluation(make_dataset(), agent).beliefs)


def test_setting_without_a_periphery_refuses_an_agent_that_needs_one():
    setting = make_setting(make_dataset(), reasoner=Recorder(), sensor="crop", periphery=None)
    with pytest.raises(InputError, match="contradicts periphery=None"):
        evaluate(setting, GridStopper())
    assert len(evaluate(setting.for_agent(GridStopper()), GridStopper()).scores) == 2


def make_photograph(brightness):
    coarse = np.random.default_rng(0).integers(1, brightness, (6, 6), np.uint8)
    return cv2.resize(coarse, (64, 64))


def make_discs(background, foreground):
    image = np.full((64, 64), background, np.uint8)
    for center in ((16, 20), (46, 40)):
        cv2.circle(image, center, 9, foreground, -1)
    return image


@pytest.mark.parametrize(
    ("image", "inverted", "objects"),
    [
        (make_photograph(256), False, False),
        (make_photograph(90), False, False),
        (make_discs(255, 0), False, True),
        (make_discs(0, 255), True, True),
    ],
    ids=["photograph", "dark photograph", "dark on light", "drawing"],
)
def test_undeclared_inverted_is_inferred_from_the_images(image, inverted, objects, tmp_path):
    dataset = ListDataset([Problem([image[None]], 0)], shape=(1, 1, 64, 64))
    assert dataset.shows_objects == objects and dataset.inverted == inverted
    generate(dataset, out=tmp_path / "export")
    (path,) = tmp_path.rglob("*.png")
    np.testing.assert_array_equal(PIL.Image.open(path), ~image if inverted else image)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_cluttered_environment_can_be_copied(clone):
    env = gym.make(SVRT, clutter=3, sensor="crop", periphery="full", reasoner=None)
    env.reset(seed=0)
    copied, original = ([each.step(np.zeros(2, np.float32)), each.reset()] for each in (clone(env), env))
    np.testing.assert_equal(copied, original)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize(
    "sensor", [Crop(9), MultiScale((8, 16), 8), LogPolarFine(16, fovea=12), LogPolarFine()]
)
def test_spec_round_trip_through_json_keeps_the_sensor_and_saliency(sensor, make):
    saliency = ErrorNeurons(aggregate="mean")
    env = make(SVRT, sensor=sensor, saliency=saliency, reasoner=None)
    setting = make(EnvSpec.from_json(env.spec.to_json())).unwrapped.setting
    assert (setting.sensor, setting.saliency) == (sensor, saliency)


def test_spec_of_an_unregistered_sensor_is_not_read_as_another_class():
    @dataclass(frozen=True)
    class Unregistered(Crop):
        pass

    spec = gym.make(SVRT, sensor=Unregistered(9), reasoner=None).spec
    with pytest.raises(InputError, match=r"has no 'name'.*register_sensor"):
        gym.make(EnvSpec.from_json(spec.to_json()))


@pytest.mark.parametrize("batch", [0, -1, 1.5])
def test_batch_must_be_a_positive_integer(batch):
    with pytest.raises(InputError, match=f"batch must be a whole number of at least 1, not {batch}"):
        run_evaluation(make_dataset(), batch=batch)


def test_damage_strength_may_be_zero_but_not_negative():
    dataset = load_dataset(SVRT)
    np.testing.assert_array_equal(
        read_problem(Damaged(dataset, "blur", 0), 0).panels, dataset.problem(0).panels
    )
    with pytest.raises(InputError, match="strength must be a finite number of 0 or more, not -1"):
        Damaged(dataset, "blur", -1)


@pytest.mark.parametrize(
    ("function", "keyword", "message"),
    [
        (gym.make, "n_glimpses", "Did you mean 'glimpses'.* Valid names: actions, .*holdout, .*render_mode"),
        (gym.make, "fov", "Did you mean 'fovea'"),
        (gym.make_vec, "max_episode_steps", "Valid names: .*glimpses, .*num_envs"),
        (evaluate, "batch_size", "Did you mean 'batch'.*agent"),
        (load_dataset, "hold_out", "Did you mean 'holdout'.*split"),
        (
            lambda env, **keywords: generate(env, out="unused", **keywords),
            "count",
            "Valid names: .*out, size",
        ),
    ],
)
def test_unknown_keyword_lists_the_valid_names(function, keyword, message):
    with pytest.raises(InputError, match=f"unexpected keyword argument '{keyword}'.*{message}"):
        function("GAP-ART-v0", **{keyword: 3})
