"""The official VQA accuracy, with its normalisation of answers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from gap_env.arrays import Floats

_MARKS = ';/[]"{}()=+\\_-><@`,?!'
_NUMBERS = "zero one two three four five six seven eight nine ten"
_CONTRACTIONS = """
    ain't aren't can't could've couldn't couldn't've didn't doesn't don't hadn't hadn't've hasn't haven't
    he'd he'd've he's how'd how'll how's isn't it'd it'd've it'll ma'am mightn't mightn't've might've mustn't
    must've needn't not've o'clock oughtn't 'ow's'at shan't she'd've should've shouldn't shouldn't've
    somebody'd somebody'd've somebody'll somebody's someone'd someone'd've someone'll someone's something'd
    something'd've something'll that's there'd there'd've there're there's they'd they'd've they'll they're
    they've 'twas wasn't we'd've we've weren't what'll what're what's what've when's where'd where's where've
    who'd who'd've who'll who's who've why'll why're why's won't would've wouldn't wouldn't've y'all y'all'll
    y'all'd've you'd you'd've you'll you're you've
"""
_SPELLINGS = {
    word[:place] + word[place + 1 :]: word
    for word in _CONTRACTIONS.split()
    for place, letter in enumerate(word)
    if letter == "'"
} | {word: str(number) for number, word in [*enumerate(_NUMBERS.split()), (0, "none")]}


def trimmed(answer: str) -> str:
    """Return an answer with tabs and newlines as spaces, and without white space at its ends."""
    return answer.replace("\n", " ").replace("\t", " ").strip()


@lru_cache(maxsize=2**14)
def normalised(answer: str) -> str:
    """Normalise an answer as the official VQA evaluation does.

    Args:
        answer: As a person or a model wrote it.

    Returns:
        The answer in lower case, without punctuation or articles, with the numbers up to ten as digits, and
        with the apostrophes of contractions restored.
    """
    text = trimmed(answer)
    thousands = re.search(r"\d,\d", text)
    marks = {
        ord(mark): "" if thousands or f"{mark} " in text or f" {mark}" in text else " "
        for mark in _MARKS
        if mark in text
    }
    words = re.sub(r"\.(?!\d)", "", text.translate(marks)).lower().split()
    return " ".join(_SPELLINGS.get(word, word) for word in words if word not in ("a", "an", "the"))


class Scorer:
    """Scores a fixed list of predictions against any question's human answers.

    Args:
        predictions: The answers that a model chooses among.
    """

    def __init__(self, predictions: Sequence[str]) -> None:
        self._count = len(predictions)
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._loose: dict[str, list[int]] = defaultdict(list)
        for place, prediction in enumerate(predictions):
            self._exact[trimmed(prediction)].append(place)
            self._loose[normalised(prediction)].append(place)

    def __call__(self, humans: Sequence[str]) -> Floats:
        """Score every prediction on one question.

        Args:
            humans: The answer of each person who was asked, usually ten.

        Returns:
            The `accuracy` of each prediction, in their order.
        """
        tally, places = Counter(map(trimmed, humans)), self._exact
        if len(tally) > 1:  # the official code leaves unanimous answers as they are
            tally, places = Counter(map(normalised, humans)), self._loose
        scores = np.zeros(self._count, np.float32)
        for answer, matches in tally.items():
            # Each human is left out in turn, and those who gave this answer then leave one match fewer.
            thirds = matches * min(matches - 1, 3) + (len(humans) - matches) * min(matches, 3)
            scores[places.get(answer, [])] = thirds / (3 * len(humans))
        return scores


def accuracy(prediction: str, humans: Sequence[str]) -> float:
    """Compute the official VQA accuracy of one answer.

    Args:
        prediction: The model's answer.
        humans: The answer of each person who was asked, usually ten.

    Returns:
        min(matches / 3, 1), averaged over the ways to leave one person out.
    """
    return float(Scorer([prediction])(humans)[0])


def commonest(answers: Iterable[str], most: int) -> list[str]:
    """Choose a vocabulary of the most frequent answers. Those that normalise alike count together.

    Args:
        answers: All the human answers, with their repeats.
        most: The greatest size of the vocabulary.

    Returns:
        The answers, most frequent first. Each has its commonest spelling, since a question whose human
        answers are unanimous is scored without normalising.
    """
    totals, spellings = Counter[str](), dict[str, str]()
    for answer, count in sorted(Counter(answers).items(), key=lambda pair: (-pair[1], pair[0])):
        totals[spellings.setdefault(normalised(answer), trimmed(answer))] += count
    return [answer for answer, _ in totals.most_common(most)]
