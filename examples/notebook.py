"""From a dataset object to a table and a figure. Each `# %%` begins a cell."""

# %%
from own_dataset import Discs

import gap_env
import gap_reasoners

reasoner = gap_reasoners.train(Discs("train"), val=Discs("val", 200), steps=100, out="runs/discs")

# %%
result = gap_env.evaluate(Discs("test", 500), "saliency", reasoner=reasoner)
frame = result.to_frame()
print(frame.groupby("label_name").score.mean())

# %%
result.plot(frame.sort_values("score").index[:4]).savefig("scanpaths.png")
