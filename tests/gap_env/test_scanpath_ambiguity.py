"""A scanpath table is read as what it holds, or rejected with the cause."""

import io

import numpy as np
import pandas as pd
import pytest

from fakes import SVRT, Ragged, Recorder
from gap_env import Agent, InputError, Replay, evaluate, make_setting

pytestmark = pytest.mark.filterwarnings("ignore::gap_env.errors.InputWarning")
TWO_SUBJECTS = "{},problem,order,x,y\nA,0,0.05,10,15\nA,0,0.4,35,15\nB,0,0.07,90,95\nB,0,0.3,120,95"
TWO_SCANPATHS = [{0: [[10, 15], [35, 15]]}, {0: [[90, 95], [120, 95]]}]


class StationaryAgent(Agent):
    def choose(self, observations):
        return np.zeros((len(observations["location"]), 2))


@pytest.fixture(scope="module")
def setting():
    return make_setting(SVRT, split="test", size=10, glimpses=4, reasoner=Recorder())


def parse_table(text):
    return pd.read_csv(io.StringIO(text), dtype=str)


def replay_table(setting, table):
    """Return the replayed fixations in pixels, by problem index."""
    frame = evaluate(setting, table if isinstance(table, Replay) else Replay(table)).to_frame()
    scanpaths = [((path + 1) * 63.5).astype(float).round(3).tolist() for path in frame["scanpath"]]
    return dict(zip(frame["index"], scanpaths, strict=True))


def make_samples():
    """Return 30 samples at 125 Hz, which jitter around (20, 60), (60, 60) and (100, 60)."""
    return pd.DataFrame(
        {
            "problem": 0,
            "order": 8 * np.arange(30),
            "fixation": np.repeat([1, 2, 3], 10),
            "x": np.repeat([20, 60, 100], 10) + np.tile([-0.5, 0.5], 15),
            "y": 60,
        }
    )


@pytest.mark.parametrize(
    "x", [[0.4, 0.7, 1.02], [0.4, -0.1, 1.3], [0.4, 0.7, 25], [-0.9, 0.2, 0.9], [1.1, 1.2, 1.05]]
)
def test_normalized_coordinates_are_rejected_despite_outliers(x, setting):
    with pytest.raises(InputError, match=r"Row 0 .* normalized .* 128×128"):
        replay_table(setting, pd.DataFrame({"problem": 0, "order": [1, 2, 3], "x": x, "y": 0.5}))


def test_pixel_coordinates_may_include_a_fixation_near_the_origin(setting):
    table = parse_table("problem,order,x,y\n0,1,0.5,0.5\n0,2,80,30")
    assert replay_table(setting, table) == {0: [[0.5, 0.5], [80, 30]]}


@pytest.mark.parametrize(
    "heading", ["participant", "Subject ID", "observer", "trial", "TRIAL_INDEX", "RECORDING_SESSION_LABEL"]
)
def test_subjects_and_trials_are_separate_scanpaths(heading, setting):
    agent = Replay(parse_table(TWO_SUBJECTS.format(heading)).sort_values("order"))
    assert [replay_table(setting, member) for member in agent.split_scanpaths()] == TWO_SCANPATHS
    with pytest.raises(InputError, match=f"{heading}=B, but .* {heading}=A. These are separate scanpaths"):
        replay_table(setting, agent)


def test_split_scanpaths_groups_trials_by_subject_and_repetition(setting):
    table = parse_table("subject,trial,problem,order,x,y\nA,1,0,0,5,5\nA,2,1,0,6,6\nA,3,0,0,7,7\nB,1,1,0,8,8")
    assert {agent.name: replay_table(setting, agent) for agent in Replay(table).split_scanpaths()} == {
        "the table (subject=A, repetition 1)": {0: [[5, 5]], 1: [[6, 6]]},
        "the table (subject=A, repetition 2)": {0: [[7, 7]]},
        "the table (subject=B, repetition 1)": {1: [[8, 8]]},
    }
    with pytest.raises(InputError, match=r"Row 1 .* has no subject"):
        Replay(table.assign(subject=["A", "", "A", "B"])).split_scanpaths()


def test_subjects_on_different_problems_need_no_split(setting):
    table = parse_table(TWO_SUBJECTS.format("subject")).assign(problem=[0, 0, 1, 1])
    assert replay_table(setting, table) == {0: TWO_SCANPATHS[0][0], 1: TWO_SCANPATHS[1][0]}


def test_concatenated_scanpaths_are_rejected_without_a_known_heading(setting):
    with pytest.raises(InputError, match=r"Row 2 .* restarts at the order 0.07"):
        replay_table(setting, parse_table(TWO_SUBJECTS.format("initials")))


@pytest.mark.parametrize("orders", [[3, 4, 1, 2], [700, 950, 420, 100], [950, 700, 420, 100]])
def test_unsorted_rows_are_one_scanpath(orders, setting):
    table = pd.DataFrame({"problem": 0, "order": orders, "x": 20 * np.argsort(np.argsort(orders)), "y": 9})
    assert replay_table(setting, table) == {0: [[0, 9], [20, 9], [40, 9], [60, 9]]}


@pytest.mark.parametrize("heading", ["fixation", "Fixation index", "CURRENT_FIX_INDEX"])
def test_samples_are_averaged_by_fixation_number(heading, setting):
    saccade_sample = pd.DataFrame({"problem": [0], "order": 75, "x": 40, "y": 60})
    for table in (make_samples(), pd.concat([make_samples(), saccade_sample])):
        table = table.rename(columns={"fixation": heading})
        assert replay_table(setting, table) == {0: [[20, 60], [60, 60], [100, 60]]}


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"fixation": None}, "samples, not fixations: 93% of its rows"),
        ({"fixation": None, "order": range(30)}, "samples, not fixations: 93% of its rows"),
        ({"fixation": None, "y": [50, 60] * 15}, "samples, not fixations: .* constant interval of 8"),
        ({"fixation": np.repeat([1, 0, 1], 10)}, "Row 10 .* fixation 0 after a higher one"),
        ({"fixation": 1}, "Row 0 .* span over 20%"),
        ({"fixation": True}, "Row 0 .* fixation 'True'"),
    ],
)
def test_samples_without_valid_fixation_numbers_are_rejected(columns, cause, setting):
    with pytest.raises(InputError, match=cause):
        replay_table(setting, make_samples().assign(**columns))


def test_noisy_samples_without_timestamps_are_rejected(setting):
    table = pd.DataFrame({"problem": 0, "order": range(200), "x": [50, 60] * 100, "y": 60})
    with pytest.raises(InputError, match="samples, not fixations: it has a median of 200 rows"):
        replay_table(setting, table)


def test_repeated_fixations_are_kept_if_exported_or_numbered(setting):
    exported = evaluate(setting, StationaryAgent()).scanpath_table()
    numbered = exported.drop(columns="checksum").assign(fixation=exported["order"])
    for table in (exported, numbered):
        assert replay_table(setting, table) == {index: [[63.5, 63.5]] * 4 for index in range(10)}


@pytest.mark.parametrize("problems", [[1, 2, 3], [1], [1, 7], [2, 3, 4], list(range(1, 11))])
def test_problem_numbers_that_may_count_from_1_need_an_explicit_base(problems, setting):
    table = pd.DataFrame({"problem": problems, "order": 1, "x": 30, "y": 40})
    for ambiguous in (table, table.assign(checksum="")):
        with pytest.raises(
            InputError, match=r"may count from 1\. Rename it problem_from_0 or problem_from_1"
        ):
            replay_table(setting, ambiguous)
    replayed = replay_table(setting, table.rename(columns={"problem": "problem_from_1"}))
    assert list(replayed) == [problem - 1 for problem in problems]


def test_problem_numbers_count_from_0_given_a_checksum_or_the_heading(setting):
    table = evaluate(setting, "grid", indices=[1, 2]).scanpath_table()
    renamed = table.drop(columns="checksum").rename(columns={"problem": "problem_from_0"})
    assert list(replay_table(setting, table)) == list(replay_table(setting, renamed)) == [1, 2]
    with pytest.raises(InputError, match="problem 0, but the heading is problem_from_1"):
        Replay(parse_table("problem_from_1,order,x,y\n0,0,5,5"))


def test_panel_numbers_that_may_count_from_1_need_an_explicit_base():
    setting = make_setting(Ragged(), glimpses=1, reasoner=Recorder())
    index = next(index for index in range(10) if len(setting.dataset.problem(index).panels) > 1)
    table = pd.DataFrame({"problem_from_0": [index], "panel": 1, "order": 0, "x": 3, "y": 3})
    with pytest.raises(InputError, match="Rename it panel_from_0 or panel_from_1"):
        evaluate(setting, Replay(table))
    for base in (0, 1):
        result = evaluate(setting, Replay(table.rename(columns={"panel": f"panel_from_{base}"})))
        assert np.flatnonzero(~np.isnan(result.scanpaths[0, :, 0])).tolist() == [1 - base]


def test_dot_as_a_possible_thousands_separator_is_rejected():
    with pytest.raises(InputError, match=r"Row 1 .* order 1.250, where the dot may be a thousands separator"):
        Replay(parse_table("problem,order,x,y\n0,950,5,5\n0,1.250,50,50"))
