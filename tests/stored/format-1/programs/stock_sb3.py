"""Train a stock Stable-Baselines3 policy on the batched environment, and score it."""

from stable_baselines3 import PPO

import gap_env
from gap_agents.learned.agent import PolicyAgent
from gap_agents.sb3 import make_vec_env

envs = make_vec_env("GAP-SVRT-v0", n_envs=64, task=4, glimpses=3, reward="dense")
model = PPO("MultiInputPolicy", envs, n_steps=16, batch_size=256, policy_kwargs={"log_std_init": -1}, seed=0)
model.learn(4_000)

setting = gap_env.make_setting("GAP-SVRT-v0", task=4, glimpses=3, split="test", size=200)
print(f"Accuracy {gap_env.evaluate(setting, PolicyAgent(model.policy)).accuracy:.1%}")
