from functools import partial

import pytest

from tests.stream.command import run_command


@pytest.fixture
def command(capfd):
    return partial(run_command, capfd)
