"""R's nnet for Python."""
