import numpy as np
import pytest

from fakes import SVRT, Ragged, Recorder, make
from gap_agents import PriorAgent
from gap_env import InputError, evaluate, make_agent, make_setting, render
from spots import CENTRES, SIDE, BrightnessReasoner, Spots


def make_spots_setting(scored, training, glimpses=2):
    scored.load_training_split = lambda: training
    return make_setting(scored, glimpses=glimpses, fovea=10, reasoner=BrightnessReasoner())


def test_stationary_fixates_the_centre_of_every_panel():
    scanpaths = evaluate(Ragged(), "stationary", reasoner=Recorder(), size=4).to_frame().scanpath
    assert [scanpath.tolist() for scanpath in scanpaths] == [[[0, 0]] * count for count in (2, 8, 2, 8)]


@pytest.mark.parametrize("glimpses", [1, 2])
def test_prior_fixates_the_objects_of_each_task_and_panel(glimpses):
    scanpaths = evaluate(make_spots_setting(Spots(), Spots(), glimpses), "prior").to_frame().scanpath
    for task, panels in CENTRES.items():
        fixations = (scanpaths[task].reshape(-1, glimpses, 2) + 1) * (SIDE - 1) / 2
        for panel_fixations, centres in zip(fixations, panels, strict=True):
            distances = np.linalg.norm(panel_fixations[:, None] - centres, axis=2)
            assert distances.min(1).max() < 4 and len(set(distances.argmin(1))) == glimpses


def test_prior_reads_the_training_split_and_not_the_scored_one():
    plain, mirrored, refitted = (
        evaluate(make_spots_setting(Spots(scored), Spots(training)), "prior").scanpaths
        for scored, training in ((False, False), (True, False), (False, True))
    )
    np.testing.assert_array_equal(plain, mirrored)
    assert not np.array_equal(plain, refitted, equal_nan=True)


def test_prior_loads_the_training_split_once_for_all_budgets():
    dataset, loads = Spots(), []
    dataset.load_training_split = lambda: loads.append(1) or Spots()
    for glimpses in (2, 3, 20):
        assert make_agent("prior", make_setting(dataset, glimpses=glimpses)).sees == "nothing"
    assert len(loads) == 1


def test_prior_acts_in_a_loop_as_in_evaluate_and_renders(tmp_path):
    arguments = {"task": "1,7", "split": "test", "size": 2, "glimpses": 3, "reasoner": Recorder()}
    env, expected = make(SVRT, **arguments), evaluate(SVRT, "prior", **arguments).scanpaths
    agent = make_agent("prior", env.setting)
    for index in range(2):
        observation, _ = env.reset(options={"index": index})
        for _ in range(3):
            observation = env.step(agent.act(observation))[0]
        np.testing.assert_array_equal(observation["scanpath"][:, :2], expected[index])
    assert render(env.setting, "prior", tmp_path / "prior.png").is_file()
    with pytest.raises(InputError, match="not fitted for 3 glimpses"):
        PriorAgent().act(observation)


def test_prior_raises_without_a_training_split():
    with pytest.raises(InputError, match="Set its load_training_split"):
        evaluate(Spots(), "prior", reasoner=BrightnessReasoner())
