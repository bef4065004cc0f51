# %% [markdown]
# # Deeper networks
#
# `mlp` trains networks with several layers, in mini-batches. We ask one to tell 40 kinds of noisy
# sine wave apart, given 400 points of a wave that starts at a random phase. No straight boundary
# can do this, since every class averages to zero.

# %%
import numpy as np
import pandas as pd
from matplotlib import pyplot

import pynnet as pn

rng = np.random.default_rng(1)
kind = rng.integers(0, 40, (1500, 1))
period = (2 * kind + 1) / 4
times = np.arange(400) + rng.random((1500, 400)) + rng.uniform(0, 2 * np.pi, (1500, 1)) * period
waves = (np.sin(times / period) + rng.uniform(-1 / 16, 1 / 16, times.shape)) * (0.5 + kind / 80)
x, y = waves[:1000], kind[:1000, 0]
test = waves[1000:], kind[1000:, 0]

_, panel = pyplot.subplots(figsize=(8, 2.5), layout="constrained")
for row in range(3):
    panel.plot(x[row], label=f"class {y[row]}")
panel.set(xlabel="Time", ylabel="Signal")
panel.legend(loc="upper left", bbox_to_anchor=(1, 1))

# %% [markdown]
# ## Learning curves
#
# The classes are numbers, so `output="softmax"` says that they are not a quantity. Two layers of
# 50 units pass 90% on new waves within 20 epochs, where guessing gets one in 40.

# %%
fit = pn.mlp(x, y, hidden=(50, 50), output="softmax", epochs=20, validation=test, seed=1)
print(fit.summary())
pn.plot_history(fit)

# %% [markdown]
# ## What the first layer learnt
#
# Each row of these images is one unit's weights over time. They start as noise. After a hundred
# epochs they have stripes: each unit has become a detector for a few frequencies.

# %%
_, panels = pyplot.subplots(1, 2, figsize=(11, 3.5), layout="constrained")
for panel, stage in zip(panels, (fit.snapshot(0), fit.train(80)), strict=True):
    pn.plot_weights(stage, units=range(20), ax=panel)
    panel.set_title(f"Epoch {stage.epoch}")

# %% [markdown]
# ## Dropout and early stopping
#
# A wide network on the 330 days of ozone data soon learns the noise: its validation loss turns
# upwards while its training loss keeps falling. Dropout silences a random half of the hidden
# units for each training row, which holds the two curves closer together.

# %%
ozone = pn.datasets.load("ozone")
wide = pn.mlp("O3 ~ .", ozone, hidden=(100, 100), epochs=300, validation=0.3, seed=1)
dropped = wide.update(dropout=0.5)
_, panels = pyplot.subplots(2, 2, figsize=(9, 6), layout="constrained")
for row, stage in zip(panels, (wide, dropped), strict=True):
    pn.plot_history(stage, ax=row)
    row[0].set_title(f"dropout={stage.recipe.dropout:g}")

# %% [markdown]
# Or simply stop when the validation loss does, and keep the best epoch.

# %%
stopped = wide.update(patience=20)
for name, stage in {"300 epochs": wide, "dropout": dropped, "stopped early": stopped}.items():
    print(f"{name}: validation loss {stage.history['validation_loss'][stage.epoch]:.1f}")

# %% [markdown]
# ## Embeddings
#
# `embed` learns a short vector for each word. In these made-up reviews, the rating depends on a
# few words among many. The network is never told which, yet their vectors end up on opposite
# sides, with the filler between them.

# %%
worth = {"superb": 2, "good": 1, "dull": -1, "awful": -2}
words = [*worth, "the", "film", "plot", "actor", "scene", "was", "and", "quite"]
tokens = rng.choice(words, (2000, 6))
rating = [5 + sum(worth.get(word, 0) for word in row) + rng.normal() for row in tokens]
reviews = pd.DataFrame({"rating": rating, "text": [" ".join(row) for row in tokens]})

reader = pn.mlp("rating ~ embed(text, dim=2)", reviews, hidden=8, epochs=30, seed=1)
vectors = reader.embeddings("text")
print(vectors.sort_values(0).round(2))
print(reader.predict({"text": ["the film was superb and good", "quite dull and quite awful plot"]}))
pyplot.show()
