# %% [markdown]
# # Classifying vowels, without fooling ourselves
#
# Fifteen speakers each said eleven vowels, and each vowel was measured six times on nine
# acoustic features. We want to recognise the vowels of someone new.

# %%
from matplotlib import pyplot

import pynnet as pn

vowel = pn.datasets.load("vowel")
formula = "vowel ~ . - speaker"

# %% [markdown]
# ## A random split
#
# The usual first step is to hold out a third of the rows. On them, a network looks far better
# than a multinomial model.

# %%
train, test = pn.split(vowel, 1 / 3, stratify="vowel", seed=1)
linear = pn.multinom(formula, train, decay=0.01)
network = pn.nnet(formula, train, size=20, decay=0.01, standardize=True, restarts=2, seed=1)
for fit in linear, network:
    print(f"{fit.name}: accuracy {pn.confusion(fit, test).accuracy:.2f}")

# %% [markdown]
# ## A split by speaker
#
# But nearly every test row has near-copies in the training set: the same person saying the same
# word. Keeping each speaker on one side asks the question that we care about, and most of the
# network's lead disappears. It had learnt the speakers.

# %%
train, test = pn.split(vowel, 1 / 3, groups="speaker", seed=1)
linear, network = linear.update(data=train), network.update(data=train)
for fit in linear, network:
    print(f"{fit.name}: accuracy {pn.confusion(fit, test).accuracy:.2f}")

# %% [markdown]
# The network still beats chance by a wide margin, and its mistakes cluster on similar
# vowels. Its probabilities, though, are much too confident for new speakers.

# %%
matrix = pn.confusion(network, test)
print(matrix.baselines.round(3), matrix.pairs.head(), sep="\n")
matrix.plot()
pn.calibration(network, test).plot()

# %% [markdown]
# ## Say it once
#
# Name the groups in the fit, and folds, resamples and standard errors all respect them. Tuning
# on unseen speakers then asks for much more decay.

# %%
tuning = pn.tune(
    formula, vowel, size=[5, 10], decay=[0.01, 0.3, 1, 3], groups="speaker", folds=5, seed=1
)
print(tuning)

# %% [markdown]
# ## A model to read
#
# For inference, a multinomial model has coefficients with standard errors. Here are three
# neighbouring vowels against the first two features, with errors clustered by speaker.

# %%
near = vowel[vowel["vowel"].isin(["hid", "hId", "hEd"])]
model = pn.multinom("vowel ~ x1 + x2", near, groups="speaker", reference="hid")
print(model.summary())
pn.effects(model, ("x1", "x2")).plot()
pyplot.show()
