"""A campaign as a table and as pictures."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from leadline import display
from leadline.campaign.beliefs import Beliefs
from leadline.campaign.handle import Named
from leadline.campaign.records import Records
from leadline.errors import FailedPrecondition, InvalidArgument, unknown
from leadline.extras import needs_extra
from leadline.values import Picture

if TYPE_CHECKING:
    import pandas

_FORMATS = ("png", "svg")


class Notebook(Records, Beliefs):
    def _repr_html_(self) -> str:
        return display.html(self.spec)

    # Quoted, since `inspect.signature` evaluates it and pandas is optional.
    def dataframe(self, state: str | None = None, labels: Named | None = None) -> "pandas.DataFrame":  # noqa: UP037
        """The trials, indexed by id, with the columns of an export. What was not measured is NaN."""
        with needs_extra("notebook", "a DataFrame"):
            import pandas
        from leadline.sheets import layout

        trials = self.trials(state, labels)
        self.status()  # an update may have declared more results
        names = self._vocabulary
        head, *rows = layout.export(names, trials, self.uid)
        frame = pandas.DataFrame(rows, columns=head).set_index(head[0])
        frame = frame.astype({name: float for name in names.names if name not in names.choices})
        for column in (layout.heading(time, names) for time in ("create_time", "end_time")):
            frame[column] = pandas.to_datetime(frame[column], utc=True, format="ISO8601")
        return frame.drop(columns=layout.heading(layout.SOURCE, names))

    def plot_pareto(self, *, measured_only: bool = False, format: str = "png", title: str = "") -> Picture:
        """The measurements of each pair of objectives, with the Pareto set marked by trial id."""
        with needs_extra("notebook", "a plot"):
            from leadline import plots

        _check(format)
        self.status()
        if len(objectives := self._vocabulary.objectives) < 2:
            raise FailedPrecondition("has one objective and so no front; use plot_convergence()", field="campaign")
        figure = plots.pareto(objectives, self.trials("completed"), self.pareto(measured_only=measured_only))
        return plots.render(figure, format, title or self.name)

    def plot_slices(
        self,
        result: str = "",
        *,
        through: Named | None = None,
        along: str | Iterable[str] = (),
        family: str = "",
        format: str = "png",
        title: str = "",
    ) -> Picture:
        """The `slices` of a result, by default the first objective. Crosses mark what breaks a constraint."""
        with needs_extra("notebook", "a plot"):
            from leadline import plots

        _check(format)
        self.status()
        sliced, result = self.slices(through, along=along, family=family), result or self._vocabulary.objectives[0]
        if not sliced.along:
            raise FailedPrecondition("has no parameter that varies, so there is nothing to draw", field="campaign")
        if result not in (modelled := next(iter(sliced.along.values())).predictions[0]):
            raise InvalidArgument(unknown("modelled result", result, modelled), field="result")
        figure = plots.slices(sliced, result, self._vocabulary.parameters_of(sliced.family))
        return plots.render(figure, format, title or self.name)


def _check(format: str) -> None:
    if format not in _FORMATS:
        raise InvalidArgument(unknown("format", str(format), _FORMATS), field="format")
