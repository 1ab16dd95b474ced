"""A campaign as an Ax Client on its defaults."""

import logging
from typing import Any

from ax.api.client import Client
from ax.api.configs import ChoiceParameterConfig, RangeParameterConfig
from ax.utils.common.logger import set_ax_logger_levels

from benchmarks.harness import linear
from benchmarks.harness.optimiser import Campaign, Results, Setting

set_ax_logger_levels(logging.ERROR)


class Adapter:
    def __init__(self, campaign: Campaign) -> None:
        on_parameters, on_results = linear.split(campaign)
        goals = [("-" if each["goal"] == "minimize" else "") + each["name"] for each in campaign["objectives"]]
        self._client = Client(random_seed=campaign["seed"])
        self._client.configure_experiment(_parameters(campaign), on_parameters)
        self._client.configure_optimization(", ".join(goals), on_results)
        self._pending: dict[int, Setting] = {}

    def add(self, settings: list[Setting], results: list[Results]) -> None:
        for setting, measured in zip(settings, results, strict=True):
            self._client.complete_trial(self._client.attach_trial(setting), measured)

    def ask(self, count: int) -> list[Setting]:
        self._pending = {}
        # One call draws from one stage of the strategy, so the first returns the centre alone.
        while (left := count - len(self._pending)) and (trials := self._client.get_next_trials(left)):
            self._pending |= trials
        return list(self._pending.values())

    def tell(self, results: list[Results]) -> None:
        for index, measured in zip(self._pending, results, strict=True):
            self._client.complete_trial(index, measured)


def _parameters(campaign: Campaign) -> list[ChoiceParameterConfig | RangeParameterConfig]:
    """Families become a hierarchical space."""
    if "families" not in campaign:
        return list(map(_parameter, campaign["parameters"]))
    members = {family["name"]: [each["name"] for each in family["parameters"]] for family in campaign["families"]}
    root = ChoiceParameterConfig("family", list(members), "str", is_ordered=False, dependent_parameters=members)
    return [root, *(_parameter(each) for family in campaign["families"] for each in family["parameters"])]


def _parameter(parameter: dict[str, Any]) -> ChoiceParameterConfig | RangeParameterConfig:
    name = parameter["name"]
    if "choices" in parameter:
        return ChoiceParameterConfig(name, parameter["choices"], "str", is_ordered=False)
    if "values" in parameter:
        return ChoiceParameterConfig(name, parameter["values"], "float", is_ordered=True)
    scaling = "log" if parameter.get("log") else None
    return RangeParameterConfig(name, (parameter["min"], parameter["max"]), "float", parameter.get("step"), scaling)
