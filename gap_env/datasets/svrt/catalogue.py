"""What each SVRT task asks."""

from gap_env.datasets.base import Task

SHAPE = (1, 1, 128, 128)

_ANSWERS = {  # label 0, label 1
    1: ("different", "identical"),
    2: ("far from the outline", "next to the outline"),
    3: ("three touch, one apart", "two touching pairs"),
    4: ("outside", "inside"),
    5: ("all different", "two identical pairs"),
    6: ("unequal separations", "equal separations"),
    7: ("three pairs", "two triplets"),
    8: ("outside, or different", "a scaled copy inside"),
    9: ("big one in the middle", "big one at an end"),
    10: ("no square", "a square"),
    11: ("apart", "touching"),
    12: ("small and big are close", "the small ones are close"),
    13: ("different offsets", "the same offset"),
    14: ("not in line", "in line"),
    15: ("all different", "all identical"),
    16: ("plain copies", "mirror images"),
    17: ("odd one off-centre", "odd one at the centre"),
    18: ("not symmetric", "symmetric"),
    19: ("different", "same up to scale"),
    20: ("different", "mirror images"),
    21: ("different", "same up to scale and turn"),
    22: ("all different", "all identical"),
    23: ("on the same side", "one inside, one outside"),
}
_CAVEATS = {
    6: "The original layout leaks the label: only label 1 has ink near the right and bottom edges, "
    "which alone scores about 72%.",
    8: "Nesting alone scores about 93%, without comparing shapes.",
}
TASKS = tuple(Task("SVRT", str(n), answers, caveat=_CAVEATS.get(n, "")) for n, answers in _ANSWERS.items())

_SAME_DIFFERENT = [1, 5, 6, 7, 13, 16, 17, 19, 20, 21, 22]
FAMILIES = {"sd": _SAME_DIFFERENT, "sr": [n for n in _ANSWERS if n not in _SAME_DIFFERENT]}
