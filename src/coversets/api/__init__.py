"""The public calls, which join the steps."""
