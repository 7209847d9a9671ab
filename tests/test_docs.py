"""The manual's links lead somewhere, and its commands parse."""

import re
import shlex
from pathlib import Path

import pytest

import skyshift
from skyshift.cli import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
pytestmark = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_commands_parse(page, monkeypatch):
    class Called(Exception):
        pass

    def stop(*arguments, **options):
        raise Called

    for name in COMMANDS:
        monkeypatch.setitem(vars(skyshift), name, stop)
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    for line in re.findall(rf"^ *skyshift ((?:{'|'.join(COMMANDS)}) .*)", text, re.M):
        with pytest.raises(Called):
            main(shlex.split(line, comments=True))
