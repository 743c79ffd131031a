"""Questions about two rows of solids. A scene is built for its question, so answers are equally likely."""

from collections.abc import Callable, Sequence
from itertools import product
from random import Random
from typing import NamedTuple

from gap_env.datasets.clevr_art.objects import COLOURS, SHAPES

_VALUES = {"colour": tuple(COLOURS), "shape": SHAPES}
_LOOKS = tuple(product(COLOURS, SHAPES))
_COUNTS = range(4)
"""Four like objects would be a single scene, and so lie in one split only."""
_SIDES = {"left of": (0, -1), "right of": (0, 1), "behind": (-1, 0), "in front of": (1, 0)}

ANSWERS = ("no", "yes", *map(str, _COUNTS), *COLOURS, *SHAPES)

Look = tuple[str, str]
"""A colour and a shape."""
Scene = dict[str, list[str]]
"""Each object's colour and shape, from left to right and the back row first."""


class Draft(NamedTuple):
    """A generated question, with its answer and the scene that it is about."""

    question: str
    answer: str
    scene: Scene


def _scene(random: Random, count: int) -> Scene:
    return {attribute: random.choices(values, k=count) for attribute, values in _VALUES.items()}


def _other(random: Random, attribute: str, value: str) -> str:
    return random.choice([each for each in _VALUES[attribute] if each != value])


def _single_out(random: Random, scene: Scene, attribute: str, slots: Sequence[int]) -> str:
    """Give these objects a value that no other has, and return the noun for one of them."""
    value = random.choice(_VALUES[attribute])
    scene[attribute] = [
        value if slot in slots else _other(random, attribute, value) for slot in range(len(scene[attribute]))
    ]
    return f"{value} object" if attribute == "colour" else value


def _attribute(asked: str, given: str) -> Callable[[Random, int], Draft]:
    def draft(random: Random, count: int) -> Draft:
        scene, slot = _scene(random, count), random.randrange(count)
        noun = _single_out(random, scene, given, [slot])
        return Draft(f"What {asked} is the {noun}?", scene[asked][slot], scene)

    return draft


def _among(random: Random, count: int, objects: list[Look], absent: Look) -> Scene:
    """These objects in any places, and others that are not of one colour and shape."""
    rest = random.choices([look for look in _LOOKS if look != absent], k=count - len(objects))
    looks = random.sample(objects + rest, count)
    return {attribute: [look[k] for look in looks] for k, attribute in enumerate(_VALUES)}


def _count(random: Random, count: int) -> Draft:
    """Of a colour, of a shape, or, half the time, of both at once."""
    number = random.choice(_COUNTS)
    if random.random() < 0.5:
        look = random.choice(_LOOKS)
        scene, noun = _among(random, count, [look] * number, look), " ".join(look)
    else:
        scene = _scene(random, count)
        noun = _single_out(random, scene, random.choice(list(_VALUES)), random.sample(range(count), number))
    return Draft(f"How many {noun}s are there?", str(number), scene)


def _existence(random: Random, count: int) -> Draft:
    """Draft a yes-or-no question. Half the scenes hold the colour and the shape whatever the answer."""
    (colour, shape), present = random.choice(_LOOKS), random.random() < 0.5
    colours, shapes = (colour, _other(random, "colour", colour)), (shape, _other(random, "shape", shape))
    swapped = [*zip(colours, shapes if present else shapes[::-1], strict=True)]
    # With only those, a learner would have no partial cue to start from.
    objects = swapped if random.random() < 0.5 else [(colour, shape)] * present
    scene = _among(random, count, objects, (colour, shape))
    return Draft(f"Is there a {colour} {shape}?", "yes" if present else "no", scene)


def _relation(random: Random, count: int) -> Draft:
    scene, side, columns = _scene(random, count), random.choice(list(_SIDES)), count // 2
    down, across = _SIDES[side]
    row = random.choice([row for row in range(2) if row + down in range(2)])
    column = random.choice([column for column in range(columns) if column + across in range(columns)])
    given, asked = random.choices(list(_VALUES), k=2)
    noun = _single_out(random, scene, given, [row * columns + column])
    answer = scene[asked][(row + down) * columns + column + across]
    return Draft(f"What {asked} is the object directly {side} the {noun}?", answer, scene)


KINDS: dict[str, Callable[[Random, int], Draft]] = {
    "colour": _attribute("colour", "shape"),
    "shape": _attribute("shape", "colour"),
    "count": _count,
    "existence": _existence,
    "relation": _relation,
}
"""Each drafts a question about so many objects."""
