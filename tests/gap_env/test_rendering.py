import numpy as np
import pygame
import pytest

from fakes import IDS, Ragged, Recorder, answerable, episode, make
from gap_agents import GridAgent
from gap_cli.game import Game
from gap_cli.play import Play
from gap_env import Dataset, InputError, Problem, Role, Task, make_setting
from gap_env.env import GlimpseEnv
from gap_env.perception.projection import project
from gap_env.perception.sensors import SENSORS, Crop
from gap_env.rendering import METADATA, canvas, frame
from gap_env.rendering.scene import capture
from gap_env.rendering.window import Window
from pictures import noise


def banner(picture):
    return tuple(picture[frame.VERDICT.centery, frame.VERDICT.left + 10])


@pytest.mark.parametrize("env_id", IDS)
def test_the_truth_is_shown_only_at_the_end(env_id):
    env = make(env_id, render_mode="rgb_array", glimpses=2, **answerable(env_id))
    env.reset(seed=0)
    first = env.render()
    assert (first.shape, first.dtype, banner(first)) == ((720, 1280, 3), np.uint8, canvas.CARD)
    info = episode(env, GridAgent(), seed=0)[-1][4]
    assert banner(env.render()) == (canvas.RIGHT if info["is_success"] else canvas.WRONG)


@pytest.mark.parametrize("sensor", SENSORS)
def test_beliefs_over_time_are_those_of_the_dense_reward(sensor):
    env = GlimpseEnv(Ragged(), "rgb_array", reasoner=Recorder(), reward="dense", sensor=sensor)
    steps = episode(env, GridAgent(), options={"index": 1})
    scene = capture(env.episodes, 0)
    np.testing.assert_allclose(
        np.diff(scene.beliefs[:, scene.ending.label]), [step[1] for step in steps], atol=1e-5
    )
    assert banner(env.render()) != canvas.CARD


class One(Dataset):
    size, inverted, glimpses = 1, False, 2

    def __init__(self, task, roles, label=0, **more):
        self.tasks, self.shape = (task,), (len(roles), 3, 24, 24)
        panels = [noise(3, 24, 24, seed=seed) for seed in range(len(roles))]
        self._problem = Problem(panels, label, 0, roles, **more)

    def problem(self, index):
        return self._problem


class Fixed:
    def __init__(self, belief):
        self.belief = belief

    def believe(self, sequence):
        return np.tile(self.belief, (len(sequence.task), 1))


def matrix(truth):
    task = Task("One", "matrix", ("a", "b"), "choice", columns=2)
    return One(task, [Role.CONTEXT] * 3 + [Role.CANDIDATE] * 2, truth)


def concept(truth):
    return One(
        Task("One", "concept", ("no", "yes")), [Role.EXAMPLE, Role.COUNTEREXAMPLE, Role.CANDIDATE], truth
    )


def question(truth, words="What is it?"):
    target = np.zeros(3_000, np.float32)
    target[[truth, 2_999]] = 0.6, 1
    task = Task("One", "question", tuple(f"word{k}" for k in range(3_000)))
    return One(task, [Role.CONTEXT], 2_999, question=words, target=target)


def tracks(truth):
    target = np.array([[(0, 0), (truth, truth)], [(np.nan, np.nan)] * 2], np.float32)
    return One(
        Task("One", "tracks", (), "numbers", numbers=8, tolerance=0.25), [Role.CONTEXT] * 2, target=target
    )


def film(data, answers=True):
    """Every frame of an episode whose reasoner answers as if the truth were 0."""
    task = data.tasks[0]
    belief = np.eye(1, task.outputs)[0] * bool(task.answers)
    env = GlimpseEnv(data, "rgb_array", reasoner=Fixed(belief) if answers else None, sensor="crop")
    env.reset()
    frames, ended = [env.render()], False
    while not ended:
        ended = env.step([0, 0])[2]
        frames.append(env.render())
    return frames


@pytest.mark.parametrize("kind", [matrix, concept, question, tracks])
def test_only_the_last_frame_depends_on_the_target(kind):
    right, wrong = film(kind(0)), film(kind(1))
    assert np.array_equal(right[:-1], wrong[:-1])
    assert (banner(right[-1]), banner(wrong[-1])) == (canvas.RIGHT, canvas.WRONG)
    unanswered = [film(kind(truth), answers=False)[-1] for truth in (0, 1)]
    assert banner(unanswered[0]) == canvas.CARD
    assert kind is question or not np.array_equal(*(each[: frame.VERDICT.top] for each in unanswered))


def test_the_question_is_shown():
    assert not np.array_equal(film(question(0))[0], film(question(0, "Why? " * 200))[0])


def test_each_prefix_is_judged_once_and_a_new_episode_afresh():
    reasoner = Recorder()
    env = GlimpseEnv(Ragged(), "rgb_array", reasoner=reasoner)
    env.reset(options={"index": 1})
    for _ in range(5):
        env.step([0.1, 0.2])
        env.render()
    assert [len(sequence.task) for sequence in reasoner.sequences] == [1] * 5
    fresh = GlimpseEnv(Ragged(), "rgb_array", reasoner=reasoner)
    for each in (env, fresh):
        each.reset(options={"index": 1})
        for _ in range(6):
            each.step([0.5, -0.5])
    np.testing.assert_array_equal(env.render(), fresh.render())


@pytest.mark.parametrize(("kind", "keys"), [(matrix, "2"), (concept, "2"), (question, "Word12\b\r")])
def test_a_person_can_answer(kind, keys, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    data = kind(1)
    click = pygame.event.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=frame.IMAGE.center)
    presses = [pygame.event.Event(pygame.KEYDOWN, key=0, unicode=key) for key in keys]
    inputs = iter([click] * data.shape[0] * data.glimpses + presses + [click])
    monkeypatch.setattr(Game, "_input", lambda self: next(inputs))
    monkeypatch.setattr(Window, "present", Window.show)
    game = Game(make_setting(data, reasoner=Fixed(np.eye(1, data.tasks[0].outputs)[0])), GridAgent(), "grid")
    game.play([0])
    assert game.tally == "You: 1 of 1. grid: 0 of 1."


def test_play_refuses_numbers():
    with pytest.raises(InputError, match="answered with numbers"):
        Play(env="GAP-CoPhy-v0")()


def test_projection_shows_what_was_read_and_nothing_else():
    image = Ragged().problem(0).panels[0]
    seen = project(Crop(), Crop().glimpse(image, np.array([[-1, -1]])), np.zeros((1, 2)), image.shape)
    np.testing.assert_allclose(seen[:, :8, :8], image[:, :8, :8] / 255, atol=1e-6)
    assert np.isfinite(seen).sum() == 3 * 64


def test_a_window_pauses_steps_and_closes(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setitem(METADATA, "render_fps", 60)
    env = make(render_mode="human", reasoner=None)
    env.reset(seed=0)
    window, states = env._viewer.window, []
    for keys in ([pygame.K_SPACE, pygame.K_RIGHT], [pygame.K_SPACE], [pygame.K_ESCAPE], []):
        for key in keys:
            pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key))
        env.step([0, 0])
        states.append((window.paused, window.closed))
    assert states == [(True, False), (False, False), (False, True), (False, True)]
    env.close()
    env.close()
