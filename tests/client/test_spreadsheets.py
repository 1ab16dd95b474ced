"""Plates, exports and tables of old results."""

import csv
import io
import random
import unicodedata
from decimal import ROUND_HALF_UP, Context, Decimal
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leadline
from leadline.sheets import drafts, guard, numerals

OLD = "temperature,loading,ligand,yield\n30,0.5,XPhos,63.2\n55,1250.5,Café,\n110,2.125,SPhos,-1.5\n"
OLD_TRIALS = [
    ({"temperature": 30, "loading": 0.5, "ligand": "XPhos"}, {"yield": 63.2}),
    ({"temperature": 55, "loading": 1250.5, "ligand": "Café"}, {}),
    ({"temperature": 110, "loading": 2.125, "ligand": "SPhos"}, {"yield": -1.5}),
]


def saved(text, name="sheet.csv"):
    Path(name).write_bytes(text.encode())
    return name


def rows_of(path):
    return list(csv.DictReader(io.StringIO(Path(path).read_text(encoding="utf-8-sig"))))


def fill_in(path, *changes, separator=",", mark="."):
    """Edits the rows as a person would, and saves them as a spreadsheet does: with nine digits, in its locale."""
    rows = [{**row, **change} for row, change in zip(rows_of(path), changes, strict=True)]
    with Path(path).open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=separator)
        writer.writeheader()
        writer.writerows({**row, "loading": f"{float(row['loading']):.9g}".replace(".", mark)} for row in rows)


def contents(campaign):
    return [(trial.state, trial.parameters, trial.results, trial.labels, trial.reason) for trial in campaign.trials()]


@pytest.fixture
def plate(campaign, cli):
    cli(f"suggest {campaign.name} -n 3 --label plate=P-17 --csv plate.csv")
    return "plate.csv"


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), ("\t", ",")])
def test_a_plate_comes_back_from_a_spreadsheet_and_counts_once(campaign, cli, plate, separator, mark):
    before = [trial.parameters for trial in campaign.trials()]
    failed = {"state": "Failed", "reason": "clogged"}
    fill_in(plate, {"yield": f"63{mark}2"}, failed, {}, separator=separator, mark=mark)
    assert cli(f"report {campaign.name} --csv {plate}").stdout == "2 trials reported, 0 added, 1 still pending\n"
    events = campaign.events()
    assert "2 stored already" in cli(f"import {campaign.name} {plate}").stdout
    assert campaign.events() == events
    assert contents(campaign) == [
        ("completed", before[0], {"yield": 63.2}, {"plate": "P-17"}, ""),
        ("failed", before[1], {}, {"plate": "P-17"}, "clogged"),
        ("pending", before[2], {}, {"plate": "P-17"}, ""),
    ]


@pytest.mark.parametrize(
    ("last_row", "message"),
    [
        ({"yield": "n.d."}, "line 4, yield: 'n.d.' is not a number"),
        ({"yield": "01. Mai"}, "line 4, yield: .*not a date"),
        ({"yield": "1", "state": "failed"}, "line 4"),
        ({"yield": "1", "temperature": "25"}, "line 4, temperature: is 25, but trial 3 has"),
        ({"yield": "1", "trial": "9"}, "line 4: the campaign has no trial 9"),
        ({"yield": "1", "trial": "1"}, "line 4: trial 1 is also on line 2"),
        ({"yield": "1", "trial": "", "ligand": "XPhoz"}, "line 4, ligand: .*'XPhos'"),
        ({"reason": "spilt"}, "line 4: gives a reason but no end"),
    ],
)
def test_one_bad_row_keeps_the_whole_plate_out(campaign, plate, last_row, message):
    before = campaign.trials()
    fill_in(plate, {"yield": "1"}, {"yield": "2"}, last_row)
    with pytest.raises(leadline.Error, match=message):
        campaign.import_csv(plate)
    assert campaign.trials() == before


def test_a_setting_formatted_to_few_decimals_keeps_its_exact_value(client, spec):
    campaign = client.create({**spec, "parameters": [{"name": "share", "min": 0, "max": 1}]})
    shares = [campaign.add({"share": share}).parameters for share in (0.3412, 0.0537, 0.9876)]
    with pytest.raises(leadline.InvalidArgument, match="shows enough decimals"):
        campaign.import_csv(saved("trial;share;yield\n1;0;5\n"))
    reported = campaign.import_csv(saved("trial;share;yield\n1;0,3;5\n2;0,05;6\n3;1,0;7\n")).reported
    assert [(trial.parameters, trial.actual) for trial in reported] == [(share, {}) for share in shares]


def test_a_plate_that_was_opened_as_one_column_is_refused_with_the_cause(campaign, plate):
    header, first, *_ = Path(plate).read_text(encoding="utf-8-sig").splitlines()
    with pytest.raises(leadline.InvalidArgument, match=r"as one column; use an \.xlsx"):
        campaign.import_csv(saved(f"{header};\n{first};63\n"))


def test_a_draft_takes_no_date_for_a_parameter_and_points_out_units_in_cells():
    rows = "".join(f"0{day}.03.24;{heat} °C;{day}a;{day},{heat}\n" for day in (1, 2) for heat in (80, 90))
    draft = drafts.infer(Path(saved("Datum;T;substrate;yield\n" + rows)), {"yield": "maximize"})
    assert ([each["name"] for each in draft.parameters], draft.labels) == (["T", "substrate"], ["Datum"])
    assert [guess.endswith("under the heading 'T (°C)'") for guess in draft.guesses] == [True]


def test_a_changed_cell_is_stored_only_as_a_correction(campaign, plate):
    fill_in(plate, {"yield": "1"}, {}, {})
    campaign.import_csv(plate)
    fill_in(plate, {"yield": "2"}, {}, {})
    with pytest.raises(leadline.FailedPrecondition, match=r"line 2, yield: .*--correct"):
        campaign.import_csv(plate)
    campaign.import_csv(plate, correct=True)
    assert campaign.best().results == {"yield": 2}


def test_a_retyped_label_heading_makes_no_second_label(campaign, plate):
    campaign.import_csv(saved("TRIAL,YIELD,LABEL:PLATE\n1,5,P-17\n"))
    assert campaign.best().labels == {"plate": "P-17"}


def test_a_plate_never_replaces_a_file(campaign, cli, plate):
    assert "exists already" in cli(f"suggest {campaign.name} --csv {plate}", status=1).stderr
    assert len(campaign.trials()) == len(rows_of(plate)) == 3


def test_a_plate_may_be_a_workbook_with_numbers_as_numbers_and_text_as_text(campaign, cli):
    cli(f"suggest {campaign.name} -n 2 --label note==1+1 --label plate=007 --csv plate.xlsx")
    first = campaign.trials()[0]
    book = openpyxl.load_workbook("plate.xlsx")
    cells = {heading.value: cell for heading, cell in zip(book.active[1], book.active[2], strict=True)}
    assert {name: cells[name].value for name in first.parameters} == first.parameters
    assert [(cells[f"label:{name}"].value, cells[f"label:{name}"].data_type) for name in ("note", "plate")] == [
        ("=1+1", "s"),
        ("007", "s"),
    ]
    cells["yield"].value = 1.234
    book.save("plate.xlsx")
    assert cli(f"report {campaign.name} --csv plate.xlsx").stdout == "1 trial reported, 0 added, 1 still pending\n"
    assert contents(campaign)[0] == ("completed", first.parameters, {"yield": 1.234}, first.labels, "")


def test_a_table_is_never_written_in_another_format_than_its_name_says(campaign, cli):
    assert "end it with .xlsx or .csv" in cli(f"suggest {campaign.name} --csv plate.xls", status=1).stderr
    assert campaign.trials() == []
    cli(f"suggest {campaign.name} --csv plate.tsv")
    assert Path("plate.tsv").read_text(encoding="utf-8-sig").startswith("trial\ttemperature\t")
    campaign.fail(1, "\x1b[31mred")
    assert "write a .csv" in cli(f"export {campaign.name} all.xlsx", status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["plate.tsv"]


@pytest.mark.parametrize("digits", [6, 7, 15])
def test_a_table_that_a_spreadsheet_has_rounded_holds_nothing_new(campaign, digits):
    def table(spell):
        rows = (f"30,{spell(loading)},XPhos,{spell(loading / 1e6)}\n" for loading in loadings)
        return saved("temperature,loading,ligand,yield\n" + "".join(rows))

    draw, shown = random.Random(1), Context(digits, ROUND_HALF_UP)
    loadings = [0.1234565, 1.000015, *(draw.uniform(1, 2) for _ in range(100))]
    campaign.import_csv(table(repr))
    summary = campaign.import_csv(table(lambda number: Decimal(repr(number)).normalize(shown)))
    assert (len(summary.added), len(summary.reported), summary.known) == (0, 0, 102)


@pytest.mark.parametrize("file", ["all.csv", "all.xlsx"])
def test_an_export_gives_another_campaign_the_same_trials_once(client, campaign, spec, file):
    notes = ["=1+1", "007", " padded ", 'a,"b"\n-c;=d', "'=quoted;'+e"]
    for trial, note in zip(campaign.suggest(5), notes, strict=True):
        campaign.label(trial.id, {"note": note})
    campaign.report(1, {"yield": 0.1 + 0.2, "impurity": 1.234})
    campaign.fail(2, "-clogged")
    campaign.lose(3, "@home")
    campaign.abandon(4)
    campaign.export_csv(file)
    for separator in ",;" * file.endswith(".csv"):  # a German spreadsheet splits any CSV at semicolons
        rows = csv.reader(io.StringIO(Path(file).read_text(encoding="utf-8-sig")), delimiter=separator)
        assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]

    other = client.create({**spec, "name": f"{campaign.name}-copy"})
    assert len(other.import_csv(file).added) == 5
    assert contents(other) == contents(campaign)
    for each in (campaign, other):
        summary = each.import_csv(file)
        assert (summary.added, summary.reported) == ([], [])


def test_a_growing_notebook_adds_only_what_is_new_and_keeps_replicates(campaign):
    campaign.import_csv(saved(OLD))
    summary = campaign.import_csv(saved(OLD.replace("Café,", "Café,7") + "30,0.5,XPhos,63.2\n"))
    assert (len(summary.added), len(summary.reported), summary.known) == (1, 1, 2)
    assert [trial.results["yield"] for trial in campaign.trials()] == [63.2, 7, -1.5, 63.2]
    assert len(campaign.import_csv("sheet.csv", again=True).added) == 4


AS_PEOPLE_SAVE_IT = {
    "clean": OLD,
    "byte order mark and CRLF": "\ufeff" + OLD.replace("\n", "\r\n"),
    "semicolons and decimal commas": OLD.replace(",", ";").replace(".", ","),
    "separator hint": "sep=|\n" + OLD.replace(",", "|"),
    "title and empty rows": "Screen of March,,,\n\n" + OLD + ",,,\n",
    "capitals": OLD.upper(),
    "spaces": OLD.replace(",", " , "),
    "decomposed accents": unicodedata.normalize("NFD", OLD),
    "thousands": OLD.replace("1250.5", '"1,250.5"'),
    "not available": OLD.replace("Café,", "Café,N/A"),
    "row numbers": "".join(f"{at or ''},{line}\n" for at, line in enumerate(OLD.splitlines())),
}


@pytest.mark.parametrize("text", AS_PEOPLE_SAVE_IT.values(), ids=AS_PEOPLE_SAVE_IT)
def test_a_table_reads_the_same_however_it_was_saved(campaign, text):
    assert [(trial.parameters, trial.results) for trial in campaign.import_csv(saved(text)).added] == OLD_TRIALS


def test_a_number_with_two_readings_needs_its_decimal_mark(campaign):
    sheet = saved("temperature;loading;ligand;yield\n30;1.250;XPhos;4\n")
    with pytest.raises(leadline.InvalidArgument, match=r"line 2, loading: '1\.250' may mean"):
        campaign.import_csv(sheet)
    assert campaign.import_csv(sheet, decimal=",").added[0].parameters["loading"] == 1250


def test_unknown_columns_are_refused_until_ignored_or_renamed(campaign, cli):
    sheet = saved("Temp,loading,ligand,yield,well,remarks\n30,1,XPhos,4,A1,fine\n")
    assert "unknown column 'Temp'" in cli(f"import {campaign.name} {sheet}", status=1).stderr
    cli(f"import {campaign.name} {sheet} --rename temp=temperature --rename well=label:well --ignore remarks")
    assert contents(campaign) == [
        ("completed", {"temperature": 30, "loading": 1, "ligand": "XPhos"}, {"yield": 4}, {"well": "A1"}, "")
    ]


def test_a_parameter_may_share_its_name_with_one_of_the_plates_own_columns(client, spec):
    campaign = client.create({**spec, "parameters": [{"name": "state", "choices": ["solid", "failed"]}]})
    campaign.write_plate("plate.csv", [campaign.add({"state": "failed"})])
    campaign.import_csv(saved(Path("plate.csv").read_text().replace("1,failed,,", "1,failed,9,")))
    assert contents(campaign) == [("completed", {"state": "failed"}, {"yield": 9}, {}, "")]


def test_text_that_a_spreadsheet_would_take_for_a_date_is_protected():
    dates, others = ["MAR1", "Sept 2", "4-Jan", "4 March 2027", "1/2"], ["May", "decane2", "A1", "1-octanol"]
    assert [text for text in dates + others if guard.protect(text) != text] == dates


@given(st.text("'=+-@ \t1.a;\n\"", max_size=6))
def test_any_text_is_written_as_no_formula_and_comes_back(text):
    assert not guard.protect(text).lstrip().startswith(tuple("=+-@"))
    assert guard.recover(guard.protect(text)) == text


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(".,"))
def test_any_number_comes_back_exactly(number, mark):
    assert float(numerals.parse(repr(number).replace(".", mark), mark)) == number
