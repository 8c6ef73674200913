"""The data types and small rules that every layer shares."""
