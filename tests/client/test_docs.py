"""Runs the examples in README.md and docs/, each page from top to bottom in a folder of its own.

    ```python              is run; a page's blocks share their variables
    ```sh, ```bash         each line that starts with `leadline` is run, up to any pipe, except `leadline serve`
    ```yaml, ```json       is created, if it is a whole campaign: one with a name, and parameters or a simulator
    ```LANGUAGE FILE       is saved as FILE instead
    ```LANGUAGE not-run    is left out

The default address stands for the tests' server, and examples/ is at hand with its budgets cut short.
"""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from ruamel.yaml import YAML

from leadline.defaults import PORT

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.yaml"))
COMMAND = re.compile(r"^(?:\$ )?(?:\.venv/bin/)?leadline (?!serve)(.*?)(?: [|>] .*)?$", re.MULTILINE)


@pytest.fixture(autouse=True)
def _short_examples():
    Path("examples").mkdir()
    for example in (*EXAMPLES, *ROOT.glob("examples/*.csv")):
        text = re.sub(rb"duration: \d+", b"duration: 2", example.read_bytes()).replace(
            b"timeout: 600", b"timeout: 0.01"
        )
        Path("examples", example.name).write_bytes(re.sub(rb"(?m)^budget: \d+", b"budget: 2", text))


@pytest.fixture(autouse=True)
def _leaving_no_campaigns(client):
    before = {status.name for status in client.campaigns()}
    yield
    for name in {status.name for status in client.campaigns()} - before:
        client.delete(name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_on_a_page_work(page, server, client, cli):
    text = re.sub(rf"(localhost|127\.0\.0\.1):{PORT}", server.address, page.read_text(encoding="utf-8"))
    variables = {}
    for fence in (token for token in MarkdownIt().parse(text) if token.type == "fence"):
        match fence.info.split():
            case [_, "not-run"]:
                pass
            case [_, file]:
                Path(file).write_text(fence.content, encoding="utf-8")
            case ["python"]:
                exec(compile("\n" * (fence.map[0] + 1) + fence.content, page, "exec"), variables)
            case ["sh" | "bash"]:
                for line in COMMAND.findall(fence.content.replace("\\\n", " ")):
                    cli(line.replace("--config", "--data own --config"))  # the shared server has its own
            case ["yaml" | "json"] if is_campaign(YAML().load(fence.content)):
                Path("block.yaml").write_text(fence.content, encoding="utf-8")
                client.delete(client.create("block.yaml").name)


def is_campaign(document):
    return isinstance(document, dict) and "name" in document and bool({"parameters", "simulator"} & set(document))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_gives_trials(example, client, cli):
    campaign = client.create(f"examples/{example.name}")
    if "simulator" in campaign.spec:
        assert cli.json(f"run examples/{example.name}")["status"]["state"] == "finished"
        assert [trial.origin for trial in campaign.trials("completed")].count("suggested") == 2
    else:
        assert len(campaign.suggest(2)) == 2
