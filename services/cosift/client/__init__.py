"""A typed client of the REST API."""

from cosift.client.rest import Client
from cosift.client.transport import ApiError

__all__ = ["ApiError", "Client"]
