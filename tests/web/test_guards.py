"""The HTTP server: its JSON, its ports, and what it refuses to other sites."""

import json
import socket
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from leadline.errors import FailedPrecondition
from leadline_services.coordinator.web import Site
from leadline_services.hosting import Folder
from tests.support.servers import free_port

JSON = {"Content-Type": "application/json"}


def send(url, path, body=None, headers=JSON, method="POST"):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read(), response.headers


@pytest.fixture
def campaign(client, name):
    parameters, objectives = [{"name": "x", "min": 0, "max": 1}], [{"name": "y", "goal": "maximize"}]
    return client.create({"name": name, "parameters": parameters, "objectives": objectives})


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (JSON, 200),
        (JSON | {"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        (JSON | {"Host": "[::1]:1"}, 200),
        (JSON | {"Host": "rebound.test", "Origin": "http://rebound.test"}, 403),
        (JSON | {"Host": "127.0.0.1.rebound.test"}, 403),
        (JSON | {"Host": "["}, 403),
        (JSON | {"Origin": "http://127.0.0.1:1"}, 403),
        (JSON | {"Origin": "null"}, 403),
        ({"Content-Type": "text/plain; application/json"}, 415),
        ({}, 415),
    ],
)
def test_only_our_own_pages_and_plain_programs_may_write(url, campaign, headers, status):
    assert send(url, "/v1/PauseCampaign", json.dumps({"campaign": campaign.name}), headers)[0] == status
    assert campaign.status().state == ("paused" if status == 200 else "active")


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/v1/GetCampaign", '{"campaign": "none such"}', 404, "none such"),
        ("/v1/GetCampaign", '{"campain": "x"}', 400, "campain"),
        ("/v1/GetCampaign", "[]", 400, "JSON object"),
        ("/v1/GetCampaign", b"\xff", 400, "GetCampaignRequest"),
        ("/v1/GetCampaign", "[" * 5000, 400, "GetCampaignRequest"),
        ("/v1/ListCampaigns", '{"page_size": -1}', 400, "page_size"),
        ("/v1/GetCampain", "{}", 404, "did you mean 'GetCampaign'"),
        ("/v1/WatchEvents", '{"campaign": "none such"}', 404, "none such"),
        ("/views/trials", '{"campaign": "none such"}', 404, "none such"),
    ],
    ids=range(9),
)
def test_a_bad_call_is_told_why(url, path, body, status, words):
    got, answer, _ = send(url, path, body)
    assert got == status
    assert words in json.loads(answer)["error"]["message"]


@pytest.mark.parametrize("path", ["/../guards.py", "/%2e%2e/guards.py", "/pages", "/v1/ListCampaigns"])
def test_get_gives_only_the_static_files(url, path):
    assert send(url, path, method="GET")[0] == 404


def test_another_sites_page_can_neither_read_nor_change_nor_frame(browser, url, campaign):
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>Another site")

    attempts = """async ([url, body]) => {
        const read = (options) => fetch(`${url}v1/PauseCampaign`, {method: "POST", body, ...options})
            .then((response) => response.text(), () => "");
        const frame = Object.assign(document.createElement("iframe"), {src: url});
        await new Promise((loaded) => (document.body.appendChild(frame).onload = loaded));
        return Promise.all([{}, {mode: "no-cors"}, {headers: {"Content-Type": "application/json"}}].map(read));
    }"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other, browser.new_page() as page:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        assert page.evaluate(attempts, [url, json.dumps({"campaign": campaign.name})]) == ["", "", ""]
        assert page.frames[1].url.startswith("chrome-error:")
        other.shutdown()
    assert campaign.status().state == "active"


def test_the_pages_take_the_port_and_the_names_that_are_given(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with (
            closing(Folder(tmp_path, drive_loops=False, site=Site(port))) as folder,
            pytest.raises(FailedPrecondition, match="web-port: cannot listen"),
        ):
            folder.locate()
    port = free_port()
    with closing(Folder(tmp_path, drive_loops=False, site=Site(port, ("Lab.test",)))) as folder:
        folder.locate()
        assert folder.url == f"http://127.0.0.1:{port}/"
        status, _, headers = send(folder.url, "/", headers={"Host": f"lab.test:{port}"}, method="GET")
    assert status == 200
    assert "default-src 'none'; script-src 'self';" in headers["Content-Security-Policy"]


@pytest.mark.parametrize("taken", [False, True])
def test_the_pages_take_the_port_after_grpcs_if_it_is_free(tmp_path, taken):
    while True:  # until two neighbouring ports are free
        port = free_port()
        with suppress(OSError):
            neighbour = socket.create_server(("127.0.0.1", port + 1))
            break
    with neighbour, closing(Folder(tmp_path, drive_loops=False, port=port, site=Site())) as folder:
        if not taken:
            neighbour.close()
        folder.locate()
        assert (urlsplit(folder.url).port != port + 1) == taken
        assert send(folder.url, "/v1/ListCampaigns", "{}")[0] == 200
