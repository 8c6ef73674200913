"""One thin module per command. `main` turns errors into messages."""
