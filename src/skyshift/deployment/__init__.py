"""Export, quantisation and profiling."""
