"""The default model on a user's images, which one fact of those images chooses."""

import cv2
import numpy as np
import pytest

import gap_reasoners
from gap_env import evaluate, load_dataset
from gap_env.datasets.folder import Examples
from gap_env.datasets.folder.scenes import shows_objects
from gap_reasoners import ReasonerConfig, hub
from gap_reasoners.training.jobs import resolve

FOLDER = "GAP-Folder-v0"
PLACES = [(0.25, 0.3), (0.7, 0.7), (0.75, 0.2), (0.2, 0.8)]


def discs(colours, side=200, ground=(140, 140, 140), shift=(0, 0)):
    image = np.full((side, side, 3), ground, np.uint8)
    for colour, place in zip(colours, PLACES, strict=False):
        cv2.circle(image, np.int64(side * np.add(place, shift)).tolist(), side // 10, colour, -1)
    return image


def texture(seed, across):
    grain = np.random.default_rng(seed).integers(
        256, size=(40, 5, 3) if across else (5, 40, 3), dtype=np.uint8
    )
    return cv2.resize(grain, (120, 120))


@pytest.mark.parametrize("side", [48, 200, 1500])
@pytest.mark.parametrize("ground", [(0, 0, 0), (255, 255, 255), (140, 140, 140), (30, 120, 60)])
def test_a_few_objects_on_any_plain_ground_are_a_scene_and_one_is_not(side, ground):
    found = [shows_objects(discs([(220, 30, 30)] * n, side, ground).transpose(2, 0, 1)) for n in (0, 1, 2, 4)]
    assert found == [False, False, True, True]


def test_a_texture_is_no_scene_and_the_user_can_overrule():
    examples = Examples([texture(k, k % 2) for k in range(12)], [0, 1] * 6)
    assert not load_dataset(FOLDER, examples=examples).objects
    assert load_dataset(FOLDER, examples=examples, objects=True).objects


def test_a_rule_about_objects_is_learned_from_few_images(tmp_path):
    random, images = np.random.default_rng(0), []
    for k in range(120):
        colours = random.permutation([(230, 20, 20), (20, 20, 230), (240, 240, 30), (20, 220, 220)]).tolist()
        images.append(discs([colours[0], colours[k % 2]], shift=random.uniform(-0.12, 0.12, 2)))
    examples = Examples(images, ["same", "different"] * 60)
    reasoner = gap_reasoners.train(FOLDER, examples=examples, steps=120, out=tmp_path)
    assert reasoner.network.spec.encoder.name == "objects" and reasoner.agent == "learned"
    assert evaluate(FOLDER, examples=examples, reasoner=reasoner).accuracy >= 0.9


def test_other_images_get_pretrained_features_and_a_mixture_of_policies(tmp_path):
    examples = Examples([texture(k, k % 2) for k in range(60)], ["down", "across"] * 30)
    reasoner = gap_reasoners.train(FOLDER, examples=examples, steps=24, glimpses=2, out=tmp_path)
    assert reasoner.network.spec.encoder.name == "pretrained"
    for agent in ("saliency", "random"):
        assert evaluate(FOLDER, agent, examples=examples, reasoner=tmp_path).accuracy >= 0.85


def test_training_lasts_until_every_file_has_been_seen(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(1500, 8, 8), dtype=np.uint8)
    job = resolve(ReasonerConfig(env=FOLDER, examples=Examples(images, [0, 1] * 750), batch=1, out=tmp_path))
    assert job.schedule.steps // job.schedule.reuse == job.setting.dataset.size > 1000


def test_a_download_is_announced_and_a_cached_model_is_not(monkeypatch, capsys, tmp_path):
    name = "timm/convnext_atto.d2_in1k"
    hub.backbone(name)
    capsys.readouterr()
    hub._announce(name)
    assert not capsys.readouterr().err
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    hub._announce(name)
    assert f"Downloading the pretrained model {name}" in capsys.readouterr().err


def draw_colored_discs(object_count, image_count, seed):
    """Return images of separate discs, and whether each has a red one."""
    rng, images, labels = np.random.default_rng(seed), [], []
    for index in range(image_count):
        image, centres = np.zeros((128, 128, 3), np.uint8), []
        while len(centres) < object_count:
            centre = rng.integers(12, 116, 2)
            if all(np.hypot(*(centre - other)) > 22 for other in centres):
                is_red = index % 2 and not centres
                color = (230, 30, 30) if is_red else [(30, 200, 30), (40, 80, 240)][rng.integers(2)]
                cv2.circle(image, centre.tolist(), int(rng.integers(7, 11)), color, -1)
                centres.append(centre)
        images.append(image)
        labels.append("red" if index % 2 else "none")
    return Examples(images, labels, splits=["test" if seed else "train"] * image_count)


def test_reasoner_trained_on_two_objects_finds_a_red_one_among_more(tmp_path):
    examples = draw_colored_discs(2, 240, 0)
    reasoner = gap_reasoners.train(FOLDER, examples=examples, steps=200, out=tmp_path)
    assert reasoner.network.counts.tolist() == [2]
    for count in (3, 4, 6):
        examples = draw_colored_discs(count, 40, count)
        assert evaluate(FOLDER, examples=examples, reasoner=reasoner).accuracy == 1
