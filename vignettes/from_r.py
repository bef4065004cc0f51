# %% [markdown]
# # Coming from R
#
# One session, twice. Each step shows the R code with what R 4.2 prints, and then the same in
# Python. The formula goes in quotes, dots in names become underscores, and functions of a fit
# are mostly methods.
#
# ```r
# library(nnet)
# set.seed(1)
# fit <- nnet(Species ~ ., iris, size = 2, decay = 0.01, maxit = 500, trace = FALSE)
# fit$value
# # 10.18781
# ```
#
# `seed` starts R's own generator and `method="r"` replays R's search, so the numbers are R's.

# %%
from matplotlib import pyplot

import pynnet as pn

iris = pn.datasets.load("iris")
fit = pn.nnet("Species ~ .", iris, size=2, decay=0.01, maxit=500, method="r", seed=1)
print(fit.summary())

# %% [markdown]
# ## Predictions
#
# ```r
# round(predict(fit, iris[c(1, 51, 101), ]), 3)
# #     setosa versicolor virginica
# # 1    0.996      0.004     0.000
# # 51   0.002      0.996     0.002
# # 101  0.000      0.002     0.998
# table(iris$Species, predict(fit, type = "class"))
# ```
#
# Python counts rows from 0.

# %%
print(fit.predict(iris.iloc[[0, 50, 100]]).round(3))
print(pn.confusion(fit).table)

# %% [markdown]
# ## The best of many starts
#
# ```r
# set.seed(1)
# fits <- replicate(20, update(fit), simplify = FALSE)
# min(sapply(fits, `[[`, "value"))
# # 9.919653
# ```

# %%
best = fit.update(restarts=20)
print(f"{best.value:.5f}")

# %% [markdown]
# ## Multinomial models
#
# ```r
# housing <- MASS::housing
# full <- multinom(Sat ~ Infl + Type + Cont, housing, weights = Freq)
# AIC(full)
# # 3498.084
# anova(update(full, . ~ Infl), full)
# # LR stat. 72.42239 on 8 df
# ```
#
# The summary starts as R's does, and adds the z and p values that R leaves to you.

# %%
housing = pn.datasets.load("housing")
full = pn.multinom("Sat ~ Infl + Type + Cont", housing, weights="Freq")
print(full.summary())
print(pn.anova(full.update(". ~ Infl"), full))

# %% [markdown]
# ## What takes a loop in R
#
# Effect curves with bootstrap bands mean building a grid, refitting a thousand times and
# collecting quantiles. Here they are one line.

# %%
pn.effects(pn.bootstrap(best, seed=1), ["Petal.Length", "Petal.Width"]).plot()
pyplot.show()

# %% [markdown]
# ## Taking a fit back
#
# `pn.to_r(best, "fit.rds")` writes a file for R's `predict(readRDS("fit.rds"), iris)`, and
# `pn.from_r` reads one that R saved. The manual's page on differences from R lists the rest.
