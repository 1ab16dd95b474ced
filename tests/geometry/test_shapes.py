import io
import math
import re
from xml.etree import ElementTree

import grpc
import numpy as np
import pytest
import shapely
from geomdl import NURBS
from hypothesis import given
from hypothesis import strategies as st

from leadline import status
from leadline.errors import InvalidArgument
from leadline.v1 import geometry_pb2 as pb
from leadline.v1.geometry_pb2_grpc import GeometryServiceStub
from leadline_services import outlines
from leadline_services.geometry import nurbs, validity
from leadline_services.geometry.families import FAMILIES
from leadline_services.geometry.servicer import Geometry
from tests.support.calls import refused, values
from tests.support.servers import ServerProcess


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("geometry"), "geometry") as running:
        stub = GeometryServiceStub(running.channel())

        def call(shape, format="", **parameters):
            try:
                return stub.BuildShape(
                    pb.BuildShapeRequest(shape=shape, parameters=values(**parameters), format=format)
                )
            except grpc.RpcError as failure:
                raise status.from_rpc_error(failure) from None

        yield call


def points(built):
    return np.column_stack([built.outline.x, built.outline.y])


def reference(controls, weights, knots, positions):
    curve = NURBS.Curve(normalize_kv=False)
    curve.degree = 3
    curve.ctrlptsw = np.column_stack([controls * weights[:, None], weights]).tolist()
    curve.knotvector = knots
    return curve.evaluate_list(positions.tolist())


def test_nurbs_agree_with_geomdl():
    random = np.random.default_rng(0)
    controls, weights = random.standard_normal((8, 2)), random.uniform(0.3, 3, 8)
    expected = reference(controls[:6], weights[:6], [0, 0, 0, 0, 1, 2, 3, 3, 3, 3], np.linspace(0, 3, 50))
    np.testing.assert_allclose(nurbs.clamped(controls[:6], weights[:6], 50), expected, rtol=0, atol=1e-10)
    wrapped = [*range(8), 0, 1, 2]
    expected = reference(controls[wrapped], weights[wrapped], list(range(15)), 3 + np.arange(48) / 6)
    np.testing.assert_allclose(nurbs.closed(controls, weights, 48), expected, rtol=0, atol=1e-10)


def test_the_radial_profile_passes_through_its_radii():
    radii = np.array([0.5, 0.9, 0.6, 1.0, 0.45, 0.7, 0.8])
    x, y = FAMILIES["radial-gp"].trace(radii).T
    found = np.interp(2 * np.pi * np.arange(7) / 7, np.arctan2(y, x), np.hypot(x, y), period=2 * np.pi)
    np.testing.assert_allclose(found, radii, atol=1e-3)


@pytest.mark.parametrize("shape", FAMILIES)
@given(data=st.data())
def test_any_parameters_give_a_valid_outline_or_a_named_reason(build, shape, data):
    built = build(shape, **{name: data.draw(st.floats(*ends)) for name, ends in FAMILIES[shape].bounds.items()})
    if built.invalid:
        assert re.match("(self-crossing|flat|too thin): ", built.invalid)
        assert not built.outline.x
    else:
        body = shapely.Polygon(points(built))
        assert body.is_valid
        assert body.exterior.is_ccw
        assert (body.area, *body.centroid.coords[0]) == pytest.approx((math.pi / 4, 0, 0), abs=1e-9)


@pytest.mark.parametrize("shape", FAMILIES)
def test_nine_tenths_of_each_box_is_valid(shape):
    family = FAMILIES[shape]
    settings = np.random.default_rng(0).uniform(*np.transpose(list(family.bounds.values())), (300, len(family.bounds)))
    assert np.mean([not validity.flaw(outlines.normalised(family.trace(row))) for row in settings]) >= 0.9


@pytest.mark.parametrize(
    ("corners", "reason"),
    [
        ([(0, 0), (2, 1), (2, 0), (0, 2)], "self-crossing"),
        ([(0, 0), (1, 0), (1, 1e-7), (0, 1e-7)], "flat"),
        ([(0, 0), (100, 0), (100, 1), (0, 1)], "too thin"),
        ([(0, 0), (1, 0), (1, 0.48), (2, 0.5), (1, 0.52), (1, 1), (0, 1)], "too thin"),
    ],
)
def test_each_flaw_is_named(corners, reason):
    assert validity.flaw(outlines.normalised(np.array(corners, dtype=float))).startswith(reason)


def test_the_middle_of_the_radial_family_is_a_circle_and_the_symmetric_one_is_symmetric(build):
    np.testing.assert_allclose(np.hypot(*points(build("radial-gp")).T), 0.5, atol=1e-4)
    profile = points(build("symmetric-nurbs", height=0.4))
    assert shapely.Polygon(profile).symmetric_difference(shapely.Polygon(profile * [1, -1])).area < 1e-9


def test_exports_hold_the_outline(build):
    built = build("radial-gp", "coordinates", radius_2=1)
    np.testing.assert_allclose(np.loadtxt(io.StringIO(built.text)), points(built), atol=1e-8)
    (polygon,) = ElementTree.fromstring(build("radial-gp", "svg", radius_2=1).text)
    drawn = np.array([pair.split(",") for pair in polygon.get("points").split()], dtype=float)
    np.testing.assert_allclose(drawn * [1, -1], points(built), atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "more", "field"),
    [
        ("radial", {}, "shape"),
        ("radial-gp", {"format": "png"}, "format"),
        ("radial-gp", {"radius_8": 1}, "parameters"),
        ("radial-gp", {"radius_1": 7}, "parameters.radius_1"),
        ("radial-gp", {"radius_1": math.nan}, "parameters.radius_1"),
    ],
)
def test_bad_input_is_refused(build, shape, more, field):
    with refused(InvalidArgument, field):
        build(shape, **more)


@pytest.mark.parametrize(("shape", "is_close"), [("jittered-nurbs", True), ("symmetric-nurbs", False)])
def test_a_match_says_how_near_a_family_comes_to_a_tilted_ellipse(shape, is_close):
    turn = np.exp(1j * np.linspace(0, 2 * np.pi, 300, endpoint=False))
    ellipse = 40 * (1.3 * turn.real + 1j * turn.imag / 1.3) * np.exp(0.7j) + 500
    match = Geometry().MatchShape(pb.MatchShapeRequest(shape=shape, outline={"x": ellipse.real, "y": ellipse.imag}))
    built = points(Geometry().BuildShape(pb.BuildShapeRequest(shape=shape, parameters=match.parameters)))
    upright = 2 * (built[:, 0] + 1j * built[:, 1]) * np.exp(-0.7j)
    error = np.abs(np.hypot(upright.real / 1.3, upright.imag * 1.3) - 1).max() / 2
    assert (error < 0.01) == (match.distance < 0.01) == is_close
