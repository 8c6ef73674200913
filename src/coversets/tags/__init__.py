"""What titles and other tags say about which songs are one."""
