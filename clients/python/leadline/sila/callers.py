"""Who may call. The coordinator decides: each command goes to it with its caller's token, and this server has none."""

import functools
import secrets
from pathlib import Path
from typing import Any

from sila2.features.authorizationservice import AuthorizationServiceBase, AuthorizationServiceFeature

from leadline import errors
from leadline.client import Client, connect
from leadline.credentials import TOKEN
from leadline.sila.optimiser import FEATURE

_CLIENTS = 64  # kept, one for each token


class Callers:
    def __init__(self, address: str, ca: Path | None) -> None:
        self._client = functools.lru_cache(_CLIENTS)(lambda token: connect(address, token=token, ca=ca))
        self._stranger = connect(address, token=secrets.token_hex(24), ca=ca)
        self.need_tokens = self._is_guarded()

    def client_for(self, metadata: Any) -> Client:
        if not self.need_tokens:
            return self._client("")
        if not TOKEN.fullmatch(token := metadata[AuthorizationServiceFeature["AccessToken"]].strip()):
            raise errors.Unauthenticated("the access token must be one of the coordinator's tokens")
        if not self._is_guarded():  # it has been restarted without tokens, and would let anyone in
            raise errors.Unavailable(
                "the coordinator no longer checks tokens; give it --tokens, or restart this server"
            )
        return self._client(token)

    def _is_guarded(self) -> bool:
        """Whether the coordinator refuses a token that nobody has."""
        try:
            self._stranger.campaign("")
        except errors.Unauthenticated:
            return True
        except errors.InvalidArgument, errors.NotFound:
            pass
        return False


class Authorization(AuthorizationServiceBase):  # type: ignore[misc]
    def get_calls_affected_by_AccessToken(self) -> list[Any]:
        return [FEATURE]
