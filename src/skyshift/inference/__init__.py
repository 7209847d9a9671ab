"""From a predictor and pixels to detections. Needs no torch."""
