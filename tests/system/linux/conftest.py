import pytest

from harness.snapshots import Snapshots


@pytest.fixture
def snapshots(agent, root):
    return Snapshots(agent, root)
