"""Free-form puzzles: the positives are one random program, and each negative changes one stroke of it."""

from collections.abc import Sequence
from math import degrees, pi, radians
from random import Random

from gap_env.datasets.bongard_logo.base import SHOWN
from gap_env.datasets.bongard_logo.splits import may_hold, split_of
from gap_env.datasets.bongard_logo.strokes import Programs, Scene, Shape, Stroke, Style, ends

_COUNTS = ["4", "2_5", "5", "3_3", "6", "3_4", "7", "3_5", "8", "4_4", "9", "4_5"]
_LINE, _ARC = Stroke(1.0), Stroke(pi / 4, pi / 2)
_RIGHT, _ACUTE = Stroke(1.0, turn=pi / 2), Stroke(1.0, turn=2 * pi / 3)
_BLOCKS: list[Shape] = [
    (_LINE,),
    (_ARC,),
    (_ARC,) * 2,
    (_ARC,) * 4,
    (_LINE, _RIGHT),
    (_LINE, _ACUTE, _ACUTE),
    (_LINE, _RIGHT, _RIGHT, _RIGHT),
]
_LEAST_EXTENT = {2: 0.5, 3: 0.85, 4: 0.95, 5: 0.95, 6: 1.15, 7: 1.35, 8: 1.55, 9: 1.75}
_TRIES = 100


class FreeForm:
    """Samples puzzles of task ff for the official `splits`.

    A concept is the number of strokes in each shape.
    """

    def __init__(self, splits: Sequence[str]) -> None:
        concepts = (tuple(counts.split("_")) for counts in _COUNTS)
        self._splits, self._concepts = splits, [each for each in concepts if may_hold(splits, "ff", each)]

    def __call__(self, number: int, random: Random) -> Programs:
        """Draw the stroke programs of puzzle `number` from `random`. Concepts take turns."""
        concept = self._concepts[number % len(self._concepts)]
        while True:
            scene = tuple(_shape(int(count), random) for count in concept)
            split = split_of("ff", concept, _identity(scene))
            if split in self._splits:
                negatives = [_changed(scene, random) for _ in range(SHOWN + 1)]
                return Programs(concept, split, [scene] * (SHOWN + 1), negatives)


def _shape(count: int, random: Random) -> Shape:
    for _ in range(_TRIES):
        shape: Shape = ()
        while len(shape) < count:
            shape += random.choice([block for block in _BLOCKS if len(shape) + len(block) <= count])
        points = ends(shape)
        axes = [point.real for point in points], [point.imag for point in points]
        if max(max(axis) - min(axis) for axis in axes) > _LEAST_EXTENT[count]:
            break
    return tuple(
        Stroke(length, sweep, turn, random.randrange(len(Style))) for length, sweep, turn, _ in shape
    )


def _identity(scene: Scene) -> str:
    return str(
        sorted([(bool(sweep), round(turn), style) for _, sweep, turn, style in each] for each in scene)
    )


def _changed(scene: Scene, random: Random) -> Scene:
    which, at = random.choice([(i, k) for i, shape in enumerate(scene) for k in range(len(shape))])
    length, sweep, turn, style = scene[which][at]
    change = random.randrange(3 if at else 2)  # a new first turn would only rotate the shape
    if change == 0:
        length, sweep, _, _ = _LINE if sweep else _ARC
    elif change == 1:
        style = (style + random.randrange(1, len(Style))) % len(Style)
    else:
        turn = radians(random.choice([new for new in range(-150, 151, 30) if abs(new - degrees(turn)) > 45]))
    shape = (*scene[which][:at], Stroke(length, sweep, turn, style), *scene[which][at + 1 :])
    return (*scene[:which], shape, *scene[which + 1 :])
