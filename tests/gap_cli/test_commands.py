import json
import shlex
import shutil
from pathlib import Path

import cv2
import pygame
import pytest
from PIL import Image

from fakes import IDS, SVRT, make, own_data
from gap_agents import GridAgent
from gap_cli.game import Game
from gap_cli.main import COMMANDS, main
from gap_env import InputError, make_setting
from gap_env.rendering import METADATA, frame
from gap_env.rendering.window import Window
from gap_reasoners.storage.runs import read_weights


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


@pytest.fixture
def run(capsys):
    def run(line):
        assert main(shlex.split(line)) == 0, capsys.readouterr().err
        return capsys.readouterr().out

    return run


@pytest.fixture
def refused(capsys):
    def refused(line, cause):
        assert main(shlex.split(line)) != 0
        out, err = capsys.readouterr()
        assert cause in err and "Traceback" not in err and not out

    return refused


def test_generate_train_and_evaluate_on_files(run):
    for split, size in (("train", 60), ("val", 20), ("test", 50)):
        run(f"generate {SVRT} --task 15 --split {split} --size {size} --out {split}")
        shutil.copytree(split, "data", dirs_exist_ok=True)
    run(f"train {SVRT} --task 15 --data data --agent saliency --glimpses 6 --steps 60 --out run")
    result = json.loads(run(f"evaluate {SVRT} --task 15 --data data --reasoner run --json"))
    assert (result["problems"], result["agent"], result["glimpses"]) == (50, "saliency", 6)
    assert result["accuracy"] > 0.9
    assert list(Path("run").glob("events.out.tfevents*"))


def test_a_seed_repeats_training(run):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        run(f"train {SVRT} --steps 3 --val-size 4 --explore 0.5 --seed {seed} --out {name}")
    a, b, c = (Path(name, "weights.safetensors").read_bytes() for name in "abc")
    assert a == b != c


@pytest.mark.parametrize("env", IDS)
def test_every_command_works_on_every_id(env, run):
    data = f"{env} --data {own_data(env)['data']}" if own_data(env) else env
    run(f"train {data} --steps 2 --batch 4 --train-size 4 --val-size 4 --glimpses 2 --out reasoner")
    own = f"{data} --reasoner reasoner"
    run(f"train-agent {own} --algo dqn --steps 16 --size 4 --val-size 2 --out policy")
    assert json.loads(run(f"evaluate {own} --agent policy --size 6 --json"))["problems"] == 6
    usual = own if own_data(env) else env
    assert "random" in run(f"benchmark {usual} --size 2 --budgets 2 --seeds 1 --figures png --out report")
    run(f"render {own} --out episode.png")
    run(f"generate {data} --size 4 --out files")
    assert Image.open("episode.png").size == (1280, 720)
    assert [path for path in Path("files").rglob("*") if path.is_file()]
    assert env in run("list")


def test_every_id_trains_jointly_with_the_others(run):
    small = "--steps 2 --batch 2 --train-size 4 --val-size 2 --glimpses 2"
    lessons = [
        f"'{env} {small}" + "".join(f" --data {path}" for path in own_data(env).values()) + "'" for env in IDS
    ]
    out = run(f"train-joint {' '.join(lessons)} --out run")
    assert all(env[4:-3] in out for env in IDS)
    owners = {name.split("/")[0] for name in read_weights(Path("run")) if "core.within" in name}
    assert owners == {"shared"}


def test_a_paper_model_keeps_its_sensor_and_length(run, refused):
    run(f"train {SVRT} --model abstractor --layers 1 --steps 2 --val-size 4 --out run")
    assert make(reasoner="run", sensor="multi-scale").setting.sensor.regions == (15, 60, 120)
    run(f"render {SVRT} --reasoner run --out episode.png")
    refused(f"evaluate {SVRT} --reasoner run --glimpses 5", "exactly 15 glimpses")
    refused(f"evaluate {SVRT} --reasoner run --task 2", f"gap-env train {SVRT} --task 2")
    with pytest.raises(InputError, match="dense reward"):
        make(reasoner="run", reward="dense")


def test_films_change_from_frame_to_frame(run):
    for name in ("film.gif", "film.MP4"):
        run(f"render {SVRT} --glimpses 2 --episodes 2 --out {name}")
    assert Image.open("film.gif").n_frames == 6
    assert cv2.VideoCapture("film.MP4").get(cv2.CAP_PROP_FRAME_COUNT) == 16


def test_a_video_is_written_without_the_encoders_warnings(capfd):
    assert main(f"render {SVRT} --glimpses 1 --out film.mp4".split()) == 0
    assert capfd.readouterr().err == ""


def test_demo_scores_three_agents_and_keeps_earlier_images(run):
    Path("gap-demo.png").write_text("mine")
    out = run("demo --size 46")
    assert "chance      50.0%" in out and "the best blind agent  sees nothing" in out
    assert "the paper's policy    sees the whole image" in out and "the retinal periphery" in out
    assert Path("gap-demo.png").read_text() == "mine"
    assert Image.open("gap-demo-2.png").size == (1280, 2160)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fly", "unknown command"),
        ("evaluate GAP-Absent-v0", "Unknown environment"),
        (f"evaluate {SVRT} --task 99 --json", "no task '99'"),
        (f"evaluate {SVRT} --data .", "holds no SVRT images"),
        (f"evaluate {SVRT} --split train", "endless"),
        (f"evaluate {SVRT} --agent nobody", "Unknown agent"),
        (f"evaluate {SVRT} --reasoner .", "no settings.json"),
        (f"train {SVRT} --model huge --out new", "Unknown model"),
        (f"train {SVRT} --steps 0 --out new", "steps must be"),
        (f"train {SVRT} --model paper --sensor log-polar-fine --out new", "square glimpses"),
        (f"train-agent {SVRT} --algo sac --actions grid --out new", "sac takes"),
        (f"evaluate {SVRT} --glimpses 5000", "at most 256"),
        (f"train {SVRT} --glimpses 5000 --out new", "at most 256"),
        (f"benchmark {SVRT} --budgets 0 --out new", "glimpses must be"),
        (f"render {SVRT} --out new.bmp", "Unknown file type"),
        (f"render {SVRT} --index 40000 --out new.gif", "index must be"),
        (f"render {SVRT}", "no display"),
        (f"play {SVRT}", "no display"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_nothing(line, cause, refused):
    refused(line, cause)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("command", ["train", "train-agent", "benchmark", "generate", "render"])
def test_nothing_is_overwritten(command, refused):
    Path("old.png").mkdir()
    Path("old.png/notes").write_text("mine")
    refused(f"{command} {SVRT} --out old.png", "already exists")
    assert [path.name for path in Path("old.png").iterdir()] == ["notes"]


def test_damaged_and_foreign_runs_are_named(run, refused):
    run(f"train {SVRT} --steps 1 --val-size 2 --glimpses 2 --out run")
    refused(f"evaluate {SVRT} --agent run", "holds a trained reasoner, not a policy")
    Path("run/weights.safetensors").write_bytes(b"cut short")
    refused(f"evaluate {SVRT} --reasoner run", "is damaged")
    Path("run/settings.json").write_text('{"format": 99}')
    refused(f"evaluate {SVRT} --reasoner run", "format 99")


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"gap-env {command}" in capsys.readouterr().out


def test_a_person_sees_only_glimpses_then_answers_and_is_compared(monkeypatch):
    monkeypatch.setitem(METADATA, "render_fps", 60)
    setting, shown = make_setting(SVRT, split="test", glimpses=2, periphery=None), []
    key = pygame.event.Event(pygame.KEYDOWN, key=0, unicode=str(setting.dataset.problem(0).label + 1))
    clicks = [
        pygame.event.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=at) for at in ((5, 5), (99, 200), (400, 500))
    ]
    inputs = iter([key, *clicks, key, key])  # an early answer and a click outside the picture do nothing
    monkeypatch.setattr(Game, "_input", lambda self: next(inputs))
    monkeypatch.setattr(
        Window, "show", lambda self, canvas: shown.append(canvas.surface.subsurface(frame.IMAGE))
    )
    game = Game(setting, GridAgent(), "grid")
    game.play([0])
    colours = [
        len({tuple(pixel) for pixel in pygame.surfarray.array3d(view)[::4, ::4].reshape(-1, 3)})
        for view in shown
    ]
    assert colours[:3] == [1, 1, 1] and colours[3] > 1
    assert game.tally.startswith("You: 1 of 1. grid: ")


def test_a_run_keeps_its_held_out_glyphs_out_of_training(run):
    run("train GAP-ART-v0 --holdout 50 --data-seed 3 --steps 1 --val-size 2 --glimpses 2 --out run")
    default, stated = (
        make_setting("GAP-ART-v0", split="test", **arguments).dataset
        for arguments in ({"reasoner": "run"}, {"reasoner": None, "holdout": 50, "data_seed": 3})
    )
    assert default.size == stated.size == 4_900
    assert (default.problem(0).panels[0] == stated.problem(0).panels[0]).all()
