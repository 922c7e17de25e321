"""What Python users call: running the analysis, and reading, exporting and extracting its results."""
