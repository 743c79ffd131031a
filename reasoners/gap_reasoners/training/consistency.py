"""The consistency measure of "Take A Step Back": does a second head agree with the first?"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gap_env import Agent, Setting
from gap_reasoners.heads import NEVER, Answers
from gap_reasoners.interfaces import Tensors
from gap_reasoners.network import CHUNK, Network
from gap_reasoners.training.batches import Batches

_STEPS = 400


def consistency(network: Network, agent: Agent, training: Setting, test: Setting) -> float:
    """A new head learns on the frozen network to call each answer right or wrong, one at a time.

    Returns the F1 score of its verdicts against the first head's answers, on the test problems.
    """
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        judge = Answers(network.spec.tasks, network.width).to(network.device)
    # A head that only ranks choices has no threshold of its own.
    bar = torch.zeros(1, device=network.device, requires_grad=True)
    optimiser = torch.optim.Adam([*judge.parameters(), bar], 1e-2)
    batches = _states(network, training, agent)
    for number in np.random.default_rng(0).integers(len(batches), size=_STEPS):
        panels, problems, targets = batches[number]
        logits = judge(panels, problems) - bar
        possible = logits > NEVER / 2
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits[possible], targets[possible]).backward()
        optimiser.step()
    agreed = calls = 0
    for panels, problems, _ in _states(network, test, agent):
        verdicts = judge(panels, problems) > bar
        answers = network.head(panels, problems).argmax(1, keepdim=True)
        agreed = agreed + int(verdicts.gather(1, answers).sum())
        calls = calls + int(verdicts.sum()) + len(answers)
    return 2 * agreed / calls


@torch.no_grad()
def _states(network: Network, setting: Setting, agent: Agent) -> list[tuple[Tensor, Tensors, Tensor]]:
    batches = Batches(network, setting, agent, CHUNK, 0, False).once()
    return [(network.panels(inputs), inputs.problems, targets) for inputs, targets in batches]
