"""Readers for the files and objects that users bring."""
