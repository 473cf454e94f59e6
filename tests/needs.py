"""What a test does when the machine lacks something that it needs."""

import os

import pytest


def unavailable(reason):
    """Skip on a developer's machine. In CI a skip would hide that nothing was tested."""
    if os.environ.get("CI"):
        pytest.fail(f"{reason}, and CI must test everything", pytrace=False)
    pytest.skip(reason)
