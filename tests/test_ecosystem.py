"""Sixteen checks of the contracts with Gymnasium, Stable-Baselines3, pygame and OpenCV."""

import ast
import os
import re
import signal
import subprocess
import sys
import tomllib
import warnings
from ctypes.util import find_library
from importlib import metadata
from pathlib import Path

import cv2
import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from stable_baselines3 import PPO, SAC
from stable_baselines3.common import env_checker
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.vec_env import DummyVecEnv

from fakes import IDS, SVRT, Ragged, Recorder, Still, episode, make, own_data, run_python
from gap_agents import GridAgent, RandomAgent, SaliencyAgent, benchmark
from gap_agents.sb3 import make_vec_env
from gap_env import evaluate, make_setting
from gap_env.env import GlimpseEnv
from gap_env.perception.sensors import SENSORS, Crop, MultiScale
from gap_env.rendering import METADATA
from gap_env.vector import GlimpseVectorEnv
from pictures import noise

ROOT = Path(__file__).parents[1]
HEADLESS = {key: value for key, value in os.environ.items() if not re.match("SDL_|DISPLAY|WAYLAND", key)}
STEP_AND_RENDER = f"""
import gymnasium as gym
env = gym.make("gap_env:{SVRT}", render_mode="rgb_array", glimpses=1)
env.reset(seed=0)
assert "answer" in env.step(env.action_space.sample())[4]
assert env.render().std() > 0
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGTERM to catch")
@pytest.mark.parametrize("start", ["has_display()", "Window(3)"])
def test_a_window_leaves_the_process_open_to_sigterm(start):
    code = f"""
import signal
from gap_env.rendering import has_display
from gap_env.rendering.window import Window
{start}
signal.raise_signal(signal.SIGTERM)
"""
    ended = subprocess.run([sys.executable, "-c", code], env=HEADLESS | {"SDL_VIDEODRIVER": "dummy"})
    assert ended.returncode == -signal.SIGTERM


def closure(name, extras=(), found=None):
    """The installed distributions that one needs, directly or not."""
    found = set() if found is None else found
    found.add(canonicalize_name(name))
    for need in map(Requirement, metadata.requires(name) or []):
        wanted = not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in ("", *extras))
        if wanted and (need.extras or canonicalize_name(need.name) not in found) and need.name != name:
            closure(need.name, need.extras, found)
    return found


def test_01_declared_dependencies_suffice_with_no_display_gl_or_compiler():
    allowed = closure("gap-env")
    owners = metadata.packages_distributions()
    hidden = [module for module, names in owners.items() if not allowed & set(map(canonicalize_name, names))]
    assert "pytest" in hidden
    code = (
        f"import sys\nsys.modules.update(dict.fromkeys(set({hidden}) - set(sys.modules)))\n{STEP_AND_RENDER}"
    )
    code += "import gap_cli.listing, gap_cli.benchmark, gap_cli.train_agent, gap_cli.demo\n"
    if sys.platform == "linux":
        code += "assert 'libGL.' not in open('/proc/self/maps').read()"
    run_python("-c", code, env=HEADLESS | {"PATH": ""})


def test_importing_loads_neither_torch_nor_pygame():
    code = "import gymnasium, gap_env, gap_agents, sys\n"
    code += f"gymnasium.make('{SVRT}', reasoner=None, render_mode='rgb_array').reset()"
    assert run_python("-c", code + "; print({'torch', 'pygame'} & set(sys.modules))").strip() == "set()"


@pytest.mark.parametrize("env_id", IDS)
def test_02_both_checkers_pass(env_id, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setitem(METADATA, "render_fps", 60)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check_env(make(env_id, glimpses=2, **own_data(env_id)))
        env_checker.check_env(make(env_id, **own_data(env_id)))
    # SB3 takes any rank-3 Box for a large uint8 image, and prefers rank 1 to the scanpath's rank 2.
    explained = (
        "(glimpse|periphery) is an image|minimal resolution for an image|observation scanpath has an unconv"
    )
    messages = [str(each.message) for each in caught if each.category is UserWarning]
    assert [message for message in messages if not re.search(explained, message)] == []


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [(PPO, {"n_steps": 32, "batch_size": 32}), (SAC, {"buffer_size": 99, "learning_starts": 28})],
)
def test_03_stock_algorithms_train_save_load_and_predict(algorithm, settings, tmp_path):
    env = gym.make(SVRT)
    model = algorithm("MultiInputPolicy", env, seed=0, device="cpu", **settings)
    observation, _ = env.reset(seed=0)
    untrained = model.predict(observation, deterministic=True)[0]
    model.learn(32).save(tmp_path / "model")
    action = algorithm.load(tmp_path / "model", device="cpu").predict(observation, deterministic=True)[0]
    np.testing.assert_array_equal(action, model.predict(observation, deterministic=True)[0])
    assert action in env.action_space
    assert (action != untrained).any()


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("history", [1, 4, 40])
def test_04_the_policy_receives_what_the_environment_emits(sensor, history):
    env = GlimpseEnv(Still(noise(3, 50, 70)), reasoner=None, sensor=sensor, history=history, periphery="full")
    model = PPO(
        "MultiInputPolicy", env, n_steps=2, batch_size=2, policy_kwargs={"net_arch": [2]}, device="cpu"
    )
    emitted = episode(env, GridAgent())[-1][0]
    received = preprocess_obs(model.policy.obs_to_tensor(emitted)[0], model.observation_space)
    assert model.observation_space == env.observation_space
    for key, values in emitted.items():
        np.testing.assert_array_equal(received[key][0], values)


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_05_fresh_workers_make_the_prefixed_id(method):
    code = f"""
import functools, gymnasium as gym, numpy as np
from stable_baselines3.common.vec_env import SubprocVecEnv
make = functools.partial(gym.make, "gap_env:{SVRT}", glimpses=1, reasoner=None)
for envs in SubprocVecEnv([make], "{method}"), gym.vector.AsyncVectorEnv([make], context="{method}"):
    envs.reset()
    print(envs.step(np.zeros((1, 2), "f"))[2])
    envs.close()
"""
    assert run_python("-c", code).split() == ["[", "True]"] * 2


def test_06_the_batched_environment_trains_under_sb3_with_true_terminal_observations():
    arguments = {"glimpses": 2, "reasoner": Recorder(), "task": "all"}
    ours, theirs = make_vec_env(SVRT, 3, seed=5, **arguments), DummyVecEnv([lambda: make(**arguments)] * 3)
    theirs.seed(5)
    np.testing.assert_equal(dict(ours.reset()), dict(theirs.reset()))
    for actions in np.random.default_rng(0).uniform(-1, 1, (6, 3, 2)).astype(np.float32):
        (*results, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        logs = [info.pop("episode", None) for info in infos]
        np.testing.assert_equal([results, infos], [expected, expected_infos])
    assert all("terminal_observation" in info for info in infos)
    assert [log["l"] for log in logs] == [2] * 3
    model = PPO("MultiInputPolicy", ours, n_steps=4, batch_size=12, device="cpu").learn(12)
    assert len(model.ep_success_buffer) == 6


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("source", "reward"), [(SVRT, "final"), (Ragged(), "dense")])
def test_07_each_autoreset_mode_matches_sync_vector_env(mode, source, reward):
    arguments = {"glimpses": 2, "reasoner": Recorder(), "reward": reward, "periphery": "thumbnail"}
    ours = GlimpseVectorEnv(source, 3, mode, **arguments)
    theirs = SyncVectorEnv([lambda: GlimpseEnv(source, **arguments)] * 3, autoreset_mode=mode)
    assert ours.observation_space == theirs.observation_space
    assert ours.metadata["autoreset_mode"] is mode
    assert data_equivalence(ours.reset(seed=3), theirs.reset(seed=3), exact=True)
    for actions in np.random.default_rng(0).uniform(-1, 1, (200, 3, 2)).astype(np.float32):
        results, expected = ours.step(actions), theirs.step(actions)
        for info in (results[4], expected[4]):
            info["final_obs"] = list(info.get("final_obs", []))
        np.testing.assert_equal(results, expected)
        assert not results[1][~results[0]["progress"].any(1) & ~results[2]].any(), (
            "a first observation has no reward"
        )
        if mode is AutoresetMode.DISABLED and results[2].any():
            np.testing.assert_equal(
                *(envs.reset(options={"reset_mask": results[2]}) for envs in (ours, theirs))
            )


def test_08_one_seed_repeats_across_processes_and_rows_differ():
    code = f"""
from stable_baselines3 import PPO
from gap_agents.sb3 import make_vec_env
envs = make_vec_env("{SVRT}", 4, glimpses=2, periphery="thumbnail")
model = PPO("MultiInputPolicy", envs, n_steps=4, batch_size=16, seed=7, device="cpu").learn(32)
print(model.policy.parameters_to_vector().sum(dtype=float), *envs.reset()["periphery"].std((1, 2, 3)))
"""
    first, second = (run_python("-c", code, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second
    assert len(set(first.split()[1:])) == 4


def test_09_evaluation_visits_each_problem_once_in_a_fixed_order():
    setting = make_setting(SVRT, "all", "test", size=50, reasoner=Recorder(), glimpses=2)
    problems = [setting.dataset.problem(index) for index in range(50)]
    for agent in (lambda: RandomAgent(0), SaliencyAgent):
        small, large = (evaluate(setting, agent(), batch) for batch in (7, 64))
        np.testing.assert_array_equal(small.beliefs, large.beliefs)
        assert list(zip(small.task, small.targets.argmax(1), strict=True)) == [
            (p.task, p.label) for p in problems
        ]


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_10_forked_workers_finish_on_one_thread_after_the_parent_has_computed():
    code = f"""
import gymnasium as gym, numpy as np, torch, gap_env
from gap_agents import SaliencyAgent
torch.set_num_threads(2)
torch.ones(500, 500) @ torch.ones(500, 500)
gap_env.evaluate(gap_env.make_setting("{SVRT}", size=64), SaliencyAgent())
def make():
    env = gym.make("{SVRT}", actions="peaks").unwrapped
    network = env.setting.reasoner.network
    network.register_forward_hook(lambda *_: setattr(env, "threads", torch.get_num_threads()))
    return env
envs = gym.vector.AsyncVectorEnv([make] * 2, context="fork")
envs.reset()
for step in range(15):
    envs.step([step, step])
print(envs.get_attr("threads"), torch.get_num_threads())
"""
    assert run_python("-c", code).strip() == "(1, 1) 2"


def test_11_rgb_array_opens_no_window_or_audio_and_sets_no_sdl_variable():
    check = "import os, pygame\nprint(pygame.display.get_init(), pygame.mixer.get_init(),"
    check += "[name for name in os.environ if 'SDL' in name])"
    assert run_python("-c", STEP_AND_RENDER + check, env=HEADLESS).strip() == "False None []"


def test_12_record_video_writes_changing_frames_that_end_on_the_last_glimpse(tmp_path):
    env = gym.wrappers.RecordVideo(
        gym.make(SVRT, render_mode="rgb_array", glimpses=3), str(tmp_path / "films")
    )
    episode(env, GridAgent(), seed=0)
    last = env.render()
    env.close()
    video = cv2.VideoCapture(str(next(tmp_path.glob("films/*.mp4"))))
    frames = [frame[..., ::-1] for ok, frame in (video.read() for _ in range(9)) if ok]
    distances = [cv2.absdiff(frame, last).mean() for frame in frames]
    assert len(frames) == 4
    assert distances[-1] < 3 < min(distances[:-1])
    assert len({frame.tobytes() for frame in frames}) == 4


@pytest.mark.parametrize("rival", ["opencv-python", "pygame"])
def test_13_it_steps_and_renders_on_the_distributions_that_clash_with_ours(rival, tmp_path):
    """Of two that write the same files, the one installed last wins. Every other test runs on ours."""
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--only-binary=:all:"]
    if subprocess.run([*pip, "--target", tmp_path, rival], capture_output=True).returncode:
        pytest.skip(f"{rival} cannot be installed here")
    if rival == "opencv-python" and sys.platform == "linux" and not find_library("GL"):
        pytest.skip("opencv-python needs the system's GL library")
    code = STEP_AND_RENDER + "import cv2, pygame; print(cv2.__file__, pygame.__file__)"
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    assert str(tmp_path) in run_python("-c", code, env=HEADLESS | {"PYTHONPATH": path})


@pytest.mark.parametrize("sensor", [Crop(), MultiScale((30,))])
@pytest.mark.parametrize("location", [(-1, -1), (1, -1), (-1, 1), (1, 1), (0.13, -0.21)])
def test_14_the_drawn_box_covers_exactly_the_pixels_that_are_read(sensor, location):
    from gap_env.rendering import canvas, frame

    image = noise(3, 40, 64) // 2
    env = GlimpseEnv(Still(image), "rgb_array", reasoner=None, sensor=sensor)
    env.reset()
    glimpse = env.step(location)[0]["glimpse"]
    read = np.zeros((40, 64), bool)
    for y, x in np.ndindex(read.shape):
        changed = image.copy()
        changed[:, y, x] += 100
        read[y, x] = (sensor.glimpse(changed, np.array([location]))[0] != glimpse).any()
    zoom, top = 8, frame.IMAGE.centery - 20 * 8
    drawn = (env.render()[top : top + 40 * zoom, frame.IMAGE.left : frame.IMAGE.right] == canvas.FOCUS).all(
        -1
    )
    assert cv2.boundingRect(drawn.astype(np.uint8)) == tuple(
        zoom * n for n in cv2.boundingRect(read.astype(np.uint8))
    )


def test_15_a_score_is_one_sequence_a_problem_beside_a_random_policy():
    recorder = Recorder()
    setting = make_setting(SVRT, split="test", size=20, reasoner=recorder)
    rows = benchmark(setting.dataset, reasoner=setting.reasoner, agents=["grid"], budgets=[2]).rows
    assert [(row.agent, len(row.seeds)) for row in rows] == [
        ("grid", 1),
        ("random", 3),
        ("stationary", 1),
        ("prior", 1),
    ]
    assert [len(sequence.task) for sequence in recorder.sequences] == [20] * 6
    assert rows[1].accuracy.mean == pytest.approx(np.mean(rows[1].seeds))


def test_16_every_dataset_is_pure_python_for_the_oldest_supported_version():
    """`benchmarks/installs.sh` also builds each under every interpreter that it finds."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    oldest = tuple(map(int, project["project"]["requires-python"].removeprefix(">=").split(".")))
    files = [path for path in (ROOT / "gap_env").rglob("*.*") if "__pycache__" not in path.parts]
    assert {path.suffix for path in files} == {".py", ".typed"}
    for path in files:
        ast.parse(path.read_bytes(), feature_version=oldest)
    for env_id in IDS:
        assert make_setting(env_id, reasoner=None, **own_data(env_id)).dataset.problem(0).panels[0].any()


def test_loading_a_reasoner_leaves_torchs_random_stream_alone():
    state = torch.get_rng_state()
    make()
    assert torch.equal(state, torch.get_rng_state())
