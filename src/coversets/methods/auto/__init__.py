"""The default method: surprise, then a link model, then linkage on its probabilities."""
