"""Scanpaths in and out as a table."""

import re

import numpy as np
import pandas as pd
import pygame
import pytest

import gap_env
from commands import printed, refusal
from fakes import SVRT, Ragged, Recorder
from gap_agents import benchmark
from gap_cli import play
from gap_cli.game import Game
from gap_env import InputError, Replay, evaluate, make_agent, make_setting
from gap_env.datasets.images import write_image
from gap_env.datasets.seen import Subset
from gap_env.rendering import frame
from gap_env.rendering.window import Window
from pictures import noise

pytestmark = pytest.mark.filterwarnings("ignore::gap_env.errors.InputWarning")
FOLDER = "GAP-Folder-v0"


class Quitter(gap_env.Agent):
    """Looks anywhere, and often stops: sometimes before its first glimpse."""

    stops = True

    def __init__(self):
        self.random = np.random.default_rng(0)

    def choose(self, observations):
        return self.random.uniform(-1, 1, (len(observations["location"]), 3))


def svrt(**arguments):
    return make_setting(SVRT, split="test", **{"size": 6, "glimpses": 3, "reasoner": Recorder()} | arguments)


def table(tmp_path, text, encoding="utf-8"):
    (tmp_path / "gaze.csv").write_bytes(text.encode(encoding))
    return tmp_path / "gaze.csv"


def pixels(result):
    """Each SVRT scanpath, in pixels."""
    return [((path + 1) * 63.5).astype(float).round(3).tolist() for path in result.to_frame()["scanpath"]]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Images of 60×40, but for one of 600×400 that is scaled. Each is black, with a mark at (¼, ¾)."""
    root = tmp_path_factory.mktemp("photos")
    for split, numbers in (("train", range(4)), ("val", range(4, 6)), ("test", range(6, 8))):
        for label, name in enumerate(("ant", "=bee")):
            for number in numbers:
                zoom = 10 if number == 7 else 1
                image = noise(3, 40, 60, seed=2 * number + label) // 8
                image[:, 28:32, 13:17] = 255
                write_image(
                    root / split / name / f"{name[-3:]}{number}.png", image.repeat(zoom, 1).repeat(zoom, 2)
                )
    write_image(root / "test/ant/ant0.png", noise(3, 40, 60, seed=99))
    return make_setting(FOLDER, split="test", data=root, glimpses=2, reasoner=Recorder())


@pytest.mark.parametrize("agent", ["saliency", "random", "grid", pytest.param(Quitter(), id="quitter")])
@pytest.mark.parametrize("data", ["svrt", "panels", "photos"])
def test_export_then_replay_gives_the_same_episodes(data, agent, photos, tmp_path):
    several = make_setting(Ragged(), glimpses=3, reasoner=Recorder())
    setting = {"svrt": svrt(clutter=2), "panels": several, "photos": photos}[data]
    first = evaluate(setting, agent)
    for given in (Replay(first.scanpath_table(tmp_path / "out.csv")), tmp_path / "out.csv"):
        again = evaluate(setting, given)
        np.testing.assert_array_equal(again.scanpaths, first.scanpaths)
        np.testing.assert_array_equal(again.beliefs, first.beliefs)
    with pytest.raises(InputError, match="already exists"):
        first.scanpath_table(tmp_path / "out.csv")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("problem_from_0,order,x,y\n4,0,10.5,20\n4,1,127,0\n1,0,3,4\n", "utf-8"),
        (
            "Problem (from 1);Panel;Order;X;Y\r\n5;1;2;127;0\r\n2;1;1;3;4\r\n5;1;1;10,5;20\r\n;;;;\r\n",
            "utf-8-sig",
        ),
        (
            "Gaze of Zoë\n\nms\tproblem_from_0\torder\tx\ty\n"
            "9\t4\t900\t10.5\t20\n9\t4\t1200\t128\t0\n9\t1\t7\t3\t4",
            "utf-16",
        ),
    ],
)
def test_tables_as_people_save_them(text, encoding, tmp_path):
    result = evaluate(svrt(), table(tmp_path, text, encoding))
    assert result.to_frame()["index"].tolist() == [1, 4] and "2 of the 6 problems" in result.notes[0]
    assert pixels(result) == [[[3, 4]], [[10.5, 20], [127, 0]]]
    assert result.labels.tolist() == evaluate(svrt(), "grid").labels[[1, 4]].tolist()
    assert pixels(evaluate(svrt(glimpses=1), tmp_path / "gaze.csv")) == [[[3, 4]], [[10.5, 20]]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,0,1,200,5", r"Row 3 .* \(200, 5\), outside its image of 128×128"),
        ("0,0,1,5,-3", "Row 3 .* outside"),
        ("6,0,0,5,5", "Row 3 .* problem 6, but the problems used are 0 to 5"),
        ("-1,0,0,5,5", "Row 3 .* no whole number"),
        ("1,1,0,5,5", "Row 3 .* a panel that problem 1 lacks"),
        ("0,0,0,5,5", "Row 3 .* repeats the order 0"),
        ("0,0,1,,5", "Row 3 .* has no x"),
        ("0,0,1,nan,5", "Row 3 .* has the x 'nan'"),
        ("0,0,1,{x},5", "Row 3 .* has the x '{x}'"),
        ('0,0,1,"1,250",5', "Row 3 .* '1,250'. Write a plain number"),
        ("0,0,1,5,5,5", "Row 3 .* more cells than the header"),
        ("0,0,1,0.25,0.5", "Row 3 .* Give pixels"),
    ],
)
def test_a_row_that_does_not_fit_is_named(rows, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        evaluate(svrt(), table(tmp_path, f"problem,panel,order,x,y\n0,0,0,1,1\n{rows}\n"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no columns x and y"),
        ("problem,x,y\n0,5,5", "no column order"),
        ("order,x,y\n0,5,5", "no column file or problem"),
        ("problem,order,x,y", "no rows"),
        ("problem,order,x,X,y\n0,0,1,2,3", "both give the x"),
        ("file,order,x,y\na.png,0,5,5", "these problems are not files"),
    ],
)
def test_a_table_without_its_columns_is_refused(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        evaluate(svrt(), table(tmp_path, text))


def test_a_table_of_other_problems_is_refused():
    recorded = Replay(evaluate(svrt(), "grid").scanpath_table())
    with pytest.raises(InputError, match="Row 0 of the table was recorded on another image"):
        evaluate(svrt(task=2), recorded)


def test_panels_count_from_0_or_1_and_are_needed():
    setting = make_setting(Ragged(), glimpses=2, reasoner=Recorder())
    first = evaluate(setting, "random")
    rows = first.scanpath_table()
    shifted = evaluate(setting, Replay(rows.assign(panel=rows["panel"] + 1)))
    np.testing.assert_array_equal(shifted.scanpaths, first.scanpaths)
    with pytest.raises(InputError, match="needs the column panel"):
        evaluate(setting, Replay(rows.drop(columns="panel")))


@pytest.mark.parametrize("name", ["ant7.png", "ANT7", "test/ant/ant7.png", r"C:\study\test\ant\ant7.png"])
def test_pixels_are_those_of_the_file_though_it_is_scaled(name, photos):
    rows = pd.DataFrame({"file": [name, "bee1.png"], "order": 1, "x": [150, 3], "y": [300, 3]})
    result = evaluate(photos, Replay(rows))
    assert result.to_frame()["origin"].item().endswith("ant7.png")
    (image,) = photos.dataset.problem(result.indices[0]).panels
    x, y = np.rint((result.scanpaths[0, 0] + 1) / 2 * (59, 39)).astype(int)
    assert image.shape == (3, 40, 60) and image[0, y, x] == 255
    assert result.scanpath_table()[["file", "x", "y"]].to_numpy().tolist() == [
        ["test/ant/ant7.png", 150, 300]
    ]
    assert "files outside the problems used: 1" in result.notes[0]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ant9.png", "Row 2 .* no image of this data"),
        ("ant0.png", "Row 2 .* could be test/ant/ant0.png or train/ant/ant0.png"),
        ("ant1.png", "None of the files"),
        ("ant6.png", "Row 2 .* outside its image of 60×40"),
    ],
)
def test_a_file_that_does_not_fit_is_named(name, cause, photos, tmp_path):
    with pytest.raises(InputError, match=cause):
        evaluate(photos, table(tmp_path, f"image,order,x,y\n{name},0,150,300"))


def test_a_name_like_a_formula_is_written_as_text_and_found_again(tmp_path):
    for number in range(4):
        write_image(tmp_path / "data" / "=@"[number % 2] / f"{number}.png", noise(1, 20, 20, seed=number))
    setting = make_setting(FOLDER, split="all", data=tmp_path / "data", glimpses=1, reasoner=Recorder())
    evaluate(setting, "grid").scanpath_table(tmp_path / "out.csv")
    assert not re.search(",[=@]", (tmp_path / "out.csv").read_text(encoding="utf-8"))
    assert len(evaluate(setting, tmp_path / "out.csv").task) == 4


def test_a_replay_needs_a_rollout_of_its_own_split_and_a_reasoner_for_its_lengths(tmp_path):
    setting, path = svrt(), table(tmp_path, "problem,order,x,y\n2,0,5,5")
    agent = make_agent(path, setting)
    with pytest.raises(InputError, match="step by step"):
        agent.choose({})
    with pytest.raises(InputError, match="one split only"):
        agent.scanpaths(make_setting(Subset(setting.dataset, np.arange(3))), np.array([2]))
    with pytest.raises(InputError, match=r"no scanpath in .* for Problem 3"):
        evaluate(setting, agent, indices=[2, 3])
    setting.reasoner.prefixes = False
    with pytest.raises(InputError, match="takes exactly 3 glimpses"):
        evaluate(setting, path)


def test_a_benchmark_scores_every_agent_on_the_problems_that_all_tables_have(tmp_path):
    flags = {"clutter": 2, "reasoner": Recorder(), "glimpses": 2}
    for name, indices in (("a", [3, 9, 3000]), ("b", [3000, 5, 3])):
        evaluate(SVRT, "saliency", indices=indices, **flags).scanpath_table(tmp_path / f"{name}.csv")
    agents = {"saliency": "saliency", "people": [tmp_path / "a.csv", tmp_path / "b.csv"]}
    results = benchmark(SVRT, agents=agents, seeds=1, **flags)
    run_count = sum(map(len, results.evaluations.values()))
    assert run_count >= 4 and results.to_frame()["index"].tolist() == [3, 3000] * run_count
    (scripted,), people = (results.evaluations[results.rows[0].reasoner, name, 2] for name in agents)
    for person in people:
        np.testing.assert_array_equal(person.beliefs, scripted.beliefs)
    assert any("scored on the 2 problems" in note for note in results.notes)


def test_the_commands_export_replay_and_render(tmp_path, capsys):
    command, path = ("evaluate", SVRT, "--size", 4, "--glimpses", 2), tmp_path / "paths.csv"
    first = printed(capsys, *command, "--agent", "random", "--scanpaths", path)
    assert printed(capsys, *command, "--agent", path) == first | {"agent": str(path)}
    assert "already exists" in refusal(capsys, *command, "--scanpaths", path)
    assert "save them as CSV" in refusal(capsys, *command, "--agent", "gaze.xlsx")
    assert gap_env.render(svrt(), path, tmp_path / "frame.png", index=3).is_file()
    with pytest.raises(InputError, match="last problem"):
        gap_env.render(svrt(), path, tmp_path / "other.png", index=4)


def test_play_saves_each_answered_game_for_replay(tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    left, top = frame.IMAGE.topleft
    game = [pygame.event.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=(left + x, top + 80)) for x in (40, 400)]
    game += [pygame.event.Event(pygame.KEYDOWN, key=0, unicode="2")] * 2
    inputs = iter([*game, *game, game[0]])
    monkeypatch.setattr(Game, "_input", lambda self: next(inputs))
    monkeypatch.setattr(Window, "present", Window.show)
    monkeypatch.setattr(play, "has_display", lambda: True)
    out = tmp_path / "people" / "me.csv"
    command = play.Play(env=SVRT, reasoner=Recorder(), agent="grid", glimpses=2, size=6, out=out)
    with pytest.raises(StopIteration):  # broken off in the third game
        command()
    result, rows = evaluate(svrt(), out), pd.read_csv(out).sort_values(["problem", "order"])
    assert pixels(result) == [[[10, 20], [100, 20]]] * 2 and rows["x"].tolist() == [10, 100] * 2
    assert set(rows["answer"]) == {result.tasks[0].answers[1]}
    assert rows["score"][::2].tolist() == result.labels.tolist()
    with pytest.raises(InputError, match="already exists"):
        command()
