"""`leadline secrets`: everything that a deployment must keep secret, made afresh."""

import os
import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import trustme
from cryptography import x509

from leadline.errors import AlreadyExists, FailedPrecondition, InvalidArgument, quoted

_VALID = timedelta(days=820)  # Apple's systems refuse a certificate that lasts more than 825


def write(folder: Path, names: Sequence[str]) -> list[str]:
    """Gives the names of the new files. Files that belong together are written or kept together."""
    read, write, service, password = (secrets.token_hex(24) for _ in range(4))
    groups = [
        _certificates(names),
        {"tokens": f"read {read}\nwrite {write}\n", "read-token": read, "write-token": write},
        {"service-tokens": f"write {service}\n", "service-token": service},
        {"database-password": password},
    ]
    try:
        missing = {name: text for group in groups if not _exists(folder, list(group)) for name, text in group.items()}
        if "tls.crt" not in missing:
            _require_names(folder / "tls.crt", groups[0]["tls.crt"])
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, text in missing.items():
            with open(folder / name, "x", opener=partial(os.open, mode=0o600)) as file:
                file.write(text)
    except OSError as failure:
        raise FailedPrecondition(f"cannot write in {folder} ({failure.strerror}); choose another folder") from None
    return list(missing)


def _exists(folder: Path, group: list[str]) -> bool:
    found = [name for name in group if (folder / name).exists()]
    if found and found != group:
        raise AlreadyExists(f"{folder} has only some of {', '.join(group)}; remove those to have all made anew")
    return bool(found)


def _certificates(names: Sequence[str]) -> dict[str, str]:
    """The authority's key is not kept, so nobody can ever sign another certificate with it."""
    authority, now = (
        trustme.CA(organization_name="Leadline", organization_unit_name=secrets.token_hex(4)),
        datetime.now(UTC),
    )
    for name in names:
        try:
            authority.issue_cert(name if re.fullmatch(r"[\w*.:-]+", name) else ".")
        except ValueError:
            raise InvalidArgument(f"is {quoted(name)}; give a host name or an IP address alone", field="name") from None
    issued = authority.issue_cert(
        *dict.fromkeys(("localhost", "127.0.0.1", "::1", *names)),
        organization_name="Leadline",
        organization_unit_name="server",
        not_before=now - timedelta(days=1),
        not_after=now + _VALID,
    )
    files = {"ca.crt": authority.cert_pem, "tls.crt": issued.cert_chain_pems[0], "tls.key": issued.private_key_pem}
    return {name: pem.bytes().decode() for name, pem in files.items()}


def _require_names(kept: Path, wanted: str) -> None:
    def covered(pem: bytes) -> set[str]:
        extensions = x509.load_pem_x509_certificate(pem).extensions
        return {str(name.value) for name in extensions.get_extension_for_class(x509.SubjectAlternativeName).value}

    try:
        lacking = covered(wanted.encode()) - covered(kept.read_bytes())
    except ValueError, x509.ExtensionNotFound:
        raise InvalidArgument(f"{kept} is not a server's certificate; remove it, ca.crt and tls.key") from None
    if lacking:
        raise AlreadyExists(f"{kept} does not cover {', '.join(sorted(lacking))}; remove it, ca.crt and tls.key first")
