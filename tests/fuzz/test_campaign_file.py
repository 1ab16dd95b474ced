import copy
import io
import itertools
import json
import math
import uuid
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import strategies as st
from ruamel.yaml import YAML

import leadline
from leadline import specs
from leadline.v1.campaign_pb2 import CampaignSpec
from leadline_services.coordinator.spec import definition
from tests.fuzz.conftest import capped
from tests.fuzz.damage import spoilt

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

X = {"name": "x", "min": 1, "max": 9, "step": 0.5, "unit": "°C"}
BASE = {"name": "base", "choices": ["NO", "1.10"], "descriptors": [{"name": "pKa", "values": [1, None]}]}
COMMON = {"name": "c", "strategy": "random", "objectives": [{"name": "y", "target": 7}], "results": ["z"]}
PHYSICS = {"equations": ["d(y, x) == k * c"], "unknowns": [{"name": "k", "min": 0, "max": 1}], "constants": {"c": 2}}
SOUND = [
    COMMON | {"parameters": [X, BASE, {"name": "v", "values": [1, 2], "log": True}], "constraints": ["x < 5", "z > 0"]},
    COMMON | {"parameters": [X, BASE], "candidates": [{"x": 1, "base": "NO"}, {"x": 2, "base": 1.1}], "seed": 3},
    COMMON | {"parameters": [{"name": "x", "min": 1, "max": 2, "log": True}], "physics": PHYSICS, "budget": 9},
    COMMON
    | {"families": [{"name": "a", "parameters": [X], "constraints": ["x > 2"]}, {"name": "b", "parameters": [BASE]}]},
]
# Only a server fills these in. Without a budget, the second starts no simulations.
SERVED = [
    COMMON | {"parameters": [X | {"stages": 3, "max_change": 2}], "expert": {"alternatives": 3}},
    {"name": "c", "simulator": {"name": "deposition", "settings": {"shape": "naca", "duration": 1}, "time_limit": 9}},
]
KEYS = [*CampaignSpec.DESCRIPTOR.fields_by_name, *X, *BASE, "log", "stages", "shared", "retired", "profile", "file"]
KEYS.remove("budget")
NUMBERS = [0, -1, 1, 2.5, 1000, 2**31 - 1, 2**63, 10**400, 1e100, -1e100, 1e300, 1e-300, 5e-324, math.nan, -math.inf]
TEXTS = ["", " ", "x", "X", "y", "\0", "é\u202e", "a" * 1001, "absent.csv", "x" * 300 + ".xlsx#", "x_" + "٣" * 50]
SCALARS = st.sampled_from([*NUMBERS, *TEXTS, True, None])
VALUES = SCALARS | st.lists(SCALARS, max_size=3) | st.dictionaries(st.sampled_from(KEYS), SCALARS, max_size=2)
PIECES = [
    *"[]{},:?-#'\"|>%\t\n\0\x85\ufeff9",
    "- ",
    "&a ",
    "*a ",
    "<<: ",
    "---\n",
    "%YAML 1.1\n---\n",
    "%YAML 1.2\n---\n",
    "\\ud800",
    "1e999",
]
PIECES += [
    f"!!{tag} " for tag in ("set", "omap", "pairs", "binary", "int", "float", "bool", "null", "timestamp", "map")
]


def places(holder):
    for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from places(holder[key])


@st.composite
def documents(draw, sound=SOUND, values=VALUES):
    """Sound campaigns in which a few values are replaced, removed or added."""
    document = json.loads(json.dumps(draw(st.sampled_from(sound))))
    for _ in range(draw(st.integers(1, 2))):
        holder, key = draw(st.sampled_from(list(places(document))))
        match draw(st.sampled_from(["number", "replace", "remove", "add"])):
            case "number":
                holder[key] = draw(st.sampled_from(NUMBERS))
            case "replace":
                holder[key] = copy.deepcopy(draw(values))
            case "remove":
                del holder[key]
            case "add" if isinstance(holder, dict):
                holder[draw(st.sampled_from(KEYS))] = copy.deepcopy(draw(values))
            case "add":
                holder.append(copy.deepcopy(holder[key]))
    return document


def as_yaml(document):
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.dump(document, text)
    return text.getvalue()


def load(text, name):
    Path(name).write_text(text, encoding="utf-8")
    return specs.load(name)


def test_dicts(fuzz):
    def document(given):
        spec = specs.load(given)
        for family in definition.parse(spec).families.values():
            space = family.space
            ends = space.to_rows(space.to_points(space.bounds))
            assert space.contains(ends).all()
        assert load(json.dumps(given), "c.json").SerializeToString() == spec.SerializeToString()

    fuzz(documents(values=VALUES | st.sampled_from([Decimal("sNaN"), "\ud800", b"x", {1}, 1j, {(): 1}])), document)


def test_files(fuzz):
    def file(case):
        definition.parse(load(*case))

    writers = {"c.yaml": as_yaml, "c.json": json.dumps, "flow.yaml": json.dumps}
    texts = {name: st.sampled_from([write(each) for each in SOUND]) for name, write in writers.items()}
    fuzz(st.one_of(st.tuples(spoilt(each, PIECES), st.just(name)) for name, each in texts.items()), file)


def test_a_server(fuzz, server):
    def creation(given):
        if given.get("name") == "c":
            given = given | {"name": uuid.uuid4().hex}
        campaign = client.create(given)
        try:
            assert len(campaign.suggest()) == 1
        finally:
            client.delete(campaign.name)

    with leadline.connect(server.address) as client:
        fuzz(documents(SOUND + SERVED), creation, batch=50)


@pytest.mark.parametrize(
    ("changes", "saying"),
    [
        ({"name": 10**5000}, "name: is too large"),
        ({"results": itertools.count()}, "results: has 50,001 items or more"),
        ({"parameters": [X | {"stages": 1000}] * 1000, "candidates": [{}]}, "parameters: has 1,000,000 parameters"),
    ],
    ids=["a huge number", "an endless list", "a million stages"],
)
def test_a_dict_that_stands_for_too_much_is_refused(changes, saying):
    with capped(), pytest.raises(leadline.InvalidArgument, match=saying):
        specs.load(COMMON | changes)


COSTLY = {
    "braces": ("name: c\nseed: " + "{" * 3000, "line 2: nests more than 20 levels"),
    "brackets": ("name: c\nseed: " + "[" * 3000, "line 2: nests more than 20 levels"),
    "lists in lists": ("[" + "[[[[]]]]," * 200_000 + "]", "has 1,000,001 commas"),
    "dashes": ("- - - - x\n" * 200_000, "has 800,000 commas"),
    "keys": ("? ? ? ? x\n" * 200_000, "has 800,000 commas"),
    "old Mac lines": ("-\r" * 1_000_000, "has 1,000,000 commas"),
    "base 60": ("%YAML 1.1\n---\nseed: 1" + ":1" * 490_000, "line 1: is a directive"),
    "a long prefix": (f"%YAML 1.2\n%TAG !a! {'b' * 100_000}\n---\n[{'!a!c 1,' * 100_000}]", "line 2: is a directive"),
    "a long tag": (f"name: c\nseed: !{'a' * 2_000_000} 1", "line 2: has a tag of over 1,000"),
    "a long comment": (f"name: | #{'a' * 2_000_000}\n c", "line 1: has a comment or spaces of over 1,000"),
}


@pytest.mark.parametrize(("text", "saying"), COSTLY.values(), ids=COSTLY)
def test_yaml_that_is_costly_to_parse_is_refused_first(text, saying, tmp_path):
    with capped(), pytest.raises(leadline.InvalidArgument, match=saying):
        load(text, tmp_path / "c.yaml")


def test_numbers_find_their_choices_in_a_long_list_of_candidates():
    parameters = [{"name": "well", "choices": [f"{n}.0" for n in range(5000)]}]
    with capped():
        spec = specs.load({"parameters": parameters, "candidates": [{"well": n} for n in range(5000)]})
    assert spec.candidates.columns[0].texts == parameters[0]["choices"]
