"""The pages, used in Chromium as a person would."""

import json
import subprocess
from urllib.parse import urlencode

from playwright.sync_api import expect

from leadline import NewTrial
from tests.support.servers import LEADLINE

MARKUP = '<a href="/x">y</a> %{x}'  # Plotly would make a link and a number of it


def spec(name, **more):
    parameters = [{"name": "x", "min": 0, "max": 10_000}]
    return {"name": name, "parameters": parameters, "objectives": [{"name": "y", "goal": "maximize"}], **more}


def visit(page, url, where, name, **query):
    page.goto(f"{url}#/{where}?{urlencode({'name': name, **query})}")


def click(page, role, name):
    page.get_by_role(role, name=name, exact=True).click()


def plotted(page, title):
    """The traces that a plot holds, once it is drawn."""
    figure = page.get_by_role("figure", name=title, exact=True)
    expect(figure.locator(".main-svg").first).to_be_visible()
    return figure.evaluate("plot => plot.data")


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(40):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")


def test_a_whole_guided_campaign_by_clicking(page, url, client):
    parameters = [
        {"name": "feed", "stages": 2, "min": 0, "max": 2},
        {"name": "=1+1", "choices": ["<script>", "=1+1", MARKUP]},
    ]
    campaign = client.create(spec("<script>", parameters=parameters, budget=4))

    def report(trial, value):
        click(page, "link", "Enter its results")
        page.get_by_role("textbox", name="y", exact=True).fill(value)
        click(page, "button", "Save")
        expect(page.get_by_text(f"Saved trial {trial}.")).to_be_visible()

    def ask():
        click(page, "link", "Choose")
        click(page, "button", "Offer alternatives")

    page.goto(url)
    click(page, "link", "<script>")
    expect(page.get_by_role("heading", level=1)).to_have_text("<script>")
    for trial, (choice, value) in enumerate([("<script>", "1,5"), ("=1+1", "4")], 1):
        ask()
        page.get_by_label("Your name").fill("<script>")
        page.get_by_label("Why").fill("=1+1")
        page.get_by_text("Or enter a setting of your own").click()
        page.get_by_label("feed_1").fill(f"0.{trial}")
        page.get_by_role("combobox").select_option(choice)
        click(page, "button", "Choose this setting")
        report(trial, value)

    ask()
    curves = {trace["name"]: trace["y"][:2] for trace in plotted(page, "feed over time")}
    assert curves["best"][0] == 0.2
    assert len(plotted(page, "Predicted y")) == 1 + 2 * 4
    campaign.add({"feed_1": 2, "feed_2": 2, "=1+1": MARKUP}, {"y": 0.0})
    expect(page.get_by_text("This offer is stale")).to_be_visible()
    click(page, "button", "Choose 1")
    report(4, "3")
    assert [campaign.trials()[3].parameters[stage] for stage in ("feed_1", "feed_2")] == curves["1"]

    ask()
    click(page, "button", "Choose 0")
    choices = page.get_by_role("region", name="Latest choices")
    expect(choices.get_by_role("row")).to_have_count(5)
    expect(choices.get_by_role("row").last).to_contain_text("own setting1<script>=1+1")
    report(5, "7")
    assert [trial.results["y"] for trial in campaign.trials()] == [1.5, 4, 0, 3, 7]

    click(page, "link", "Overview")
    expect(page.get_by_text("finished", exact=True)).to_be_visible()
    assert plotted(page, "Convergence of y")[-1]["y"] == [1.5, 4, 4, 4, 7]
    click(page, "link", "Model")
    expect(page.get_by_text("The model of y, from 5 measurements.")).to_be_visible()
    expect(page.get_by_role("figure", name="y along =1+1").locator(".xtick")).to_have_text(["<script>", "=1+1", MARKUP])
    assert min(map(min, plotted(page, "Uncertainty map")[0]["z"])) > 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_results_are_entered_by_keyboard_and_a_doubtful_number_is_refused(page, url, client, name):
    campaign = client.create(spec(name, results=["z"]))
    first, second = (campaign.add({"x": x}) for x in (1, 2))
    visit(page, url, "campaign", name)
    tab_to(page, page.get_by_role("link", name="Enter results"))
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_role("textbox", name="y", exact=True).first)
    page.keyboard.type("1,234\n")
    expect(page.get_by_text("1,234 could mean two numbers")).to_be_visible()
    page.keyboard.type("5\n")
    expect(page.get_by_text(f"Saved trial {first.id}.")).to_be_visible()
    for key in ("Tab", "Tab", "f", "Tab"):  # from the next trial's first field to "failed", and on to its reason
        page.keyboard.press(key)
    page.keyboard.type("clogged\n")
    expect(page.get_by_text(f"Saved trial {second.id}.")).to_be_visible()
    ended = [(trial.state, trial.results, trial.reason) for trial in campaign.trials()]
    assert ended == [("completed", {"y": 1.2345}, ""), ("failed", {}, "clogged")]


def test_a_write_whose_answer_was_lost_has_one_effect(page, url, client, name):
    campaign = client.create(spec(name))
    visit(page, url, "results", name)
    page.route("**/AddTrials", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_text("Add a trial of your own").click()
    page.get_by_role("textbox", name="x", exact=True).fill("3")
    page.get_by_role("textbox", name="y", exact=True).fill("4")
    click(page, "button", "Add trial")
    expect(page.locator("form").get_by_text("The server does not answer")).to_be_visible()
    click(page, "button", "Add trial")
    expect(page.get_by_text("Added trial 1.")).to_be_visible()
    assert len(campaign.trials()) == 1


def test_the_overview_is_live_and_counts_only_what_keeps_the_constraints(page, url, client, name):
    objectives = [{"name": "y", "goal": "maximize"}, {"name": "cost", "goal": "minimize"}]
    campaign = client.create(spec(name, objectives=objectives, constraints=["cost <= 50"]))
    for x, (y, cost) in enumerate([(1, 10), (9, 90), (3, 30), (2, 40)]):
        campaign.add({"x": x}, {"y": y, "cost": cost})
    visit(page, url, "campaign", name)
    counted, outside, front = plotted(page, "Pareto front: y and cost")
    assert (counted["x"], outside["x"], front["x"]) == ([1, 3, 2], [9], [3, 1])
    assert plotted(page, "Convergence of y")[-1]["y"] == [1, 3, 3]

    click(page, "link", "4")
    page.get_by_text("Enter or correct its results").click()
    page.get_by_role("textbox", name="cost").fill("5")
    page.get_by_label("Reason").fill("a slip")
    click(page, "button", "Save correction")
    expect(page.get_by_role("region", name="History")).to_contain_text("a slip")
    assert campaign.trials()[3].results == {"y": 2, "cost": 5}

    click(page, "link", "Overview")
    expect(page.get_by_text("on the Pareto front")).to_be_visible()
    campaign.add({"x": 9}, {"y": 10, "cost": 1})
    expect(page.get_by_role("heading", name="Best measured: trial 5")).to_be_visible()


def test_5000_trials_open_with_one_page_of_them_and_no_model(page, url, client, name):
    client.create(spec(name)).add_many(NewTrial({"x": x}, {"y": x % 97}) for x in range(5000))
    calls = []
    page.on("request", lambda request: request.method == "POST" and calls.append(request.url.rpartition("/")[2]))
    visit(page, url, "campaign", name)
    assert len(plotted(page, "Convergence of y")[0]["x"]) == 5000
    assert set(calls) == {"GetCampaign", "GetBest", "pulse", "progress", "trials"}
    ids = page.get_by_role("region", name="Trials").get_by_role("link")
    expect(ids).to_have_text([str(n) for n in range(5000, 4975, -1)])
    click(page, "button", "Older")
    expect(ids.first).to_have_text("4975")


def test_shapes_are_drawn_for_families_and_options(page, url, client, name):
    campaign = client.create(spec(name, parameters=[], families=[{"name": MARKUP, "shape": "symmetric-nurbs"}]))
    campaign.report(campaign.suggest(1)[0].id, {"y": 1})
    visit(page, url, "campaign", name)
    assert len(plotted(page, "The best shape of each family")[0]["x"]) > 20
    expect(page.get_by_role("region", name="Families")).to_contain_text(MARKUP)
    click(page, "link", "Choose")
    click(page, "button", "Offer alternatives")
    outlines = plotted(page, "Shapes")
    assert [outline["name"] for outline in outlines] == ["best", *"0123"]
    assert len({tuple(outline["x"]) for outline in outlines}) == 5


def test_whoever_chooses_second_is_told_who_was_first(page, url, client, name):
    campaign = client.create(spec(name))
    offer = campaign.alternatives(2)
    visit(page, url, "choose", name)
    page.route("**/ChooseAlternative", lambda route: (campaign.choose(offer.id, 0, chooser="Ada"), route.continue_()))
    tab_to(page, page.get_by_role("button", name="Choose 1"))
    page.keyboard.press("Enter")
    expect(page.get_by_text("No offer is open.")).to_be_visible()
    expect(page.get_by_text("Your choice was not taken")).to_contain_text("Ada")
    assert [trial.parameters for trial in campaign.trials()] == [offer.options[0].parameters]


def test_a_run_shows_its_log_and_picture(page, url, client, name):
    settings = {"shape": "ellipse", "resolution": "draft", "duration": 2}
    simulator = {"name": "deposition", "settings": settings}
    campaign = client.create({"name": name, "simulator": simulator, "budget": 1, "checks": {"leaders": 0}})
    visit(page, url, "campaign", name)
    click(page, "link", "1")
    expect(page.get_by_role("img", name="The flow and the deposit")).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator("pre")).to_have_text(campaign.record(1).log)


def test_a_run_serves_the_page_on_which_its_expert_chooses(browser, tmp_path):
    simulator = {"name": "park-ramirez", "settings": {"stages": 2}}
    (tmp_path / "c.json").write_text(json.dumps({"name": "fed", "simulator": simulator, "budget": 1, "expert": {}}))
    command = [LEADLINE, "run", "c.json", "--data", "data", "--json"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process, browser.new_page() as page:
        try:
            visit(page, next(line for line in process.stderr if "follow it at" in line).split()[-1], "choose", "fed")
            click(page, "button", "Choose 2")
            assert json.loads(process.communicate(timeout=60)[0])["status"]["completed"] == 1
        finally:
            process.kill()


def test_the_model_page_reports_the_physics_as_text(page, url, client, name):
    equation = f"d(`{MARKUP}`, x) == -1"
    objectives = [{"name": MARKUP, "goal": "maximize"}]
    campaign = client.create(spec(name, objectives=objectives, physics={"equations": [equation]}))
    campaign.add_many(NewTrial({"x": x}, {MARKUP: x}) for x in range(0, 10_000, 1000))
    visit(page, url, "model", name)
    expect(page.get_by_role("region", name="Equations")).to_contain_text(equation)
    expect(page.get_by_role("alert")).to_contain_text(f"The data contradict {equation}")


def test_the_model_page_reports_the_sources_as_text_before_any_result(page, url, client, name):
    source = client.create(spec(f"{name}{MARKUP}"[:100]))
    source.add_many(NewTrial({"x": x}, {"y": x}) for x in (0, 0.5, 1))
    client.create(spec(name, transfer_from=[source.name])).findings()
    visit(page, url, "model", name)
    expect(page.get_by_role("region", name="Sources of y")).to_contain_text(source.name)
