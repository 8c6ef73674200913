"""`library.sqlite`: the work that later runs and searches reuse."""
