"""Networks of any depth, trained in mini-batches."""
