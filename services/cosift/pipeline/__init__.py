"""The stage graph, the run folder and the local runner."""
