"""A Stable-Baselines3 policy of your own, with its own extractor.

python own_policy.py
gap-env benchmark GAP-SVRT-v0 --task 4 --glimpses 3 --agents saliency sb3:own_policy.zip
"""

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import gap_agents
import gap_env


class MapAndPath(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, features_dim=64)
        self.map = torch.nn.Linear(space["periphery"].low.size, 48)
        self.path = torch.nn.Linear(space["scanpath"].low.size, 16)

    def forward(self, observations):
        parts = self.map(observations["periphery"].flatten(1)), self.path(observations["scanpath"].flatten(1))
        return torch.cat(parts, 1).relu()


def train(env, steps, **arguments):
    envs = gap_agents.make_vec_env(env, n_envs=32, periphery="thumbnail", reward="dense", **arguments)
    settings = {"features_extractor_class": MapAndPath, "log_std_init": -1}
    return PPO("MultiInputPolicy", envs, n_steps=16, batch_size=256, policy_kwargs=settings).learn(steps)


if __name__ == "__main__":
    model = train("GAP-SVRT-v0", 2_000, task=4, glimpses=3)
    model.save("own_policy.zip")
    print(gap_env.evaluate("GAP-SVRT-v0", gap_agents.from_sb3(model), task=4, glimpses=3, size=200))
