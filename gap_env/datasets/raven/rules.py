"""The four rules, on levels and on sets of slots: how to draw a matrix of values, and how to continue one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from gap_env.datasets.raven.randomness import Dice


class Kind(Enum):
    """The four ways in which an attribute can run along the rows of a matrix."""

    CONSTANT = auto()
    PROGRESSION = auto()
    ARITHMETIC = auto()
    DISTRIBUTE = auto()


class Rule(NamedTuple):
    """How one attribute runs along each row: a kind of rule, with its parameter."""

    kind: Kind
    step: int = 0
    """A progression's step, or the sign of arithmetic."""


CONSTANT, DISTRIBUTE = Rule(Kind.CONSTANT), Rule(Kind.DISTRIBUTE)
_PROGRESSIONS = [Rule(Kind.PROGRESSION, step) for step in (-2, -1, 1, 2)]
_ARITHMETIC = [Rule(Kind.ARITHMETIC, sign) for sign in (-1, 1)]
_WEIGHTED = 4 * [CONSTANT] + _PROGRESSIONS + 2 * _ARITHMETIC + 4 * [DISTRIBUTE]


class Scale(ABC):
    """The values of one attribute."""

    rules: list[Rule]
    """Those that the values can hold, each repeated as often as it is likely."""

    def __init__(self, rules: list[Rule]) -> None:
        self.rules = rules
        self._row_rules = [rule for rule in dict.fromkeys(rules) if rule != DISTRIBUTE]

    def matrix(self, rule: Rule, dice: Dice) -> list[int]:
        """Nine values, row by row."""
        if rule.kind is not Kind.DISTRIBUTE:
            return [*self._row(rule, dice), *self._row(rule, dice), *self._row(rule, dice)]
        a, b, c = self._trio(dice)
        return [a, b, c, b, c, a, c, a, b] if dice.one_in(2) else [a, b, c, c, a, b, b, c, a]

    def endings(self, values: Sequence[int]) -> set[int]:
        """Every ninth value that some rule gives to the first eight."""
        a, b, c, d, e, f, g, h = values[:8]
        endings = {
            self._third(rule, g, h)
            for rule in self._row_rules
            if self._third(rule, a, b) == c
            and self._third(rule, d, e) == f
            and (b or e or rule.kind is not Kind.ARITHMETIC)  # adding nothing twice shows no sum
        }
        if len({a, b, c}) == 3:
            endings.add({(b, c, a, c, a): b, (c, a, b, b, c): a}.get((d, e, f, g, h)))
        return {ending for ending in endings if ending is not None}

    @abstractmethod
    def _third(self, rule: Rule, first: int, second: int) -> int | None:
        """The end of the row, if the rule allows a row that starts so."""

    @abstractmethod
    def _row(self, rule: Rule, dice: Dice) -> tuple[int, int, int]: ...

    @abstractmethod
    def _trio(self, dice: Dice) -> list[int]:
        """Three values to distribute."""


class Levels(Scale):
    """A count, shape, size or colour."""

    def __init__(self, values: range, arithmetic: bool) -> None:
        self.values = values
        self._rows = {  # grouped by their first value, which is drawn first
            rule: [rows for first in values if (rows := self._rows_from(rule, first))]
            for rule in [CONSTANT, *_PROGRESSIONS, *(_ARITHMETIC if arithmetic and len(values) > 1 else [])]
        }
        super().__init__(
            [rule for rule in _WEIGHTED if (len(values) >= 3 if rule == DISTRIBUTE else self._rows.get(rule))]
        )

    def _rows_from(self, rule: Rule, first: int) -> list[tuple[int, int, int]]:
        thirds = ((second, self._third(rule, first, second)) for second in self.values)
        return [(first, second, third) for second, third in thirds if third is not None]

    def _third(self, rule: Rule, first: int, second: int) -> int | None:
        if rule.kind is Kind.ARITHMETIC:
            third = first + rule.step * second
        elif second - first == rule.step:
            third = second + rule.step
        else:
            return None
        return third if third in self.values else None

    def _row(self, rule: Rule, dice: Dice) -> tuple[int, int, int]:
        return dice.pick(dice.pick(self._rows[rule]))

    def _trio(self, dice: Dice) -> list[int]:
        return dice.sample(self.values, 3)


class Positions(Scale):
    """Sets of occupied slots, with a bit for each slot."""

    def __init__(self, slots: int) -> None:
        self.slots, self.full = slots, (1 << slots) - 1
        self.sets = [[s for s in range(1 << slots) if s.bit_count() == count] for count in range(slots + 1)]
        """By their count."""
        held = [rule for rule in _WEIGHTED if rule.kind is not Kind.PROGRESSION or 2 * abs(rule.step) < slots]
        super().__init__(held if slots > 1 else [CONSTANT])

    def _moved(self, occupied: int, step: int) -> int:
        shifted = occupied << step % self.slots
        return (shifted | shifted >> self.slots) & self.full

    def _third(self, rule: Rule, first: int, second: int) -> int | None:
        if rule.kind is Kind.ARITHMETIC:
            return (first | second if rule.step > 0 else first & ~second) or None
        return self._moved(second, rule.step) if second == self._moved(first, rule.step) else None

    def _row(self, rule: Rule, dice: Dice) -> tuple[int, int, int]:
        if rule.kind is not Kind.ARITHMETIC:
            first = dice.pick(dice.pick(self.sets[1 : self.slots - 2 * abs(rule.step) + 1]))
            return first, self._moved(first, rule.step), self._moved(first, 2 * rule.step)
        operands = self.sets[1 if rule.step > 0 else (self.slots + 1) // 2 : -1]
        first = dice.pick(dice.pick(operands))
        while True:
            second = dice.pick(dice.pick(operands))
            third = self._third(rule, first, second)
            if third and (rule.step < 0 or third != first):
                return first, second, third

    def _trio(self, dice: Dice) -> list[int]:
        return dice.sample(dice.pick(self.sets[1:-1]), 3)


levels, positions = cache(Levels), cache(Positions)
