"""The state that lasts from one run to the next, in `library.sqlite`."""
