"""The libraries that run an exported network, one file each. None needs torch."""
