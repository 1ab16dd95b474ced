"""Any sequence of calls leaves the server as a plain dictionary that follows the documented rules."""

import uuid

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from leadline import Report, errors
from tests.support.calls import spec

BUDGET = 4
some_results = st.dictionaries(st.sampled_from("yz"), st.sampled_from([0.0, 1.0, 2.0]), min_size=1)


class LifeCycle(RuleBasedStateMachine):
    def __init__(self, client):
        super().__init__()
        self.campaign = client.create(spec(uuid.uuid4().hex, budget=BUDGET))
        self.expected = {}  # id: (state, results)
        self.imported, self.excluded, self.budget = set(), set(), BUDGET

    def spent(self):
        run_here = [state for id, (state, _) in self.expected.items() if id not in self.imported]
        return len(run_here) - run_here.count("lost") - run_here.count("abandoned")

    @rule(count=st.integers(1, 3))
    def suggest(self, count):
        trials = self.campaign.suggest(count)
        assert len(trials) == max(0, min(count, self.budget - self.spent()))
        self.expected |= {trial.id: ("pending", {}) for trial in trials}

    @rule(results=some_results)
    def add_a_result(self, results):
        trial = self.campaign.add({"x": 0.5}, results)
        self.expected[trial.id] = ("completed", results)
        self.imported.add(trial.id)

    @precondition(lambda self: self.expected)
    @rule(pick=st.integers(0, 9), results=some_results, correction=st.booleans())
    def report(self, pick, results, correction):
        id = pick % len(self.expected) + 1
        state, old = self.expected[id]
        contradicts = state == "failed" or any(old.get(name, value) != value for name, value in results.items())
        self.send(Report(id, results, correction=correction), contradicts, ("completed", old | results))

    @precondition(lambda self: self.expected)
    @rule(pick=st.integers(0, 9), end=st.sampled_from(["failed", "lost", "abandoned"]), correction=st.booleans())
    def end(self, pick, end, correction):
        id = pick % len(self.expected) + 1
        contradicts = self.expected[id][0] in {"completed", "failed"} - {end}
        self.send(Report(id, state=end, correction=correction), contradicts, (end, {}))

    @rule(budget=st.integers(1, 8))
    def change_the_budget(self, budget):
        assert bool(self.campaign.update(budget=budget)) == (budget != self.budget)
        self.budget = budget

    @precondition(lambda self: self.expected)
    @rule(pick=st.integers(0, 9))
    def exclude_or_include(self, pick):
        id = pick % len(self.expected) + 1
        (self.campaign.include if id in self.excluded else self.campaign.exclude)(id)
        self.excluded ^= {id}

    def send(self, report, contradicts, after):
        if contradicts and not report.correction:
            with pytest.raises(errors.FailedPrecondition):
                self.campaign.report_many([report])
        else:
            self.campaign.report_many([report])
            self.expected[report.trial_id] = after

    @invariant()
    def the_server_agrees(self):
        assert {trial.id: (trial.state, trial.results) for trial in self.campaign.trials()} == self.expected
        assert {e.trial_id: (e.state, e.results) for e in self.campaign.events() if e.trial_id} == self.expected
        status, states = self.campaign.status(), [state for state, _ in self.expected.values()]
        assert status.spent == self.spent()
        for state in ("pending", "completed", "failed", "lost", "abandoned"):
            assert getattr(status, state) == states.count(state)
        measured = {id: results["y"] for id, (_, results) in self.expected.items() if "y" in results}
        measured = {id: y for id, y in measured.items() if id not in self.excluded}
        assert {trial.id for trial in self.campaign.trials() if trial.excluded} == self.excluded
        assert getattr(self.campaign.best(measured_only=True), "id", None) == max(
            measured, key=measured.get, default=None
        )


def test_any_sequence_of_calls_follows_the_rules(client):
    run_state_machine_as_test(lambda: LifeCycle(client), settings=settings(max_examples=15, stateful_step_count=25))
