"""Reading a campaign from YAML, JSON or a dict."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

import leadline
from leadline import specs


def load(text, name="campaign.yaml"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return specs.load(name)


def test_yaml_json_and_a_dict_give_one_campaign(client, spec):
    YAML().dump(spec, Path("c.yaml"))
    Path("c.json").write_text(json.dumps(spec), encoding="utf-8-sig")
    assert len({client.create(source).uid for source in (spec, "c.yaml", Path("c.json"))}) == 1


def test_choices_keep_their_spelling_and_exponents_are_numbers():
    gas, dose = load("parameters: [{choices: [NO, on, 1.10, 007, True, 2024-01-02]}, {min: 1e-19}]").parameters
    assert gas.choices == ["NO", "on", "1.10", "007", "True", "2024-01-02"]
    assert dose.min == 1e-19


def test_a_table_is_found_beside_the_campaign_file():
    Path("lab").mkdir()
    Path("lab/measured.csv").write_text("base;dose;yield\nKOAc;0,5;12\nCsOAc;1,25;\n")
    base, dose, measured = load("simulator: {name: replay, table: measured.csv}", "lab/c.yaml").simulator.table.columns
    assert (base.texts, dose.numbers) == (["KOAc", "CsOAc"], [0.5, 1.25])
    assert str(list(measured.numbers)) == "[12.0, nan]"


def test_a_file_may_declare_its_version():
    assert load("%YAML 1.2\n---\nseed: 010").seed == 10


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
MERGE_BOMB = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(12))
REFUSED = {
    "misspelt key": ("paramters: []", "did you mean 'parameters'"),
    "misspelt inner key": ("parameters: [{name: x, stpe: 1}]", r"parameters\[0\]: unknown key 'stpe'.*'step'"),
    "repeated key": ("seed: 1\nseed: 2", "line 2: the key 'seed' is given twice"),
    "infinity": ("parameters: [{max: .inf}]", r"parameters\[0\].max: .*finite"),
    "fraction": ("budget: 1.5", "budget: .*whole number"),
    "text for a list": ("results: impurity", "results: .*a list"),
    "syntax": ("name: a\nseed: [1\n", "line 3: is not valid YAML"),
    "empty": ("", "is empty"),
    "python tag": ("name: !!python/name:len", "not valid YAML"),
    "long tag": (f"name: !{'a' * 900} b", "the tag '!a{1,200}$"),
    "alias bomb": (ALIAS_BOMB, "fewer aliases"),
    "merge bomb": (MERGE_BOMB, "fewer aliases"),
    "cycle": ("results: &a [*a]", "levels deep"),
    "deep": ("[" * 600, "levels deep"),
    "large": ("#" * 3_000_000, "larger than 2 MB"),
    "other encoding": ("name: a\nunit: °C".encode("cp1252"), "line 2: is not UTF-8"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_a_bad_file_is_refused_with_its_cause(text, message):
    with pytest.raises(leadline.InvalidArgument, match=message):
        load(text)


@pytest.mark.parametrize(
    ("text", "message"), [('{"seed": 1, "seed": 2}', "twice"), ("[" * 100_000, "deep")], ids=["twice", "deep"]
)
def test_bad_json_is_refused_with_its_cause(text, message):
    with pytest.raises(leadline.InvalidArgument, match=message):
        load(text, "campaign.json")


KEYS = st.sampled_from(["name", "seed", "parameters", "min", "choices", "log", "simulator", "settings", "budget"])
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(KEYS, DOCUMENTS, max_size=2))
def test_a_json_file_is_taken_exactly_when_its_dict_is(document):
    def taken(read):
        try:
            read()
        except leadline.InvalidArgument:
            return False
        return True

    assert taken(lambda: specs.load(document)) == taken(lambda: load(json.dumps(document), "campaign.json"))
