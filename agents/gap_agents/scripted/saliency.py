"""The policy of "Mind the GAP"."""

from dataclasses import dataclass, field

from gap_env import Planner
from gap_env.arrays import Floats, Image
from gap_env.perception.saliency import ErrorNeurons, Saliency
from gap_env.perception.saliency_model import SaliencyModel, make_saliency
from gap_env.perception.scanpath import Inhibition


@dataclass
class SaliencyAgent(Planner):
    """Fixate the most salient pixel, inhibit around it, and repeat.

    Args:
        saliency: A function from an image to a map. By default error neurons.
        inhibition: What a fixation does to the saliency around it.
    """

    saliency: Saliency = field(default_factory=ErrorNeurons)
    inhibition: Inhibition = field(default_factory=Inhibition)
    periphery = "full"

    def __post_init__(self) -> None:
        self.saliency = self.required_saliency = make_saliency(self.saliency)

    def plan(self, image: Image, glimpses: int) -> Floats:
        return SaliencyModel(self.saliency, self.inhibition).fixations(image, glimpses)[0]
