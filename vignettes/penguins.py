# %% [markdown]
# # From regression to a network
#
# A linear regression is a network with no hidden units. We predict a penguin's body mass from
# its bill and flipper, first that way, and then see what hidden units add.

# %%
from matplotlib import pyplot

import pynnet as pn

penguins = pn.datasets.load("penguins").dropna()
formula = "body_mass_g ~ bill_length_mm + bill_depth_mm + flipper_length_mm"

# %% [markdown]
# ## No hidden units
#
# With `size=0` and `skip=True` the inputs go straight to the output. The bias is the intercept,
# −6445.476, and the weights are the least-squares slopes: 3.29286, 17.83639 and 50.76213 grams
# per millimetre.

# %%
line = pn.nnet(formula, penguins, size=0, skip=True, seed=1)
print(line.coef().round(5))
print(f"R-squared {line.r_squared:.3f} on {line.nobs} penguins")
pn.plot_residuals(line)

# %% [markdown]
# The residuals curve: the line is too low at both ends, and too high in the middle.
#
# ## Two hidden units
#
# Each hidden unit is a logistic curve along some direction in the inputs, and the output adds
# them up. Decay keeps the curves gentle, and `standardize=True` makes it treat grams and
# millimetres alike.

# %%
network = pn.nnet(formula, penguins, size=2, decay=0.1, standardize=True, seed=1)
print(network.summary())
pn.plot_network(network)

# %% [markdown]
# The weights say little by themselves. Average slopes are on the regression's own scale, and a
# surface shows what a straight line cannot: the effect of one measurement depends on another.

# %%
print(pn.slopes(pn.bootstrap(network, seed=1)))
pn.effects(network, ("flipper_length_mm", "bill_depth_mm")).plot()

# %% [markdown]
# ## Does it predict better?
#
# It beats the line by more than two standard errors.

# %%
print(pn.compare(network, seed=1))

# %% [markdown]
# Why? These are three species, and males are heavier than females. The network has been
# recovering those groups from the measurements. Given species and sex, a linear model does about
# as well as any, and better than the network did without them. A network that wins is often a
# hint that a variable is missing.

# %%
informed = pn.compare(network.update(". ~ . + species + sex"), seed=1)
print(informed)
informed.plot()
pyplot.show()
