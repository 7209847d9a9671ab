"""Adaptation ideas, each a component of the one training loop."""
