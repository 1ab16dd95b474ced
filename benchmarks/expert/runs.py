"""Campaigns in which a simulated expert chooses, after a start that all experts share."""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.expert.experts import EXPERTS
from benchmarks.harness.curves import drive
from benchmarks.harness.optimiser import Results, Setting
from benchmarks.harness.problems import Curve, Problem
from benchmarks.harness.served import Served

PLAIN = "plain"  # no offers: ordinary suggestions


@dataclass(frozen=True)
class Run:
    problem: Problem
    expert: str
    alternatives: int
    start: int  # trials before the first choice

    @staticmethod
    def of(problem: Problem, expert: str, alternatives: int, choices: int) -> Run:
        start = 1 + sum(each.get("stages", 1) for each in problem.campaign["parameters"])
        name = f"{problem.name} {expert}" + f" of {alternatives}" * (expert != PLAIN)
        named = replace(problem, name=name, campaign=problem.campaign | {"budget": start + choices})
        return Run(named, expert, alternatives, start)

    def play(self, served: Served) -> Curve:
        return drive(served if self.expert == PLAIN else _Guided(served, self), self.problem)

    def regret(self, setting: Setting) -> float:
        return self.problem.judge([setting | self.problem.evaluate(setting)])[0]

    def left(self, curve: Curve) -> float:
        """The percentage of the start's regret that is left at the end."""
        return 100 * curve[-1] / curve[self.start - 1] if curve[self.start - 1] else 0


class _Guided:
    def __init__(self, served: Served, run: Run) -> None:
        self._campaign, self._run, self._last = served.campaign, run, 0
        self._random = np.random.default_rng([run.problem.campaign["seed"], 1])  # apart from the noise
        self.add = served.add

    def ask(self, count: int) -> list[Setting]:
        if self._last < self._run.start:
            (trial,) = self._campaign.suggest(count)
        else:
            offer = self._campaign.alternatives(self._run.alternatives)
            options = [option.parameters for option in offer.options]
            trial = self._campaign.choose(offer.id, EXPERTS[self._run.expert](options, self._run.regret, self._random))
        self._last = trial.id
        return [trial.parameters]

    def tell(self, results: list[Results]) -> None:
        self._campaign.report(self._last, *results)
