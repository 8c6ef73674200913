"""Measures of rankings and sets against known works."""
