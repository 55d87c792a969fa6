from contextlib import ExitStack

import pytest

from tests.server.server import Server


@pytest.fixture
def serve(empty_folder):
    """Starts servers, each of which must end cleanly after the test."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Server(*arguments, **options))
