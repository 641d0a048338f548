"""The manual's links lead somewhere, its commands parse, and the README leads to every page."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main

from idiomsearch.cli import app

ROOT = Path(__file__).parents[1]
DOCS = sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("docs/*.ipynb")])
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "results/README.md", *DOCS]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text("utf-8"))


def links(page):
    """Each relative link, as the file that it names and an anchor."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    parts = (target.partition("#") for target in targets if "://" not in target)
    return [((page.parent / (path or page.name)).resolve(), anchor) for path, _, anchor in parts]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_exists(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_every_page():
    linked = {file for file, _ in links(ROOT / "README.md")}
    assert [page.name for page in DOCS if page.resolve() not in linked] == []


def test_every_command_has_the_arguments_and_options_that_it_needs():
    text = "\n".join(page.read_text("utf-8") for page in PAGES).replace("\\\n", " ")
    lines = re.findall(r"(?m)^(?: {4,})?idiomsearch (.*)", text)
    known, parsed = typer.main.get_command(app), 0
    for line in lines:
        if line.split()[0] not in known.commands or "..." in line:
            continue  # a sentence, or only a part of a command
        command, words = known, shlex.split(line.partition(" > ")[0], comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(line, words)  # raises if an option is unknown or missing
        parsed += 1
    assert parsed > 50
