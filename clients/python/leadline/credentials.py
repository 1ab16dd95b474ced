"""What a caller presents and whom it trusts. Clients and a coordinator's calls to other services share it."""

import ipaddress
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

import grpc

from leadline.defaults import CA_VARIABLE, TOKEN_FILE_VARIABLE, TOKEN_VARIABLE
from leadline.errors import InvalidArgument

Metadata = tuple[tuple[str, str], ...]

TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{1,1000}")  # the characters of RFC 6750


class Credentials:
    """What is not given comes from the environment. No error quotes a token, or a path that may be one."""

    def __init__(self, token: str | None = None, ca: str | os.PathLike[str] | None = None) -> None:
        self._token = os.environ.get(TOKEN_VARIABLE, "") if token is None else token
        self._file = os.environ.get(TOKEN_FILE_VARIABLE, "") if token is None and not self._token else ""
        ca = os.environ.get(CA_VARIABLE) if ca is None else ca
        self._roots = read_secret(ca, "ca") if ca else None
        if self._roots is not None and b"-----BEGIN CERTIFICATE-----" not in self._roots:
            raise InvalidArgument("has no certificate; give a PEM file, such as ca.crt", field="ca")
        self._has_token = bool(self.metadata() or self._file)

    def metadata(self) -> Metadata:
        """A token's file is read each time, so that it can be rotated."""
        token = read_secret(self._file, TOKEN_FILE_VARIABLE).decode(errors="replace") if self._file else self._token
        if not isinstance(token, str) or ((token := token.strip()) and not TOKEN.fullmatch(token)):
            raise InvalidArgument("must be one word of letters, digits and ._~+/=-", field="token")
        return bearer(token)

    def channel(self, address: str, target: str, options: Sequence[tuple[str, object]]) -> grpc.Channel:
        """With TLS if there is a CA, or if a token would leave this machine: then the usual public CAs are trusted."""
        if self._roots or (self._has_token and not is_this_machine(address)):
            return grpc.secure_channel(target, grpc.ssl_channel_credentials(self._roots), options)
        return grpc.insecure_channel(target, options)


def bearer(token: str) -> Metadata:
    return (("authorization", f"Bearer {token}"),) if token else ()


def read_secret(path: str | os.PathLike[str], field: str) -> bytes:
    try:
        return Path(path).expanduser().read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as failure:
        raise InvalidArgument(f"cannot be read ({failure.strerror}); give the path of a file", field=field) from None


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_this_machine(address: str) -> bool:
    """Of an address to call. A call to 0.0.0.0 stays here, though a server that listens on it is open to all."""
    host = urlsplit(f"//{address}").hostname or ""
    return is_loopback(host) or host in ("0.0.0.0", "::")
