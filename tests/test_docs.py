"""The manual keeps up with the code."""

import re
import tomllib

import click
import pytest
import yaml

from mhl.settings import Settings
from tests.references import PAGES, REWRITE, ROOT, contexts

MANUAL = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


@pytest.mark.parametrize("path", PAGES)
def test_a_reference_is_current(path):
    assert (ROOT / path).read_text("utf-8") == PAGES[path](), f"{path} is stale. Run `{REWRITE}`."


def test_every_setting_command_and_flag_is_described():
    assert not [name for name, field in Settings.model_fields.items() if not field.description]
    for context in contexts():
        flags = [each for each in context.command.params if isinstance(each, click.Option)]
        assert context.command.help, context.command_path
        assert not [flag.name for flag in flags if (flag.help or "[").startswith("[")], context.command_path


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in MANUAL:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^#)]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert not broken


def test_the_citation_names_this_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))["version"] == project["version"]
