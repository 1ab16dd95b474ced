"""Every link between the project's pages leads to a file and a heading that exist."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("clients/*/README.md")), *MANUAL]


def parse(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    """Each one's file and anchor, but for those that leave the repository."""
    for child in (child for token in parse(page) for child in token.children or ()):
        if (target := child.attrGet("href") or child.attrGet("src")) and not (parts := urlsplit(target)).scheme:
            yield (page.parent / unquote(parts.path)).resolve() if parts.path else page, unquote(parts.fragment)


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = parse(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_has_no_broken_link(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_every_page_of_the_manual_is_linked_from_another():
    linked = {file for page in PAGES for file, _ in links(page) if file != page}
    assert not {page.resolve() for page in MANUAL} - linked
