"""Who may call a server: its certificate, its tokens, and which calls only read."""

import hashlib
import hmac
import logging
import secrets
import ssl
import time
from dataclasses import dataclass
from pathlib import Path

from leadline.credentials import TOKEN, Credentials, is_loopback, read_secret
from leadline.errors import FailedPrecondition, InvalidArgument, PermissionDenied, Unauthenticated

# These store nothing and start no simulation. Any other call, so any new one, needs a token that may write.
_READS = {
    "grpc.health.v1.Health": "Check Watch List",
    "grpc.reflection.v1alpha.ServerReflection": "ServerReflectionInfo",
    "leadline.v1.CoordinatorService": """
        GetCampaign ListCampaigns GetTrial ListTrials GetOffer ListOffers GetBest Predict AssessModel GetSlices
        FitTable ListEvents WatchEvents ListSimulators DrawPicture ListShapeFamilies GetOutline BackUpCampaigns
        GetBackup""",
    "leadline.v1.SurrogateService": "Fit Evaluate Assess MetaTrain WatchMetaTrain",
    "leadline.v1.CandidateService": "Propose ProposeAmong ProposeAlternatives",
    "leadline.v1.GeometryService": "ListShapes BuildShape MatchShape",
    "leadline.v1.SimulationService": "GetCatalogue Describe GetRun ListRuns Draw",
}
READS = frozenset(f"/{service}/{method}" for service, methods in _READS.items() for method in methods.split())
_SHORTEST_TOKEN = 16
_REREAD_SECONDS = 1.0

log = logging.getLogger(__name__)


class Tokens:
    """Those in a file, which may change, and `own`, which may write: it is for this server's parent and data folder."""

    def __init__(self, file: Path | None = None) -> None:
        self.own = secrets.token_hex(24)
        self._file = file
        self._known, self._problem = self._read()
        self._read_at = time.monotonic()
        if self._problem:
            raise InvalidArgument(self._problem, field="tokens")

    def check(self, token: str, *, writing: bool) -> None:
        if not token:
            raise Unauthenticated("this server needs a token; set LEADLINE_TOKEN or LEADLINE_TOKEN_FILE")
        roles = self._roles(token)
        if not roles or time.monotonic() > self._read_at + _REREAD_SECONDS:
            self._reread()
            roles = self._roles(token)
        if not roles:
            raise Unauthenticated("the server does not know this token; ask its operator for a current one")
        if writing and "write" not in roles:
            raise PermissionDenied("this token may only read; use one that may write")

    def _roles(self, token: str) -> set[str]:
        """Digests are compared, and all of them, so the time taken tells nothing of a token or its length."""
        digest = _digest(token)
        return {role for role, known in self._known if hmac.compare_digest(known, digest)}

    def _reread(self) -> None:
        """A fault in the file never keeps a withdrawn token alive."""
        self._known, problem = self._read()
        if problem and problem != self._problem:
            log.error("tokens are left out", extra={"cause": problem})
        self._problem, self._read_at = problem, time.monotonic()

    def _read(self) -> tuple[list[tuple[str, bytes]], str]:
        """The roles and digests of the good lines, and what is wrong with the rest."""
        known = [("write", _digest(self.own))]
        if self._file is None:
            return known, ""
        try:
            lines = read_secret(self._file, "tokens").decode(errors="replace").splitlines()
        except InvalidArgument as error:
            return known, error.problem
        problem = ""
        for number, line in enumerate(lines, 1):
            match line.partition("#")[0].split():
                case []:
                    pass
                case [role, token] if role.lower() in ("read", "write") and _is_sound(token):
                    known.append((role.lower(), _digest(token)))
                case _:
                    problem = problem or (
                        f"line {number} must be `read TOKEN` or `write TOKEN`, "
                        f"with at least {_SHORTEST_TOKEN} letters, digits or ._~+/=-"
                    )
        return known, problem or ("" if known[1:] else "has no token; add a line `write TOKEN`")


@dataclass(frozen=True)
class Access:
    """By default, plain text and open to whoever can reach loopback."""

    tls: tuple[Path, Path] | None = None  # the certificate chain and its key
    tokens: Tokens | None = None
    outgoing: Credentials | None = None  # for services that run elsewhere; by default from the environment

    @classmethod
    def load(cls, cert: Path | None, key: Path | None, tokens: Path | None, outgoing: Credentials | None) -> Access:
        if bool(cert) != bool(key):
            raise InvalidArgument("give --tls-cert and --tls-key together", field="tls-key" if cert else "tls-cert")
        tls = (cert.expanduser(), key.expanduser()) if cert and key else None
        if tls:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(*tls, password="")
            except OSError as failure:
                problem = f"cannot be used with --tls-key ({failure.strerror}); give PEM files of a certificate"
                raise InvalidArgument(f"{problem} and of its key, with no passphrase", field="tls-cert") from None
        return cls(tls, Tokens(tokens) if tokens else None, outgoing)

    def require_safe(self, host: str) -> None:
        if not is_loopback(host) and not (self.tls and self.tokens):
            raise FailedPrecondition(
                f"{host} is beyond loopback, so it needs TLS and tokens; run `leadline secrets FOLDER --name HOST`, "
                "then give --tls-cert FOLDER/tls.crt --tls-key FOLDER/tls.key --tokens FOLDER/tokens",
                field="host",
            )


OPEN = Access()


def _is_sound(token: str) -> bool:
    return len(token) >= _SHORTEST_TOKEN and bool(TOKEN.fullmatch(token))


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
