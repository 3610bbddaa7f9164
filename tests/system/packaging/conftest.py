import os
import subprocess

import pytest

from harness import BINARY


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """The files of the release tarball, which other directories can be configured from."""
    directory = tmp_path_factory.mktemp("sources") / "statspool"
    subprocess.run(["make", "--silent", "distdir", f"distdir={directory}"], check=True,
                   cwd=os.environ.get("STATSPOOL_BUILD", BINARY.parent))
    return directory
