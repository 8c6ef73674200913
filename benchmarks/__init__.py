"""Speed and accuracy, beside peers in the same run. Nothing here is installed."""
