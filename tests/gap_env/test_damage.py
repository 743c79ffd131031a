import numpy as np
import pytest

from fakes import SVRT
from gap_agents import AimError, make_agent
from gap_env import InputError, make_setting
from gap_env.damage import DAMAGES, Damaged, damage
from gap_env.datasets import load_dataset
from gap_env.rollout import play_out, replay


@pytest.mark.parametrize("kind", DAMAGES)
@pytest.mark.parametrize("env", [SVRT, "GAP-CVR-v0"])
def test_damage_changes_the_pixels_a_little_and_nothing_else(env, kind):
    clean = load_dataset(env, split="val", size=2)
    before, after, again = clean.problem(1), Damaged(clean, kind).problem(1), Damaged(clean, kind).problem(1)
    assert (after.label, after.roles) == (before.label, before.roles)
    assert np.array_equal(after.panels, again.panels)
    assert np.shape(after.panels) == np.shape(before.panels) and not np.array_equal(
        after.panels, before.panels
    )
    assert np.corrcoef(np.ravel(after.panels), np.ravel(before.panels))[0, 1] > 0.3


def test_noise_has_eight_levels_and_paper_is_unevenly_off_white():
    random = np.random.default_rng(0)
    assert damage(np.full((3, 99, 99), 128, np.uint8), "noise", 1, False, random).std() == pytest.approx(
        8, 0.03
    )
    sheet = 255 - damage(np.zeros((1, 99, 99), np.uint8), "paper", 1, True, random)
    assert (sheet.min(), sheet.max()) == pytest.approx((0.8 * 255, 0.95 * 255), abs=1)


def test_unknown_damage_is_refused():
    with pytest.raises(InputError, match="jpeg"):
        Damaged(load_dataset(SVRT), "rust")


def test_an_aim_error_has_the_stated_size():
    setting = make_setting(SVRT, split="val", glimpses=16, reasoner=None)
    grid, indices = make_agent("grid", setting), np.arange(100)
    exact, off = (play_out(setting, agent, indices).where for agent in (grid, AimError(grid, 2, (128, 128))))
    assert ((off - exact) * 63.5).std() == pytest.approx(2, 0.05)


def test_a_replay_sees_what_the_agent_saw():
    setting, indices = make_setting("GAP-CVR-v0", split="val", reasoner=None), np.array([3, 1])
    played = play_out(setting, make_agent("saliency", setting), indices)
    again = replay(setting, played.where, indices)
    assert np.array_equal(again.sequence(again.rows).what, played.sequence(played.rows).what)
