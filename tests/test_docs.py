"""The pages' links lead somewhere, and the legend of `cruller explain` has the terms that it prints."""

import re
from pathlib import Path

import pytest

from cruller.analysis.accesses import Access
from cruller.kernel.lines import Behaviour

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_repository_leads_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")([^)"]+)', re.sub(r"`[^`]*`", "", prose(page)))
    assert [link for link in links if "://" not in link and not leads_somewhere(page, link)] == []


def test_the_legend_of_explain_has_every_access_and_behaviour():
    legend = prose(ROOT / "docs/performance.md").partition("\n## Explaining a kernel\n")[2].partition("\n## ")[0]
    explained = set(re.findall(r"^\| `([^`]+)`", legend, re.MULTILINE))
    printed = {each.value for each in Access} | {each.name.lower() for each in Behaviour}
    assert printed - explained == set()
