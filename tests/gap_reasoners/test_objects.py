"""The shipped object encoder, on drawings that are made here."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from gap_agents.scripted.blind import GridAgent
from gap_env import InputError, make_setting
from gap_env.errors import InputWarning
from gap_env.perception.sensors import Crop, LogPolarFine
from gap_reasoners import ReasonerConfig, load_reasoner
from gap_reasoners.architectures import Objects
from gap_reasoners.encoders.objects import features
from gap_reasoners.encoders.objects.boxes import Boxes
from gap_reasoners.encoders.objects.census import usual_count
from gap_reasoners.encoders.objects.gates import Gates
from gap_reasoners.encoders.objects.growth import grown
from gap_reasoners.encoders.objects.views import Views, readable
from gap_reasoners.packing import Panels
from gap_reasoners.training.batches import Batches
from gap_reasoners.training.jobs import resolve
from tiny import tiny_reasoner

FLAG = np.array([-10 - 13j, 12 - 8j, -2 - 1j, 3 + 12j, -8 + 13j])
KITE = np.array([-14j, 9 - 3j, 14j, -13 + 2j, -3 - 3j])
LEFT, RIGHT = 34 + 45j, 90 + 80j


def scene(*figures, side=128, ink=(255,), ground=0, filled=False):
    canvas = np.full((side, side, len(ink)), ground, np.uint8)
    for points in figures:
        corners = [np.rint((points * side / 128).view(float).reshape(-1, 2)).astype(np.int32)]
        if filled:
            cv2.fillPoly(canvas, corners, ink)
        cv2.polylines(canvas, corners, True, ink, max(side // 128, 1))
    return np.ascontiguousarray(canvas.transpose(2, 0, 1))


def perceive(image, *fixations, most=0, fovea=None):
    """The objects from left to right, with places in pixels of 128, and the features of their pairs."""
    sensor = LogPolarFine.from_side(image.shape[1])
    encoder = Objects().build(sensor, len(image)).eval()
    encoder.begin()
    sensor = replace(sensor, fovea=fovea)
    where = (np.array(fixations).view(float).reshape(-1, 2) / 63.5 - 1).astype(np.float32)
    panels = Panels(sensor.glimpse(image, where)[None], where[None], np.ones((1, len(where)), bool))
    items = encoder.items(panels, np.array([image.shape[1:]]), np.array([most]), fovea=fovea)
    order = np.flatnonzero(items.mask[0])[items.where[0, items.mask[0], 0].argsort()]
    items = items.changed(lambda part: part[:, order])
    objects = features.Objects.unpack(*map(torch.from_numpy, items))
    places = (items.where[0] + 1) * 63.5 @ [1, 1j]
    return places, objects, encoder.describe(*items) if len(order) else {}


@pytest.mark.parametrize(
    "style",
    [{}, {"side": 384}, {"ink": (20,), "ground": 210}, {"ink": (220, 60, 30), "ground": 110, "filled": True}],
)
@pytest.mark.parametrize("miss", [0, 3 - 4j, FLAG[0]])
def test_it_finds_objects_wherever_on_them_the_fixation_falls(style, miss):
    places, objects, _ = perceive(scene(FLAG + LEFT, 1.5 * KITE + RIGHT, **style), LEFT + miss, RIGHT + miss)
    assert places == pytest.approx([LEFT - 1 - 1j, RIGHT - 1], abs=3)
    assert objects.radius.flatten().tolist() == pytest.approx([15.5, 21], rel=0.12)


def test_an_empty_panel_has_no_object():
    assert len(perceive(scene(), LEFT, RIGHT)[0]) == 0


@pytest.mark.parametrize(
    ("second", "kind"),
    [(FLAG, 0), (1.5 * FLAG, 1), (FLAG * np.exp(2j), 2), (-FLAG.conj(), 3), (KITE, None)],
    ids=["copy", "scaled", "turned", "mirrored", "another"],
)
def test_it_tells_how_two_objects_match(second, kind):
    _, _, described = perceive(scene(FLAG + LEFT, second + RIGHT), LEFT + 2j, RIGHT - 3)
    chances = np.append(described["copies"][0, 0, 1, 0], described["pair_details"][0, 0, 1, 1:4]) / 4
    assert np.flatnonzero(chances > 0.5).tolist() == ([] if kind is None else [kind])


def test_it_tells_which_object_is_inside():
    ring = 64 + 64j + 45 * np.exp(2j * np.pi * np.arange(7) / 7)
    _, objects, _ = perceive(scene(ring, 0.7 * FLAG + 78 + 60j), 64 + 64j, 78 + 60j)
    holds = features.RELATIONS["contacts"](objects, None).pairs[0][0, ..., 0] > 1.5
    assert holds.tolist() == [[False, True], [False, False]]


def group(place, last):
    """Three small kites that belong together."""
    return [0.4 * KITE + place + offset for offset in (-11 - 9j, 11 - 7j, last)]


@pytest.mark.parametrize(("last", "copies"), [(12j, True), (-10 + 12j, False)])
def test_parts_are_joined_into_as_many_wholes_as_a_task_has(last, copies):
    parts = [*group(LEFT, 12j), *group(RIGHT, last)]
    image, fixations = scene(*parts, filled=True), [part.mean() for part in parts]
    assert len(perceive(image, *fixations)[0]) == 6
    places, _, described = perceive(image, *fixations, most=2)
    assert places == pytest.approx([LEFT, RIGHT], abs=6)
    assert (described["copies"][0, 0, 1, 1] > -0.8) == copies


@pytest.mark.parametrize("locations", [[95 + 25j], [95 + 25j, 20 + 105j, 60 + 110j, 112 + 112j]])
def test_clear_objects_beyond_the_usual_count_are_neither_dropped_nor_joined(locations):
    image = scene(FLAG + LEFT, FLAG + RIGHT, *(0.6 * KITE + location for location in locations))
    expected = sorted([LEFT, RIGHT, *locations], key=lambda location: location.real)
    assert perceive(image, LEFT, RIGHT, *locations, most=2)[0] == pytest.approx(expected, abs=3)


def test_neighbouring_objects_of_different_colours_are_not_joined():
    locations, image = [30 + 40j, 52 + 40j, 95 + 90j], np.zeros((128, 128, 3), np.uint8)
    for location, color in zip(locations, [(255, 0, 0), (0, 90, 255), (0, 255, 0)], strict=True):
        cv2.circle(image, (int(location.real), int(location.imag)), 10, color, -1)
    found = perceive(image.transpose(2, 0, 1), *locations, most=2)[0]
    assert found == pytest.approx(locations, abs=2)


def test_panel_with_more_objects_than_the_encoder_holds_is_reported():
    locations = [x + 1j * y for x in range(16, 128, 24) for y in range(16, 128, 24)]
    with pytest.warns(InputWarning, match="more than 16 objects"):
        found = perceive(scene(*(0.5 * KITE + location for location in locations)), *locations, fovea=21)[0]
    assert len(found) == 16


@pytest.mark.parametrize("fovea", [13, 21])
def test_object_larger_than_the_fovea_is_assembled_from_several_glimpses(fovea):
    corners = 64 + 64j + 36 * np.exp(2j * np.pi * np.arange(5) / 5)
    fixations = [*corners, *(corners + np.roll(corners, 1)) / 2]
    found, objects, _ = perceive(scene(corners), *fixations, fovea=fovea)
    assert found == pytest.approx([64 + 64j], abs=3) and objects.radius.item() == pytest.approx(36, rel=0.1)


def test_object_beyond_the_fovea_is_not_perceived():
    image = scene(FLAG + LEFT, KITE + RIGHT)
    assert len(perceive(image, LEFT + 15 + 10j, LEFT)[0]) == 2
    assert perceive(image, LEFT + 15 + 10j, LEFT, fovea=21)[0] == pytest.approx([LEFT - 1 - 1j], abs=3)


@pytest.mark.parametrize(("inner", "copies"), [(-8 - 7j, True), (8 + 7j, False)])
def test_a_whole_is_compared_with_all_that_is_inside_it(inner, copies):
    frame = 21 * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
    guests = LEFT - 8 - 7j, RIGHT + inner
    image = scene(frame + LEFT, frame + RIGHT, *(0.5 * FLAG + each for each in guests))
    _, _, described = perceive(image, LEFT, RIGHT, *guests, most=2)
    assert (described["copies"][0, 0, 1, 1] > -0.8) == copies


@pytest.mark.parametrize("ruled", [False, True])
def test_a_box_grows_over_the_rest_of_its_figure_but_not_along_a_ruled_line(ruled):
    image, sensor, where = scene(FLAG + 64 + 64j), LogPolarFine.from_side(128), np.zeros((1, 2), np.float32)
    if ruled:
        image[0, 62:67] = 255
    views = Views.of(sensor, sensor.glimpse(image, where), where, np.array([[128, 128]]), np.array([1]))
    part = Boxes(np.array([0]), np.array([[-3, -4, 9]], np.float32), np.ones(1, np.float32))
    found, changed = grown(views, part, np.array([0]))
    assert changed.tolist() == [not ruled] and found.boxes[0, 2] == pytest.approx(9 if ruled else 17, abs=2.5)


@pytest.mark.parametrize(
    ("first", "second", "usual"),
    [
        ([2] * 45 + [3] * 5, [2] * 50, 2),
        ([1, 2, 3, 4, 5] * 10, [2] * 50, 0),
        ([2] * 90, [3] * 25, 3),
        ([2] * 90, [5], 5),
        ([2] * 5, [2] * 5, 0),
        ([0] * 50, [0] * 50, 0),
    ],
    ids=["some split", "varied", "a class with more", "a rare class", "too few", "empty"],
)
def test_a_task_has_a_usual_count_only_if_no_class_needs_more(first, second, usual):
    counts = np.array(first + second)
    assert usual_count(counts, counts.clip(max=2), np.repeat([0, 1], [len(first), len(second)])) == usual


def test_further_objects_that_lie_apart_are_not_taken_for_parts():
    counts = np.array([2] * 80 + [3] * 20)
    assert usual_count(counts, counts, counts * 0) == 0


def test_a_run_keeps_its_counts(tmp_path):
    run = tiny_reasoner(tmp_path / "run", task="1,5", train_size=48, batch=48)
    assert load_reasoner(run, "GAP-SVRT-v0").network.counts.tolist() == [2, 4]


def test_moments_match_at_any_turn_and_size_and_notice_a_heavier_line():
    def closeness(image):
        _, objects, _ = perceive(image, LEFT + 2j, RIGHT - 3)
        return features.RELATIONS["moments"](objects, None).pair_details[0][0, 0, 1, 1]

    second = 1.3 * FLAG * np.exp(2j) + RIGHT
    heavier = scene(FLAG + LEFT, second)
    cv2.line(heavier[0], *np.rint(second[:2].view(float)).astype(int).reshape(2, 2).tolist(), 255, 2)
    assert closeness(scene(FLAG + LEFT, second)) > closeness(heavier) + 2


def test_it_reads_the_default_sensor_at_any_scale_and_no_other():
    assert LogPolarFine.from_side(128) == LogPolarFine() and readable(LogPolarFine.from_side(500))
    for sensor in (Crop(), LogPolarFine(outer=30)):
        with pytest.raises(InputError, match="cannot read the sensor"):
            Objects().build(sensor, 1)


@pytest.mark.parametrize(("env", "free_until"), [("GAP-SVRT-v0", 0.25), ("GAP-VQA-v0", 0.75)])
def test_gates_are_free_for_longer_where_questions_are_asked(env, free_until):
    setting = make_setting(env, split="val", size=2, glimpses=2)
    network = setting.reasoner.network
    batch = next(Batches(network, setting, GridAgent(), 2, 0, False).once())
    first, free, priced = (network.loss(*batch, 0, done)[0] for done in (0, free_until, free_until + 0.1))
    assert first == free < priced


def test_a_price_shuts_the_gates_that_a_task_does_not_need():
    torch.manual_seed(0)
    gates, read = Gates(2, 0.5, 0.05), torch.nn.Linear(2, 1)
    optimiser = torch.optim.Adam([*gates.parameters(), *read.parameters()], 0.02)
    for _ in range(300):
        values = torch.randn(64, 2)
        error = (read(gates(values, None))[:, 0] - values[:, 0]).square().mean()
        optimiser.zero_grad()
        (error + gates.cost(None)).backward()
        optimiser.step()
    needed, spare = gates.capacities(None).tolist()
    assert needed > 1 and spare < 0.05


@pytest.mark.parametrize(("agent", "share"), [(None, 1), ("centres", 0), ("saliency", 0)])
def test_training_takes_many_policies_unless_one_is_named(agent, share):
    job = resolve(ReasonerConfig(out="", env="GAP-SVRT-v0", agent=agent, val_size=2))
    assert job.schedule.explore == share and job.spec.encoder.name == "objects"


@pytest.mark.parametrize("flags", [{}, {"relations": ("geometry", "sight")}])
def test_the_engineered_model_is_chosen_by_name(flags):
    job = resolve(ReasonerConfig(out="", env="GAP-SVRT-v0", val_size=2, model="engineered", **flags))
    assert "sight" in job.spec.encoder.relations and job.setting.sensor == LogPolarFine(32, 21, 1.5, 48)


@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (20, 300), (1500, 1500)])
def test_it_reads_images_of_any_size(shape):
    sensor, where = LogPolarFine.from_side(max(shape)), np.array([[0, 0], [1, -1]], np.float32)
    encoder = Objects().build(sensor, 1)
    encoder.begin()
    image = np.zeros((1, *shape), np.uint8)
    image[0, shape[0] // 3 : shape[0] // 2 + 1, shape[1] // 3 : shape[1] // 2 + 1] = 255
    panels = Panels(sensor.glimpse(image, where)[None], where[None], np.ones((1, 2), bool))
    described = encoder.describe(*encoder.items(panels, np.array([shape]), np.array([1])))
    assert all(np.isfinite(values).all() for values in described.values())
