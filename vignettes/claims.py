# %% [markdown]
# # Claims with exposure
#
# An insurer counted claims in 64 cells, by district, engine size and driver's age. The cells have
# from 3 to 3,582 policy holders, so what matters is the rate of claims.
#
# ## The GLM
#
# The usual model is Poisson's, with the logarithm of the exposure as an offset.

# %%
import matplotlib.pyplot as plt

import pynnet as pn

cars = pn.datasets.load("insurance")
formula = "Claims ~ factor(District) + Group + Age + offset(log(Holders))"
glm = pn.linear(formula, cars, family="poisson")
print(glm.summary())

# %% [markdown]
# The rate rises with engine size and falls with age. The dispersion is about 1, so the counts vary
# no more than Poisson's would. The GLM takes the three effects to multiply. A network need not.
#
# ## The network

# %%
fit = pn.nnet(formula, cars, family="poisson", seed=1)
print(f"deviance explained: {fit.deviance_explained:.3f}, GLM {glm.deviance_explained:.3f}")
pn.effects(fit, ["Group", "Age"], at={"Holders": 100}, interval=True).plot()
plt.show()

# %% [markdown]
# These are the claims expected from 100 holders. A prediction interval also allows for the chance
# in the count itself, and is never negative.

# %%
new = {"District": [1, 4], "Group": ["<1l", ">2l"], "Age": [">35", "<25"], "Holders": [20, 500]}
print(fit.predict(new, interval="prediction"))

# %% [markdown]
# Quantile residuals are normal if the family is right, even for small counts.

# %%
pn.plot_residuals(fit)
plt.show()

# %% [markdown]
# ## Was it worth it?

# %%
print(pn.compare(fit, folds=8, repeats=3, seed=1))

# %% [markdown]
# No. On cells that it has not seen, the network does no better than the GLM, which already leaves
# only Poisson noise to explain. That is a finding: nothing suggests that the effects interact, and
# the GLM's coefficients can be reported with more confidence for it.
