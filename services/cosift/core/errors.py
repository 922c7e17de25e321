"""Faults that the user can mend. Any other exception is a bug and keeps its traceback."""


class CosiftError(Exception):
    """Bad data or a failed stage. The message names the file, the place and the cause."""


class UsageError(CosiftError):
    """Options that are wrong whatever the data."""


def quoted(text: str, limit: int = 80) -> str:
    """Users' text, made safe and short enough for a one-line message."""
    return repr(text if len(text) <= limit else text[:limit] + "...")
