"""R's network with one hidden layer."""
