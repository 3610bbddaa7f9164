"""The quickstart and the deb on Debian 11 and 13. test_packages.py has Debian 12."""
import os
import shutil

import pytest

from harness.installing import booted, build_package, install_deb, quickstart, start, wait_for_rows
from harness.machine import Machine

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("releases"),
              pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap needs root")]

SUITES = {"bullseye": False, "trixie": True}  # and whether their libbpf is new enough


@pytest.fixture(scope="module", params=SUITES)
def suite(request):
    return request.param


@pytest.fixture(scope="module")
def machine(tmp_path_factory, suite):
    directory = tmp_path_factory.mktemp(suite)
    yield Machine(directory / "root").bootstrap(suite).add_sources()
    shutil.rmtree(directory)


def test_the_quickstart_works_without_warnings(machine, suite):
    build = quickstart(machine)
    probe = machine.attempt("/src/build/statspool probe run 'SELECT ops GROUP BY device FOR 1s'")
    if SUITES[suite]:
        assert "leaving out" not in build
        assert "built without" not in probe.stdout
    else:
        assert "leaving out probes of the block layer" in build and "libbpf >= 1.0" in build
        assert "built without libbpf" in probe.stdout


def test_the_deb_passes_the_unit_tests_and_runs_under_systemd(machine):
    install_deb(machine, build_package(machine, "deb"))
    with booted(machine):
        start(machine)
        for source in ("cpustat WHERE idle >= 0", "hoststat", "netstat", "statspool"):
            wait_for_rows(machine, f"SELECT * FROM {source} LIMIT 1")
        machine.run("systemctl reload statspool; statspool history cpustat")
        assert "warning" not in machine.run("journalctl -t statspool")
