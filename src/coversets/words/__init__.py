"""The sung words: hearing them, reading lyrics, and finding the phrases that songs share."""
