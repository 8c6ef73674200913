"""From a matrix, embeddings or lists to each song's nearest others."""
