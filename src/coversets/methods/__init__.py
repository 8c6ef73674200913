"""From pair scores to sets."""
