"""statspool_info, and what has a part in its digest."""
import os

from harness import parse_points, statspool, wait_until

SETTINGS = """\
    [agent]
    collectors = statspool_info
    hostname = {host}
    flush_interval = {flush}
    [tags]
    rack = {host}
    [endpoint main]
    url = http://writer:{secret}@127.0.0.1:1/write?db=metrics
    [ontap filer]
    url = https://127.0.0.1:1
    username = reader
    password = {secret}
    """


def configure(agent, host="a", flush="1s", secret="one"):
    agent.configure(SETTINGS.format(host=host, flush=flush, secret=secret))


def digest(agent, **changes):
    configure(agent, **changes)
    [point] = agent.points("sample", "statspool_info")
    return point.tags["settings"]


def test_it_runs_by_default_and_has_the_versions(agent):
    [point] = [point for point in agent.points("sample", status=None)
               if point.measurement == "statspool_info"]
    assert point.tags["version"] == statspool("--version").stdout.split()[-1]
    assert (point.tags["kernel"], point.fields) == (os.uname().release, {"value": 1})


def test_the_digest_follows_the_values_but_no_secret_or_name_of_the_node(agent):
    assert digest(agent) == digest(agent, secret="two") == digest(agent, host="b")
    assert digest(agent) == digest(agent, flush="1000ms") != digest(agent, flush="2s")


def test_a_reload_gives_the_new_digest(agent):
    def digests():
        lines = agent.command("history", "--lines", "statspool_info", status=None).stdout
        return {point.tags["settings"] for point in parse_points(lines)}

    first = digest(agent)
    agent.start()
    assert wait_until(digests, "a point") == {first}
    with agent.config_path.open("a") as settings:
        settings.write("[collector memstat]\nenabled = yes\n")
    agent.reload()
    wait_until(lambda: len(digests()) == 2, "the new digest")
