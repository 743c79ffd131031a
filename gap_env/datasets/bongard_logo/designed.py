"""Puzzles about the library's shapes: basic ones ask which shapes, and abstract ones what they are like."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from random import Random

from gap_env.datasets.base import stable_seed
from gap_env.datasets.bongard_logo.base import SHOWN
from gap_env.datasets.bongard_logo.library import Design
from gap_env.datasets.bongard_logo.splits import may_hold, split_of
from gap_env.datasets.bongard_logo.strokes import Programs, Scene, Style
from gap_env.errors import InputError

_LONE = 627 / 3_520
"""The share of one-shape concepts among the release's basic puzzles outside the test split."""
_LEAST = 10
"""Shapes that must fit a concept, and that must break each of its parts."""
_TRIES = 10_000
_TOO_FEW = "The shape tables have too few shapes for this split of task {}. Use the complete tables."


class Basic:
    """Samples bd puzzles for the official `splits`. A concept is one or two shapes of the `library`."""

    def __init__(self, library: Sequence[Design], splits: Sequence[str]) -> None:
        self._splits = splits
        self._families: dict[str, list[Design]] = defaultdict(list)
        for design in library:
            self._families[design.family].append(design)
        self._designs = [design for design in library if len(self._families[design.family]) > 1]

    def __call__(self, number: int, random: Random) -> Programs:
        """Draw a puzzle from `random`.

        Each negative swaps a shape for one of its family. `number` is unused.
        """
        count = 1 if random.random() < _LONE and "test_bd" not in self._splits else 2
        for _ in range(_TRIES if self._designs else 0):
            designs = random.sample(self._designs, count)
            concept = tuple(design.name for design in designs)
            split = split_of("bd", concept, str(sorted(concept)))
            if split in self._splits:
                negatives = [self._replaced(designs, part, random) for part in _broken_parts(count, random)]
                positives = [designs] * (SHOWN + 1)
                return Programs(concept, split, _styled(positives, random), _styled(negatives, random))
        raise InputError(_TOO_FEW.format("bd"))

    def _replaced(self, designs: list[Design], part: int, random: Random) -> list[Design]:
        old = designs[part]
        new = random.choice([design for design in self._families[old.family] if design is not old])
        return [*designs[:part], new, *designs[part + 1 :]]


class Abstract:
    """Samples hd puzzles for the official `splits`. A concept is one or two attributes of shapes."""

    def __init__(self, library: Sequence[Design], splits: Sequence[str]) -> None:
        self._splits, self._groups = splits, concepts(library)
        # In a scrambled order, so that the start of a split is typical of it.
        ordered = sorted(self._groups, key=lambda concept: stable_seed(*concept))
        self._concepts = [concept for concept in ordered if may_hold(splits, "hd", concept)]
        if not self._concepts:
            raise InputError(_TOO_FEW.format("hd"))

    def __call__(self, number: int, random: Random) -> Programs:
        """Draw puzzle `number` from `random`. Concepts take turns, and each negative lacks one attribute."""
        concept = self._concepts[number % len(self._concepts)]
        fitting, *breaking = self._groups[concept]
        while True:
            positives = random.sample(fitting, SHOWN + 1)
            split = split_of("hd", concept, str(sorted(design.name for design in positives)))
            if split in self._splits:
                break
        pools = [random.sample(group, SHOWN + 1) for group in breaking]
        negatives = [pools[part].pop() for part in _broken_parts(len(concept), random)]
        sides = ([[design] for design in side] for side in (positives, negatives))
        return Programs(concept, split, *(_styled(side, random, _styles(concept)) for side in sides))


def concepts(library: Sequence[Design]) -> dict[tuple[str, ...], list[list[Design]]]:
    """For each abstract concept, the shapes that fit it, and then for each part those that lack it alone."""
    names, found = list(library[0].attributes), {}
    candidates: list[tuple[str, ...]] = [*combinations(names, 1), *combinations(names, 2)]
    having = {
        (name, value): {i for i, design in enumerate(library) if design.attributes[name] == value}
        for name in names
        for value in (0, 1)
    }
    for concept in candidates:
        groups = [
            set.intersection(*(having[name, int(name != lacking)] for name in concept))
            for lacking in ("", *concept)
        ]
        if min(map(len, groups)) >= _LEAST:
            found[concept] = [[library[i] for i in sorted(group)] for group in groups]
    return found


def _broken_parts(parts: int, random: Random) -> list[int]:
    """Choose the part that each negative lacks. The six examples lack all parts equally often."""
    return [*random.sample(range(parts), SHOWN, counts=[SHOWN // parts] * parts), random.randrange(parts)]


def _styles(concept: Sequence[str]) -> list[Style]:
    """Return the stroke styles, without those whose small shapes would themselves fit the concept."""
    forms = {"exist_triangle": Style.TRIANGLE, "exist_quadrangle": Style.SQUARE}
    banned = [forms[name] for name in concept if name in forms]
    if "exist_regular" in concept and not banned:
        return [Style.NORMAL, Style.ZIGZAG]
    return [style for style in Style if style not in banned]


def _styled(
    images: list[list[Design]], random: Random, styles: Sequence[Style] = tuple(Style)
) -> list[Scene]:
    return [tuple(design.styled(random, styles) for design in designs) for designs in images]
