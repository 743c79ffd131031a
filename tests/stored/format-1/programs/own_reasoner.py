"""A reasoner of your own: two shapes are the same if the glimpses at their centres are alike."""

import numpy as np

import gap_env
from gap_agents import CentresAgent


class Matcher:
    def believe(self, sequence):
        first, second = (sequence.what[:, 0, t, ..., :14].reshape(len(sequence.what), -1) for t in (0, 1))
        cosine = (first * second).sum(1) / (
            np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1) + 1e-9
        )
        same = 1 / (1 + np.exp(50 * (0.9 - cosine)))
        return np.stack([1 - same, same], 1)


# `gym.make("GAP-SVRT-v0", reasoner=Matcher(), glimpses=2)` takes it too.
setting = gap_env.make_setting("GAP-SVRT-v0", reasoner=Matcher(), glimpses=2, split="test", size=200)
print(f"Accuracy {gap_env.evaluate(setting, CentresAgent()).accuracy:.1%}")
