import math
from pathlib import Path

from benchmarks.interfaces import calls
from benchmarks.interfaces.cases import CASES, FLAT, LINEAR
from benchmarks.interfaces.command import Figures, growth
from leadline_services.coordinator.web import application, views


def test_every_command_rpc_route_and_page_has_one_case():
    pages = Path(application.__file__).with_name("static").glob("pages/*.js")
    endpoints = {rule.endpoint for rule in application.ROUTES.iter_rules()} - {"view"}
    wanted = [
        *(f"leadline {name}" for name in calls.COMMANDS),
        *calls.METHODS,
        *(f"http {name}" for name in (*endpoints, "stream", "metrics", "healthz", "readyz")),
        *(f"http view {name}" for name in views.VIEWS),
        *(f"page {page.stem}" for page in pages),
    ]
    assert sorted(case.name for case in CASES) == sorted(wanted)


def test_growth_in_any_figure_counts_and_noise_does_not():
    small = Figures(cold=500, warm=1, megabytes=100)
    assert growth(small, small._replace(warm=4)) == 1
    assert FLAT < growth(small, small._replace(warm=10)) < LINEAR
    assert growth(small, small._replace(cold=50_000)) > LINEAR
    assert growth(small, small._replace(megabytes=10_000)) > LINEAR
    assert growth(Figures(math.nan, 10, math.nan), Figures(math.nan, 105, math.nan)) == 10
