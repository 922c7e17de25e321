"""Reading, packing and writing sequence files."""
