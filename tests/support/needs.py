"""What a test does when something outside the checkout is missing."""

import os

import pytest


def need(present, reason):
    """Skip the test unless `present`. Under HOTPLATE_TEST_STRICT=1, as in CI, fail instead."""
    if present:
        return
    if os.environ.get("HOTPLATE_TEST_STRICT") == "1":
        pytest.fail(f"{reason} (HOTPLATE_TEST_STRICT=1 forbids a skip)", pytrace=False)
    pytest.skip(reason)
