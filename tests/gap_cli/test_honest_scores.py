"""A run knows its data: scores leave out what it has seen, and new images are read as its own were."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import folder_sample
from commands import printed, refusal, said, sample_and_run
from fakes import SVRT
from gap_cli.train import Train, train
from gap_env import InputError, Task, make_setting
from gap_env.datasets import load_dataset
from gap_env.datasets.folder import Examples
from gap_env.datasets.images import write_drawing
from gap_env.scores import Scores
from gap_reasoners.storage import runs
from gap_reasoners.training import loop as training
from tiny import TINY, tiny_reasoner

ENV, OOD = "GAP-Folder-v0", "GAP-SVRT-OOD-v0"
QUICK = ("--agents", "centres", "--budgets", 2, "--seeds", 1, "--workers", 1)
pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return sample_and_run(tmp_path_factory.mktemp("own"))


@pytest.fixture
def data(root, tmp_path):
    return shutil.copytree(root / "data", tmp_path / "data")


def names(dataset):
    return {"/".join(Path(dataset.origin(k)).with_suffix("").parts[-2:]) for k in range(dataset.size)}


def held_out(root):
    return names(load_dataset(ENV, split="test", data=root / "data"))


def scored(root, data, split="test", **arguments):
    return names(make_setting(ENV, split=split, data=data, reasoner=root / "run", **arguments).dataset)


@pytest.mark.parametrize("arguments", [{}, {"data_seed": 1}, {"split": "all"}])
def test_another_seed_or_split_scores_no_seen_image(root, arguments):
    assert scored(root, root / "data", **arguments) == held_out(root)


@pytest.mark.parametrize(
    ("suffix", "change"),
    [
        ("png", lambda picture: picture),
        ("bmp", lambda picture: picture.convert("RGB")),
        ("png", lambda picture: picture.point(lambda value: 255 - value)),
        ("jpg", lambda picture: picture),
        ("png", lambda picture: picture.resize((192, 192))),
    ],
    ids=["moved", "converted", "inverted", "compressed", "enlarged"],
)
def test_seen_images_are_known_however_they_are_saved_again(root, tmp_path, suffix, change):
    for file in (root / "data").glob("*/*.png"):
        (folder := tmp_path / "test" / file.parent.name).mkdir(parents=True, exist_ok=True)
        change(PIL.Image.open(file)).save(folder / f"copy {file.stem}.{suffix}")
    found, unseen = {name.replace("copy ", "") for name in scored(root, tmp_path)}, held_out(root)
    # Once detail is lost, an unseen shape in the very place of a seen one may pass for its copy.
    assert found <= unseen and len(found) >= len(unseen) - 2


def test_left_out_images_are_counted_and_train_can_be_asked_for(root, capsys):
    command, kept = (
        ("evaluate", ENV, "--data", root / "data", "--reasoner", root / "run"),
        len(held_out(root)),
    )
    result = printed(capsys, *command, "--split", "all")
    assert (result["problems"], result["left_out"]) == (kept, 72 - kept)
    assert f"seen in training or validation: {72 - kept}." in said(capsys, *command, "--split", "all")
    for split in ("train", "val"):
        assert scored(root, root / "data", split) == names(load_dataset(ENV, split=split, data=root / "data"))


def test_a_folder_of_only_seen_images_is_refused(root, data, capsys):
    for name in held_out(root):
        (data / f"{name}.png").unlink()
    assert "has seen the other" in refusal(
        capsys, "evaluate", ENV, "--data", data, "--reasoner", root / "run"
    )


def test_every_image_of_a_new_folder_is_scored(root, tmp_path, capsys):
    for number in range(100):
        image = folder_sample.drawing(number % 2, 1_000 + number) // 8 * 7
        write_drawing(tmp_path / folder_sample.CLASSES[number % 2] / f"{number}.png", image)
    result = printed(capsys, "evaluate", ENV, "--data", tmp_path, "--reasoner", root / "run")
    assert (result["problems"], result["left_out"]) == (100, 0)


def test_a_policys_and_a_lenders_images_are_left_out_too(root, tmp_path, capsys):
    given = (ENV, "--data", root / "data", "--reasoner", root / "run")
    said(capsys, "train-agent", *given, "--data-seed", 1, "--steps", 0, "--out", tmp_path / "policy")
    both = held_out(root) & names(load_dataset(ENV, split="test", data=root / "data", data_seed=1))
    assert printed(capsys, "evaluate", *given, "--agent", tmp_path / "policy")["problems"] == len(both)
    options = {"data": root / "data", "data_seed": 1, "encoder_from": str(root / "run")}
    train(Train(env=ENV, out=tmp_path / "run", steps=1, **options))
    assert scored(tmp_path, root / "data") == both


def test_a_benchmarks_files_are_known_too(tmp_path, capsys):
    said(capsys, "generate", SVRT, "--split", "train", "--size", 14, "--out", data := tmp_path / "data")
    run = tiny_reasoner(tmp_path / "run", data=data)
    said(capsys, "generate", SVRT, "--split", "test", "--size", 4, "--out", more := tmp_path / "more")
    (task,) = data.iterdir()
    shutil.copytree(task / "train", task / "test")
    for file in more.rglob("*.png"):
        file.rename(task / "test" / file.parent.name / file.name.replace("_0", "_9").replace("e_9", "e_0"))
    result = printed(capsys, "evaluate", SVRT, "--data", data, "--reasoner", run)
    assert (result["problems"], result["left_out"]) == (4, 14)


def test_a_copy_in_another_format_is_kept_out_of_val_or_refused_in_another_class(data, tmp_path, capsys):
    data = data.rename(tmp_path / "train").parent
    for number, name in enumerate(folder_sample.CLASSES):
        write_drawing(data / "val" / name / "new.png", folder_sample.drawing(number, 99))
    seen = Path(load_dataset(ENV, split="train", data=data).origin(0))
    PIL.Image.open(seen).save(copy := data / "val" / seen.parent.name / "copy.bmp")
    command = ("train", ENV, "--data", data, "--steps", 1, "--out")
    assert "Left out of val, as copies of training images: 1." in said(capsys, *command, f"{data}-run")
    (other,) = set(folder_sample.CLASSES) - {seen.parent.name}
    copy.rename(data / "val" / other / copy.name)
    assert "are the same image, in two classes" in refusal(capsys, *command, f"{data}-other")


def test_a_larger_copy_gets_the_answer_of_the_original(root, tmp_path, capsys):
    for number in range(8):
        picture = PIL.Image.fromarray(~folder_sample.drawing(number % 2, 200 + number)[0])
        picture.save(tmp_path / f"{number}a.png")
        picture.resize((384, 384), PIL.Image.Resampling.NEAREST).save(tmp_path / f"{number}b.png")
        picture.resize((512, 512)).save(tmp_path / f"{number}c.jpg")
    found = printed(capsys, "predict", root / "run", tmp_path)["predictions"]
    assert [each["answer"] for each in found] == (["disc"] * 3 + ["ring"] * 3) * 4
    assert [each["probabilities"] for each in found[::3]] == [each["probabilities"] for each in found[1::3]]


def resaved(source, target, change, suffix):
    for file in source.rglob("*.png"):
        (path := target / file.relative_to(source).with_suffix(suffix)).parent.mkdir(
            parents=True, exist_ok=True
        )
        PIL.Image.fromarray(change(np.array(PIL.Image.open(file)))).save(path, quality=90)
    return target


@pytest.mark.parametrize(
    ("change", "suffix"),
    [
        (lambda x: 255 - x, ".png"),
        (lambda x: x.clip(0, 240), ".png"),
        (lambda x: x, ".jpg"),
        (lambda x: x.astype(np.uint16) * 16, ".png"),
    ],
    ids=["inverted", "grey ground", "jpeg", "12 bits"],
)
def test_svrt_files_as_people_save_them_score_as_clean_ones(tmp_path, capsys, change, suffix):
    said(capsys, "generate", SVRT, "--split", "test", "--size", 6, "--out", clean := tmp_path / "clean")
    changed, run = resaved(clean, tmp_path / "changed", change, suffix), tiny_reasoner(tmp_path / "run")
    first, second = (load_dataset(SVRT, split="test", data=each) for each in (clean, changed))
    for index in range(6):
        np.testing.assert_array_equal(first.problem(index).panels, second.problem(index).panels)
    first, second = (printed(capsys, "predict", run, each)["predictions"] for each in (clean, changed))
    assert [each["probabilities"] for each in first] == [each["probabilities"] for each in second]


def test_an_ood_folder_of_jpegs_is_read(tmp_path, capsys):
    said(capsys, "generate", OOD, "--split", "regular", "--size", 4, "--out", clean := tmp_path / "clean")
    changed = resaved(clean, tmp_path / "changed", lambda x: x, ".jpg")
    first, second = (load_dataset(OOD, split="regular", data=each) for each in (clean, changed))
    for ours, read in ((first.problem(k), second.problem(k)) for k in range(4)):
        assert ours.label == read.label
        assert (ours.panels[0].any(0) != read.panels[0].any(0)).mean() < 0.005


def test_a_benchmark_reads_images_as_each_run_does(root, tmp_path, capsys):
    given, other = (ENV, "--data", root / "data"), tmp_path / "other"
    said(capsys, "train", *given, "--colour", True, "--ground", "any", "--steps", 40, "--out", other)
    own = printed(capsys, "evaluate", *given, "--reasoner", other, "--agent", "centres", "--glimpses", 2)
    runs_given = ("--reasoner", root / "run", "--reasoners", other)
    said(capsys, "benchmark", *given, *runs_given, *QUICK, "--out", tmp_path / "report")
    rows = json.loads((tmp_path / "report/results.json").read_bytes())["rows"]
    (row,) = (row for row in rows if (row["reasoner"], row["agent"]) == (str(other), "centres"))
    assert (row["accuracy"], row["classes"]) == (own["accuracy"], own["classes"])


@pytest.mark.parametrize("command", ["train", "train-agent", "benchmark"])
@pytest.mark.parametrize("change", ["labels", "pixels"])
def test_resume_refuses_changed_data(root, data, tmp_path, capsys, command, change):
    flags = {"train": ("--steps", 1), "train-agent": ("--steps", 0), "benchmark": QUICK}[command]
    flags += () if command == "train" else ("--reasoner", root / "run")
    arguments = (command, ENV, "--data", data, *flags, "--out", tmp_path / "out", "--resume")
    for _ in range(2):
        said(capsys, *arguments)
    if change == "labels":
        for old, new in (("disc", "x"), ("ring", "disc"), ("x", "ring")):
            (data / old).rename(data / new)
    else:
        split = "test" if command == "benchmark" else "train"
        (file := Path(load_dataset(ENV, split=split, data=data).origin(0))).unlink()
        write_drawing(file, folder_sample.drawing(0, 500))
    assert "the data has changed" in refusal(capsys, *arguments)


def test_resume_refuses_changed_arrays(tmp_path):
    images = np.array([folder_sample.drawing(k % 2, k) for k in range(12)])
    options = Train(env=ENV, examples=Examples(images, np.arange(12) % 2), out=tmp_path, resume=True, steps=1)
    train(options)
    with pytest.raises(InputError, match="the data has changed"):
        train(replace(options, examples=Examples(images[::-1], np.arange(12) % 2)))


def evaluation(right_common, right_rare):
    """Of 190 problems of one class and 10 of another."""
    labels = np.repeat([0, 1], [190, 10])
    right = np.concatenate([np.arange(190) < right_common, np.arange(10) < right_rare])
    answers, task = np.where(right, labels, 1 - labels), Task("Folder", "classify", ("common", "rare"))
    return Scores(np.eye(2)[answers], np.eye(2)[labels], np.zeros(200, int), (task,))


def test_always_giving_the_commonest_class_shows():
    result = evaluation(190, 0)
    assert (result.accuracy, result.balanced_accuracy, result.majority_baseline) == (0.95, 0.5, 0.95)
    assert result.by_class["rare"] == {"accuracy": 0, "problems": 10}


def test_balanced_accuracy_chooses_the_weights(tmp_path, monkeypatch):
    results = iter([evaluation(190, 0), evaluation(152, 8), evaluation(190, 1)])
    monkeypatch.setattr(training, "Scores", lambda *_: next(results))
    train(Train(env=SVRT, out=tmp_path, **TINY | {"steps": 3}))
    metrics = runs.finished(tmp_path)
    assert (metrics["step"], metrics["val_accuracy"], metrics["val_balanced_accuracy"]) == (2, 0.8, 0.8)


def test_every_command_shows_the_data_and_each_class(tmp_path, capsys):
    for number in range(24):
        split, name = (
            "training_set" if number < 16 else "test_set",
            "ring\x1b[2J" if number % 4 == 3 else "disc",
        )
        write_drawing(
            tmp_path / "data" / split / name / f"{number}.png", folder_sample.drawing(number % 4 == 3, number)
        )
    given, run = (ENV, "--data", tmp_path / "data"), tmp_path / "run"
    texts = [
        said(capsys, "train", *given, "--steps", 1, "--out", run),
        said(capsys, "evaluate", *given, "--reasoner", run),
        said(capsys, "benchmark", *given, "--reasoner", run, *QUICK, "--out", tmp_path / "report"),
    ]
    for text in texts:
        assert "Classes (2): disc (18), ring\\x1b[2J (6)\n" in text and "\x1b[2J" not in text
        assert "test: 8 images, from the folder test_set." in text
        assert "Balanced" in text and text.count("ring\\x1b[2J") > 1
    assert "commonest class scores 75.00%" in texts[1] and "commonest class scores 75.0%" in texts[2]
    assert "\x1b" not in said(capsys, "predict", run, tmp_path / "data/test_set")
