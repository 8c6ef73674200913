"""The link model: from any system's scores to probabilities, and from those to sets."""
