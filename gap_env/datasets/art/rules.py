"""The abstract rules of ART and CLEVR-ART. Distinct letters stand for distinct objects."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

from gap_env.datasets.base import Task, stable_seed


class Arrangement(NamedTuple):
    """A problem before it is drawn."""

    scenes: list[list[int]]
    """The objects of each panel, in reading order."""
    label: int


class Form(NamedTuple):
    """One pattern of a rule, in letters: what all panels show, then the `right` ending or a `wrong` one."""

    shown: str
    """What every panel starts with."""
    right: str
    wrong: tuple[str, ...] = ()
    """The other candidates, in order."""


@dataclass(frozen=True)
class Rule:
    """An abstract rule, such as ABA, as the `forms` that its problems can take."""

    forms: tuple[Form, ...]
    label: int | None = None
    """The class, in a task without candidates."""
    incidental_foils: bool = False
    """Whether the last letter and the candidates' order are drawn once for a problem, not part of it."""

    @cached_property
    def letters(self) -> int:
        """How many distinct objects a problem needs."""
        shown, right, wrong = self.forms[0]
        return len(set("".join((shown, right, *wrong))))

    @property
    def panels(self) -> int:
        """How many panels a problem has: one for each candidate, or one if there are none."""
        return 1 + len(self.forms[0].wrong)

    def count(self, objects: int) -> int:
        """The distinct problems that have their answer in any one place."""
        if self.incidental_foils:
            return math.perm(objects, self.letters - 1) * len(self.forms) // self.panels
        return math.perm(objects, self.letters) * len(self.forms)

    def arrange(self, rank: int, place: int, objects: list[int], seed: int) -> Arrangement:
        """Problem `rank` of `count`, with the answer in panel `place`."""
        if self.incidental_foils:
            # Each run of `panels` problems shares out the places, starting from a random one.
            rank = rank * self.panels + (place + stable_seed("place", rank, seed)) % self.panels
        rank, form = divmod(rank, len(self.forms))
        shown, right, wrong = self.forms[form]
        unused, chosen = objects.copy(), {}
        luck = stable_seed("foils", rank, form, seed) if self.incidental_foils else 0
        for letter in "ABCDE"[: self.letters - self.incidental_foils]:
            rank, pick = divmod(rank, len(unused))
            chosen[letter] = unused.pop(pick)
        if self.incidental_foils:
            luck, pick = divmod(luck, len(unused))
            chosen["ABCDE"[len(chosen)]] = unused[pick]
            orders = list(permutations(wrong))
            wrong = orders[luck % len(orders)]
        candidates = (*wrong[:place], right, *wrong[place:])
        scenes = [[chosen[letter] for letter in shown + candidate] for candidate in candidates]
        return Arrangement(scenes, place if self.label is None else self.label)


def _identity(shown: str, right: str) -> Rule:
    orders = permutations("ABCD".replace(right, ""))
    # Where C and D are only foils, swapping their names gives the same problem.
    distinct = (order for order in orders if "C" in shown or order.index("C") < order.index("D"))
    return Rule(tuple(Form(shown, right, order) for order in distinct))


def _distribution_of_three() -> Rule:
    forms = (Form(f"ABC{a}{b}", c, (a, b, "D")) for a, b, c in permutations("ABC"))
    return Rule(tuple(forms), incidental_foils=True)


RULES = {
    "sd": (Rule((Form("A", "A"),), label=0), Rule((Form("A", "B"),), label=1)),
    "rmts": (Rule((Form("AA", "BB", ("CD",)),)), Rule((Form("AB", "CD", ("EE",)),))),
    "dist3": (_distribution_of_three(),),
    "id": (_identity("ABACD", "C"), _identity("ABBCD", "D"), _identity("AAABB", "B")),
}

_CAVEATS = {
    "dist3": "The second row alone scores 50%: pick a row without repeats.",
    "id": "The second row alone scores 67%: pick a repeat.",
}


def make_task(dataset: str, name: str) -> Task:
    """Build the task `name` (sd, rmts, dist3 or id) of a dataset. All but sd are choices among panels."""
    if name == "sd":
        return Task(dataset, name, ("same", "different"))
    answers = tuple(f"candidate {k + 1}" for k in range(RULES[name][0].panels))
    return Task(dataset, name, answers, "choice", _CAVEATS.get(name, ""))
