"""A limit on the size of files stands for the disk: the same writes fail, and it needs no privileges."""

import resource

import pytest

from leadline import errors
from leadline.v1 import coordinator_pb2 as pb
from tests.support.calls import Api, named, spec, values
from tests.support.history import Call, History, violations
from tests.support.servers import ServerProcess


def test_a_full_disk_gives_an_error_and_corrupts_nothing(tmp_path, url, request):
    def add(call):
        call.answers.append(api.send("AddTrials", call.request))

    def fill():
        for id in map(str, range(1000)):
            plate = [{"parameters": values(x=0.5), "results": named(y=1), "labels": named(call=id)}] * 100
            calls.append(Call(pb.AddTrialsRequest(campaign="lab", trials=plate, request_id=id)))
            add(calls[-1])

    with ServerProcess(tmp_path, "coordinator", *(("--database", url) if url else ())) as server:
        api, calls = Api(server), []
        api.CreateCampaign(spec=spec("lab"))
        if url:
            postgres = request.getfixturevalue("postgres")
            postgres.sql("SELECT pg_switch_wal()")  # so that the limit is met soon, and not while it starts
            postgres.sql("CHECKPOINT")
            postgres.kill()
            postgres.start("prlimit", f"--fsize={2**21}")
        else:
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (2**19, resource.RLIM_INFINITY))
        try:
            with pytest.raises((errors.Unavailable, errors.ResourceExhausted), match=r"store|database|disk"):
                fill()
        finally:
            if url:
                postgres.kill()
                postgres.start()
            else:
                resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert violations(History(calls, *api.snapshot("lab"))) == []
        add(calls[-1])
        history = History(calls, *api.snapshot("lab"))
        assert (violations(history), len(history.trials)) == ([], 100 * len(calls))
