"""Scoring detections against labels. Needs no torch."""
