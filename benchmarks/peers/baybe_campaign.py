"""A table as a BayBE campaign on its default recommender."""

from typing import Any

import baybe
import pandas as pd
from baybe.parameters import CategoricalParameter, CustomDiscreteParameter, NumericalDiscreteParameter
from baybe.parameters.base import DiscreteParameter
from baybe.searchspace import SearchSpace
from baybe.targets import NumericalTarget

from benchmarks.harness.optimiser import Campaign, Results, Setting


class Adapter:
    def __init__(self, campaign: Campaign) -> None:
        baybe.Settings(random_seed=campaign["seed"]).activate()
        rows = pd.DataFrame(campaign.get("candidates"))
        parameters = [_parameter(each, rows) for each in campaign["parameters"]]
        space = SearchSpace.from_product(parameters) if rows.empty else SearchSpace.from_dataframe(rows, parameters)
        (objective,) = campaign["objectives"]
        target = NumericalTarget(objective["name"], minimize=objective["goal"] == "minimize")
        self._campaign = baybe.Campaign(space, target.to_objective())
        self._pending: list[Setting] = []

    def add(self, settings: list[Setting], results: list[Results]) -> None:
        self._campaign.add_measurements(pd.DataFrame(settings).join(pd.DataFrame(results)))

    def ask(self, count: int) -> list[Setting]:
        self._pending = self._campaign.recommend(count).to_dict("records")
        return self._pending

    def tell(self, results: list[Results]) -> None:
        self.add(self._pending, results)


def _parameter(parameter: dict[str, Any], rows: pd.DataFrame) -> DiscreteParameter:
    name = parameter["name"]
    if "descriptors" in parameter:
        columns = {each["name"]: each["values"] for each in parameter["descriptors"]}
        return CustomDiscreteParameter(name, pd.DataFrame(columns, index=parameter["choices"]))
    if "choices" in parameter:
        return CategoricalParameter(name, parameter["choices"])
    return NumericalDiscreteParameter(name, parameter.get("values") or rows[name].unique())
