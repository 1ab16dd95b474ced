import inspect
import sys

import pytest

import leadline

MARKUP = "<img src=x>$\\oops$"


def test_a_dataframe_has_typed_columns(campaign):
    assert campaign.dataframe().empty
    first, second = campaign.suggest(2, labels={"plate": "=1"})
    campaign.report(first.id, {"yield": 41.5})
    frame = campaign.dataframe()
    assert list(frame.index) == [first.id, second.id]
    assert frame.loc[first.id, ["yield", "label:plate", "state"]].tolist() == [41.5, "=1", "completed"]
    assert frame["impurity"].dtype == float
    assert frame["end_time"].isna().tolist() == [False, True]
    assert frame["create_time"].dt.year.min() > 2000


def test_html_keeps_text_as_text(client, spec):
    spec["parameters"].append({"name": MARKUP, "choices": [MARKUP]})
    campaign = client.create(spec)
    trials = campaign.suggest(1, labels={MARKUP: MARKUP})
    failed = campaign.fail(trials[0].id, MARKUP)
    for shown in (campaign, trials, failed, campaign.trials(), campaign.record(failed.id), campaign.pause(MARKUP)):
        assert "<img" not in shown._repr_html_()
        assert "&lt;img src=x&gt;" in shown._repr_html_()


def test_the_plots_show_themselves(client, spec):
    spec["objectives"].append({"name": MARKUP, "goal": "minimize"})
    campaign = client.create(spec)
    for trial in campaign.suggest(5):
        campaign.report(trial.id, {"yield": trial.parameters["temperature"], MARKUP: trial.id})
    assert campaign.plot_convergence()._repr_png_().startswith(b"\x89PNG")
    assert "Pareto set" in campaign.plot_pareto(format="svg")._repr_svg_()
    slices = campaign.plot_slices(format="svg")._repr_svg_()
    assert all(word in slices for word in ("temperature (°C)", "loading", "Café"))
    with pytest.raises(leadline.InvalidArgument, match="format"):
        campaign.plot_pareto(format="gif")


def test_a_missing_library_names_the_extra(campaign, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(leadline.FailedPrecondition, match=r"leadline\[notebook\]"):
        campaign.dataframe()


@pytest.mark.parametrize("kind", [leadline.Client, leadline.Campaign, leadline.aio.AsyncCampaign])
def test_editors_can_read_every_methods_signature(kind):
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        assert name.startswith("_") or "self" in inspect.signature(method).parameters
