"""Retries, deadlines and tokens of the TypeScript and C++ clients, against a server that fails on cue."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from leadline import errors, status
from leadline.v1 import coordinator_pb2 as api
from leadline.v1 import coordinator_pb2_grpc as services
from tests.conformance.drivers import PROGRAMS, Refused, driver_for
from tests.support.servers import free_port

pytestmark = pytest.mark.parametrize("language", PROGRAMS)
TOKEN = "a-token-of-some-length"


class Scripted(services.CoordinatorServiceServicer):
    def __init__(self):
        self.script, self.ids, self.tokens = [], [], []

    def CreateCampaign(self, request, context):
        self.ids.append(request.request_id)
        self.tokens.append(dict(context.invocation_metadata()).get("authorization"))
        match self.script.pop(0) if self.script else None:
            case errors.Error() as error:
                context.abort_with_status(status.to_status(error))
            case float(seconds):
                time.sleep(seconds)
        return api.CreateCampaignResponse(campaign={"spec": request.spec})


@pytest.fixture
def scripted():
    server, servicer = grpc.server(ThreadPoolExecutor(2)), Scripted()
    services.add_CoordinatorServiceServicer_to_server(servicer, server)
    servicer.port = server.add_insecure_port("127.0.0.1:0")
    servicer.address = f"127.0.0.1:{servicer.port}"
    server.start()
    yield servicer
    server.stop(0).wait()


@pytest.fixture
def ask(language):
    with driver_for(language) as ask:
        yield ask


def test_only_what_passes_is_retried_and_with_one_id(ask, scripted):
    ask("connect", address=scripted.address, token=TOKEN)
    scripted.script = [errors.Unavailable("down"), errors.Cancelled("drained"), errors.Overloaded("full queue")]
    assert ask("create", spec={"name": "a"}) == "a"
    assert scripted.ids == [scripted.ids[0]] * 4
    assert scripted.tokens == [f"Bearer {TOKEN}"] * 4

    scripted.script = [errors.ResourceExhausted("full disk")]
    with pytest.raises(Refused, match="ResourceExhausted: full disk"):
        ask("create", spec={"name": "a"})
    assert len(set(scripted.ids) - {""}) == 2


def test_a_missed_deadline_names_the_request_id(ask, scripted):
    ask("connect", address=scripted.address, timeout=1)
    scripted.script = [1.5]
    with pytest.raises(Refused, match="DeadlineExceeded") as caught:
        ask("create", spec={"name": "a"})
    assert f"request id {scripted.ids[0]}" in caught.value.message


def test_a_server_that_never_answered_is_soon_given_up(ask):
    ask("connect", address=f"127.0.0.1:{free_port()}", timeout=600)
    with pytest.raises(Refused, match=r"Unavailable.*check the address"):
        ask("open", name="a")


def test_a_token_goes_in_plain_text_only_to_a_plain_loopback_address(ask, scripted):
    disguised = f"[::ffff:127.0.0.1]:{scripted.port}"  # the same server, by a name that counts as another machine
    ask("connect", address=disguised, token="")
    assert ask("create", spec={"name": "a"}) == "a"
    ask("connect", address=disguised, token=TOKEN, timeout=0.5)
    with pytest.raises(Refused, match=r"Unavailable|DeadlineExceeded"):
        ask("create", spec={"name": "a"})
    assert scripted.tokens == [None]


def test_a_rotated_token_file_is_read_again(language, scripted, tmp_path):
    file = tmp_path / "token"
    file.write_text("\ufeffold\r\n", encoding="utf-8")
    with driver_for(language, os.environ | {"LEADLINE_TOKEN": "", "LEADLINE_TOKEN_FILE": str(file)}) as ask:
        ask("connect", address=scripted.address)
        file.write_text("new\n")
        scripted.script = [errors.Unauthenticated("unknown token")] * 2
        with pytest.raises(Refused, match="Unauthenticated"):
            ask("create", spec={"name": "a"})
    assert scripted.tokens == ["Bearer old", "Bearer new"]


def test_bad_options_name_their_field(ask, tmp_path):
    bad = {"address": "http://localhost:1", "token": "two words", "ca": str(tmp_path / "missing"), "timeout": 0}
    for field, value in bad.items():
        with pytest.raises(Refused) as caught:
            ask("connect", **{"address": "localhost:1", field: value})
        assert (caught.value.kind, caught.value.field) == ("InvalidArgument", field)
        assert "two words" not in caught.value.message
