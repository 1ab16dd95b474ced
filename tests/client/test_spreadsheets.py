"""Plates, exports and tables of old results."""

import csv
import io
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import leadline
from leadline.sheets import guard, numerals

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


def test_an_export_gives_another_campaign_the_same_trials_once(client, campaign, spec):
    notes = ["=1+1", "007", " padded ", 'a,"b"\nc', "'=quoted"]
    for trial, note in zip(campaign.suggest(5), notes, strict=True):
        campaign.label(trial.id, {"note": note})
    campaign.report(1, {"yield": 0.1 + 0.2, "impurity": 1.234})
    campaign.fail(2, "-clogged")
    campaign.lose(3, "@home")
    campaign.abandon(4)
    campaign.export_csv("all.csv")
    texts = [row[column] for row in rows_of("all.csv") for column in ("reason", "label:note")]
    assert not [text for text in texts if text.startswith(tuple("=+-@"))]

    other = client.create({**spec, "name": f"{campaign.name}-copy"})
    assert len(other.import_csv("all.csv").added) == 5
    assert contents(other) == contents(campaign)
    for each in (campaign, other):
        summary = each.import_csv("all.csv")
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


@given(st.text("'=+-@ \t1.a", max_size=5))
def test_any_text_is_written_as_no_formula_and_comes_back(text):
    assert not guard.protect(text).lstrip().startswith(tuple("=+-@"))
    assert guard.recover(guard.protect(text)) == text


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(".,"))
def test_any_number_comes_back_exactly(number, mark):
    assert float(numerals.parse(repr(number).replace(".", mark), mark)) == number
