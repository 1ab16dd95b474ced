"""A campaign as an Optuna study."""

from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from benchmarks.harness import scratch_folder
from benchmarks.harness.optimiser import Campaign, Results, Setting

optuna.logging.set_verbosity(optuna.logging.WARNING)  # a line per trial would count against its speed


class Adapter:
    def __init__(self, campaign: Campaign, sampler: str, *, sqlite: bool = False, **sampler_options: Any) -> None:
        parameters = campaign["parameters"]
        self._distributions = {parameter["name"]: _distribution(parameter) for parameter in parameters}
        self._listed = {each["name"]: sorted(each["values"]) for each in parameters if "values" in each}
        self._objectives = [objective["name"] for objective in campaign["objectives"]]
        self._folder = scratch_folder() if sqlite else None
        self._study = optuna.create_study(
            storage=f"sqlite:///{self._folder.name}/study.db" if self._folder else None,
            sampler=getattr(optuna.samplers, sampler)(seed=campaign["seed"], **sampler_options),
            directions=[objective["goal"] for objective in campaign["objectives"]],
        )
        self._pending: list[optuna.Trial] = []

    def add(self, settings: list[Setting], results: list[Results]) -> None:
        for setting, measured in zip(settings, results, strict=True):
            ranks = {name: values.index(setting[name]) for name, values in self._listed.items()}
            trial = optuna.trial.create_trial(
                params=setting | ranks, distributions=self._distributions, values=self._values(measured)
            )
            self._study.add_trial(trial)

    def ask(self, count: int) -> list[Setting]:
        self._pending = [self._study.ask(self._distributions) for _ in range(count)]
        return [self._setting(trial.params) for trial in self._pending]

    def tell(self, results: list[Results]) -> None:
        for trial, measured in zip(self._pending, results, strict=True):
            self._study.tell(trial, self._values(measured))

    def _setting(self, params: dict[str, Any]) -> Setting:
        return params | {name: values[params[name]] for name, values in self._listed.items()}

    def _values(self, measured: Results) -> list[float]:
        return [measured[name] for name in self._objectives]


def _distribution(parameter: dict[str, Any]) -> BaseDistribution:
    if "choices" in parameter:
        return CategoricalDistribution(parameter["choices"])
    if "values" in parameter:  # by rank, as categories would hide their order from the model
        return IntDistribution(0, len(parameter["values"]) - 1)
    return FloatDistribution(
        parameter["min"], parameter["max"], log=parameter.get("log", False), step=parameter.get("step")
    )
