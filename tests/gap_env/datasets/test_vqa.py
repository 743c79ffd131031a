"""VQA: the official accuracy, the release's files, and generated questions."""

import json
import re
import shutil
from collections import Counter, defaultdict

import cv2
import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import RidgeClassifier

from gap_agents import make_agent
from gap_agents.scripted.finders import finder_for
from gap_cli.train import Train, train
from gap_env import InputError, evaluate, make_setting
from gap_env.datasets import find_source, load_dataset
from gap_env.datasets.vqa.accuracy import accuracy, commonest, normalised
from gap_env.perception.sensors import LogPolarFine
from gap_env.rollout import glimpse
from gap_reasoners.engineered.relations.base import GlimpseLayout, Glimpses
from gap_reasoners.engineered.relations.looks import Looks

ENV = "GAP-VQA-v0"
QUESTIONS, ANNOTATIONS = "v2_OpenEnded_mscoco_{}_questions.json", "v2_mscoco_{}_annotations.json"
PEOPLE = {
    "train2014": [["yes"] * 10, ["two"] * 3 + ["2"] * 5 + ["3"] * 2],
    "val2014": [["Two"] * 2 + ["3"] + ["zebra"] * 7, ["okapi"] * 10],
}


def load(split="train", data=None, **arguments):
    return load_dataset(ENV, split=split, data=data, **arguments)


def entries(dataset):
    return [dataset.entry(index) for index in range(dataset.size)]


def write_photo(folder, subset, image_id, shape):
    folder.mkdir(parents=True, exist_ok=True)
    photo = cv2.imencode(".jpg", np.full(shape, image_id % 256, np.uint8))[1]
    (folder / f"COCO_{subset}_{image_id:012}.jpg").write_bytes(photo.tobytes())


def write(root, subsets=tuple(PEOPLE), folders=("", "", "")):
    """Forty photos a subset, some grey, with two questions each."""
    root.mkdir(exist_ok=True)
    for subset in subsets:
        questions, annotations, first = [], [], 100 * (subset == "val2014")
        for photo in range(first, first + 40):
            write_photo(root / folders[2] / subset, subset, photo, (20 + photo % 7, 30, 1 + photo % 2 * 2))
            for k, people in enumerate(PEOPLE[subset]):
                ids = {"question_id": 1000 * photo + k, "image_id": photo}
                questions.append(ids | {"question": f"Question {k}?"})
                annotations.append(ids | {"answers": [{"answer": answer} for answer in people]})
        files = {QUESTIONS: {"questions": questions}, ANNOTATIONS: {"annotations": annotations[::-1]}}
        for folder, (name, contents) in zip(folders, files.items(), strict=False):
            (root / folder).mkdir(exist_ok=True)
            (root / folder / name.format(subset)).write_text(json.dumps(contents))
    return root


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return write(tmp_path_factory.mktemp("vqa"), folders=("Questions", "Annotations", "Images/mscoco"))


@pytest.mark.parametrize(("matches", "earned"), [*enumerate([0, 0.3, 0.6, 0.9, *[1] * 7])])
def test_the_official_scores(matches, earned):
    assert accuracy("cat", ["cat"] * matches + ["dog"] * (10 - matches)) == pytest.approx(earned)


def test_unanimous_answers_are_only_trimmed():
    assert accuracy("Yes", ["yes"] * 9 + [" yes\n"]) == 0
    assert accuracy("\thot\ndog ", ["hot dog"] * 10) == 1
    assert accuracy("Yes", ["yes"] * 9 + ["no"]) == 1
    assert accuracy("2", ["two", "Two.", "2", *"3333333"]) == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("t-shirt", "t shirt"),
        ("t-shirt - red", "tshirt red"),
        ("red/blue, green", "red blue green"),
        ("1,000-ish", "1000ish"),
        ("red,blue", "red blue"),
        ("10:30 man's", "10:30 man's"),
        ("U.S. 2.5 ft.", "us 2.5 ft"),
        ("None zero Ten eleven", "0 0 10 eleven"),
        ("A cat\tand  an owl on THE mat", "cat and owl on mat"),
        (
            "dont isnt cant wont hes thats theyre oclock",
            "don't isn't can't won't he's that's they're o'clock",
        ),
        ("couldnt've couldn'tve couldntve", "couldn't've couldn't've couldntve"),
        ("its were well shes lets im ive", "its were well shes lets im ive"),
    ],
)
def test_normalisation(answer, expected):
    assert normalised(answer) == expected


def test_a_vocabulary_keeps_the_usual_spelling():
    assert commonest(["t-shirt"] * 2 + ["t shirt"] * 1 + ["no"] * 2 + ["cat"], 2) == ["t-shirt", "no"]


def test_splits_share_no_photo_whatever_the_seed(release):
    photos = [
        {entry.image_id for entry in entries(load(split, release, data_seed=seed))}
        for seed, split in enumerate(("train", "val", "test"))
    ]
    assert [len(each) for each in photos] == [38, 2, 40]
    assert photos[0] | photos[1] == set(range(40))
    assert load("all", release).size == 160


def test_answers_come_from_training_and_earn_the_official_scores(release):
    dataset = load("test", release)
    assert dataset.tasks[0].answers == ("yes", "2", "3", "<unlisted>")
    expected = {"Question 0?": (1, [0, 0.6, 0.3, 0]), "Question 1?": (3, [0, 0, 0, 0])}
    for index, entry in enumerate(entries(dataset)):
        problem = dataset.problem(index)
        assert problem.label == expected[problem.question][0]
        np.testing.assert_allclose(problem.target, expected[problem.question][1])
        np.testing.assert_array_equal(
            problem.panels[0], np.full((3, 20 + entry.image_id % 7, 30), entry.image_id)
        )


def test_held_out_photos_add_no_answers(tmp_path):
    aside = {entry.image_id for entry in entries(load("val", write(tmp_path / "first")))}
    path = write(tmp_path) / ANNOTATIONS.format("train2014")
    contents = json.loads(path.read_text())
    for annotation in contents["annotations"]:
        if annotation["image_id"] in aside:
            annotation["answers"] = [{"answer": "secret"}] * 10
    path.write_text(json.dumps(contents))
    assert "secret" not in load("val", tmp_path).tasks[0].answers


def test_a_run_is_evaluated_on_a_flat_folder_without_training_files(release, tmp_path):
    flat = write(tmp_path / "flat", ["val2014"])
    assert entries(load("test", flat, answers=["2"])) == entries(load("test", release))
    train(Train(env=ENV, data=release, out=tmp_path / "run", steps=1, batch=2, glimpses=2))
    assert len(evaluate(ENV, data=flat, reasoner=tmp_path / "run", size=4).scores) == 4
    with pytest.raises(InputError, match="come from train2014"):
        load("test", flat)
    with pytest.raises(InputError, match=r"It has val2014 \(split 'test'\)"):
        load("val", flat)


def test_the_official_sample_with_a_large_photo(originals, tmp_path):
    for path in (originals / "vqav2").glob("*.json"):
        shutil.copy(path, tmp_path)
    write_photo(tmp_path, "train2014", 458752, (960, 1280, 3))
    dataset = load("train", tmp_path)
    problem = next(each for each in map(dataset.problem, range(3)) if "position" in each.question)
    earned = dict(zip(dataset.tasks[0].answers, problem.target, strict=True))
    assert [earned[answer] for answer in ("pitcher", "catcher", "net")] == pytest.approx([1, 0.3, 0])
    assert problem.panels[0].shape == (3, 480, 640)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (QUESTIONS, "]}", "", "damaged, or not JSON"),
        (QUESTIONS, '"questions"', '"list"', "no list of questions"),
        (QUESTIONS, " 1001", " 1000", "question 1000 twice"),
        (QUESTIONS, " 1001", ' "1001"', "entry 3 has no whole question_id"),
        (QUESTIONS, '"image_id"', '"image"', "Question 0 .* needs a whole image_id"),
        (QUESTIONS, '"image_id": ', '"image_id": 7', r"lacks the photo COCO_train2014_0+7\d+\.jpg"),
        (ANNOTATIONS, "1001", "1009", "no list of text answers to question 1001"),
        (ANNOTATIONS, '"2"', "2", "no list of text answers to question 1"),
    ],
)
def test_bad_files_are_named(tmp_path, name, old, new, message):
    path = write(tmp_path, ["train2014"]) / name.format("train2014")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load("train", tmp_path)


def test_bad_arguments_are_explained(release, tmp_path):
    for arguments, message in [
        ({"data": tmp_path}, r"visualqa\.org"),
        ({"task": "photos"}, "need VQAv2 as data"),
        ({"answers": ["yes"]}, "need VQAv2 as data"),
        ({"data": release, "task": "generated"}, "holds task photos"),
        ({"data": release, "answers": "yes"}, "list of texts"),
        ({"data": release, "size": 77}, "has 76 questions"),
    ]:
        with pytest.raises(InputError, match=message):
            load(**arguments)


@pytest.mark.parametrize("split", ["val", "test"])
@pytest.mark.parametrize("generated", [True, False])
def test_an_export_reads_back(release, tmp_path, split, generated):
    def contents(dataset):
        problems = map(dataset.problem, range(dataset.size))
        return sorted((each.question, each.panels[0].tobytes(), each.target.tolist()) for each in problems)

    dataset = load(split, None if generated else release, size=4)
    find_source(ENV).export(dataset, split, tmp_path)
    again = load(split, tmp_path, **dataset.settled)
    assert (again.tasks, again.shape, contents(again)) == (dataset.tasks, dataset.shape, contents(dataset))


def solve(question, scene):
    """From the words alone."""
    objects = [*zip(scene["colour"], scene["shape"], strict=True)]
    columns = len(objects) // 2

    def named(noun):
        return [k for k, each in enumerate(objects) if set(noun.split()) <= {*each, "object"}]

    if match := re.fullmatch(r"How many (.+)s are there\?", question):
        return str(len(named(match[1])))
    if match := re.fullmatch(r"Is there a (.+)\?", question):
        return "yes" if named(match[1]) else "no"
    asked, side, noun = re.fullmatch(
        r"What (\w+) is the (?:object directly (\w+).* the )?(.+)\?", question
    ).groups()
    (slot,) = named(noun)
    row, column = divmod(slot, columns)
    row, column = row + (side == "in") - (side == "behind"), column + (side == "right") - (side == "left")
    assert row in range(2) and column in range(columns)
    return scene[asked][row * columns + column]


def test_generated_answers_are_right_and_equally_likely():
    tallies = defaultdict(Counter)
    for question, answer, scene in map(load().draft, range(15_000)):
        assert solve(question, scene) == answer
        tallies[question][answer] += 1
    assert min(map(len, tallies.values())) > 1
    statistic = sum(stats.chisquare(list(tally.values())).statistic for tally in tallies.values())
    assert stats.chi2.sf(statistic, sum(len(tally) - 1 for tally in tallies.values())) > 0.001


def test_generated_splits_share_no_scene_whatever_the_seed():
    scenes = [
        {str(draft.scene) for draft in map(load(split, data_seed=seed).draft, range(1_500))}
        for seed, split in enumerate(("train", "val", "test"))
    ]
    assert len(set.union(*scenes)) == sum(map(len, scenes))


def reading_order(centres):
    rows = np.split(centres[:, 1].argsort(), 2)
    return np.concatenate([row[centres[row, 0].argsort()] for row in rows])


def test_the_image_shows_the_scene_from_left_to_right_and_back_to_front():
    dataset, primaries = load(), ("red", "green", "blue")
    for index in range(10):
        colours, (image,) = dataset.draft(index).scene["colour"], dataset.problem(index).panels
        centres = finder_for(dataset)(image).astype(int)
        for colour, (x, y) in zip(colours, centres[reading_order(centres)], strict=True):
            assert colour not in primaries or colour == primaries[image[:, y, x].argmax()]


def test_looks_tell_every_colour_and_shape():
    setting = make_setting(ENV, split="val", sensor=LogPolarFine(16, 16, 2, 22), glimpses=6, reasoner=None)
    sequence, _ = glimpse(setting, make_agent("centres-only", setting), np.arange(200))
    layout = GlimpseLayout(setting.sensor.shape(3), 3, setting.sensor.radii.astype(np.float32))
    relation, seen = (
        Looks(layout),
        Glimpses(layout, *(a[:, 0] for a in (sequence.what, sequence.where, sequence.mask))),
    )
    nodes, features, truths = np.empty((200, 6, relation.node_width), np.float32), [], []
    relation.fill(seen, nodes, None, 0)
    for index, where in enumerate(seen.where):
        scene = setting.dataset.draft(index).scene
        features += [*nodes[index, reading_order(where[: len(scene["shape"])])]]
        truths += zip(*scene.values(), strict=True)
    for names in zip(*truths, strict=True):
        assert RidgeClassifier().fit(features[:700], names[:700]).score(features[700:], names[700:]) > 0.97
