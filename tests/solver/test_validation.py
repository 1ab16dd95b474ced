"""The cases of `make bench-cfd` on coarse meshes, with tolerances to match."""

import pytest

from benchmarks.cfd import flows, invariances
from benchmarks.cfd.cases import cases, observed_order
from benchmarks.cfd.shapes import CIRCLE, ELLIPSE

CASES = {case.name: case for part in cases().values() for case in part}
SHORT = {"mesh": {"cells": 12, "stretch": 1.2}, "time": {"duration": 5, "window": 2}}


@pytest.mark.parametrize(
    ("name", "cells", "tolerance"),
    [
        ("Cavity, Re 100", 32, 0.03),
        ("Cavity, Re 1000", 48, 0.11),
        ("Schäfer-Turek 2D-1", 12, 0.01),
        ("Rotating cylinder", 12, 0.06),
        ("Oscillating cylinder", 16, 0.05),
        ("Taylor-Couette", 16, 0.02),
        ("Cylinder, Re 40", 12, 0.02),
        ("Instant front, c0 0.1, 0°", 36, 0.02),
        ("Instant front, c0 0.5, 30°", 36, 0.01),
        ("Thin front, Da 10, 0°", 36, 0.02),
        ("Thick front, Da 10, 30°", 36, 0.02),
        ("Zalesak's disc", 44, 0.01),
    ],
)
def test_a_case_is_near_its_reference(solver, name, cells, tolerance):
    references = {quantity: value for quantity, (value, _) in CASES[name].references.items()}
    assert CASES[name].measure(solver, cells) == pytest.approx(references, rel=tolerance)


def test_vortices_are_shed_at_the_published_rate(solver):
    found = flows.last_cycles(flows.run_shedding(solver, {"cells": 14, "stretch": 1.08, "wake": 0}, duration=40))
    for name, tolerance in {"Strouhal number": 0.03, "peak drag": 0.03, "peak lift": 0.2}.items():
        assert found[name] == pytest.approx(flows.SHEDDING[name], rel=tolerance)


def test_the_flow_converges_at_second_order(solver):
    meshes = (16, 32, 64)
    values = [flows.cavity(solver, cells, reynolds=100)["lowest u"] for cells in meshes]
    assert observed_order(meshes, values) == pytest.approx(2, abs=0.35)


def test_what_sticks_leaves_the_fluid_and_becomes_the_deposit(solver):
    output = solver.run(ELLIPSE, motion=invariances.COMPOUND, particles={"loading": 0.1}, **SHORT)
    checks = output["checks"]
    assert invariances.imbalance(output) < 0.001
    assert 0 < checks["eroded"] < checks["deposited"]
    assert output["results"]["deposit_area"] == pytest.approx(0.1 * (checks["deposited"] - checks["eroded"]), rel=0.02)


def test_a_uniform_concentration_stays_uniform(solver):
    assert invariances.unevenness(solver, **SHORT) < 1e-6


def test_particles_are_stable_where_carrying_and_diffusion_both_limit_the_step(solver):
    domain = {"left": -1.5, "right": 1.5, "bottom": -1.5, "top": 1.5}
    time = {"duration": 0.6, "window": 0.1}
    assert invariances.unevenness(solver, domain=domain, mesh={"cells": 48, "stretch": 1.2}, time=time) < 1e-6


def test_a_rotating_circle_deposits_the_same_from_any_angle(solver):
    outputs = [solver.run(CIRCLE, motion={"spin": 1, "angle": angle}, **SHORT) for angle in (0, 17)]
    assert invariances.spread(outputs) < 0.001


def test_a_shift_of_the_mesh_leaves_the_objective(solver):
    meshes = [{"cells": 16, "stretch": 1.2, "shift": shift} for shift in flows.SHIFTS[:3]]
    outputs = [solver.run(ELLIPSE, mesh=mesh, motion=invariances.COMPOUND, time=SHORT["time"]) for mesh in meshes]
    assert 0 < invariances.spread(outputs) < 0.005


def test_the_direction_of_an_outline_does_not_matter(solver):
    forwards, backwards = (solver.run(outline, **SHORT)["results"] for outline in (ELLIPSE, ELLIPSE[::-1]))
    assert backwards == pytest.approx(forwards, rel=1e-4)
