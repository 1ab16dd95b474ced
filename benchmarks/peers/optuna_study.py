"""A campaign as an Optuna study."""

from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from benchmarks.harness import linear, scratch_folder
from benchmarks.harness.optimiser import Campaign, Results, Setting

optuna.logging.set_verbosity(optuna.logging.WARNING)  # a line per trial would count against its speed


class Adapter:
    def __init__(
        self, campaign: Campaign, sampler: str, *, ordered: bool = True, sqlite: bool = False, **sampler_options: Any
    ) -> None:
        parameters = campaign["parameters"]
        self._distributions = {parameter["name"]: _distribution(parameter, ordered) for parameter in parameters}
        self._listed = {each["name"]: sorted(each["values"]) for each in parameters if "values" in each}
        self._objectives = [objective["name"] for objective in campaign["objectives"]]
        self._constraints = campaign.get("constraints", [])  # Optuna learns those on parameters too
        self._untried = campaign.get("candidates")
        self._folder = scratch_folder() if sqlite else None
        self._study = optuna.create_study(
            storage=f"sqlite:///{self._folder.name}/study.db" if self._folder else None,
            sampler=getattr(optuna.samplers, sampler)(seed=campaign["seed"], **sampler_options),
            directions=[objective["goal"] for objective in campaign["objectives"]],
        )
        self._pending: list[optuna.Trial] = []

    def add(self, settings: list[Setting], results: list[Results]) -> None:
        for setting, measured in zip(settings, results, strict=True):
            trial = optuna.trial.create_trial(
                params=self._params(setting),
                distributions=self._distributions,
                values=self._values(measured),
                constraints={each: linear.excess(each, setting | measured) for each in self._constraints},
            )
            self._study.add_trial(trial)

    def ask(self, count: int) -> list[Setting]:
        self._pending = [self._ask() for _ in range(count)]
        return list(map(self._setting, self._pending))

    def tell(self, results: list[Results]) -> None:
        for trial, measured in zip(self._pending, results, strict=True):
            for each in self._constraints:
                trial.set_constraint(each, linear.excess(each, self._setting(trial) | measured))
            self._study.tell(trial, self._values(measured))

    def _ask(self) -> optuna.Trial:
        trial = self._study.ask(self._distributions)
        if self._untried is None:
            return trial
        # Optuna takes no list of candidates. The nearest untried one replaces its wish, and is what its model sees.
        wish = self._setting(trial)
        nearest = min(self._untried, key=lambda row: self._squared_distance(row, wish))
        self._untried.remove(nearest)
        self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
        self._study.enqueue_trial(self._params(nearest))
        return self._study.ask(self._distributions)

    def _squared_distance(self, first: Setting, second: Setting) -> float:
        """A range counts 1 from end to end, as does another choice."""
        return sum(
            ((first[name] - second[name]) / (span.high - span.low)) ** 2
            if isinstance(span, FloatDistribution)
            else first[name] != second[name]
            for name, span in self._distributions.items()
        )

    def _params(self, setting: Setting) -> dict[str, Any]:
        return setting | {name: values.index(setting[name]) for name, values in self._listed.items()}

    def _setting(self, trial: optuna.Trial) -> Setting:
        params = trial.params
        return params | {name: values[params[name]] for name, values in self._listed.items()}

    def _values(self, measured: Results) -> list[float]:
        return [measured[name] for name in self._objectives]


def _distribution(parameter: dict[str, Any], ordered: bool) -> BaseDistribution:
    if "choices" in parameter:
        return CategoricalDistribution(parameter["choices"])
    if "values" in parameter:  # by rank; as categories they hide their order from the model
        ranks = range(len(parameter["values"]))
        return IntDistribution(0, ranks[-1]) if ordered else CategoricalDistribution(ranks)
    return FloatDistribution(
        parameter["min"], parameter["max"], log=parameter.get("log", False), step=parameter.get("step")
    )
