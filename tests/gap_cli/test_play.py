"""What the player of `gap-env play` sees, and where a click leads."""

import numpy as np
import pygame
import pytest

from fakes import SVRT, Ragged, Still
from gap_agents import GridAgent
from gap_cli import play
from gap_cli.game import Game
from gap_cli.main import main
from gap_env import InputError, make_setting
from gap_env.perception.retina import CELL_OFFSETS
from gap_env.rendering import canvas, frame
from gap_env.rendering.observations import render_periphery
from gap_env.rendering.scene import Panel
from gap_env.rendering.window import Window
from pictures import noise


@pytest.fixture
def run_game(monkeypatch):
    """Click at `offsets` from the panel area's middle, and answer. Returns the screens and the scanpath."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(Game, "_watch", lambda self, index, answer: None)

    def run_game(dataset, offsets, index=0, **arguments):
        events = [
            pygame.event.Event(
                pygame.MOUSEBUTTONDOWN, button=1, pos=tuple(np.add(frame.IMAGE.center, offset))
            )
            for offset in offsets
        ]
        events.append(pygame.event.Event(pygame.KEYDOWN, key=0, unicode="1"))
        screens, turns = [], []
        monkeypatch.setattr(Game, "_input", lambda self: events.pop(0))
        monkeypatch.setattr(Window, "show", lambda self, drawn: screens.append(drawn.pixels()))
        Game(make_setting(dataset, reasoner=None, **arguments), GridAgent(), "grid").play(
            [index], turns.append
        )
        return np.array(screens), turns[0].scanpath

    return run_game


def crop_panel(screen, height=512, width=512):
    rect = pygame.Rect(0, 0, width, height)
    rect.center = frame.IMAGE.center
    return screen[rect.top : rect.bottom, rect.left : rect.right]


def test_player_sees_nothing_that_the_observations_lack(run_game):
    def make_image(dot_offset):
        image = np.zeros((1, 128, 128), np.uint8)
        image[0, 60:70, 60:70] = image[0, 9 + dot_offset, 9 + dot_offset] = 255
        return image

    # A dot moves inside one block of the contrast map, so only a fovea that covers it shows a difference.
    offsets = [(0, 0), (100, 100), (-210, -210)]
    first, second = (run_game(Still(make_image(offset)), offsets, glimpses=3)[0] for offset in (0, 1))
    assert np.array_equal(first[:3], second[:3]) and not np.array_equal(first[3], second[3])


def test_player_sees_the_periphery_around_the_gaze_and_the_fovea_inside_it(run_game):
    image = np.full((3, 128, 128), 90, np.uint8)
    image[:, 100:110, 10:20] = 255
    screens, scanpath = run_game(Still(image), [(100, -100)], glimpses=1)
    before, after = (
        render_periphery(Panel(image, 0, [], gaze), 512) for gaze in (0 * scanpath[0], *scanpath)
    )
    assert np.array_equal(crop_panel(screens[0]), before)
    ys, xs = np.indices((512, 512))
    distances = np.hypot(xs - 357.5, ys - 157.5)
    assert np.array_equal(crop_panel(screens[1])[distances > 88], after[distances > 88])
    np.testing.assert_allclose(crop_panel(screens[1])[distances < 80], 90, atol=2)


def test_player_without_a_periphery_starts_with_a_blank_panel(run_game):
    screens, _ = run_game(Still(noise(3, 128, 128)), [(0, 0)], glimpses=1, periphery=None)
    assert (crop_panel(screens[0]) == canvas.UNSEEN).all()


def test_player_sees_each_panels_periphery_before_the_first_click_on_it(run_game):
    screens, scanpath = run_game(Ragged(), [(60, -40)] * 4, index=1, glimpses=1, fovea=8)
    for screen, location, image in zip(screens[:4], scanpath, Ragged().problem(1).panels, strict=True):
        expected = render_periphery(Panel(image, 0, [], np.zeros(2, np.float32)), 512)
        assert np.array_equal(crop_panel(screen, *expected.shape[:2]), expected)
        size = np.array(image.shape[:0:-1])
        clicked = (0.5 + np.array([60, -40]) / expected.shape[1::-1]) * size - 0.5
        np.testing.assert_allclose((location + 1) / 2 * (size - 1), clicked, atol=0.55)


def test_saccade_click_moves_the_gaze_to_the_middle_of_the_clicked_cell(run_game):
    _, scanpath = run_game(Still(noise(1, 128, 128)), [(140, 10), (155, -100)], glimpses=2, actions="saccade")
    np.testing.assert_allclose(scanpath, CELL_OFFSETS[[4, 12 * 9 + 3]].cumsum(0), atol=1e-6)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--fovea 12", (12, "retinal", "absolute")),
        ("--fovea None", (None, None, "absolute")),
        ("--fovea None --periphery retinal", (None, "retinal", "absolute")),
        ("--fovea 30 --periphery None --actions saccade", (30, None, "saccade")),
    ],
)
def test_play_flags_reach_the_game(flags, expected, monkeypatch):
    settings = []
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(play, "has_display", lambda: True)
    monkeypatch.setattr(Game, "play", lambda self, *_: settings.append(self._setting))
    assert main(["play", SVRT, "--agent", "grid", *flags.split()]) == 0
    assert [(setting.fovea, setting.periphery, setting.actions) for setting in settings] == [expected]


def test_play_rejects_a_periphery_that_shows_the_image():
    with pytest.raises(InputError, match="Unknown periphery 'full'"):
        play.Play(env=SVRT, periphery="full")()
