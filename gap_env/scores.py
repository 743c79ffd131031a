"""What an answer is worth, from 0 to 1.

Beliefs and targets are (problem, output). For a class or a choice, a belief is each answer's probability, and
a target is the score that each would earn. For numbers, both are the numbers.
"""

from dataclasses import dataclass

import numpy as np

from gap_env.arrays import Floats, Ints
from gap_env.datasets import Task


def output_count(tasks: tuple[Task, ...]) -> int:
    """Return the width of beliefs and targets for a mix of tasks: the most outputs that any has."""
    return max(task.outputs for task in tasks)


def priors(tasks: tuple[Task, ...]) -> Floats:
    """Give the belief of one who has seen nothing.

    Args:
        tasks: The dataset's.

    Returns:
        (task, output): uniform over each task's own answers, and zero beyond them or for numbers.
    """
    counts = np.array([[len(task.answers)] for task in tasks])
    return np.asarray((np.arange(output_count(tasks)) < counts) / counts.clip(1), np.float32)


def scores(tasks: tuple[Task, ...], task: Ints, beliefs: Floats, targets: Floats) -> Floats:
    """Score each problem's likeliest answer. Numbers score exp(−mean squared error / tolerance²).

    Args:
        tasks: The dataset's.
        task: Each problem's index into `tasks`.
        beliefs: The reasoner's, (problem, output).
        targets: In the same shape.

    Returns:
        A score from 0 to 1 for each problem.
    """
    if tasks[0].kind != "numbers":
        return np.asarray(targets[np.arange(len(targets)), beliefs.argmax(1)])
    tolerances = np.array([each.tolerance for each in tasks], np.float32)[task]
    return np.asarray(np.exp(-squared_errors(beliefs, targets) / tolerances**2))


def expected_scores(tasks: tuple[Task, ...], task: Ints, beliefs: Floats, targets: Floats) -> Floats:
    """Give the mean score of an answer that is drawn from each belief. Numbers score as in `scores`.

    Args:
        tasks: The dataset's.
        task: Each problem's index into `tasks`.
        beliefs: The reasoner's, (problem, output).
        targets: In the same shape.

    Returns:
        A score from 0 to 1 for each problem.
    """
    if tasks[0].kind == "numbers":
        return scores(tasks, task, beliefs, targets)
    return np.asarray((beliefs * targets).sum(1))


def true_classes(tasks: tuple[Task, ...], task: Ints, targets: Floats) -> Ints:
    """Recover each problem's class from its target.

    Args:
        tasks: The dataset's.
        task: Each problem's index into `tasks`.
        targets: (problem, output).

    Returns:
        An index into the task's answers, or −1 throughout a task of choices, of numbers or with partial
        credit.
    """
    single = (targets == 1).any(1) & ((targets != 0).sum(1) == 1)
    classed = np.array([each.kind == "class" and single[task == k].all() for k, each in enumerate(tasks)])
    return np.where(classed[task], targets.argmax(1), -1)


def balanced_accuracy(earned: Floats, task: Ints, classes: Ints) -> float:
    """Average the scores so that every class of a task weighs the same, however rare it is.

    Args:
        earned: Each problem's score.
        task: Each problem's task number.
        classes: From `true_classes`.

    Returns:
        The mean, in which tasks weigh by their number of problems.
    """
    means = [
        np.mean(
            [earned[(task == k) & (classes == c)].mean(dtype=float) for c in np.unique(classes[task == k])]
        )
        for k in np.unique(task)
    ]
    # Rounded, so that equal scores tie whichever classes they were earned in.
    return round(float(np.average(means, weights=np.unique(task, return_counts=True)[1])), 12)


def majority_baseline(task: Ints, classes: Ints) -> float | None:
    """Compute the accuracy of always giving each task's commonest class.

    Args:
        task: Each problem's task number.
        classes: From `true_classes`.

    Returns:
        The accuracy, or `None` if any problem has no class.
    """
    if (classes < 0).any():
        return None
    return sum(int(np.bincount(classes[task == k]).max()) for k in np.unique(task)) / len(task)


def class_scores(
    tasks: tuple[Task, ...], earned: Floats, task: Ints, classes: Ints
) -> dict[str, dict[str, float]]:
    """Break the scores of one task down by class.

    Args:
        tasks: The dataset's.
        earned: Each problem's score.
        task: Each problem's index into `tasks`.
        classes: From `true_classes`.

    Returns:
        Each class's `accuracy` and number of `problems`, by its name. It is empty unless all problems are of
        one task with classes.
    """
    if np.ptp(task) or (classes < 0).any():
        return {}
    counts, totals = np.bincount(classes), np.bincount(classes, earned)
    return {
        tasks[task[0]].answers[c]: {"accuracy": float(totals[c] / counts[c]), "problems": int(counts[c])}
        for c in np.flatnonzero(counts)
    }


def squared_errors(beliefs: Floats, targets: Floats) -> Floats:
    """Compute each problem's mean squared error, where the answer is numbers.

    Args:
        beliefs: The predicted numbers, (problem, output).
        targets: The true ones. A NaN is left out of the mean.

    Returns:
        An error for each problem.
    """
    return np.asarray(np.nanmean((beliefs - targets) ** 2, 1))


@dataclass(frozen=True, repr=False)
class Scores:
    """Answers to some problems, with the measures that sum them up."""

    beliefs: Floats  # (problem, output)
    targets: Floats
    task: Ints
    tasks: tuple[Task, ...]

    @property
    def scores(self) -> Floats:
        """What each problem's answer earned, from 0 to 1."""
        return scores(self.tasks, self.task, self.beliefs, self.targets)

    @property
    def accuracy(self) -> float:
        """The mean score."""
        return float(self.scores.mean(dtype=float))

    @property
    def classes(self) -> Ints:
        """Each problem's true class, or −1 in a task that has none."""
        return true_classes(self.tasks, self.task, self.targets)

    @property
    def balanced_accuracy(self) -> float:
        """The mean score, with every class of a task weighing the same however rare it is."""
        return balanced_accuracy(self.scores, self.task, self.classes)

    @property
    def majority_baseline(self) -> float | None:
        """The accuracy of always giving the commonest class, where the answer is a class."""
        return majority_baseline(self.task, self.classes)

    @property
    def by_class(self) -> dict[str, dict[str, float]]:
        """Each class's `accuracy` and number of `problems`. It is empty unless all are of one task."""
        return class_scores(self.tasks, self.scores, self.task, self.classes)

    @property
    def error(self) -> float:
        """The mean squared error, where the answer is numbers."""
        return float(squared_errors(self.beliefs, self.targets).mean(dtype=float))

    @property
    def by_task(self) -> dict[str, float]:
        """The mean score on each task, by its name."""
        each = self.scores
        return {
            self.tasks[t].name: float(each[self.task == t].mean(dtype=float)) for t in np.unique(self.task)
        }
