"""A campaign with families as an Optuna study, with a categorical parameter that picks the family."""

from typing import Any

import optuna

from benchmarks.harness.optimiser import Campaign, Results, Setting

optuna.logging.set_verbosity(optuna.logging.WARNING)


class Adapter:
    def __init__(self, campaign: Campaign, sampler: str, *, flat: bool = False, **sampler_options: Any) -> None:
        self._families = {family["name"]: family["parameters"] for family in campaign["families"]}
        self._flat = flat
        (self._objective,) = campaign["objectives"]
        self._study = optuna.create_study(
            sampler=getattr(optuna.samplers, sampler)(seed=campaign["seed"], **sampler_options),
            direction=self._objective["goal"],
        )
        self._pending: list[optuna.Trial] = []

    def ask(self, count: int) -> list[Setting]:
        self._pending = [self._study.ask() for _ in range(count)]
        for trial in self._pending:
            chosen = trial.suggest_categorical("family", list(self._families))
            for family in self._families if self._flat else [chosen]:
                for parameter in self._families[family]:
                    trial.suggest_float(parameter["name"], parameter["min"], parameter["max"])
        return [trial.params for trial in self._pending]

    def tell(self, results: list[Results]) -> None:
        for trial, measured in zip(self._pending, results, strict=True):
            self._study.tell(trial, measured[self._objective["name"]])
