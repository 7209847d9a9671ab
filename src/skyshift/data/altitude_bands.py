"""The low, medium and high bands of altitude."""

BANDS_M = (30.0, 70.0)
"""Where the medium band starts and ends, as in UAVDT."""
