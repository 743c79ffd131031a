"""Tracks: what one attribute of one component does over the nine panels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache

from gap_env.datasets.raven.configurations import ANGLES, SHAPES, Component
from gap_env.datasets.raven.randomness import Dice
from gap_env.datasets.raven.rules import CONSTANT, Kind, Levels, Rule, levels, positions

Track = Sequence[Sequence[int]]
"""For each panel, a value for each object. Tracks of looks have one for every object that could be there."""

_TRIES = 200


class Attribute(ABC):
    """Draws tracks under one kind of rule. The first eight panels of each leave no doubt about the ninth."""

    def __init__(self, rules: Sequence[Rule], kind: Kind, dice: Dice) -> None:
        self._rules, self._dice = [rule for rule in rules if rule.kind is kind], dice

    def track(self) -> Track:
        """Draw a track with any last panel, trying until one succeeds."""
        while (track := self.find(lambda _: True)) is None:
            pass
        return track

    def find(self, wanted: Callable[[Sequence[int]], bool]) -> Track | None:
        """Draw a track whose last panel satisfies `wanted`, or return `None` after `_TRIES` attempts."""
        for _ in range(_TRIES):
            if track := self._attempt(self._dice.pick(self._rules), wanted):
                return track
        return None

    @abstractmethod
    def _attempt(self, rule: Rule, wanted: Callable[[Sequence[int]], bool]) -> Track | None: ...


class Layout(Attribute):
    """Which slots hold objects. The rule is on their number or on their positions."""

    def __init__(self, slots: int, dice: Dice) -> None:
        self.slots, self._positions = slots, positions(slots)
        self._counts = levels(range(1, slots + 1), True)
        on_number = [rule for rule in self._counts.rules if rule != CONSTANT]
        choice = dice.pick(range(len(on_number) + len(self._positions.rules)))
        self.counted = choice < len(on_number)
        """Whether the rule is on the number, which leaves positions random."""
        kind = (on_number + self._positions.rules)[choice].kind
        self.lasting = not self.counted and kind is not Kind.ARITHMETIC
        """Whether a row shows the same objects three times."""
        super().__init__(on_number if self.counted else self._positions.rules, kind, dice)

    def _attempt(self, rule: Rule, wanted: Callable[[Sequence[int]], bool]) -> Track | None:
        if self.slots == 1:
            return [(0,)] * 9
        if self.counted:
            counts = self._counts.matrix(rule, self._dice)
            sets = [self._dice.pick(self._positions.sets[count]) for count in counts]
        else:
            sets = self._positions.matrix(rule, self._dice)
            counts = [occupied.bit_count() for occupied in sets]
        if not wanted(_members(sets[8])):
            return None
        by_number, by_position = self._counts.endings(counts), self._positions.endings(sets)
        if self.counted:
            clear = by_number == {counts[8]} and not by_position
        else:
            # A union of disjoint sets is a sum too, and then any set of the right size would do.
            steady = counts[0] == counts[1] == counts[2] and counts[3] == counts[4] == counts[5]
            clear = by_position == {sets[8]} and (steady or not by_number)
        if not clear:
            return None
        if not self.lasting:
            return [_members(occupied) for occupied in sets]
        if rule.kind is Kind.DISTRIBUTE:  # any object may go to any slot
            return [self._dice.sample(_members(occupied), counts[0]) for occupied in sets]
        # Objects keep their order as they move, so that each keeps its looks.
        return [
            [(slot + column * rule.step) % self.slots for slot in _members(first)]
            for first in sets[::3]
            for column in range(3)
        ]


class Look(Attribute):
    """Shape, size, colour or angle."""

    def __init__(self, scale: Levels, kind: Kind, layout: Layout, uniform: bool, dice: Dice) -> None:
        super().__init__(scale.rules, kind, dice)
        self._scale, self._objects = scale, layout.slots
        self._mixed = kind is Kind.CONSTANT and not uniform
        self._noise = self._mixed and not layout.lasting
        self.changeable = not self._noise and len(scale.values) > 1

    def _attempt(self, rule: Rule, wanted: Callable[[Sequence[int]], bool]) -> Track | None:
        scale, dice = self._scale, self._dice
        if self._noise:
            panels = [dice.picks(scale.values, self._objects) for _ in range(9)]
            # The first object is in every panel. If it follows no rule, no rule can appear by chance.
            return None if scale.endings([panel[0] for panel in panels]) else panels
        if self._mixed:
            a, b, c = (dice.picks(scale.values, self._objects) for _ in range(3))
            return [a, a, a, b, b, b, c, c, c] if wanted(c) else None
        values = scale.matrix(rule, dice)
        if wanted([values[8]] * self._objects) and scale.endings(values) == {values[8]}:
            return [[value] * self._objects for value in values]
        return None


def draw_attributes(component: Component, dice: Dice) -> tuple[Layout, list[Look]]:
    """Draw a component's kinds of rule: for its layout, and for shape, size, colour and angle."""
    layout, uniform = Layout(len(component.slots), dice), dice.one_in(4)
    scales = [levels(SHAPES, False), levels(component.sizes, True), levels(component.colours, True)]
    looks = [Look(scale, dice.pick(scale.rules).kind, layout, uniform, dice) for scale in scales]
    angle = Look(levels(ANGLES, False), Kind.CONSTANT, layout, uniform, dice)
    angle.changeable = False
    return layout, [*looks, angle]


@cache
def _members(occupied: int) -> tuple[int, ...]:
    return tuple(slot for slot in range(occupied.bit_length()) if occupied >> slot & 1)
