"""From two songs' features to a score."""
