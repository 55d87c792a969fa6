import re

import pytest

from tests.harness.examples import DOCS

# Pages link to source files too, so this looks at the checkout that Bazel's symbolic links lead to.
CHECKOUT = (DOCS / "ops.md").resolve().parents[1]
PAGES = [page for pattern in ["*.md", "docs/*.md", "examples/*.md"] for page in sorted(CHECKOUT.glob(pattern))]


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_every_link_has_a_target(page):
    for file, anchor in links(page):
        assert file.exists(), file
        assert not anchor or anchor in anchors(file), f"{file}#{anchor}"


def test_the_readme_links_to_every_page():
    assert set(CHECKOUT.glob("docs/*.md")) <= {file for file, _ in links(CHECKOUT / "README.md")}
