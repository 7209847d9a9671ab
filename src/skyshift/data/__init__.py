"""Labels, imagery and telemetry. Needs no torch."""
