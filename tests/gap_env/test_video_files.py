"""The frame rate of videos, and files that cannot be written."""

import re

import cv2
import imageio.v3 as imageio
import numpy as np
import pytest
from stable_baselines3.common.vec_env import VecVideoRecorder

from fakes import SVRT
from gap_agents import make_vec_env
from gap_env import InputError, make_setting, render
from gap_env.rendering import METADATA, canvas


def test_vec_video_recorder_uses_render_fps(tmp_path):
    envs = make_vec_env(SVRT, reasoner=None, render_mode="rgb_array")
    recorder = VecVideoRecorder(envs, str(tmp_path), lambda step: step == 0, video_length=1)
    recorder.reset()
    recorder.step(np.zeros((1, 2)))
    recorder.close()
    (path,) = tmp_path.glob("*.mp4")
    assert cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FPS) == METADATA["render_fps"] == 3


def test_render_writes_videos_at_render_fps(tmp_path):
    setting = make_setting(SVRT, reasoner=None, glimpses=1)
    video = cv2.VideoCapture(str(render(setting, "grid", tmp_path / "episode.mp4")))
    assert (video.get(cv2.CAP_PROP_FPS), video.get(cv2.CAP_PROP_FRAME_COUNT)) == (3, 7)
    np.testing.assert_allclose(video.read()[1][4, 4, ::-1], canvas.PAGE, atol=4)
    metadata = imageio.immeta(render(setting, "grid", tmp_path / "episode.gif"), index=0)
    assert (metadata["duration"], metadata["loop"]) == (330, 0)


@pytest.mark.parametrize("suffix", [".png", ".gif", ".mp4", ".pdf", ".svg"])
def test_render_names_the_path_and_leaves_no_file_if_a_write_fails(suffix, tmp_path):
    resource = pytest.importorskip("resource")
    setting, path = make_setting(SVRT, reasoner=None, glimpses=1), tmp_path / f"episode{suffix}"
    render(setting, "grid", tmp_path / "complete.png").unlink()  # kernels are cached before the limit is set
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, limits[1]))
    try:
        with pytest.raises(InputError, match=re.escape(f"Cannot write {path}: ")):
            render(setting, "grid", path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())
