"""Components of an assembly."""
