import numpy as np
import PIL.Image
import pytest
from matplotlib.cbook import get_sample_data

import folder_sample
from commands import printed, sample_and_run
from gap_cli.main import main
from gap_cli.train import Train, train
from gap_env import Agent, InputError
from gap_env.datasets import load_dataset
from gap_env.datasets.folder import Examples
from gap_env.datasets.images import read_image, write_drawing
from gap_reasoners import predict

ENV = "GAP-Folder-v0"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return sample_and_run(tmp_path_factory.mktemp("own"))


def test_a_run_scores_a_folder_that_lacks_a_class(root, tmp_path, capsys):
    write_drawing(tmp_path / "test/RING/a.png", folder_sample.drawing(1, 99))
    for data in (root / "data", tmp_path):
        assert printed(capsys, "evaluate", ENV, "--data", data, "--reasoner", root / "run")["accuracy"] == 1


def test_channels_and_polarity_become_the_runs(root, tmp_path, capsys):
    ink = folder_sample.drawing(1, 99)[0]
    PIL.Image.fromarray(~ink).save(tmp_path / "a.png")
    PIL.Image.fromarray(ink).convert("RGB").save(tmp_path / "[red]négatif.BMP")
    out = root / "pictures"
    first, second = printed(capsys, "predict", root / "run", tmp_path, "--out", out)["predictions"]
    assert first["answer"] == "ring"
    assert (first["probabilities"], first["scanpath"]) == (second["probabilities"], second["scanpath"])
    assert [read_image(path).shape[1] > 700 for path in out.iterdir()] == [True, True]
    assert main(["predict", str(root / "run"), str(tmp_path / "[red]négatif.BMP")]) == 0
    assert "[red]négatif.BMP: ring (" in capsys.readouterr().out


def test_a_run_of_another_dataset_takes_a_task_and_scales_images(tmp_path, capsys):
    run = tmp_path / "run"
    train(Train(env="GAP-SVRT-v0", task="1,2", out=run, steps=1, val_size=1, model="abstractor", glimpses=3))
    image = load_dataset("GAP-SVRT-v0").problem(0).panels[0]
    write_drawing(tmp_path / "a.png", image)
    write_drawing(tmp_path / "b.png", image.repeat(2, 1).repeat(2, 2).repeat(3, 0))
    first, second = printed(capsys, "predict", run, tmp_path, "--task", 2)["predictions"]
    assert first["probabilities"] == second["probabilities"]
    assert main(["predict", str(run), str(tmp_path)]) == 1
    assert "--task: 1, 2" in capsys.readouterr().err


def test_arrays_train(tmp_path):
    examples = Examples(np.array([folder_sample.drawing(k % 2, k) for k in range(12)]), np.arange(12) % 2)
    assert train(Train(env=ENV, examples=examples, out=tmp_path, steps=1))["finished"]


def test_errors_say_what_to_do(root, capsys):
    for arguments, cause in (
        (["evaluate", ENV, "--data", root / "data"], f"gap-env train {ENV} --data {root / 'data'} --out RUN"),
        (["train", ENV, "--out", root / "new"], "reads your own images"),
        (["predict", root / "run", root / "absent.png"], "absent.png: No such file"),
        (["predict", root / "run", root / "run"], "holds no images"),
        (["predict", root / "run"], "Give an image"),
        (["predict", root / "run", root / "data", "--out", root / "data"], "nothing is overwritten"),
    ):
        assert main(list(map(str, arguments))) == 1
        assert cause in capsys.readouterr().err


def test_predict_has_no_fovea_unless_asked(tmp_path):
    write_drawing(tmp_path / "a.png", load_dataset("GAP-SVRT-v0").problem(0).panels[0])
    default, unlimited, limited = (
        predict("shipped", tmp_path, task=1, agent="stationary", **flags)[0].probabilities
        for flags in ({}, {"fovea": None}, {"fovea": 8})
    )
    assert default == unlimited != limited


def test_predict_is_unsure_of_a_blank_page(tmp_path):
    write_drawing(tmp_path / "a.png", np.zeros((1, 128, 128), np.uint8))
    assert predict("shipped", tmp_path, task=1)[0].probability < 0.7


def test_predict_lists_only_the_fixations_that_were_made(tmp_path):
    class StopsAfterOne(Agent):
        stops = True

        def choose(self, observations):
            return np.array([[0.5, 0.5, observations["scanpath"][0, 0, 2]]])

    write_drawing(tmp_path / "a.png", load_dataset("GAP-SVRT-v0").problem(0).panels[0])
    assert predict("shipped", tmp_path, task=1, agent=StopsAfterOne())[0].scanpath == [[0.5, 0.5]]


@pytest.mark.parametrize("flags", [{"task": 1}, {"env": "GAP-VQA-v0", "question": "Is there a cube?"}])
def test_predict_rejects_a_photograph_for_the_object_encoder(flags):
    photograph = get_sample_data("grace_hopper.jpg", asfileobj=False)
    with pytest.raises(InputError, match="separate objects on a plain background"):
        predict("shipped", photograph, **flags)
