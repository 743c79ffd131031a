"""Folders and tables as users keep them are read as meant, or refused with the flag that settles them."""

import json
import shutil
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest

from gap_env import InputError
from gap_env.datasets import load_dataset
from gap_env.datasets.folder import Examples

ENV, CLASSES = "GAP-Folder-v0", ("cat", "dog")


def load(data=None, split="all", **arguments):
    return load_dataset(ENV, split=split, data=data, **arguments)


def write(root, pattern, train="train", test="test"):
    """Six training and three test images of each class. A file's number is its first pixel."""
    rows = []
    for number in range(18):
        row = {"label": CLASSES[number % 2], "split": test if number >= 12 else train, "n": number}
        row |= {"part": number // 2 % 3, "is_test": number >= 12}
        path = root / (name := pattern.format(**row))
        path.parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.new("L", (8, 8), 100 + number).save(path)
        rows.append(row | {"file": name, "name": path.name})
    return rows


def table(path, header, pattern, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [*filter(None, [header]), *map(pattern.format_map, rows)]
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def read(root, split="all", **arguments):
    """Each image's class, by its number."""
    data = load(root, split, **arguments)
    problems = map(data.problem, range(data.size))
    return {int(each.panels[0][0, 0, 0]) - 100: data.tasks[0].answers[each.label] for each in problems}


def expected(numbers):
    return {number: CLASSES[number % 2] for number in numbers}


def assert_users_splits(root, **arguments):
    assert read(root, "test", **arguments) == expected(range(12, 18))
    assert read(root, "train", **arguments) | read(root, "val", **arguments) == expected(range(12))


@pytest.mark.parametrize(
    ("pattern", "train", "test"),
    [
        ("{split}/{label}/{n}.png", "training_set", "test_set"),
        ("{split}/{label}/{n}.png", "train2017", "test2017"),
        ("{split}/{label}/{n}.png", "Training Data", "TestImages"),
        ("{split}/{split}/{label}/{n}.png", "seg_train", "seg_test"),
        ("archive/pets/{split}/images/{label}/{n}.png", "trainset", "eval"),
        ("{label}/{split}/{n}.png", "train", "test"),
        ("pets/{label}/{split}/{n}.png", "Pets_Train", "pets-test"),
        ("{label}/{split}_{n}.png", "train", "test"),
        ("{label}/{label}-{n}-{split}.png", "trn", "tst"),
    ],
)
def test_split_folders_by_any_name_and_at_any_level(tmp_path, pattern, train, test):
    write(tmp_path, pattern, train, test)
    assert_users_splits(tmp_path)


@pytest.mark.parametrize(
    ("files", "header", "row", "train", "test"),
    [
        ("images/{split}/{n}.png", "file_name,label", "{file},{label}", "train", "test"),
        ("{split}_images/{n}.png", "id,label", "{n},{label}", "train", "test"),
        ("{n}.png", "file,label,partition", "{file},{label},{split}", "train", "test"),
        ("{n}.png", "file,label,Usage", "{file},{label},{split}", "Training", "PublicTest"),
        ("{n}.png", "phase,file,animal", "{split},{file},{label}", "train", "test"),
        ("{n}.png", "file,label,fold", "{file},{label},{split}", "train", "test"),
        ("{n}.png", "file,label,Teil", "{file},{label},{split}", "train", "test"),
        ("{n}.png", "", "{file},{label},{split}", "train", "test"),
        ("{n}.png", "file,label,is_test", "{file},{label},{is_test}", "train", "test"),
    ],
)
def test_a_tables_splits(tmp_path, files, header, row, train, test):
    table(tmp_path / "labels.csv", header, row, write(tmp_path, files, train, test))
    assert_users_splits(tmp_path)


def test_tables_named_for_their_splits(tmp_path):
    rows = write(tmp_path, "train/{n}.png")
    table(tmp_path / "train_labels.csv", "file,label", "{file},{label}", rows[:12])
    table(tmp_path / "annotations/test.txt", "", "{file} {label}", rows[12:])
    assert_users_splits(tmp_path)


def test_lists_of_files_split_class_folders(tmp_path):
    rows = write(tmp_path, "images/{label}/{n}.png")
    table(tmp_path / "meta/train.txt", "", "{label}/{name}", rows[:12])
    table(tmp_path / "meta/test.txt", "", "{label}/{name}", rows[12:])
    (tmp_path / "meta/labels.txt").write_text("cat\ndog\n")
    assert_users_splits(tmp_path)


@pytest.mark.parametrize("row", ["{label}/{n}", "{file}"])
def test_a_list_of_test_files_alone_leaves_the_rest_for_training(tmp_path, row):
    table(tmp_path / "meta/testing_list.txt", "", row, write(tmp_path, "images/{label}/{n}.png")[12:])
    assert_users_splits(tmp_path)


def test_eval_beside_test_is_the_val_split(tmp_path):
    write(tmp_path, "{split}/{label}/{n}.png")
    for name in ("cat/12.png", "dog/13.png"):
        (tmp_path / "eval" / name).parent.mkdir(parents=True)
        (tmp_path / "test" / name).rename(tmp_path / "eval" / name)
    assert (read(tmp_path, "val"), read(tmp_path, "test")) == (expected([12, 13]), expected(range(14, 18)))


def test_test_rows_among_unknown_splits_are_not_trained_on(tmp_path):
    rows = write(tmp_path, "{n}.png", train="development")
    table(tmp_path / "labels.csv", "file,label,cohort", "{file},{label},{split}", rows)
    with pytest.raises(InputError, match=r"Line 2 .* 'development'.* --split-column none"):
        load(tmp_path)
    assert "Left out columns: 1 (cohort)" in load(tmp_path, split_column="none").summary


def test_classes_that_are_taken_for_splits_name_the_flag(tmp_path):
    write(tmp_path, "{split}/{n}.png", "train_station", "test_tube")
    with pytest.raises(InputError, match="if they are classes, add --split-column none"):
        load(tmp_path)
    assert load(tmp_path, split_column="none").tasks[0].answers == ("test_tube", "train_station")


def test_a_licence_that_lists_the_images_is_no_table(tmp_path):
    table(tmp_path / "LICENSE.txt", "", "{file} CC-BY", write(tmp_path, "photos/{label}/{n}.png"))
    assert read(tmp_path) == expected(range(18))
    assert "Left out files that are not images: 1 (LICENSE.txt)" in load(tmp_path).summary


@pytest.mark.parametrize("header", ["file,label,fold", "file,animal,fold", "file,label,phase"])
def test_numbered_folds_are_no_split(tmp_path, header):
    table(tmp_path / "labels.csv", header, "{file},{label},{part}", write(tmp_path, "{n}.png"))
    assert read(tmp_path) == expected(range(18))
    assert "test: 3 images, set aside at random." in load(tmp_path).summary


@pytest.mark.parametrize("name", ["metadata.csv", "metadata.jsonl", "annotations/image_labels.csv"])
def test_metadata_beside_parts_gives_the_labels(tmp_path, name):
    rows = write(tmp_path, "part{part}/{n}.png")
    if name.endswith("csv"):
        table(tmp_path / name, "file_name,label", "{file},{label}", rows)
    else:
        lines = (json.dumps({"file_name": row["file"], "label": row["label"]}) for row in rows)
        (tmp_path / name).write_text("\n".join(lines))
    assert read(tmp_path) == expected(range(18))


def test_a_number_is_one_class_however_it_is_written(tmp_path):
    spellings = ["1000", "1 000", "1.000000e+03", "0.5", "5E-01", "\uff10.\uff15"] * 3
    rows = [row | {"label": spellings[row["n"]]} for row in write(tmp_path, "{n}.png")]
    table(tmp_path / "labels.csv", "file,label", "{file},{label}", rows)
    assert read(tmp_path) == {n: "1000" if n % 6 < 3 else "0.5" for n in range(18)}
    table(tmp_path / "labels.csv", "file,label", "{file},1.000", rows)
    with pytest.raises(InputError, match=r"Line 2 .* may be 1 or 1000"):
        load(tmp_path)


def test_two_levels_are_refused_until_a_flag_or_a_run_picks_one(tmp_path):
    write(tmp_path, "site{part}/{label}/{n}.png")
    with pytest.raises(
        InputError, match="--class-level 1 for site0, site1, site2; or --class-level 2 for cat"
    ):
        load(tmp_path)
    assert read(tmp_path, class_level=2) == read(tmp_path, classes=CLASSES) == expected(range(18))
    assert load(tmp_path, class_level=1).tasks[0].answers == ("site0", "site1", "site2")
    with pytest.raises(InputError, match="no folder at --class-level 3"):
        load(tmp_path, class_level=3)


@pytest.mark.parametrize("names", [("valid", "invalid"), ("bullet_train", "test_tube", "ant", "bee", "cow")])
def test_classes_that_sound_like_splits(tmp_path, names):
    for number, name in enumerate(names):
        (tmp_path / name).mkdir()
        PIL.Image.new("L", (8, 8), 100 + number).save(tmp_path / name / "a.png")
    assert read(tmp_path) == dict(enumerate(names))


def test_tiny_imagenet(tmp_path):
    rows = write(tmp_path, "{split}/{label}/images/{label}_{n}.JPEG", test="val")
    for row in rows[12:]:
        (tmp_path / "val/images").mkdir(exist_ok=True)
        (tmp_path / row["file"]).rename(tmp_path / f"val/images/val_{row['n']}.JPEG")
    table(tmp_path / "val/val_annotations.txt", "", "val_{n}.JPEG\t{label}\t0\t2\t{n}\t7", rows[12:])
    table(tmp_path / "train/cat/cat_boxes.txt", "", "{name}\t0\t2\t{n}\t7", rows[:12:2])
    (tmp_path / "wnids.txt").write_text("cat\ndog\n")
    (tmp_path / "test/images").mkdir(parents=True)
    PIL.Image.new("L", (8, 8)).save(tmp_path / "test/images/test_0.JPEG")
    assert read(tmp_path, "val") == expected(range(12, 18))
    assert read(tmp_path, "train") | read(tmp_path, "test") == expected(range(12))
    assert "Left out images in no class's folder: 1 (test/images/test_0.JPEG)" in load(tmp_path).summary


def test_a_competitions_unlabelled_test_images_are_left_out(tmp_path):
    rows = write(tmp_path, "{split}/{n}.png")
    table(tmp_path / "train.csv", "id,label", "{n},{label}", rows[:12])
    table(tmp_path / "test.csv", "id", "{n}", rows[12:])
    table(tmp_path / "sample_submission.csv", "id,label", "{n},cat", rows[12:])
    assert read(tmp_path) == expected(range(12))


@pytest.mark.parametrize(
    ("name", "header", "cause"),
    [
        ("truth.csv", "file,label", "would go unused. To use it, add --labels truth.csv"),
        ("part0/notes.tsv", "file,label", "would go unused"),
        ("gt.txt", "file,label", "would go unused. To use it, add --labels gt.txt"),
        ("license_plates.csv", "file,label", "would go unused"),
        ("data.json", "file,label", "save it as CSV"),
        ("labels.csv.gz", "file,label", "save it as CSV"),
        ("truth.xlsx", "file,label", "save it as CSV"),
        ("annotations.json", "file,label", "save it as CSV"),
        ("metadata.csv", "file,animal", "--label-column animal, or --labels folders"),
    ],
)
def test_a_table_beside_class_folders_is_never_passed_over(tmp_path, name, header, cause):
    table(tmp_path / name, header, "{file},{label}", write(tmp_path, "part{part}/{n}.png"))
    with pytest.raises(InputError, match=cause):
        load(tmp_path)
    assert load(tmp_path, labels="folders").tasks[0].answers == ("part0", "part1", "part2")
    if name.endswith("csv"):
        assert read(tmp_path, labels=name) == expected(range(18))


def test_flags_choose_among_columns_and_a_run_remembers_them(tmp_path):
    rows = write(tmp_path, "{n}.png")
    table(tmp_path / "labels.csv", "file,label,class,set,split", "{file},{part},{label},{part},{split}", rows)
    for flags, cause in (
        ({}, "with --label-column"),
        ({"label_column": "kind"}, "has the columns file, label"),
    ):
        with pytest.raises(InputError, match=cause):
            load(tmp_path, **flags)
    assert_users_splits(tmp_path, label_column="Class")
    assert_users_splits(tmp_path, **load(tmp_path, label_column="3").settled)
    assert load(tmp_path, "test", label_column="class", split_column="none").size == 3


@pytest.mark.parametrize(
    ("strays", "column", "cause"),
    [
        ([7], "label", "line 9 of .* never closed"),
        ([3, 13], "label", "line 5 of"),
        ([3, 13], "part", "line 5 of"),
    ],
)
def test_an_unclosed_quote_is_refused_with_its_line(tmp_path, strays, column, cause):
    rows = write(tmp_path, "{n}.png")
    for place in strays:
        rows[place][column] = f'"{rows[place][column]}'
    table(tmp_path / "labels.csv", "file,label,note", "{file},{label},{part}", rows)
    with pytest.raises(InputError, match=f"The quote on {cause}"):
        load(tmp_path)


@pytest.mark.parametrize("suffix", ["pbm", "pnm", "pgm"])
def test_portable_bitmaps(tmp_path, suffix):
    for number in range(4):
        (folder := tmp_path / CLASSES[number % 2]).mkdir(exist_ok=True)
        PIL.Image.fromarray(np.eye(40, k=number) == 0).save(folder / f"{number}.{suffix}", "PPM")
    data = load(tmp_path)
    assert sorted(data.problem(k).panels[0].sum() // 255 for k in range(data.size)) == [37, 38, 39, 40]


@pytest.mark.parametrize(
    ("bits", "channels", "suffix"), [(10, 1, "png"), (12, 1, "tif"), (12, 3, "png"), (16, 3, "tif")]
)
def test_shallow_data_in_sixteen_bits_keeps_its_contrast_on_one_scale(tmp_path, bits, channels, suffix):
    ramp, white = np.arange(256).reshape(16, 16, 1).repeat(channels, 2), 2**bits - 1
    images = [np.rint(ramp * white / 255 / dimming).astype(np.uint16) for dimming in (1, 5)]
    for name, image in zip(CLASSES, images, strict=True):
        (tmp_path / name).mkdir()
        cv2.imwrite(str(tmp_path / name / f"a.{suffix}"), image)
    for data in (load(tmp_path, ground="any"), load(examples=Examples(images, CLASSES), ground="any")):
        bright, dim = (data.problem(k).panels[0] for k in range(2))
        assert (bright.ravel().tolist(), dim.max(), data.settled["white"]) == (list(range(256)), 51, white)
    with pytest.raises(InputError, match=r"cat.a\.\w+ has values up to .* white is 255"):
        load(tmp_path, white=255)


def test_one_image_in_two_splits_stays_in_the_first_and_in_two_classes_is_an_error(tmp_path):
    write(tmp_path, "{split}/{label}/{n}.png")
    for number in (0, 2):
        shutil.copy(tmp_path / f"train/cat/{number}.png", tmp_path / f"test/cat/copy {number}.png")
    assert_users_splits(tmp_path)
    assert any("copies of images in an earlier split: 2" in line for line in load(tmp_path).summary)
    shutil.copy(tmp_path / "train/cat/4.png", tmp_path / "train/dog/x.png")
    with pytest.raises(InputError, match=r"4\.png \('cat'\) and .*x\.png \('dog'\) are the same image"):
        load(tmp_path)


def test_the_summary_tells_what_was_read(tmp_path):
    rows = write(tmp_path, "{split}/{n}.png", "training_set", "test_set")
    table(tmp_path / "labels.csv", "file,label", "{file},{label}", rows[:-1])
    (tmp_path / "README.md").touch()
    assert load(tmp_path).summary == [
        f"{tmp_path}: 17 images, labelled by the column label of labels.csv.",
        "Classes (2): cat (9), dog (8)",
        "train: 10 images, from the folder training_set.",
        "val: 2 images, set aside at random.",
        "test: 5 images, from the folder test_set.",
        "Left out files that are not images: 1 (README.md)",
        "Left out images that no table labels: 1 (test_set/17.png)",
        "Read in grey.",
    ]


def class_counts(examples, **arguments):
    data = load(examples=examples, **arguments)
    return Counter(data.tasks[0].answers[data.problem(k).label] for k in range(data.size))


def test_a_torchvision_dataset_keeps_its_class_names(tmp_path):
    torchvision, torch = pytest.importorskip("torchvision"), pytest.importorskip("torch")
    write(tmp_path, "{label}/{n}.png")
    whole = torchvision.datasets.ImageFolder(tmp_path)
    part = Examples(torch.utils.data.Subset(whole, range(12)))
    assert class_counts(Examples(whole)) == {"cat": 9, "dog": 9}
    assert class_counts(part) == {"cat": 9, "dog": 3}
    assert class_counts(part, classes=["0", "1"]) == {"0": 9, "1": 3}  # as a format 1 run knows them


def test_a_hugging_face_dataset_keeps_its_class_names(tmp_path):
    datasets = pytest.importorskip("datasets")
    files = [str(Path(tmp_path, row["file"])) for row in write(tmp_path, "{n}.png")]
    features = datasets.Features(
        {"img": datasets.Image(), "label": datasets.ClassLabel(names=["dog", "cat"])}
    )
    whole = datasets.Dataset.from_dict({"img": files, "label": [0] * 6 + [1] * 12}, features)
    assert class_counts(Examples(whole)) == {"cat": 12, "dog": 6}
