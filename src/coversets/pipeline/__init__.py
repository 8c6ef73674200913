"""What each command does: the only code that joins the steps."""
