import torch

from gap_reasoners.training.muon import Muon


def test_it_takes_the_steps_of_torchs_muon():
    torch.manual_seed(0)
    start = [torch.randn(shape) for shape in ((8, 24), (24, 8), (16, 40))]
    ours, theirs = ([torch.nn.Parameter(weight.clone()) for weight in start] for _ in range(2))
    optimisers = Muon(ours, 0.5), torch.optim.Muon(theirs, weight_decay=0.5, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        for first, second in zip(ours, theirs, strict=True):
            first.grad = torch.randn_like(first)
            second.grad = first.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    for before, first, second in zip(start, ours, theirs, strict=True):
        assert (first - second).norm() < 0.03 * (second - before).norm()
