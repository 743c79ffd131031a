"""What belongs to a dataset's tasks: the cue that says what is asked, and the head that answers."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gap_env import Role, Task
from gap_env.scores import output_count
from gap_env.words import VOCABULARY, WORDS
from gap_reasoners.interfaces import CUE, Tensors
from gap_reasoners.layers import masked_mean, mlp

NEVER = -1e4
"""The logit of an answer that a problem doesn't have."""


class Cue(nn.Module):
    """Embeds what is asked: which of several `tasks` it is and, if the dataset `asks`, the question."""

    def __init__(self, tasks: int, asks: bool) -> None:
        super().__init__()
        self.tasks = nn.Embedding(tasks, CUE) if tasks > 1 else None
        if self.tasks:
            nn.init.normal_(self.tasks.weight, std=0.3)
        self.question = Question() if asks else None

    def forward(self, problems: Tensors) -> Tensor | None:
        """Return the sum of the task's and question's embeddings, (problem, CUE), or `None` with neither."""
        cues = [part(problems[key]) for part, key in ((self.tasks, "task"), (self.question, "words")) if part]
        return sum(cues[1:], cues[0]) if cues else None


class Question(nn.Module):
    """The mean of a network's view of each word, in its place and beside the one before."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(VOCABULARY, CUE // 2, padding_idx=0)
        self.places = nn.Parameter(torch.randn(WORDS, CUE // 2) * 0.3)
        self.read = mlp(CUE, 2 * CUE, CUE)

    def forward(self, words: Tensor) -> Tensor:
        """Embed word numbers (problem, WORDS), padded with zeros, as (problem, CUE)."""
        embedded = self.words(words)
        return 4 * masked_mean(
            self.read(torch.cat([embedded + self.places, embedded.roll(1, 1)], -1)), words > 0
        )


class Answers(nn.Module):
    """Logits (problem, answer), from a linear layer for each task.

    A choice scores each candidate. A class is read from the candidates or, with none, from all the panels.
    """

    def __init__(self, tasks: tuple[Task, ...], width: int) -> None:
        super().__init__()
        self._tasks, answers = tasks, output_count(tasks)
        self.weights = nn.Parameter(torch.randn(len(tasks), width, answers) * 0.3 / width**0.5)
        self.biases = nn.Parameter(torch.zeros(len(tasks), answers))

    def forward(self, panels: Tensor, problems: Tensors) -> Tensor:
        """Map the core's `panels` (problem, panel, width) to logits. An absent answer gets `NEVER`."""
        task, seen, candidates = problems["task"], problems["seen"], problems["roles"] == Role.CANDIDATE
        tasks, answers = self._tasks, torch.arange(self.biases.shape[1], device=task.device)
        read = masked_mean(panels, seen & (candidates | ~candidates.any(1, keepdim=True)))
        weights = self.weights[task] if len(tasks) > 1 else self.weights
        logits = (read[:, None] @ weights)[:, 0] + self.biases[task]
        if any(each.kind == "choice" for each in tasks):
            picks = candidates[..., None] & (candidates.cumsum(1)[..., None] - 1 == answers)
            merits = (panels @ weights[..., :1]) * seen[..., None]
            choices = (merits * picks).sum(1).masked_fill(~picks.any(1), NEVER)
            chosen = task.new_tensor([each.kind == "choice" for each in tasks])[task, None] > 0
            logits = torch.where(chosen, choices, logits)
        return logits.masked_fill(
            answers >= task.new_tensor([each.outputs for each in tasks])[task, None], NEVER
        )

    def believe(self, logits: Tensor) -> Tensor:
        """Turn logits (problem, answer) into probabilities."""
        return logits.softmax(1)

    def loss(self, logits: Tensor, targets: Tensor, smoothing: float, binary: bool = False) -> Tensor:
        """Compute the cross-entropy with the answers that score.

        Args:
            logits: (problem, answer).
            targets: Each answer's score, of the same shape.
            smoothing: The share of the target that is spread over all the answers that a problem has.
            binary: Take each logit as a yes or no of its own, and not all as one softmax. The right answer
                weighs as much as a problem's wrong ones together.

        Returns:
            The mean loss.
        """
        possible, targets = (logits > NEVER / 2).float(), functional.normalize(targets, 1)
        smooth = targets * (1 - smoothing) + functional.normalize(possible, 1) * smoothing
        if not binary:
            return functional.cross_entropy(logits, smooth)
        wrong = possible.sum(1, keepdim=True) - 1
        losses = functional.binary_cross_entropy_with_logits(
            logits, smooth, possible, reduction="sum", pos_weight=wrong
        )
        return losses / possible.sum()


class Numbers(nn.Module):
    """Numbers (problem, output), from a linear layer for each task on the mean of the panels."""

    def __init__(self, tasks: tuple[Task, ...], width: int) -> None:
        super().__init__()
        self._outputs, self._tolerance = output_count(tasks), min(task.tolerance for task in tasks)
        self._build(len(tasks), width)

    def _build(self, tasks: int, width: int) -> None:
        self.read: nn.Module = nn.Linear(width, tasks * self._outputs)

    def forward(self, panels: Tensor, problems: Tensors) -> Tensor:
        """Map the core's `panels` (problem, panel, width) to the numbers of each problem's own task."""
        numbers: Tensor = self.read(masked_mean(panels, problems["seen"])).unflatten(1, (-1, self._outputs))
        return self._tolerance * numbers[torch.arange(len(numbers), device=numbers.device), problems["task"]]

    def believe(self, numbers: Tensor) -> Tensor:
        """Return the numbers as they are, since they are the belief."""
        return numbers

    def loss(self, numbers: Tensor, targets: Tensor, smoothing: float, binary: bool = False) -> Tensor:
        """Return the mean squared error in units of the tolerance, without NaN targets.

        `smoothing` and `binary` are unused.
        """
        known = targets.isfinite()
        errors = (numbers - targets.nan_to_num()) * known / self._tolerance
        return (errors.square().sum(1) / known.sum(1)).mean()


class Tracks(Numbers):
    """Numbers (problem, output) that are the locations (track, time, 2) of moving objects.

    Each panel gives each track a point and a few traits. A location is a weighted sum of its track's points,
    plus an offset. One network sets both for every track, so what is learned of one object holds for all.
    """

    TRAITS = 6

    def __init__(self, tasks: tuple[Task, ...], width: int, panels: int) -> None:
        self._tracks, self._panels = max(task.tracks for task in tasks), panels
        super().__init__(tasks, width)

    def _build(self, tasks: int, width: int) -> None:
        times, hidden = -(-self._outputs // (2 * self._tracks)), 2 * width
        self.points = nn.Linear(width, self._tracks * (2 + self.TRAITS))
        self.own = mlp(self._panels * (2 + self.TRAITS), hidden, hidden)
        self.tasks = nn.Parameter(torch.randn(tasks, 1, hidden) * 0.3)
        self.read = mlp(2 * hidden, hidden, times * (self._panels + 2))

    def forward(self, panels: Tensor, problems: Tensors) -> Tensor:
        """Map the core's `panels` (problem, panel, width) to locations (problem, track × time × 2)."""
        points = self.points(panels) * problems["seen"][..., None]
        points = points.unflatten(2, (self._tracks, -1)).transpose(1, 2)  # (problem, track, panel, trait)
        own = (self.own(points.flatten(2)) + self.tasks[problems["task"]]).relu()
        read = self.read(torch.cat([own, own.mean(1, keepdim=True).expand_as(own)], -1))
        read = read.unflatten(2, (-1, panels.shape[1] + 2)) / 4  # (problem, track, time, panel + 2)
        numbers: Tensor = (read[..., 2:] + 1 / panels.shape[1]) @ points[..., :2] + read[..., :2]
        return numbers.flatten(1)[:, : self._outputs]


def make_head(tasks: tuple[Task, ...], width: int, panels: int) -> Answers | Numbers:
    """The head for the kind of answer that these tasks declare."""
    if tasks[0].kind != "numbers":
        return Answers(tasks, width)
    return Tracks(tasks, width, panels) if all(task.tracks for task in tasks) else Numbers(tasks, width)
