"""A reasoner's answers for new images."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gap_env import Agent, InputError, Setting, environment_id, load_dataset, make_setting
from gap_env.agent_lookup import AgentChoice
from gap_env.config import chosen_agent
from gap_env.datasets import env_of
from gap_env.datasets.appearance import Appearance
from gap_env.datasets.base import select_tasks
from gap_env.datasets.folder.dataset import TASK
from gap_env.datasets.folder.unlabelled import Unlabelled
from gap_env.datasets.images import write_image
from gap_env.messages import progress_bar
from gap_env.outputs import expand_path, report_write_errors, require_unused
from gap_env.perception.sensors.fovea import Fovea
from gap_env.reasoner import SHIPPED, beliefs_of
from gap_env.rendering import scanpath_sheet
from gap_env.rollout import play_out
from gap_reasoners.architectures import Objects
from gap_reasoners.encoders.objects.background import measure_background_fraction
from gap_reasoners.reasoner import NetworkReasoner
from gap_reasoners.storage.loading import load_reasoner

PICTURE = 768
"""The side of a scanpath's picture, in pixels."""
_MIN_DRAWING_BACKGROUND, _MIN_SCENE_BACKGROUND = 0.7, 0.45
"""The fraction of an image that must be plain, for a reasoner of drawings and for one of shaded scenes."""
_FOLDER = environment_id(TASK.dataset)


@dataclass(frozen=True, kw_only=True)
class PredictionConfig:
    """Which images are answered for, and how."""

    run: str | Path | NetworkReasoner
    """A reasoner's run folder, or 'shipped'."""
    images: tuple[Path, ...]
    """Image files, or folders of them."""
    out: str | Path | None = None
    """A new folder, for a picture of each scanpath."""
    env: str | None = None
    """Which of a run's environments answers, if it has several. By default its first: SVRT for 'shipped'."""
    task: int | str | None = None
    """Which of the run's tasks to answer, if it has several."""
    question: str = ""
    """For a run that was trained on questions."""
    agent: AgentChoice | None = None
    """A name, a run folder, or sb3:PATH. By default the one that the run records."""
    glimpses: int | None = None
    """Fixations on each image. By default the run's."""
    fovea: Fovea = None
    """The radius in pixels beyond which the sensor reads nothing, or auto for the run's. By default there is
    no limit, unless the run takes only its own fovea."""
    seed: int | None = None
    """For an agent that draws at random. By default 0."""
    device: str = "auto"
    """auto (CUDA, then MPS, then CPU), or a torch device such as cpu or cuda:1."""


@dataclass(frozen=True)
class Prediction:
    """The answer for one image.

    Args:
        file: The image.
        answer: The likeliest answer's name.
        probability: The reasoner's, of that answer.
        probabilities: That of every answer, by its name.
        scanpath: The locations (x, y) that were fixated.
        picture: The file that shows the scanpath, if `out` was given.
    """

    file: str
    answer: str
    probability: float
    probabilities: dict[str, float]
    scanpath: list[list[float]]
    picture: str | None = None


def predict(
    run: str | Path | NetworkReasoner, images: str | Path | Sequence[str | Path], **settings: Any
) -> list[Prediction]:
    """Answer for new images, which are converted to the run's channels, polarity and size.

    Args:
        run: A reasoner, its run folder, or "shipped".
        images: An image file or a folder of them, or several.
        **settings: The flags of `gap-env predict`, which are the fields of `PredictionConfig`.

    Returns:
        A prediction for each file. `pandas.DataFrame` takes the list.

    Example:
        >>> gap_reasoners.predict("shipped", "drawing.png", task=1)[0].answer
    """
    paths = tuple(map(Path, [images] if isinstance(images, str | Path) else images))
    config = PredictionConfig(run=run, images=paths, **settings)
    if config.out:
        require_unused(Path(config.out))
    if isinstance(run, str | Path):
        run = load_reasoner(run, config.env or (None if run == SHIPPED else _FOLDER), config.device)
    data = _problems(config, run)
    fovea = "auto" if config.fovea is None and not run.takes_any_fovea else config.fovea
    setting = make_setting(data, glimpses=config.glimpses, reasoner=run, device=config.device, fovea=fovea)
    if isinstance(run.network.spec.encoder, Objects):
        _check_backgrounds(data, run)
    with progress_bar(transient=True) as bar:
        agent = chosen_agent(setting, config.agent, config.seed)[1]
        files = bar.track(data.files, description="Answering")
        return [_answer(setting, agent, index, file, config.out) for index, file in enumerate(files)]


def _check_backgrounds(data: Unlabelled, reasoner: NetworkReasoner) -> None:
    """Raise `InputError` for an image without the plain background that `reasoner` was trained on."""
    if reasoner.data_options.get("ground") == "any":  # its own training images may have had none
        return
    min_fraction = _MIN_DRAWING_BACKGROUND if data.inverted else _MIN_SCENE_BACKGROUND
    for file in data.files:
        if (fraction := measure_background_fraction(data.read_original(file))) < min_fraction:
            raise InputError(
                f"The reasoner ({reasoner.name}) is for separate objects on a plain background, and only "
                f"{fraction:.0%} of {file} is such a background. For photographs, train a reasoner with "
                f"`gap-env train {_FOLDER} --data DIRECTORY --out RUN`."
            )


def _answer(setting: Setting, agent: Agent, index: int, file: Path, out: str | Path | None) -> Prediction:
    episodes, answers = play_out(setting, agent, np.array([index])), setting.dataset.tasks[0].answers
    beliefs, picture = beliefs_of(setting.reasoner, episodes.sequence(episodes.rows))[0], None
    if out:
        picture = expand_path(out) / f"{index:04}-{file.stem[:60]}.png"  # two folders can hold the same name
        with report_write_errors(picture):
            write_image(picture, scanpath_sheet(episodes, PICTURE).transpose(2, 0, 1))
    return Prediction(
        str(file),
        answers[beliefs.argmax()],
        float(beliefs.max()),
        dict(zip(answers, beliefs.tolist(), strict=True)),
        episodes.where[0, episodes.taken[0]].tolist(),
        str(picture) if picture else None,
    )


def _problems(config: PredictionConfig, reasoner: NetworkReasoner) -> Unlabelled:
    spec = reasoner.network.spec
    env, tasks = environment_id(spec.dataset), spec.tasks
    if config.env and env_of(config.env) != env:
        raise InputError(f"{reasoner.name} was trained for {env}, not for {config.env}.")
    if spec.panels > 1:
        raise InputError(f"A problem of {env} has several panels, and predict answers for single images.")
    if spec.asks != bool(config.question):
        raise InputError(f"The reasoner for {env} {'needs a' if spec.asks else 'takes no'} --question.")
    task, *others = tasks if config.task is None else select_tasks(config.task, tasks, {})
    if others:
        raise InputError(f"Choose one task with --task: {', '.join(each.name for each in tasks)}.")
    if env == _FOLDER:
        return Unlabelled(config.images, task, Appearance.from_options(reasoner.data_options))
    return Unlabelled(config.images, task, Appearance.of(load_dataset(env, size=1)), config.question)
