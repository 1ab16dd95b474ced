"""The surrogate and the candidate service, each used alone over gRPC."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from leadline import status
from leadline.errors import InvalidArgument
from leadline.v1 import candidate_pb2, candidate_pb2_grpc, surrogate_pb2, surrogate_pb2_grpc
from leadline_services.candidate.strategies import uniform
from leadline_services.models import gp
from tests.support.calls import refused, values
from tests.support.maths import Study, ranges
from tests.support.servers import ServerProcess

SPACE = {"parameters": [{"name": "x", "min": 0, "max": 10}]}
GOALS = [{"name": "y", "goal": "minimize"}]
X = np.array([0, 1, 2, 5, 6, 8, 10.0])
DATA = {"columns": [{"name": "x", "numbers": X}, {"name": "y", "numbers": 100 + (X - 3.5) ** 2}]}


@pytest.fixture(scope="module")
def surrogate(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("surrogate"), "surrogate") as running:
        yield surrogate_pb2_grpc.SurrogateServiceStub(running.channel())


@pytest.fixture(scope="module")
def propose(candidate):
    stub = candidate_pb2_grpc.CandidateServiceStub(candidate.channel())
    usual = {"space": SPACE, "objectives": GOALS, "count": 1}
    return lambda **fields: call(stub.Propose, candidate_pb2.ProposeRequest(**usual | fields)).settings


@pytest.fixture
def model(surrogate):
    return surrogate.Fit(surrogate_pb2.FitRequest(space=SPACE, data=DATA, objectives=GOALS)).model


def call(method, request):
    try:
        return method(request)
    except grpc.RpcError as failure:
        raise status.from_rpc_error(failure) from None


def test_a_model_predicts_in_the_results_own_units(surrogate, model):
    answer = surrogate.Evaluate(surrogate_pb2.EvaluateRequest(model=model, settings=[{"parameters": values(x=7)}]))
    (estimate,) = answer.predictions[0].estimates
    assert estimate.mean == pytest.approx(112.25, abs=0.5)
    assert estimate.lower < 112.25 < estimate.upper


def test_a_proposal_is_near_the_optimum_and_follows_from_the_request_alone(propose, model):
    (first,) = propose(model=model, seed=3)
    assert first.parameters[0].number == pytest.approx(3.5, abs=0.3)
    propose(model=model, seed=4)
    assert propose(model=model, seed=3) == [first]


def test_a_warm_start_that_is_nonsense_is_ignored(surrogate, model):
    request = surrogate_pb2.FitRequest(space=SPACE, data=DATA, objectives=GOALS, warm_start=b"\xff\x00 nonsense")
    assert surrogate.Fit(request).model == model


@pytest.mark.parametrize(
    ("columns", "field"),
    [
        ([{"name": "y", "numbers": [1]}], "data"),
        ([{"name": "x", "numbers": [1, 2]}, {"name": "y", "numbers": [1]}], "data"),
        ([{"name": "x", "numbers": [np.nan]}, {"name": "y", "numbers": [1]}], "data.x"),
        ([{"name": "x", "numbers": [1]}, {"name": "y", "numbers": [np.inf]}], "data.y"),
    ],
)
def test_a_bad_table_is_refused(surrogate, columns, field):
    with refused(InvalidArgument, field):
        call(surrogate.Fit, surrogate_pb2.FitRequest(space=SPACE, data={"columns": columns}))


def test_a_damaged_model_is_refused(propose, model):
    del model.results[0].weights[:]
    with refused(InvalidArgument, "model.results[0]", "as Fit returned it"):
        propose(model=model)


def test_a_model_of_another_space_is_refused(propose, model):
    with refused(InvalidArgument, "model", "another space"):
        propose(model=model, space={"parameters": [{"name": "x", "min": 0, "max": 5}]})


def test_a_model_that_lacks_a_result_still_gives_proposals(propose, model):
    assert len(propose(model=model, objectives=[*GOALS, {"name": "cost", "goal": "minimize"}], count=2)) == 2
    assert len(propose(model=model, results=["cost"], constraints=["cost + y < 200"])) == 1
    del model.results[:]
    assert len(propose(model=model)) == 1


def test_a_model_without_its_data_is_refused(propose, model):
    del model.data.columns[1]
    with refused(InvalidArgument, "model.results[0]", "too few measurements"):
        propose(model=model)


def test_a_constraint_is_refused_by_its_place(propose):
    with refused(InvalidArgument, "constraints[1]", "character 3"):
        propose(constraints=["x < 5", "x = 1"])


def test_case_18_calls_that_come_together_compute_one_at_a_time(monkeypatch):
    running, together, start = [], [], threading.Barrier(4)

    def counted(work):
        def wrapper(*arguments):
            running.append(None)
            threading.Event().wait(0.02)  # room for another thread to enter
            together.append(len(running))
            running.pop()
            return work(*arguments)

        return wrapper

    def campaign(seed):
        start.wait()
        Study(ranges("x", high=10), strategy="random", seed=seed).tell(X[:, None], result=X).ask()

    monkeypatch.setattr(gp, "fit", counted(gp.fit))
    monkeypatch.setattr(uniform, "propose", counted(uniform.propose))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(campaign, range(4)))
    assert together == [1] * 8
