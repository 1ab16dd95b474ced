import numpy as np
import pytest
from hypothesis import strategies as st

from leadline.errors import InvalidArgument
from leadline.v1 import physics_pb2, space_pb2
from leadline_services.constraints import Constraints
from leadline_services.physics import knowledge
from leadline_services.space import Space
from tests.fuzz.conftest import capped
from tests.fuzz.damage import grown, spoilt
from tests.support.calls import refused

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MESSAGE = space_pb2.Space(
    parameters=[
        {"name": "x", "min": -1, "max": 3},
        {"name": "t", "min": 1e-9, "max": 1e9, "log": True},
        {"name": "metal", "choices": ["tin", "lead"]},
    ]
)
SPACE = Space.parse(MESSAGE.parameters)
ROWS = np.array([[0, 1, 0], [-1, 1e-9, 1], [3, 1e9, 1]])

LEAVES = ["u", "u", "v", "x", "`t`", "0", "-1", ".5", "pi", "1e100", "1e-320", "1e99 * 1e99 * 1e99", "(metal == 'tin')"]
FORMS = [
    *(f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "/", "^", "<")),
    *(f"{function}({{}})" for function in ("-", "abs", "sqrt", "exp", "log", "tan")),
    *("min({}, {})", "count({}, {})", "({} in [0, {}])"),
]
OPERATORS = ["d({}, x)", "d({}, t, t)", "at({}, x == {})", "at({}, t == {})", "at({}, metal == 'lead')"]
OPERATORS += ["integral({}, x, 0, {})", "integral({}, t, {}, 1)", "k * {}", "({} + c)"]
CLAIMS = ["{} == {}", "{} <= {}", "0 < {} < {}", "{} * u == {}", "x < 1 or {} >= {}", "not {} > {} and u > 0"]
PIECES = [*"()[],'\"`^-e9 \n\0²\u202e", "not ", "or", "abs(", "d(", "+u", "*x", "/x", "<x", "metal", "1e999", "nan"]


def conditions(forms):
    side = grown(LEAVES, forms)
    sound = st.builds(str.format, st.sampled_from(CLAIMS), side, side)
    return sound | spoilt(sound, PIECES)


def test_constraints(fuzz):
    def held(text):
        constraints = Constraints.parse([text], SPACE, ["u", "v"])
        return constraints.allow(ROWS) & constraints.met(ROWS, {"u": np.array([0, np.nan, 1e100]), "v": ROWS[:, 0]})

    def constraint(text):
        assert not (held(text) & held(f"not ({text})")).any()

    fuzz(conditions(FORMS), constraint)


def test_physics(fuzz):
    def equations(case):
        texts, (low, high) = case
        unknowns = [{"name": "k", "min": low, "max": high}] * any("k" in text for text in texts)
        physics = physics_pb2.Physics(equations=texts, unknowns=unknowns, constants=[{"name": "c", "number": 1e-300}])
        known = knowledge.parse(physics, MESSAGE, ["u", "v"], "physics")
        assert all(low <= each.low < each.high <= high for each in known.unknowns.parameters)
        for each in known.statements:
            assert each.places(SPACE, ROWS).shape == (len(each.probes), *ROWS.shape)
            assert each.value(SPACE.variables(ROWS) | known.typical, np.ones((len(each.probes), 3))).shape == (3,)

    ranges = st.sampled_from([(0, 1), (-1, 1), (1e-300, 1e100), (-1e100, 0), (0, 5e-324), (0, np.inf)])
    fuzz(st.tuples(st.lists(conditions(FORMS + 2 * OPERATORS), min_size=1, max_size=2), ranges), equations)


DOUBLING = "(0<" * 11 + "x" + "<1)" * 11  # each level holds the one inside it twice


def test_short_constraints_that_make_large_trees_are_refused():
    with capped(), pytest.raises(InvalidArgument, match=r"constraints\[\d+\]: .* terms, with those before it"):
        Constraints.parse([DOUBLING] * 1000, SPACE, [])


@pytest.mark.parametrize(
    "text",
    [
        "+".join(["d(at(integral(integral(u * x * t, x, 0, x), t, 1, t), x == 0), x)"] * 300),
        f"d(u{'*x' * 9000}, x)",
        "+".join(["u"] * 9000),
    ],
    ids=["work that comes to nothing", "a long product", "a result of many parameters"],
)
def test_short_equations_that_make_large_trees_are_refused(text):
    others = [{"name": f"p{n}", "min": 0, "max": 1} for n in range(990 if text.startswith("u+") else 0)]
    space = space_pb2.Space(parameters=[*MESSAGE.parameters, *others])
    with capped(), refused(InvalidArgument, "physics.equations[0]", "terms"):
        knowledge.parse(physics_pb2.Physics(equations=[f"{text} == 0"]), space, ["u"], "physics")
