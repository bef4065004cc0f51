# %% [markdown]
# # Ozone in Los Angeles
#
# How does ozone depend on the weather? Julian Faraway asks this of a small neural network in
# *Extending the Linear Model with R*. We first repeat his analysis, with the numbers that R gives
# after `set.seed(2019)`. Then we let pynnet choose the search, and ask how sure the result is
# and whether a network was needed at all.

# %%
from matplotlib import pyplot

import pynnet as pn

ozone = pn.datasets.load("ozone")
three = "O3 ~ temp + ibh + ibt"
as_in_r = {"linout": True, "method": "r", "seed": 2019}
print(ozone[["O3", "temp", "ibh", "ibt"]].describe().round(1))

# %% [markdown]
# ## A first try fails
#
# The inversion base height, `ibh`, runs to 5000. Multiplied by R's starting weights, it drives
# both hidden units to 0 or 1, where they have no slope to follow. The RSS of 21099 is that of
# the mean. R says nothing; pynnet warns.

# %%
raw = pn.nnet(three, ozone, size=2, **as_in_r)
print(f"RSS {raw.rss:.2f}, against {raw.null_rss:.2f} for the mean")

# %% [markdown]
# ## Scale, and start a hundred times
#
# On z-scores the search gets going, but where it ends depends on where it starts. The best of
# 100 starts has a criterion of 89.08 and an R² of 0.729.

# %%
best = pn.nnet(three, ozone, size=2, standardize=True, restarts=100, **as_in_r)
print(best.summary())
pn.plot_restarts(best)

# %% [markdown]
# The first hidden unit has modest weights. The second has weights up to 63 on standardized
# inputs, so it is a switch. Each curve below varies one input and holds the others at their
# means, and each has a jump that no meteorologist would believe.

# %%
pn.effects(best).plot()

# %% [markdown]
# ## Weight decay
#
# A small penalty on the squared weights costs little (the RSS goes from 89.08 to 91.84 on this
# scale) and turns the jumps into slopes.

# %%
decayed = best.update(decay=0.001)
print(f"value {decayed.value:.5f}, RSS {decayed.rss / ozone.O3.var():.5f}")
pn.effects(decayed).plot()

# %% [markdown]
# ## All nine predictors
#
# A 9-4-1 network reaches an R² of 0.853. With 45 free weights for 330 days, much of that is
# flattery: its errors on these days are about 3.1, and half as large again on days held out.

# %%
large = pn.nnet("O3 ~ .", ozone, size=4, standardize=True, restarts=100, **as_in_r)
print(f"value {large.value:.5f}, R-squared {large.r_squared:.5f}")
print(pn.cross_validate(large.update(restarts=10), seed=1))

# %% [markdown]
# ## What comes out by default
#
# Without `method="r"`, the search works in scaled coordinates, makes ten starts and runs them to
# convergence. The model and criterion are the same, and raw data need no preparation.

# %%
fit = pn.nnet("O3 ~ temp + ibh", ozone, size=2, decay=0.001, linout=True, seed=1)
print(fit.summary())

# %% [markdown]
# The summary names a unit that has become a step, and the cross-validated R² is well below the
# fitted one. Decay is better chosen than guessed: leave it out, and `size` too.

# %%
plain = pn.nnet(three, ozone, seed=1)
print(plain.summary())
pn.plot_network(plain)

# %% [markdown]
# ## How sure is it?
#
# One set of 1,000 refits gives bands for the curves, intervals for the average slopes, and an
# interval for a new day's ozone. Temperature matters beyond doubt. The other two move so
# closely with it, and with each other, that their own effects are hard to isolate. For the
# same reason the curves are accumulated local effects: holding the others at their means would
# ask about a hot day with a cool inversion, which never happens.

# %%
boot = pn.bootstrap(plain, seed=1)
pn.effects(boot, kind="ale").plot()
print(pn.slopes(boot))
print(boot.predict({"temp": [80], "ibh": [1000], "ibt": [250]}, interval="prediction"))

# %% [markdown]
# ## Was the network worth it?
#
# `compare` fits a linear and an additive model to the same rows, and scores all of them on the
# same folds, choosing the decay afresh in each. The network clearly beats the straight line. Its
# gap to the additive model is within the noise, and that model is easier to explain.

# %%
comparison = pn.compare(plain, seed=1)
print(comparison)
comparison.plot_effects(kind="ale")

# %% [markdown]
# ## All nine predictors, the Bayesian way
#
# The 9-4-1 network overfitted because one set of 45 weights had to be chosen. `bnn` averages
# over all the sets that suit the data, and learns how much each variable may matter. Its
# leave-one-out R² is close to its fitted one. It also finds that ozone varies far more on some
# days than on others.

# %%
post = pn.bnn("O3 ~ .", ozone, seed=1)
print(post.summary())
pn.plot_relevance(post)

# %% [markdown]
# The season and the pressure gradient, which the first three variables left out, both act through
# a curve. The bands come from the draws, with no refits.

# %%
pn.effects(post, ["doy", "dpg", "ibt"], kind="ale", interval=True).plot()
pyplot.show()
