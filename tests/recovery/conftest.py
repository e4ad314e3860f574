"""Real processes are killed in mid-run. CASEWRIGHT_RECOVERY_ROUNDS=20 repeats every test."""

import os

import pytest

from tests.fixtures.held import held_model

ROUNDS = int(os.environ.get("CASEWRIGHT_RECOVERY_ROUNDS") or 1)


@pytest.fixture(autouse=True, params=range(1, ROUNDS + 1), ids="round-{}".format)
def _round():
    """Rounds share their servers, so each also meets what the earlier kills left behind."""


@pytest.fixture
def model():
    with held_model() as found:
        yield found
