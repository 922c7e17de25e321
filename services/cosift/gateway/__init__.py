"""The REST API, and the only keeper of job state."""
