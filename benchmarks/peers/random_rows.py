"""Random search on a table: every row is as likely, and none is drawn twice."""

from itertools import islice, product

import numpy as np

from benchmarks.harness.optimiser import Campaign, Results, Setting


class Adapter:
    def __init__(self, campaign: Campaign) -> None:
        rows = campaign.get("candidates")
        if rows is None:
            levels = {each["name"]: each.get("choices") or each["values"] for each in campaign["parameters"]}
            rows = [dict(zip(levels, row, strict=True)) for row in product(*levels.values())]
        self._rows = iter(np.random.default_rng(campaign["seed"]).permutation(rows))

    def ask(self, count: int) -> list[Setting]:
        return list(islice(self._rows, count))

    def tell(self, results: list[Results]) -> None:
        """It learns nothing."""
