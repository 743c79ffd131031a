"""The settings of a reasoner's training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gap_env.agent_lookup import AgentChoice
from gap_env.config import TrainingDataConfig
from gap_env.perception.saliency import Saliency
from gap_env.perception.sensors import Sensor
from gap_env.perception.sensors.fovea import Fovea
from gap_reasoners.cores.attention import Sequences
from gap_reasoners.reasoner import NetworkReasoner

OF_THE_RUN = ("out", "seed", "resume", "device")
"""The settings that the environments of a joint run have in common."""


@dataclass(frozen=True, kw_only=True)
class ReasonerConfig(TrainingDataConfig):
    """How a reasoner is trained. Settings that are left out come from the model's preset."""

    out: str | Path
    """A new folder for the run."""
    train_size: int | None = None
    """Training problems for each task. By default all the files, or the preset's number of generated ones."""
    model: str = "relational"
    """A preset; see `gap-env list`."""
    core: str | None = None
    """Another core for the model's encoder; see `gap-env list`."""
    agent: AgentChoice | None = None
    """A name, a run folder or sb3:PATH, to train on that policy alone."""
    sensor: str | Sensor | None = None
    """What a glimpse holds; see `gap-env list`."""
    fovea: Fovea = "auto"
    """The radius in pixels beyond which the sensor reads nothing. None is no limit. auto is 0.16 of the
    longer side with the object encoder, and no limit with any other."""
    saliency: str | Saliency | None = None
    """The map of the agents that use one; see `gap-env list`. By default the dataset's usual one."""
    glimpses: int | None = None
    """Fixations on each panel."""
    clutter: int = 0
    """Distracting fragments on each panel, which never change the label."""
    steps: int | None = None
    """Gradient steps. By default the preset's, times the square root of the number of tasks."""
    batch: int | None = None
    """The batch size: problems in each step."""
    rate: float | None = None
    """The learning rate, at its highest."""
    flips: bool | None = None
    """Whether to mirror the images of a finite training set."""
    explore: float | None = None
    """The share of batches that come from the mixture agent, in episodes of any length."""
    reuse: int | None = None
    """How many times each of those batches is trained on. With fewer, training is slower and sees more."""
    entry: int | None = None
    """In joint training, how many of the ten epochs pass before this environment takes part."""
    layers: int | None = None
    """Of the core."""
    width: int | None = None
    """Of a glimpse's state, and of the ResNet's first stage."""
    pair_width: int | None = None
    """Of a pair's state."""
    depth: int | None = None
    """The encoder's residual blocks."""
    relations: tuple[str, ...] | None = None
    """What the encoder tells the core; see `gap-env list`. An engineered one needs --model engineered."""
    learned: int | None = None
    """The encoder's learned features of an object's or a glimpse's appearance."""
    channels: int | None = None
    """Of the paper's glimpse CNN."""
    inputs: Sequences | None = None
    """Which sequences the Abstractor or Transformer receives."""
    pretrained: bool | None = None
    """Whether the ResNet begins with ImageNet's weights."""
    backbone: str | None = None
    """The frozen encoder of the pretrained model: timm/NAME, or a name or folder for transformers."""
    language_model: str | None = None
    """The frozen model of the language core: a name or folder for transformers."""
    encoder_from: str | Path | NetworkReasoner | None = None
    """Begin with the encoder of this run folder, of 'shipped', or of a folder from `gap-env pretrain`."""
    core_from: str | Path | NetworkReasoner | None = None
    """Likewise for the core, which may be another environment's."""
    start: str | Path | NetworkReasoner | None = None
    """Begin with all the trained weights of this run folder, or of 'shipped', which must have the same model
    and tasks. The pre-trained object encoder is still the shipped one, or that of --encoder-from."""
    freeze: tuple[Literal["encoder", "core"], ...] = ()
    """The parts whose weights stay as they begin."""
    adapter: bool = False
    """Put a linear layer between encoder and core."""
    seed: int = 0
    """Of the first weights, the order of the problems and the agents."""
    resume: bool = False
    """Go on from the last checkpoint, if this run was interrupted."""
    device: str = "auto"
    """auto (CUDA, then MPS, then CPU), or a torch device such as cpu or cuda:1."""
