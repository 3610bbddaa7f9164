import tempfile
from pathlib import Path

import pytest

from harness.ceph_mock import MockSite


@pytest.fixture
def site(agent, cleanup):
    return MockSite(agent, cleanup, Path(cleanup.enter_context(tempfile.TemporaryDirectory())))


@pytest.fixture
def osd(site):
    return site.daemon("osd.0")
