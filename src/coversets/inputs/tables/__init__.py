"""Text, tables and numbers, as people and tools save them."""
