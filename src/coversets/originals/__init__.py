"""Each set's likely original."""
