"""Problems in memory, in the forms that an episode reads."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from gap_env import periphery
from gap_env.arrays import Array, Floats, Image, Ints
from gap_env.datasets import Dataset, Problem, Role
from gap_env.datasets.lazy import Lazy
from gap_env.datasets.validation import read_problem
from gap_env.perception.overview import OVERVIEW, overview, overview_size
from gap_env.scores import output_count
from gap_env.setting import Setting

MEMORY = 2**30
"""A finite split is held whole if it takes no more bytes than this."""
LARGE_MEMORY = 2**31
"""The most bytes that rows of large problems hold together."""
_FIRST = np.zeros(1, np.int64)

Forms = dict[str, Array]
"""One panel as an image, as a retina, and as whatever the agent may see."""


def rows_at_once(dataset: Dataset) -> int | None:
    """How many large problems a rollout should take together. `None` if the dataset's are not large."""
    weight = math.prod(dataset.shape)
    large = max(dataset.shape[2:]) > OVERVIEW or weight > (2**20 if dataset.ragged else 2**22)
    return max(LARGE_MEMORY // 8 // weight, 1) if large else None


def make_store(setting: Setting, rows: int, keep: bool) -> "Store":
    """Build the store for `rows` episodes that suits the dataset's image size.

    `keep` is as for `Episodes`.
    """
    return (LargeStore if rows_at_once(setting.dataset) else PaddedStore)(setting, rows, keep)


class Store(ABC):
    """Slots of problems, each filled on first use. Panel p of slot s is entry s × (most panels) + p."""

    layers: dict[str, Array]
    """Forms of panels as (entry, ...), zero-padded to one shape. They may have no entries."""

    def __init__(self, setting: Setting, slots: int, whole: bool) -> None:
        """If `whole`, there is a slot for each problem, and otherwise for each row."""
        self._dataset, self._sensor, self._whole = setting.shown, setting.sensor, whole
        self._most = setting.dataset.shape[0]
        self.sizes = np.ones((slots * self._most, 2), np.int64)
        self.roles = np.zeros((slots, self._most), np.int64)
        self.panels, self.task, self.label = np.zeros((3, slots), np.int64)
        self.index = np.full(slots, -1, np.int64)
        self.targets = np.zeros((slots, output_count(setting.dataset.tasks)), np.float32)
        self.questions = np.full(slots, "", object)

    def fetch(self, rows: Ints, indices: Ints) -> Ints:
        """The slots that hold these problems."""
        slots, index = indices if self._whole else rows, -1
        for i in (self.index[slots] != indices).nonzero()[0]:
            if indices[i] != index:  # rows that play one problem together need it made only once
                problem = read_problem(self._dataset, index := int(indices[i]))
            self._fill(int(slots[i]), index, problem)
        return slots

    @abstractmethod
    def image(self, slot: int, panel: int) -> Image:
        """Return a panel of the problem in `slot`: uint8 (channel, height, width), unpadded, not a copy."""

    def overview(self, slot: int, panel: int) -> Image:
        """Return a panel of the problem in `slot` as agents see it: shrunk to fit `OVERVIEW`."""
        return overview(self.image(slot, panel))

    @abstractmethod
    def read(self, entries: Ints, locations: Floats, out: Floats) -> None:
        """Write the glimpses at these locations; zeros for entry −1."""

    @abstractmethod
    def take(self, name: str, entries: Ints) -> Array:
        """A new array of these entries' "periphery", "peaks", or "size" within the periphery."""

    @abstractmethod
    def _hold(self, slot: int, images: list[Image]) -> None: ...

    def _fill(self, slot: int, index: int, problem: Problem) -> None:
        images = []
        for entry, image in enumerate(problem.panels, slot * self._most):
            images.append(np.ascontiguousarray(image))
            self.sizes[entry] = image.shape[1:]
        self._hold(slot, images)
        self.roles[slot] = Role.CONTEXT
        if problem.roles is not None:
            self.roles[slot, : len(problem.roles)] = problem.roles
        self.panels[slot], self.task[slot], self.label[slot] = len(images), problem.task, problem.label
        if problem.target is None:
            self.targets[slot] = 0
            self.targets[slot, problem.label] = 1
        else:
            self.targets[slot] = np.nan if self._dataset.tasks[0].kind == "numbers" else 0
            self.targets[slot, : problem.target.size] = problem.target.ravel()
        self.index[slot], self.questions[slot] = index, problem.question


class PaddedStore(Store):
    """Every panel in arrays of one shape, so that one kernel call reads all rows."""

    def __init__(self, setting: Setting, rows: int, keep: bool) -> None:
        dataset = setting.dataset
        self._makers = _views(setting)
        self._makers["retina"], self._makers["image"] = setting.sensor.prepare, np.asarray
        most, blank = dataset.shape[0], np.zeros(dataset.shape[1:], np.uint8)
        samples = {name: make(blank) for name, make in self._makers.items()}
        if samples["retina"] is blank:
            del self._makers["image"], samples["image"]
        weight = most * sum(sample.nbytes for sample in samples.values())
        keep = keep and not isinstance(getattr(dataset, "source", dataset), Lazy)
        whole = keep and dataset.size is not None and dataset.size * weight <= MEMORY
        slots = dataset.size if whole and dataset.size else rows
        super().__init__(setting, slots, whole)
        self.layers = {name: np.zeros((slots * most, *s.shape), s.dtype) for name, s in samples.items()}
        self.layers.setdefault("image", self.layers["retina"])

    def image(self, slot: int, panel: int) -> Image:
        entry = slot * self._most + panel
        height, width = self.sizes[entry]
        return self.layers["image"][entry, :, :height, :width]

    def read(self, entries: Ints, locations: Floats, out: Floats) -> None:
        self._sensor.read(self.layers["retina"], self.sizes, entries, locations, out)

    def take(self, name: str, entries: Ints) -> Array:
        return np.asarray((self.sizes if name == "size" else self.layers[name])[entries])

    def _hold(self, slot: int, images: list[Image]) -> None:
        for entry, image in enumerate(images, slot * self._most):
            for name, make in self._makers.items():
                _pad(make(image), self.layers[name][entry])


class LargeStore(Store):
    """Each row's panels at their own size, and not copied. Agents see their overviews."""

    def __init__(self, setting: Setting, rows: int, keep: bool) -> None:
        super().__init__(setting, rows, False)
        self._views, self._stepped = _views(setting), keep
        channels, height, width = setting.dataset.shape[1:]
        ragged = min(height, OVERVIEW), min(width, OVERVIEW)
        sides = ragged if setting.dataset.ragged else overview_size(height, width)
        samples = {name: make(np.zeros((channels, *sides), np.uint8)) for name, make in self._views.items()}
        samples["size"] = self.sizes[0]
        self.layers = {name: np.zeros((0, *s.shape), s.dtype) for name, s in samples.items()}
        self._held: list[list[Forms]] = [[] for _ in range(rows)]
        self._bytes = np.zeros(rows, np.int64)
        self._spare: tuple[int, list[Forms]] = -1, []  # the last slot that had no room

    def image(self, slot: int, panel: int) -> Image:
        return self._forms(slot * self._most + panel)["image"]

    def read(self, entries: Ints, locations: Floats, out: Floats) -> None:
        if len(entries) > 1:
            for i in range(len(entries)):
                self.read(entries[i : i + 1], locations[i : i + 1], out[i : i + 1])
        elif (entry := entries.item()) < 0:
            out.fill(0)
        else:
            forms = self._forms(entry)
            self._sensor.read(forms["retina"], forms["sizes"], _FIRST, locations, out)

    def take(self, name: str, entries: Ints) -> Array:
        taken = np.empty((len(entries), *self.layers[name].shape[1:]), self.layers[name].dtype)
        for entry, target in zip(entries.tolist(), taken, strict=True):
            _pad(self._forms(entry)[name], target)
        return taken

    def _hold(self, slot: int, images: list[Image]) -> None:
        self._held[slot], self._bytes[slot], self._spare = [], 0, (-1, [])
        panels = [self._prepare(image) for image in images]
        weight = sum({id(form): form.nbytes for forms in panels for form in forms.values()}.values())
        for forms in panels:  # as a batch of one, for the sensor
            forms["retina"], forms["sizes"] = forms["retina"][None], np.array([forms["image"].shape[1:]])
        if self._bytes.sum() + weight <= LARGE_MEMORY or len(self._held) == 1:
            self._held[slot], self._bytes[slot] = panels, weight
            return
        self._spare = slot, panels
        warnings.warn(
            f"The images of {len(self._held)} rows take more than {LARGE_MEMORY / 2**30:g} GiB, so some are "
            "loaded again at every step. Fewer environments at once would be faster.",
            stacklevel=1,
        )

    def _prepare(self, image: Image) -> Forms:
        forms = {"image": image, "retina": self._sensor.prepare_large(image, self._stepped)}
        forms["size"] = np.array(overview_size(*image.shape[1:]))
        if self._views:
            reduced = overview(image)
            forms |= {name: make(reduced) for name, make in self._views.items()}
        return forms

    def _forms(self, entry: int) -> Forms:
        slot, panel = divmod(entry, self._most)
        if not self._held[slot] and self._spare[0] != slot:
            self._fill(slot, index := int(self.index[slot]), read_problem(self._dataset, index))
        return (self._held[slot] or self._spare[1])[panel]


def _views(setting: Setting) -> dict[str, Callable[[Image], Array]]:
    """How to make what the agent may see of a panel."""
    views: dict[str, Callable[[Image], Array]] = {}
    if setting.periphery:
        views["periphery"] = partial(periphery.PERIPHERIES[setting.periphery], setting.saliency_model)
    if setting.actions == "peaks":
        views["peaks"] = partial(periphery.peaks, setting.saliency_model)
    return views


def _pad(made: Array, target: Array) -> None:
    if made.shape != target.shape:
        target.fill(0)
        target = target[tuple(map(slice, made.shape))]
    target[...] = made
