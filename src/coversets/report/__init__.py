"""The report page, and what it shows."""
