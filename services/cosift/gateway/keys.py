"""Who a key belongs to, and the secrets that the gateway makes for itself."""

import base64
import hashlib
import hmac
import secrets
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from cosift.core.errors import UsageError
from cosift.core.files import whole_file
from cosift.gateway.settings import Settings
from cosift.worker.logs import log

DEFAULT_CLIENT = "default"


@dataclass(frozen=True)
class Caller:
    name: str
    is_worker: bool = False


def _stored_secret(path: Path) -> str:
    if not path.exists():
        with whole_file(path) as unfinished:
            unfinished.touch(0o600)
            unfinished.write_text(secrets.token_urlsafe(32) + "\n")
    if len(secret := path.read_text().strip()) < 16:
        raise UsageError(f"{path}: holds no key of 16 or more characters; delete it to have one made")
    return secret


def _given_or_stored(key: SecretStr | None, variable: str, path: Path) -> str:
    if key:
        return key.get_secret_value()
    secret = _stored_secret(path)
    log.info(f"{variable} is not set, so the key is the one in {path}")
    return secret


def _digest(key: str) -> bytes:
    """Keys are looked up by digest, so the time that it takes tells nothing of them."""
    return hashlib.sha256(key.encode()).digest()


class Keys:
    def __init__(self, settings: Settings) -> None:
        self._master = _stored_secret(settings.state_dir / "signing.key").encode()
        self._keys = {Caller(name): key.get_secret_value() for name, key in settings.client_keys.items()}
        if settings.api_key or not settings.client_keys:
            path = settings.state_dir / "api.key"
            self._keys[Caller(DEFAULT_CLIENT)] = _given_or_stored(settings.api_key, "COSIFT_API_KEY", path)
        if settings.broker_url:
            path = settings.data_dir / "worker.key"
            self._keys[Caller("worker", True)] = _given_or_stored(settings.worker_key, "COSIFT_WORKER_KEY", path)
        self._callers = {_digest(key): caller for caller, key in self._keys.items()}
        if len(self._callers) < len(self._keys):
            raise UsageError("each client, and the workers, must have a key of their own")

    def caller(self, key: str) -> Caller | None:
        return self._callers.get(_digest(key))

    def _derive(self, purpose: str) -> bytes:
        return hmac.digest(self._master, purpose.encode(), "sha256")

    def webhook_key(self, client: str) -> bytes:
        return self._derive(f"webhook {client}")

    def webhook_secret(self, client: str) -> str:
        return "whsec_" + base64.b64encode(self.webhook_key(client)).decode()

    def link_key(self, client: str) -> bytes | None:
        """It changes with the client's key, so replacing that key ends the client's links."""
        key = self._keys.get(Caller(client))
        return self._derive(f"link {client} {key}") if key else None
