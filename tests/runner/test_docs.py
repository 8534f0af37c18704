import re

from harness import settings_page
from harness.lab import CHECKOUT

PAGES = [CHECKOUT / "README.md", *(CHECKOUT / "docs").glob("*.md")]


def test_the_settings_page_is_current():
    assert settings_page.PAGE.read_text() == settings_page.current(), "run `invoke docs`"


def test_every_link_leads_somewhere():
    links = [
        page.parent / link for page in PAGES for link in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_every_settings_example_is_valid(context):
    examples = [example for page in PAGES for example in re.findall(r"```toml\n(.*?)```", page.read_text(), re.S)]
    assert examples
    for example in examples:
        assert context(user=example.replace("=HEX", "=" + "0" * 64)).settings.values
