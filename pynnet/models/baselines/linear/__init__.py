"""Linear models for every family: R's lm, glm, glm.nb and polr."""
