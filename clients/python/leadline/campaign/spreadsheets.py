"""Trials to and from CSV files and workbooks."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from leadline.campaign.records import Records
from leadline.campaign.trials import Trials
from leadline.values import ImportSummary, Trial


class Spreadsheets(Trials, Records):
    def write_plate(self, path: str | os.PathLike[str], trials: Iterable[Trial]) -> None:
        """Writes trials to a new CSV or .xlsx file, for a person to fill in and hand back through `import_csv`."""
        from leadline.sheets import layout, writer

        with writer.new_table(Path(path)) as write:
            write(layout.plate(self._vocabulary, list(trials)))

    def export_csv(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> list[Trial]:
        """Writes every trial to a CSV or .xlsx file that `import_csv` reads into any campaign with the same names."""
        from leadline.sheets import layout, writer

        with writer.new_table(Path(path), overwrite=overwrite) as write:
            trials = self.trials()
            self.status()  # an update may have declared more results
            write(layout.export(self._vocabulary, trials, self.uid))
        return trials

    def import_csv(
        self,
        path: str | os.PathLike[str],
        *,
        ignore: Collection[str] = (),
        rename: Mapping[str, str] | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
        replace: Mapping[str, float | None] | None = None,
        correct: bool = False,
        again: bool = False,
        request_id: str | None = None,
    ) -> ImportSummary:
        """Stores a filled-in plate, an export or a table of results, in CSV or .xlsx: all of it, or none.

        `sheet` names one of a workbook's. `replace` says what a text among numbers means: {"n.d.": 0, "-": None}.
        `ignore` and `rename` deal with columns that the campaign does not know. `decimal` is "." or ",". `correct`
        lets rows replace stored values. `again` adds rows without a trial id even if the same ones are stored.
        """
        from leadline.sheets import columns, entries, plan, reader

        self.status()  # an update may have declared more results or choices
        source, replaced = reader.with_sheet(Path(path), sheet), columns.replacements(replace)
        read = entries.read(source, self._vocabulary, ignore, rename or {}, decimal, replaced)
        planned = plan.Plan(read, self._vocabulary, self.uid, self.trials(), self.events, correct=correct, again=again)
        stored = []
        if planned.reports or planned.additions:
            with planned.naming_lines():
                stored = self.report_many(planned.reports, planned.additions, request_id=request_id or planned.id)
        return planned.summary(stored)
