import cv2
import numpy as np
import pytest

from fakes import GENERATED, SVRT, make, own_data
from gap_env import Dataset, InputError, Problem, Task, make_setting
from gap_env.clutter import Cluttered
from gap_env.rollout import replay


def pieces(panel):
    return cv2.connectedComponents((panel.max(0) > 0).view(np.uint8))[0] - 1


@pytest.mark.parametrize("env", sorted(set(GENERATED) - {"GAP-CoPhy-v0"}))
def test_clutter_changes_only_the_ground_and_is_the_same_every_time(env):
    setting = make_setting(env, split="val", clutter=5, reasoner=None)
    for index in range(3):
        clean, cluttered, again = (
            each.problem(index) for each in (setting.dataset, setting.shown, setting.shown)
        )
        assert (clean.label, clean.question, clean.roles) == (
            cluttered.label,
            cluttered.question,
            cluttered.roles,
        )
        np.testing.assert_array_equal(cluttered.panels, again.panels)
        changed = (np.array(clean.panels) != cluttered.panels).any(1)
        assert changed.any((1, 2)).all()
        if setting.dataset.inverted:
            assert np.array(clean.panels).max(1)[changed].max() <= 24


def test_each_fragment_is_one_open_piece_that_touches_nothing():
    setting = make_setting(SVRT, "all", "val", clutter=8, reasoner=None)
    for index in range(92):
        (clean,), (cluttered,) = (each.problem(index).panels for each in (setting.dataset, setting.shown))
        added = cluttered - clean
        assert pieces(added) == 8 and pieces(cluttered) == pieces(clean) + 8
        holes = cv2.findContours(added[0], cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
        assert all(
            cv2.contourArea(each) < 20
            for each, link in zip(holes[0], holes[1][0], strict=True)
            if link[3] >= 0
        )


def compute_auc(values, labels):
    """Return the AUC of `values` for binary `labels`, in the better of the two directions."""
    differences = values[labels == 1][:, None] - values[labels == 0]
    return 0.5 + abs(np.sign(differences).mean()) / 2


def compute_clutter_auc(dataset, fragment_count, problem_count):
    """Return the AUC of the foreground that clutter adds to the first channel."""
    cluttered = Cluttered(dataset, fragment_count)
    added, labels = np.zeros((2, problem_count))
    for index in range(problem_count):
        clean = dataset.problem(index)
        added[index] = (cluttered.problem(index).panels[0] - clean.panels[0])[0].sum()
        labels[index] = clean.label
    assert added.all()
    return compute_auc(added, labels)


class SortedDataset(Dataset):
    """400 problems, sorted by label. Each shows the rectangles that `rectangles[label]` lists."""

    tasks, size, shape = (Task("Sorted", "label", ("0", "1")),), 400, (1, 3, 64, 64)

    def __init__(self, *rectangles):
        self.rectangles = rectangles

    def problem(self, index):
        image, label = np.zeros((64, 64, 3), np.uint8), index // 200
        for corner, color, thickness in self.rectangles[label]:
            cv2.rectangle(image, corner, (corner[0] + 14, corner[1] + 14), color, thickness)
        return Problem([image.transpose(2, 0, 1)], label)


WHITE = (255, 255, 255)
OUTLINE = ((8, 8), WHITE, 1)


@pytest.mark.parametrize(
    ("rectangles", "fragment_count"),
    [
        pytest.param(([OUTLINE], [((8, 8), WHITE, -1)]), 10, id="fill"),
        pytest.param(([OUTLINE], [((8, 8), (60, 255, 255), 1)]), 10, id="color"),
        pytest.param(([], [OUTLINE]), 10, id="blank"),
        pytest.param(([OUTLINE, ((40, 40), WHITE, 1)], [OUTLINE, ((9, 9), WHITE, 1)]), 256, id="free-area"),
    ],
)
def test_clutter_amount_is_independent_of_the_label(rectangles, fragment_count):
    assert compute_clutter_auc(SortedDataset(*rectangles), fragment_count, 400) < 0.58


def test_clutter_amount_does_not_reveal_contact_in_svrt_task_11():
    assert compute_clutter_auc(make_setting(SVRT, 11, "test", reasoner=None).dataset, 20, 1000) < 0.55


def test_clutter_is_independent_of_the_dataset_size():
    small, large = (make_setting(SVRT, 11, "test", size=size, clutter=5, reasoner=None) for size in (4, 100))
    for index in range(4):
        np.testing.assert_array_equal(small.shown.problem(index).panels, large.shown.problem(index).panels)


def test_glimpses_and_the_periphery_show_it():
    env = make(clutter=6, periphery="full", sensor="crop", reasoner=None, glimpses=1)
    observation, _ = env.reset(options={"index": 3})
    (shown,), (clean,) = (each.problem(3).panels for each in (env.setting.shown, env.setting.dataset))
    np.testing.assert_allclose(observation["periphery"] * 255, shown, atol=1e-3)
    place = np.argwhere(shown[0] != clean[0])[:1, None, ::-1] / 63.5 - 1
    episodes = replay(env.setting, place.astype(np.float32), np.array([3]))
    assert episodes.sequence(episodes.rows).what[0, 0, 0, 0, 7, 7] == 1


def test_photographs_and_absurd_amounts_are_refused():
    with pytest.raises(InputError, match="plain ground"):
        make_setting("GAP-BongardHOI-v0", clutter=1, **own_data("GAP-BongardHOI-v0"))
    with pytest.raises(InputError, match="moving bodies"):
        make_setting("GAP-CoPhy-v0", clutter=1, reasoner=None)
    for wrong in (-1, 1.5, 10_000):
        with pytest.raises(InputError, match="clutter"):
            make_setting(SVRT, clutter=wrong, reasoner=None)
