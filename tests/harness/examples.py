"""The examples in docs/, for tests to run."""

import re
from pathlib import Path

DOCS = Path(__file__).absolute().parents[2] / "docs"


def blocks(page, language):
    """The code blocks of this language, in order."""
    found = re.findall(rf"^```{re.escape(language)}\n(.*?)^```$", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)
    assert found, f"docs/{page} has no {language} example"
    return found
