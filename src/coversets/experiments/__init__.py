"""The generators and experiments of the two papers."""
