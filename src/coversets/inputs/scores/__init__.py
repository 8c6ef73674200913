"""Other systems' output: matrices, neighbour lists and embeddings."""
