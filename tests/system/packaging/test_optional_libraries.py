"""A build without Expat, libmicrohttpd and Snappy, in which their headers cannot be included."""
import os
import re
import socket
import subprocess

import pytest

import harness.agent
from harness import reserve_port, wait_until
from harness.ontap_sim import Refusal

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("optional-libraries")]


@pytest.fixture(scope="module")
def program(tmp_path_factory, sources):
    directory = tmp_path_factory.mktemp("lean")
    headers = tmp_path_factory.mktemp("headers")
    for name in ("expat.h", "microhttpd.h", "snappy-c.h"):
        (headers / name).write_text("#error this library is left out\n")
    subprocess.run([sources / "configure", "--quiet", "--enable-werror", "--without-expat",
                    "--without-libmicrohttpd", "--without-snappy", "CFLAGS=-O0",
                    f"CPPFLAGS=-I{headers}"], cwd=directory, check=True)
    subprocess.run(["make", "--silent", f"--jobs={os.cpu_count()}", "check"], cwd=directory,
                   check=True)
    return directory / "statspool"


@pytest.fixture(autouse=True)
def use_program(program, monkeypatch):
    monkeypatch.setattr(harness.agent, "BINARY", program)


def test_it_links_none_of_them_and_nothing_that_only_debians_inih_has(program):
    listing = subprocess.check_output(["readelf", "--wide", "--dynamic", "--dyn-syms", program],
                                      text=True)
    assert "libinih" in listing and not re.search("libexpat|libmicrohttpd|libsnappy", listing)
    assert set(re.findall(r"\bini_\w+", listing)) == {"ini_parse_string"}


@pytest.mark.parametrize("header, settings, cause", [
    ("[endpoint main]", "url = http://127.0.0.1:1/api/v1/write\nprotocol = prometheus",
     "built without Snappy, which remote write needs"),
    ("[listen relay]", "address = 127.0.0.1:8186",
     "built without libmicrohttpd, which serving HTTP needs"),
    ("[ontap filer]", "url = https://127.0.0.1:1\napi = zapi",
     "built without Expat, which ZAPI needs"),
])
def test_settings_that_need_one_are_refused(agent, header, settings, cause):
    agent.configure(f"{header}\n{settings}")
    for command in ("check", "run"):
        message = agent.command(command, status=2).stderr
        assert f"statspool.conf:1: {header}" in message and cause in message


def test_a_relay_still_takes_udp(agent, endpoint):
    port = reserve_port()
    agent.configure(f"[agent]\ncollectors =\nself_metrics = no\n"
                    f"[endpoint main]\nurl = {endpoint.write_url}\n"
                    f"[listen relay]\naddress =\nudp_address = 127.0.0.1:{port}")
    agent.start()
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        wait_until(lambda: client.sendto(b"m v=1 1", ("127.0.0.1", port)) and endpoint.lines)
    assert endpoint.lines[0] == "m v=1 1"


def test_auto_passes_over_zapi_and_says_why(filer):
    filer.ontap.refusals = {"tables": Refusal.forbidden()}
    assert len(filer.sample(objects="volume")) == 3
    assert "using keyperf" in filer.log and "built without Expat" in filer.log
    assert not filer.requests("servlets")


def test_a_system_that_has_only_zapi_gets_the_reason(filer):
    filer.ontap.version = (9, 1, 0)
    filer.sample(status=1, objects="volume")
    assert "zapi: this statspool was built without Expat" in filer.log
