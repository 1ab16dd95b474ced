"""Workbooks, drafted campaign files, Optuna's exports and the schema."""

import datetime
import json
import math
import shlex
import zipfile
from pathlib import Path

import jsonschema
import openpyxl
import optuna
import pytest
from markdown_it import MarkdownIt
from ruamel.yaml import YAML

import leadline
from leadline import specs
from leadline.schema import campaign_file

ROOT = Path(__file__).parents[2]
HEADER = ["Temperature (°C)", "loading", "ligand", "yield"]


def workbook(rows, *edits, cells=None, merged=(), others=None):
    """`edits` are replacements in its XML, for what only a spreadsheet program writes."""
    book = openpyxl.Workbook()
    for title, content in {"Runs": rows, **(others or {})}.items():
        sheet = book.create_sheet(title)
        for row in content:
            sheet.append(row)
    for cell, number_format in (cells or {}).items():
        book["Runs"][cell].number_format = number_format
    for span in merged:
        book["Runs"].merge_cells(span)
    book.save("plain.zip")
    with zipfile.ZipFile("plain.zip") as plain, zipfile.ZipFile("book.xlsx", "w") as edited:
        for member in plain.namelist():
            xml = plain.read(member).replace(b"<v></v>", b"<v/>").replace(b"<v />", b"<v/>")
            for old, new in edits:
                xml = xml.replace(old, new)
            edited.writestr(member, xml)
    return "book.xlsx"


def move_in(cli, client, table, name, options=""):
    """Runs `init`, and the two commands that it prints first."""
    commands = cli(f"init {shlex.quote(table)} --name {name} {options}").stdout.splitlines()[1:3]
    said = [cli(command.strip().removeprefix("leadline ")) for command in commands]
    jsonschema.validate(YAML().load(Path(f"{name}.yaml")), json.loads(Path("campaign.schema.json").read_text()))
    return client.campaign(name), said[-1].stderr


@pytest.mark.parametrize("day", ["03.03.2026", "2026-03-03", "3/3/2026 9:30"])
def test_a_date_is_no_parameter_and_a_summary_row_is_named(cli, day):
    rows = "".join(f"{day},{heat},XPhos,{heat / 2}\n" for heat in (40, 60, 80))
    Path("runs.csv").write_text(f"day,heat,ligand,yield\n{rows}\nMean,,,30\n")
    assert "line 6: has no 'heat' and no 'ligand'" in cli("init runs.csv", status=1).stderr
    Path("runs.csv").write_text(f"day,heat,ligand,yield\n{rows}")
    assert "day=label:day" in cli("init runs.csv").stdout
    assert [each["name"] for each in YAML().load(Path("runs.yaml"))["parameters"]] == ["heat", "ligand"]


def test_a_workbook_is_read_as_it_looks(campaign, cli):
    rows = [
        ["Screen of March"],
        [],
        [*HEADER, "impurity", "day"],
        [30, 1.234, "XPhos", 0.632, "#DIV/0!", datetime.date(2024, 3, 1)],
        [None, " 2,5", "sphos", 0.07, "=1/4"],
        [],
        [40, 1250, "Café", 1, '=""'],
    ]
    cached = (b"1/4</f><v/>", b"1/4</f><v>0.25</v>"), (b'<c r="E7">', b'<c r="E7" t="str">')
    percent = dict.fromkeys(["D4", "D5", "D7"], "0.0%")
    workbook(rows, *cached, cells=percent, merged=["A1:F1", "A4:A5"], others={"Notes": [["yield", "by HPLC"]]})
    assert "'day'" in cli(f"import {campaign.name} book.xlsx", status=1).stderr
    cli(f"import {campaign.name} book.xlsx --rename day=label:day")
    assert [
        (*map(t.parameters.get, ("temperature", "loading", "ligand")), t.results, t.labels) for t in campaign.trials()
    ] == [
        (30, 1.234, "XPhos", {"yield": 63.2}, {"day": "2024-03-01"}),
        (30, 2.5, "SPhos", {"yield": 7, "impurity": 0.25}, {}),
        (40, 1250, "Café", {"yield": 100}, {}),
    ]


@pytest.mark.parametrize(
    ("cell", "problem"),
    [
        ("=2*3", "#Runs, cell D3: the formula '=2.3' has not been calculated"),
        ("#REF!", "#Runs, line 3, yield: holds the error #REF!"),
        (datetime.date(2024, 1, 2), "'2024-01-02' is not a number"),
        ("1,250", "may mean"),
        ("5%", "both percentages and bare numbers"),
    ],
)
def test_a_cell_without_one_plain_number_is_named(campaign, cell, problem):
    with pytest.raises(leadline.InvalidArgument, match=problem):
        campaign.import_csv(workbook([HEADER, [30, 1, "XPhos", 4.5], [30, 2, "XPhos", cell]]))
    assert not campaign.trials()


def test_a_sheet_is_chosen_wherever_a_table_is_read(campaign, cli, spec):
    workbook([HEADER, [30, 1, "XPhos", 4]], others={"May": [HEADER, [35, 2, "SPhos", 5]]})
    assert "has the sheets 'Runs', 'May'" in cli(f"import {campaign.name} book.xlsx", status=1).stderr
    assert "did you mean 'May'" in cli(f"import {campaign.name} book.xlsx --sheet Mai", status=1).stderr
    cli(f"report {campaign.name} --csv book.xlsx --sheet may")
    assert [trial.results for trial in campaign.trials()] == [{"yield": 5}]
    loaded = specs.load({**spec, "candidates": "book.xlsx#Runs", "transfer_from": ["book.xlsx#May"]})
    firsts = loaded.candidates.columns[0], loaded.sources[0].data.columns[0]
    assert [(each.name, *each.numbers) for each in firsts] == [("temperature", 30), ("temperature", 35)]


def test_other_files_are_refused_with_the_remedy(campaign):
    with zipfile.ZipFile("huge.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as huge, huge.open("a", "w") as part:
        part.writelines(bytes(2**20) for _ in range(257))
    for file, text in {
        "old.xls": "",
        "text.xlsx": "a,b",
        "kelvin.csv": "temperature [K],loading,ligand,yield\n300,1,XPhos,4",
        "slip.csv": "trail,temperature,loading,ligand,yield,impurity\n1,30,1,XPhos,4,1",
    }.items():
        Path(file).write_text(text)
    for file, problem in {
        "old.xls": "save it as .xlsx",
        "text.xlsx": "not an .xlsx workbook",
        "huge.xlsx": "once unzipped",
        "kelvin.csv": "is not in '°C'",
        "slip.csv": "did you mean 'trial'",
    }.items():
        with pytest.raises(leadline.InvalidArgument, match=problem):
            campaign.import_csv(file)


def test_a_draft_describes_its_table_and_replaces_nothing(cli, client, name):
    ligands = ["null", "a: [b], #c"]
    rows = [f'{at},{20 + 7 * at},{10.0 ** (at - 4)},{0.5 + at % 2},"{ligands[at % 2]}",{at}%,n{at}' for at in range(6)]
    Path("my runs.csv").write_text("\n".join(["entry,T (°C),dose [mM],pH,ligand,waste,notes", *rows]), encoding="utf-8")
    campaign, _ = move_in(cli, client, "my runs.csv", name)
    assert YAML().load(Path(f"{name}.yaml")) == {
        "name": name,
        "parameters": [
            {"name": "T", "min": 20, "max": 55, "step": 1, "unit": "°C"},
            {"name": "dose", "min": 1e-4, "max": 10, "log": True, "unit": "mM"},
            {"name": "pH", "values": [0.5, 1.5]},
            {"name": "ligand", "choices": ligands},
        ],
        "objectives": [{"name": "waste", "goal": "minimize"}],
    }
    assert (campaign.trials()[5].results, campaign.trials()[5].labels) == ({"waste": 5}, {"entry": "5", "notes": "n5"})
    before = Path(f"{name}.yaml").read_bytes()
    assert "exists already" in cli(f"init 'my runs.csv' --name {name} --maximize pH", status=1).stderr
    assert Path(f"{name}.yaml").read_bytes() == before


@pytest.mark.parametrize(
    ("text", "results"),
    [
        ("1.0,0.0,0.25\n0.0,1.0,0.5\n1.0,0.0,0.25\n", [{"column 3": each} for each in (0.25, 0.5, 0.25)]),
        ("a,1,7\nb,2,8\na,3,9\nb,3,6\n", [{"column 3": each} for each in (7, 8, 9, 6)]),
        ("\ufeffx,N2,N,Nstd\n1,4,3,1.5\n2,,5,#DIV/0!\n", [{"N2": 4, "N": 3, "Nstd": 1.5}, {"N": 5}]),
        ("trial;x;y\n7;0,5;1\n8;1,5;2\n", [{"y": 1}, {"y": 2}]),
        ("solvent,smiles\nwater,O\nmethanol,CO\n", [{}, {}]),
        ("base,cation\nKOAc,K\nKOPiv,K\n", [{}, {}]),
        (
            "\n".join(",".join([key, *(f"{mark}{at}" for at in range(1001))]) for key, mark in ("nd", "a1", "b2")),
            [{}, {}],
        ),
    ],
    ids=[
        "no header and a repeat",
        "no header and words",
        "byte order mark and gaps",
        "trial numbers",
        "no results",
        "only words",
        "descriptors",
    ],
)
def test_a_table_imports_into_its_draft(cli, client, name, text, results):
    Path("t.csv").write_text(text, encoding="utf-8")
    assert [trial.results for trial in move_in(cli, client, "t.csv", name)[0].trials()] == results


@pytest.mark.parametrize(("objectives", "conditional"), [(1, False), (1, True), (2, True)])
def test_an_optuna_study_arrives_with_every_value(cli, client, name, objectives, conditional):
    def draw(trial):
        trial.suggest_float("rate", 1e-6, 1, log=True)
        trial.suggest_int("layers", 1, 40)
        trial.suggest_categorical("state", [True, False])
        trial.suggest_categorical("width", [16, 32, 64, "auto"])
        if trial.suggest_categorical("method", ["sgd", "adam"]) == "sgd" and conditional:
            trial.suggest_int("warmup", 0, 1000)
        trial.set_user_attr("host", f"node {trial.number}")

    def objective(trial):
        draw(trial)
        if trial.number == 3:
            raise ArithmeticError
        if trial.number == 4:
            if objectives == 1:
                trial.report(0.125, 0)
            raise optuna.TrialPruned
        return [math.log(trial.params["rate"]), trial.params["layers"] / 7][:objectives]

    study = optuna.create_study(directions=["minimize"] * objectives, sampler=optuna.samplers.RandomSampler(1))
    study.optimize(objective, 24, catch=ArithmeticError)
    draw(study.ask())
    study.ask().suggest_int("layers", 1, 40)
    study.trials_dataframe().to_csv("study.csv")

    campaign, notes = move_in(cli, client, "study.csv", name)
    assert "all their parameters: line 27" in notes
    states = {"COMPLETE": "completed", "FAIL": "failed", "PRUNED": "abandoned", "RUNNING": "pending"}
    for ours, theirs in zip(campaign.trials(), study.trials[:-1], strict=True):
        texts = {"params_state": str(theirs.params.pop("state")), "width": str(theirs.params["width"])}
        assert ours.parameters == theirs.params | texts
        assert ours.state == states[theirs.state.name]
        assert [*ours.results.values()] == (theirs.values if ours.state == "completed" else [])
        assert (ours.labels["number"], ours.labels["user_attrs_host"]) == (
            str(theirs.number),
            theirs.user_attrs["host"],
        )
    assert campaign.trials()[4].labels.get("last_value") == ("0.125" if objectives == 1 else None)
    assert len(campaign.spec.get("families", ())) == 2 * conditional
    assert [each["name"] for each in campaign.spec["parameters"] if each.get("log")] == ["rate"]
    assert cli.json(f"import {name} study.csv")["known"] == 25
    source = specs.load({"transfer_from": ["study.csv"]}).sources[0].data.columns[-1]
    assert [*source.numbers] == [each.values[-1] for each in study.trials if each.state.name == "COMPLETE"]


def test_the_schema_takes_every_example_and_refuses_a_typo(cli, spec):
    schema = json.loads(cli("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    texts = [path.read_text(encoding="utf-8") for path in ROOT.glob("examples/**/*.yaml")]
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
        texts += [token.content for token in tokens if token.type == "fence" and token.info.startswith("yaml")]
    documents = [document for text in texts for document in YAML(typ="safe").load_all(text)]
    keys = {"parameters", "simulator", "families", "physics", "transfer_from"}
    campaigns = [each for each in documents if isinstance(each, dict) and keys & set(each)]
    assert len(campaigns) > 20
    for each in campaigns:
        validator.validate(each)
    for typo in ({"budgte": 3}, {"parameters": [{"name": "x", "mni": 0}]}, {"budget": "many"}, {"transfer_from": [{}]}):
        assert not validator.is_valid(spec | typo)


def test_the_schema_carries_the_protos_comments():
    schema = campaign_file()
    assert schema["definitions"]["Objective"]["properties"]["goal"]["examples"] == ["maximize", "minimize", "target"]
    assert all(each.get("description") for each in schema["properties"].values())


def test_choices_that_differ_only_in_case_are_pointed_out_and_can_be_merged(cli, client, name):
    Path("runs.csv").write_text("ligand,yield\nXPhos,1\nxphos,2\nSPhos,3\nSPhos,4\n")
    assert "'XPhos' and 'xphos' for different choices" in cli(f"init runs.csv draft.yaml --name {name}").stderr
    Path("draft.yaml").write_text(Path("draft.yaml").read_text().replace(" xphos,", ""))
    campaign = client.create("draft.yaml")
    cli(f"import {name} runs.csv")
    assert [trial.parameters["ligand"] for trial in campaign.trials()] == ["XPhos", "XPhos", "SPhos", "SPhos"]


def test_a_row_of_units_and_a_gap_in_a_parameter_are_named_and_wide_digits_are_read(cli):
    rows = "\uff14\uff10\uff0e\uff15,1,12\n60,,48\n80,2,63\n90,3,9\n"
    Path("runs.csv").write_text(f"heat,loading,yield\n°C,mol%,%\n{rows}")
    assert "If the row only gives units" in cli("init runs.csv", status=1).stderr
    Path("runs.csv").write_text(f"heat,loading,yield\n{rows}")
    assert "took 'loading' for no parameter, since line 3 has no value" in cli("init runs.csv").stderr
    assert YAML().load(Path("runs.yaml"))["parameters"] == [{"name": "heat", "min": 40.5, "max": 90}]


def test_words_among_numbers_are_named_and_then_read_as_their_owner_says(cli, client, name):
    rows = ["rt,-,12%", "40,LiCl,n.d.", "60,-,48%", "80,-,<=5", "90,LiCl,N.D.", "100,-,63%", "110,-,-", "120,-,9%"]
    Path("runs.csv").write_text("\n".join(["heat,additive,yield,purity", *(f"{row},99" for row in rows)]))
    assert "line 2, heat: 'rt' is not a number" in cli("init runs.csv", status=1).stderr
    refusal = cli("init runs.csv --replace rt=22 --replace -=", status=1).stderr
    assert "line 3, yield: 'n.d.' is not a number" in refusal
    assert "--replace n.d.=0 reads it as 0, and --replace n.d.= as not measured. The column also has '<=5'\n" in refusal
    campaign, _ = move_in(
        cli, client, "runs.csv", name, "--replace rt=22 --replace n.d.=0 --replace -= --replace <=5=2.5"
    )
    trials = campaign.trials()
    assert trials[0].parameters == {"heat": 22, "additive": "-"}
    assert [trial.results.get("yield") for trial in trials] == [12, 0, 48, 2.5, 0, 63, None, 9]
