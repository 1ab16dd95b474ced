import json
import math
from pathlib import Path

import pytest

import leadline
from leadline.fingerprints import fingerprint

SPACE = {
    "parameters": [{"name": "x", "min": -1, "max": 1}, {"name": "n", "min": 0, "max": 3, "step": 1}],
    "strategy": "random",
    "exact": True,
}


def bowl(x, n):
    return x**2 + len(range(n))


def test_without_a_name_each_run_is_new_and_minimises(client):
    first = leadline.optimize(bowl, SPACE, budget=3, client=client)
    second = leadline.optimize(lambda p: {"value": -bowl(**p), "cost": 2}, SPACE, budget=2, client=client)
    assert first.best.results["value"] == min(t.parameters["x"] ** 2 + t.parameters["n"] for t in first.trials)
    assert (len(first.trials), len(second.trials), second.best.results["cost"]) == (3, 2, 2)
    with pytest.raises(leadline.InvalidArgument, match="budget"):
        leadline.optimize(bowl, SPACE, client=client)
    with pytest.raises(leadline.InvalidArgument, match="returned None"):
        leadline.optimize(lambda p: None, SPACE, budget=1, client=client)


def test_old_results_are_used_only_on_request_and_for_the_same_function(client, name):
    def run(function, **options):
        return leadline.optimize(function, {**SPACE, "name": name}, client=client, **options).trials

    old = run(bowl, budget=2)
    with pytest.raises(leadline.AlreadyExists, match="resume=True"):
        run(bowl, budget=2)
    with pytest.raises(leadline.FailedPrecondition, match="function"):
        run(lambda x, n: x, budget=2, resume=True)
    assert run(bowl, budget=3, resume=True)[:-1] == old
    assert len(run(lambda x, n: x, budget=4, resume="changed")) == 4


@pytest.mark.parametrize("stop", [KeyboardInterrupt, ZeroDivisionError])
def test_a_stopped_run_goes_on_with_the_same_trial(client, name, stop):
    calls = []

    def function(x, n):
        calls.append(x)
        if len(calls) == 2:
            raise stop
        return {"value": x, "extra": n}

    spec = {**SPACE, "name": name, "budget": 3}
    with pytest.raises(stop, match="resume=True"):
        leadline.optimize(function, spec, client=client)
    found = leadline.optimize(function, spec, client=client, resume=True)
    assert calls[1] == calls[2]
    assert [trial.results["value"] for trial in found.trials] == [calls[0], *calls[2:]]


def test_nan_and_caught_exceptions_fail_their_trials(client):
    answers = iter(["nan", "inf", "oops"])
    found = leadline.optimize(lambda p: float(next(answers)), SPACE, budget=3, client=client, catch=ValueError)
    assert found.best is None
    assert [trial.reason[:12] for trial in found.trials] == ["value is nan", "value is inf", 'ValueError("']


@pytest.mark.parametrize("source", ["dict", "file"])
def test_choices_reach_the_function_as_they_were_given(client, source):
    choices, seen = [False, True, 16, 0.5, "1", "007", "sqrt"], []
    spec = {**SPACE, "parameters": [{"name": "c", "choices": choices}]}
    Path("file.json").write_text(json.dumps(spec))
    given = spec if source == "dict" else "file.json"
    found = leadline.optimize(lambda c: seen.append(c) or float(c is not False), given, budget=7, client=client)
    assert sorted(map(repr, seen)) == sorted(map(repr, choices))
    assert found.parameters["c"] is False


def test_a_function_that_cannot_take_the_parameters_spends_no_budget_on_failures(client):
    with pytest.raises(leadline.InvalidArgument, match=r"takes \(x, m\); let it take 'x', 'n'"):
        leadline.optimize(lambda x, m: x, SPACE, budget=3, client=client, catch=Exception)


def test_a_fingerprint_follows_helpers_and_constants():
    def made(scale, helper):
        names = {"SCALE": scale, "math": math, "__name__": "cell"}
        exec(f"def helper(x): return {helper}\ndef f(x): return SCALE * helper(x)", names)
        return fingerprint(names["f"])

    assert made(1, "x") == made(1, "x  # a comment")
    assert len({made(1, "x"), made(2, "x"), made(1, "math.sin(x)"), made(1, "math.cos(x)")}) == 4
