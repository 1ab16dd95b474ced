"""TLS and tokens, on every RPC and every route."""

import base64
import json
import socket
import ssl
import subprocess
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPSConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import grpc
import psutil
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from playwright.sync_api import expect

import leadline
from leadline import errors
from leadline.credentials import Credentials, bearer
from leadline_services import workers
from leadline_services.coordinator.servicer import SERVICE
from leadline_services.coordinator.web import application, views
from leadline_services.runtime import secret_files
from leadline_services.runtime.access import Access, Tokens
from tests.support.calls import spec
from tests.support.servers import LEADLINE, ServerProcess
from tests.web.browsing import chromium, url_of

WRONG = "wrong-" * 5
# Told by their names, so that this does not repeat the server's own list.
READING = ("Get", "List", "Check", "ServerReflection", "WatchEvents", "Predict", "Assess", "Fit", "Draw", "Evaluate")
READING += ("Propose", "MetaTrain", "WatchMetaTrain", "BuildShape", "MatchShape", "Describe", "BackUp")
REFUSALS = ("UNAUTHENTICATED", "PERMISSION_DENIED")


def refusal(method, role):
    if role in ("missing", "wrong"):
        return "UNAUTHENTICATED"
    return "PERMISSION_DENIED" if role == "read" and not (method.startswith(READING) or method == "Watch") else None


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A coordinator with TLS and tokens. Its candidate service runs apart, with TLS and a token of its own."""
    folder = tmp_path_factory.mktemp("access")
    subprocess.run([LEADLINE, "secrets", folder], check=True)
    read, write, service = ((folder / f"{name}-token").read_text() for name in ("read", "write", "service"))
    tls = ("--tls-cert", folder / "tls.crt", "--tls-key", folder / "tls.key", "--tls-ca", folder / "ca.crt")
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("LEADLINE_LOG", "debug")
            patch.setenv("LEADLINE_TOKEN", service)
            options = ("candidate", *tls, "--tokens", folder / "service-tokens")
            candidate = stack.enter_context(ServerProcess(folder / "candidate", *options))
            options = ("coordinator", *tls, "--tokens", folder / "tokens", "--candidate", candidate.address)
            server = stack.enter_context(ServerProcess(folder / "data", *options))
        tokens = {"missing": "", "wrong": WRONG, "read": read, "write": write}
        yield SimpleNamespace(folder=folder, ca=folder / "ca.crt", server=server, url=url_of(server), tokens=tokens)
    logs = "".join(log.read_text() for log in folder.glob("*/*.log"))
    assert "listening" in logs
    assert not [secret for secret in (read, write, service, WRONG) if secret in logs]


def connect(site, role):
    return leadline.connect(site.server.address, token=site.tokens[role], ca=site.ca)


def outcome(channel, path, token):
    call = channel.stream_stream(path)(iter([b""]), metadata=bearer(token), timeout=30)
    try:
        next(call, None)
    except grpc.RpcError as failure:
        return failure.code().name
    finally:
        call.cancel()
    return "OK"


def walk(address, site):
    """Calls every RPC that reflection names with every kind of token, and gives their names."""
    roots = grpc.ssl_channel_credentials(site.ca.read_bytes())
    reader = grpc.composite_channel_credentials(roots, grpc.access_token_call_credentials(site.tokens["read"]))
    with grpc.secure_channel(address, reader) as asking, grpc.secure_channel(address, roots) as channel:
        reflected = ProtoReflectionDescriptorDatabase(asking)
        pool = DescriptorPool(reflected)
        methods = [method for name in reflected.get_services() for method in pool.FindServiceByName(name).methods]
        for method in methods:
            for role, token in site.tokens.items():
                code = outcome(channel, f"/{method.containing_service.full_name}/{method.name}", token)
                assert code not in ("UNAVAILABLE", "DEADLINE_EXCEEDED")
                assert (code if code in REFUSALS else None) == refusal(method.name, role), (method.name, role)
    return {method.name for method in methods}


def test_every_rpc_of_every_service_asks_for_the_right_token(site, tmp_path):
    assert walk(site.server.address, site) > {*SERVICE.methods_by_name, "Check", "ServerReflectionInfo"}
    files = (site.folder / name for name in ("tls.crt", "tls.key", "tokens"))
    others = workers.start(workers.NAMES, tmp_path, access=Access.load(*files, None))
    try:
        assert walk(others.address, site) > {"Fit", "Propose", "BuildShape", "StartRun"}
    finally:
        others.stop(0)


def fetch(site, method, path, authorization):
    context = ssl.create_default_context(cafile=site.ca)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    with closing(HTTPSConnection(urlsplit(site.url).netloc, context=context, timeout=5)) as connection:
        headers = {"Content-Type": "application/json"} | ({"Authorization": authorization} if authorization else {})
        connection.request(method, path, "{}" if method == "POST" else None, headers)
        response = connection.getresponse()
        response.read()
        return response.status


def test_every_route_asks_for_the_right_token_while_a_caller_is_silent(site):
    names = {
        "call": list(SERVICE.methods_by_name),
        "view": list(views.VIEWS),
        "file": ["app.js", "none-such"],
    }
    routes = application.ROUTES.bind("")
    with socket.create_connection(("127.0.0.1", urlsplit(site.url).port)):
        for rule in application.ROUTES.iter_rules():
            method = "POST" if "POST" in rule.methods else "GET"
            for name in names[rule.endpoint] if rule.arguments else [""]:
                path = routes.build(rule.endpoint, {"name": name}) if name else rule.rule
                for role, token in site.tokens.items():
                    basic = "Basic " + base64.b64encode(f"anyone:{token}".encode()).decode()
                    for header in (token and f"Bearer {token}", basic):
                        got = {401: REFUSALS[0], 403: REFUSALS[1]}.get(fetch(site, method, path, header))
                        assert got == refusal(name if rule.endpoint == "call" else "Get", role), (path, role)


def test_a_client_gets_typed_errors_and_its_calls_reach_the_other_services(site, name):
    with connect(site, "write") as writer, connect(site, "read") as reader, connect(site, "wrong") as stranger:
        assert len(writer.create(spec(name)).suggest()) == 1
        with pytest.raises(leadline.PermissionDenied):
            reader.campaign(name).suggest()
        with pytest.raises(leadline.Unauthenticated):
            stranger.campaigns()
    with leadline.local(site.server.folder) as neighbour:
        assert len(neighbour.campaign(name).suggest()) == 1
    assert (site.server.folder / "holder.json").stat().st_mode & 0o077 == 0


def test_a_client_is_told_when_tls_is_the_trouble(site, tmp_path):
    secret_files.write(tmp_path, ())
    for ca, words in ((tmp_path / "ca.crt", "its certificate must"), ("", "if it uses TLS")):
        with (
            leadline.connect(site.server.address, ca=ca, timeout=0.5) as client,
            pytest.raises(errors.Unavailable, match=words),
        ):
            client.campaigns()


def test_loopback_has_no_back_door(site):
    with connect(site, "read") as reader:
        assert reader.shapes()
    (child,) = psutil.Process(site.server.process.pid).children()
    assert "LEADLINE_TOKEN" not in child.environ()
    (port,) = [each.laddr.port for each in child.net_connections() if each.status == "LISTEN"]
    for address in (f"127.0.0.1:{port}", json.loads((site.server.folder / "holder.json").read_text())["address"]):
        with grpc.insecure_channel(address) as channel:
            assert outcome(channel, "/grpc.health.v1.Health/Check", "") == "UNAUTHENTICATED"


@pytest.mark.parametrize(("path", "status"), [("/metrics", 200), ("/healthz", 200), ("/readyz", 200), ("/", 404)])
def test_the_plain_port_has_only_metrics_and_probes(site, path, status):
    with closing(HTTPConnection("127.0.0.1", site.server.metrics_port)) as connection:
        connection.request("GET", path)
        assert connection.getresponse().status == status


def test_a_browser_signs_in(site, name):
    with connect(site, "write") as writer:
        writer.create(spec(name))
    signed_in = {"username": "", "password": site.tokens["read"]}
    with chromium() as browser:
        page = browser.new_context(ignore_https_errors=True, http_credentials=signed_in).new_page()
        page.goto(site.url)
        expect(page.get_by_role("link", name=name)).to_be_visible(timeout=30_000)


def test_tokens_are_rotated_at_both_ends_without_a_restart(site, tmp_path, monkeypatch):
    accepted, presented = site.folder / "tokens", tmp_path / "token"
    lasting, old, new = accepted.read_text(), "old" * 8, "new" * 8
    monkeypatch.setenv("LEADLINE_TOKEN_FILE", str(presented))
    accepted.write_text(f"{lasting}read {old}\n")
    presented.write_text(f"{old}\n")
    with leadline.connect(site.server.address, ca=site.ca) as client:
        before = client.campaigns()
        accepted.write_text(f"{lasting}read {new}\na mistake\n")
        assert fetch(site, "GET", "/", f"Bearer {new}") == 200
        with pytest.raises(leadline.Unauthenticated):
            client.campaigns()
        presented.write_text(new)
        assert client.campaigns() == before
    accepted.write_text(lasting)


@pytest.mark.parametrize("text", ["", f"admin {WRONG}", WRONG, "write short", f"write {WRONG} more"])
def test_a_bad_file_of_tokens_is_refused_and_not_quoted(tmp_path, text):
    (tmp_path / "tokens").write_text(text)
    with pytest.raises(errors.InvalidArgument, match="write TOKEN") as refused:
        Tokens(tmp_path / "tokens")
    assert WRONG not in str(refused.value)


def test_a_file_of_tokens_may_come_from_any_editor(tmp_path):
    (tmp_path / "tokens").write_bytes(f"\ufeff# the lab\r\n\r\n Write\t{WRONG} # robot\r\n".encode())
    Tokens(tmp_path / "tokens").check(WRONG, writing=True)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "lab.test"])
def test_beyond_loopback_needs_both_tls_and_tokens(site, host):
    cert, key, tokens = (site.folder / name for name in ("tls.crt", "tls.key", "tokens"))
    for given in ((None, None, None), (cert, key, None), (None, None, tokens)):
        with pytest.raises(errors.FailedPrecondition, match="leadline secrets"):
            Access.load(*given, None).require_safe(host)
    Access.load(cert, key, tokens, None).require_safe(host)


def test_a_token_leaves_this_machine_only_under_tls(monkeypatch):
    monkeypatch.setattr(grpc, "secure_channel", lambda *_: "tls")
    monkeypatch.setattr(grpc, "insecure_channel", lambda *_: "plain")
    addresses = ("lab.test:1", "localhost.test:1", "localhost:1")
    assert [Credentials(WRONG).channel(address, address, ()) for address in addresses] == ["tls", "tls", "plain"]


def test_secrets_are_private_and_never_overwritten(tmp_path):
    assert len(secret_files.write(tmp_path, ["lab.test"])) == 9
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert secret_files.write(tmp_path, ["lab.test"]) == []
    with pytest.raises(errors.AlreadyExists, match=r"does not cover other\.test"):
        secret_files.write(tmp_path, ["other.test"])
    for bad in ("https://lab.test", "lab.test:7410", ""):
        with pytest.raises(errors.InvalidArgument, match="host name"):
            secret_files.write(tmp_path, [bad])
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert {file.stat().st_mode & 0o777 for file in before} == {0o600}
