"""Requests to a gateway: faults become CosiftErrors, and those that may pass are tried again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, TypeVar

import httpx
from pydantic import ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

from cosift.core.errors import CosiftError, UsageError, quoted
from cosift.protocol.jobs import Problem

_Result = TypeVar("_Result")
_PASSING = (429, 502, 503, 504)


class ApiError(CosiftError):
    """The server's refusal."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(f"the server answered {problem.status} {problem.title}: {problem.detail}")
        self.problem, self.status = problem, problem.status


class Unreachable(CosiftError):
    """No answer came, or only part of one."""


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, Unreachable) or (isinstance(error, ApiError) and error.status in _PASSING)


def _problem(response: httpx.Response) -> Problem:
    try:
        return Problem.model_validate_json(response.read())
    except ValidationError:
        return Problem(title=response.reason_phrase, status=response.status_code, detail=quoted(response.text))


class Transport:
    def __init__(self, server: str, key: str, patience: float) -> None:
        """`patience` is how many seconds to keep trying while the server is away or busy."""
        if not (key.isascii() and key.isprintable() and key.strip()):
            raise UsageError("the key must be printable ASCII text")
        try:
            url = httpx.URL(server)
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise UsageError(f"{quoted(server)}: not a server's address, such as http://127.0.0.1:8000")
        self.patience = patience
        self.http = httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {key.strip()}"}, timeout=httpx.Timeout(120, connect=10)
        )

    def patiently(self, attempt: Callable[[], _Result], headway: Callable[[], int] = lambda: 0) -> _Result:
        """A transfer may run for hours before it breaks, so patience counts from the first fault at each `headway`."""
        first_fault: dict[int, float] = {}

        def is_time_to_give_up(_: RetryCallState) -> bool:
            now = monotonic()
            return now - first_fault.setdefault(headway(), now) >= self.patience

        wait = wait_exponential(0.2, max=5)
        return Retrying(retry=retry_if_exception(_may_pass), wait=wait, stop=is_time_to_give_up, reraise=True)(attempt)

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self.http.stream(method, path, **options) as response:
                if not response.is_success:
                    raise ApiError(_problem(response))
                yield response
        except httpx.TransportError as error:
            raise Unreachable(f"{self.http.base_url}: no answer: {error or type(error).__name__}") from error

    def once(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self.stream(method, path, **options) as response:
            response.read()
            return response

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        return self.patiently(lambda: self.once(method, path, **options))
