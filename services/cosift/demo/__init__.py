"""A synthetic mixed sample, for the demo and the tests."""
