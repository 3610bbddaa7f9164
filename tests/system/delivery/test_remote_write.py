"""Remote write, against a real Prometheus and a real VictoriaMetrics."""
import contextlib
import os
import random
import signal
import time
from pathlib import Path

import pytest
from harness import DROP, Reply, wait_until
from harness.remote_write import SECOND, seconds_ago, series_of, stored
from harness.spools import endpoints, files, losses, queue_status, write

EXAMPLE = Path(__file__).parents[3] / "etc/examples/remote-write.conf"


@pytest.fixture
def prometheus(make_prometheus, agent):
    server = make_prometheus()
    agent.configure(endpoints(main=server.write_url))
    return server


def test_names_labels_and_values(agent, prometheus):
    now = seconds_ago(1)
    write(agent, [
        f'disk\\ io,Z=1,a-b=x,a_b=y,__name__=z,9=é\\,\\ " r.s=1.5e3,n=-7i,u=9u,up=t,s="x",'
        f"r_s=2 {now}",
        f"2fa:total value=3 {now + 1_999_999}",
        f'note text="only a string" {now}'])
    agent.command("flush", status=None)
    labels = {"Z": "1", "a_b": "x", "a_b_": "y", "tag__name__": "z", "_9": 'é, "'}
    found = {series["metric"].pop("__name__"): (series["metric"], *series["values"][0])
             for series in prometheus.query('{__name__=~".+"}[1m]')}
    assert found == {
        "disk_io_r_s_": (labels, now / SECOND, "1500"), "disk_io_n": (labels, now / SECOND, "-7"),
        "disk_io_u": (labels, now / SECOND, "9"), "disk_io_up": (labels, now / SECOND, "1"),
        "disk_io_r_s": (labels, now / SECOND, "2"),
        "_2fa:total": ({}, pytest.approx(now / SECOND + 0.001, abs=1e-5), "3")}
    queue = queue_status(agent)
    assert (queue["sent"], queue["skipped_fields"], losses(agent)) == (2, 2, {"rejected": 1})
    assert "only strings" in queue["last_loss"]
    assert "skipped  2 string fields" in agent.command("status", status=None).stdout


def test_an_agent_loads_no_library_that_its_settings_do_not_need(agent, endpoint):
    agent.configure(endpoints(main=endpoint.write_url))
    maps = Path(f"/proc/{agent.start().child('sender')}/maps").read_text()
    assert "libcurl" in maps and "libsnappy" not in maps and "libmicrohttpd" not in maps


def test_a_broken_snappy_is_named_before_anything_is_sent(agent, endpoint, tmp_path):
    (tmp_path / "libsnappy.so.1").write_text("not a library")
    broken = {"LD_LIBRARY_PATH": str(tmp_path)}
    agent.configure(endpoints(main=endpoint.write_url))
    agent.command("check", env=broken)
    agent.configure(f"[endpoint main]\nurl = {endpoint.write_url}\nprotocol = prometheus")
    message = agent.command("check", env=broken, status=2).stderr
    assert "remote write needs a library" in message and "libsnappy.so.1" in message


def test_lines_in_any_order_within_a_batch_are_all_stored(agent, prometheus):
    some = series_of(3, seconds_ago(100), range(50))
    random.Random(1).shuffle(some)
    write(agent, some)
    agent.command("flush")
    assert stored(prometheus) == {str(n): list(range(50)) for n in range(3)}


def test_a_repeated_request_does_not_cost_the_new_samples_beside_it(agent, prometheus):
    start = seconds_ago(100)
    write(agent, series_of(20, start, range(10)))
    agent.command("flush")
    write(agent, series_of(20, start, range(10)))
    write(agent, series_of(25, start, range(10, 30)))
    assert "520 points delivered, 180 unconfirmed" in agent.command("flush").stdout
    assert stored(prometheus) == {str(n): list(range(0 if n < 20 else 10, 30)) for n in range(25)}
    assert losses(agent) == {}
    assert queue_status(agent)["unconfirmed"] == 20 * 9  # a repeat of the newest sample is accepted
    assert "unconfirmed 180 points" in agent.command("status", status=None).stdout
    assert not files(agent) and not files(agent, subdir="aside")


def test_data_behind_the_servers_horizon_is_counted_and_the_rest_stored(agent, prometheus):
    now = seconds_ago(0)
    write(agent, [f"other v=1 {now}"])
    agent.command("flush")
    write(agent, series_of(5, now - 3700 * SECOND, range(0, 300, 3)))
    assert "check the clocks" in agent.command("flush", status=None).stderr
    assert stored(prometheus) == {str(n): list(range(102, 300, 3)) for n in range(5)}
    assert losses(agent) == {"too_old": 5 * 34}
    assert "out of bounds" in queue_status(agent)["last_loss"]


def test_lost_replies_and_errors_cost_nothing(agent, prometheus, endpoint):
    rng = random.Random(1)

    def unreliable_proxy(request):
        if rng.random() < 0.02:
            return 500
        status, text = prometheus.request("POST", "/api/v1/write", body=request.raw)
        return DROP if status == 204 and rng.random() < 0.2 else Reply(status, text, accept=[])
    endpoint.reply = unreliable_proxy
    agent.configure(endpoints(main=f"{endpoint.url}/api/v1/push"))
    start = seconds_ago(100)
    for first in range(0, 40, 4):
        write(agent, series_of(3, start, range(first, first + 4)))
        agent.command("flush", "--timeout", "100ms", status=None)
    wait_until(lambda: agent.command("flush", "--timeout", "100ms", status=None)
               and not files(agent))
    assert stored(prometheus) == {str(n): list(range(40)) for n in range(3)}
    assert losses(agent) == {}
    headers = endpoint.requests[0].headers
    assert [headers[name] for name in ("Content-Encoding", "Content-Type",
                                       "X-Prometheus-Remote-Write-Version")] == [
        "snappy", "application/x-protobuf", "0.1.0"]


@pytest.mark.parametrize("kills", [15, pytest.param(300, marks=pytest.mark.slow)])
def test_every_sample_of_cpustat_arrives_through_kills_and_an_outage(agent, prometheus, endpoint,
                                                                     kills):
    """The second endpoint shows what was published."""
    rng = random.Random(1)
    agent.configure(endpoints(main=prometheus.write_url, copy=endpoint.write_url)
                    .replace("collectors =", "collectors = cpustat\nflush_interval = 100ms")
                    + "[collector cpustat]\ninterval = 50ms\n")
    agent.start()
    for kill in range(kills):
        if kill == kills // 3:
            prometheus.stop()
        if kill == 2 * kills // 3:
            prometheus.start()
        time.sleep(rng.random() / 2)
        victim = rng.choice([agent.pid, *agent.children()])
        if victim == agent.pid:
            agent.kill()
        else:
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
        if not agent.running:
            agent.start(wait=False)
    wait_until(lambda: endpoint.lines)
    agent.kill()
    wait_until(lambda: agent.command("flush", status=None) and not files(agent)
               and not files(agent, "copy"))
    published = {(point.tags["cpu"], point.time // 10**6) for point in endpoint.points("cpustat")}
    assert published == {(series["metric"]["cpu"], round(at * 1000))
                         for series in prometheus.query("cpustat_idle[1h]")
                         for at, _ in series["values"]}


def test_victoriametrics_gives_the_names_that_it_gives_to_line_protocol(agent, make_victoria):
    server = make_victoria()
    agent.configure(endpoints(main=f"{server.url}/api/v1/write"))
    write(agent, series_of(1, seconds_ago(100), range(5)))
    agent.command("flush")
    [series] = wait_until(lambda: server.export("m_v"))
    assert (series["metric"], series["values"]) == ({"__name__": "m_v", "n": "0"}, [0, 1, 2, 3, 4])


def test_the_example_works_and_a_wrong_path_is_named(agent, prometheus):
    example = EXAMPLE.read_text().replace("http://127.0.0.1:9090", prometheus.url)
    agent.configure(example)
    assert "order = oldest\n" in agent.command("check", "--endpoints").stdout
    agent.configure(endpoints("protocol = Prometheus", main=f"{prometheus.url}/api/v1/receive"))
    result = agent.command("check", "--endpoints", status=1)
    assert "HTTP 40" in result.stdout + result.stderr


def test_a_login_page_is_not_a_delivery(agent, endpoint):
    endpoint.reply = Reply(200, "<html>Sign in</html>")
    agent.configure(endpoints(main=f"{endpoint.url}/api/v1/write"))
    write(agent, ["m v=1"])
    agent.command("flush", "--timeout", "500ms", status=1)
    assert queue_status(agent)["state"] == "misconfigured" and len(files(agent)) == 1


@pytest.mark.parametrize("setting, cause", [
    ("compression = none", "always uses Snappy"),
    ("rollup_url = http://127.0.0.1:1/write?db=d", "different protocols")])
def test_settings_that_contradict_the_protocol(agent, setting, cause):
    agent.configure(endpoints(setting, main="http://127.0.0.1:1/api/v1/write"))
    assert cause in agent.command("check", status=2).stderr
