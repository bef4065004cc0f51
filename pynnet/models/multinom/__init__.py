"""The multinomial log-linear model."""
