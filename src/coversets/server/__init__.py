"""`serve`: one library's page and JSON API, for this computer alone."""
