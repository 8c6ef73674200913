"""Training of the shipped weights. Nothing here is installed."""
