"""Inputs with a file per song."""
