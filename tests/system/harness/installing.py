"""A user's steps on a Machine: the quickstart, building a package, and running it under systemd."""
import contextlib
import json
import re

from harness import wait_until

APT = "apt-get -qy --no-install-recommends"
SETTINGS = "/etc/statspool/statspool.conf"
ENDPOINT = """
[agent]
flush_interval = 1s
[spool]
min_free = 0%
[endpoint main]
url = http://127.0.0.1:8086/write?db=metrics
"""
INFLUXDB = """
reporting-enabled = false
[meta]
dir = "/var/lib/influxdb/meta"
[data]
dir = "/var/lib/influxdb/data"
wal-dir = "/var/lib/influxdb/wal"
[http]
bind-address = "127.0.0.1:8086"
"""

# Builds without optimisation and without the unit tests. rpmbuild reads its macros from $HOME.
QUICK = """
export DEB_BUILD_OPTIONS='noopt nocheck' HOME=$(mktemp -d)
printf '%s\\n' '%optflags -O0' '%__spec_check_pre exit 0' >~/.rpmmacros
"""


def assert_shows_rows(output):
    assert re.search(r"FROM cpustat .*\ntime .*\n-.*\n20\d\d-", output), output[-3000:]


def quickstart(machine):
    """Runs it where nothing has been built yet, and returns what the build printed."""
    output = machine.run("/src/contrib/quickstart --for 5s")
    assert_shows_rows(output)
    build = output.partition("Building statspool.")[2].partition("The agent is feeding")[0]
    assert "CCLD     statspool" in build
    assert re.findall(r".*\bwarning: .*", build) == []
    return build


def build_package(machine, kind, sources="/src", quick=False):
    """The path of the package in the machine."""
    machine.run(f"{QUICK if quick else ''}{sources}/contrib/package {kind} >/package.list")
    return machine.run("grep -v -e dbgsym -e debug /package.list")


def install_deb(machine, path):
    """Also installs systemd and InfluxDB."""
    machine.run(f"{APT} install systemd influxdb influxdb-client {path}")
    machine.write("/etc/influxdb/influxdb.conf", INFLUXDB)


@contextlib.contextmanager
def booted(machine):
    """Runs the machine's systemd, and InfluxDB with an empty database."""
    try:
        machine.boot().run("systemctl start influxdb")
        wait_until(lambda: machine.succeeds("statspool db init --url http://127.0.0.1:8086 "
                                            "--db metrics"), "InfluxDB")
        yield
    finally:
        if machine.init:
            print(machine.attempt("journalctl --no-pager -n 80 -u 'statspool*'").stdout)
        machine.halt()


def start(machine, settings=""):
    machine.write(SETTINGS, ENDPOINT + settings)
    machine.run("systemctl daemon-reload; systemctl enable --now statspool")


def rows(machine, statement):
    reply = machine.run(f"influx -database metrics -format json -execute '{statement}'")
    return [row for series in json.loads(reply)["results"][0].get("series", [])
            for row in series["values"]]


def wait_for_rows(machine, statement):
    return wait_until(lambda: rows(machine, statement), statement, interval=0.5)
