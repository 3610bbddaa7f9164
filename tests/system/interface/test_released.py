"""What a release accepted and printed, every later one still accepts and prints.

data/interface-VERSION.json lists the commands, flags, settings and JSON keys of 1.0.0 and of 1.1.0.
Each was made by running the functions below on that version's binary. Later versions may add to it.

data/spool-1.1.tar.gz is a spool that 1.1.0 wrote. Its history has ten minutes of three drives, of
which sdc is slow in the last five, and two more points: one was refused, and one is still waiting.
It is an archive because history's names are too long for the tarball of the source.
"""
import gzip
import json
import shutil

import pytest

from harness import DATA, wait_until
from harness.ceph_mock import MockSite, osd_op
from harness.interface import commands_and_flags, sections_and_keys
from harness.spools import endpoints, losses, queue_status, write

RELEASES = [json.loads((DATA / f"interface-{version}.json").read_text())
            for version in ("1.0", "1.1")]
ALL_TIME = ("--since", "2000-01-01", "--until", "2100-01-01")


def key_paths(value, path=""):
    """Each key of a JSON document, as "endpoints[].backlog.files"."""
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, f"{path}[]")}
    if not isinstance(value, dict):
        return set()
    paths = {f"{path}.{key}".lstrip("."): item for key, item in value.items()}
    return set(paths).union(*(key_paths(item, name) for name, item in paths.items()))


def assert_still_has(kind, found):
    """`found` maps each name to a set."""
    assert set(found) & set(RELEASES[-1][kind])
    for release in RELEASES:
        missing = {name: set(release[kind][name]) - items for name, items in found.items()
                   if name in release[kind]}
        assert {name: items for name, items in missing.items() if items} == {}


def printed(agent, command, *operands):
    return {command: key_paths(json.loads(agent.command(*command.split(), *operands).stdout))}


def test_commands_and_flags():
    commands = commands_and_flags()
    assert all(set(release["commands"]) <= set(commands) for release in RELEASES)
    assert_still_has("commands", commands)


def test_sections_and_keys(agent):
    sections = sections_and_keys(agent)
    assert all(set(release["sections"]) <= set(sections) for release in RELEASES)
    assert_still_has("sections", sections)


def test_the_keys_of_status(agent, endpoint):
    endpoint.reply = 503
    agent.configure(endpoints(main=endpoint.write_url))
    write(agent, ["m v=1"])
    agent.start()
    wait_until(lambda: any(child["notes"] for child in agent.status()["children"]))
    assert_still_has("json", printed(agent, "status --json"))


def test_the_keys_of_the_probe_commands(agent, cleanup, tmp_path):
    site = MockSite(agent, cleanup, tmp_path)
    osd = site.daemon("osd.0")
    query = "SELECT ops, latency FROM osd GROUP BY client_id"
    agent.start(site.env)
    found = printed(agent, "probe add --json", "first", query)
    osd.wait_for_polls()
    osd.play([osd_op(1, "object")])
    wait_until(lambda: "rows[].ops" in printed(agent, "probe show --json", "first").popitem()[1])
    found |= printed(agent, "probe show --json", "first") | printed(agent, "probe list --json")
    found |= printed(agent, "probe run --json", f"{query} FOR 100ms")
    lines = agent.command("probe", "feed", f"{query} FOR 100ms").stdout.splitlines()
    assert_still_has("json", found | {"probe feed": key_paths(json.loads(lines[-1]))})


def test_the_keys_of_the_ontap_report(filer):
    agent = filer.configure(report_latency="1us")
    found = printed(agent, "ontap report --json", "filer", "--interval", "500ms")
    assert_still_has("json", {command: {path for path in paths if ".tags." not in path}
                              for command, paths in found.items()})


@pytest.mark.parametrize("command", ["spool ls", "spool cat", "spool verify", "status"])
def test_the_sample_spool_is_read(agent, endpoint, command):
    shutil.copytree(DATA / "spool-1", agent.spool)
    agent.configure(endpoints(main=endpoint.write_url))
    expected = {"spool cat": "waiting", "spool verify": "3 files"}.get(command, "main@rollup")
    assert expected in agent.command(*command.split()).stdout


@pytest.fixture
def agent_1_1(make_agent, endpoint):
    """An agent with the spool of 1.1.0, in which nothing is too old."""
    agent = make_agent(endpoints(f"rollup_url = {endpoint.write_url}", main=endpoint.write_url)
                       + "[spool]\nmax_age = 36500d\nhistory = 36500d\n")
    shutil.unpack_archive(DATA / "spool-1.1.tar.gz", agent.spool)
    return agent


def lines_in_history(agent):
    lines = [line for path in (agent.spool / "history").iterdir()
             for line in gzip.decompress(path.read_bytes()).decode().splitlines()]
    assert len(lines) == 1832
    return sorted(lines)


def test_the_keys_of_history_and_of_the_report(agent_1_1):
    found = printed(agent_1_1, "report --json", *ALL_TIME)
    found |= printed(agent_1_1, "history --json", *ALL_TIME)
    found |= printed(agent_1_1, "history --json diskiostat", *ALL_TIME)
    assert set(found) <= set(RELEASES[-1]["json"])
    assert_still_has("json", found)


def test_the_history_of_1_1_is_read_whole_before_and_after_the_agent_has_run(agent_1_1, endpoint):
    agent = agent_1_1
    expected = lines_in_history(agent)
    for _ in range(2):
        read = agent.command("history", "--lines", *ALL_TIME).stdout
        assert sorted(read.splitlines()) == expected
        report = json.loads(agent.command("report", "--json", *ALL_TIME).stdout)
        assert [(each["check"], each["subject"], each["serial"])
                for each in report["findings"]] == [("slow_drive", "sdc", "S-sdc")]
        agent.start()
        endpoint.wait_for_lines(1)
        agent.stop()


def test_the_history_of_1_1_is_in_the_archive_before_it_expires(agent_1_1, endpoint):
    expected = lines_in_history(agent_1_1)
    agent_1_1.configure(endpoints(main=endpoint.write_url) + "[spool]\nhistory = 1ms\n"
                        "archive_seconds = 36500d\narchive_minutes = 36500d\n")
    (agent_1_1.spool / "clock").unlink()
    agent_1_1.start()
    wait_until(lambda: list(agent_1_1.spool.glob("archive/*.col")))
    agent_1_1.stop()
    shutil.rmtree(agent_1_1.spool / "history")
    read = agent_1_1.command("history", "--lines", *ALL_TIME).stdout
    assert sorted(read.splitlines()) == expected


def test_the_history_of_1_1_is_resent(agent_1_1, endpoint):
    expected = lines_in_history(agent_1_1)
    agent_1_1.command("spool", "resend", "main", *ALL_TIME)
    agent_1_1.command("flush")
    assert sorted(set(endpoint.lines)) == expected


def test_the_queue_ledger_and_clock_of_1_1_carry_on(agent_1_1, endpoint):
    agent = agent_1_1
    assert (queue_status(agent)["sent"], losses(agent)) == (1830, {"refused": 1})
    assert "HTTP 400" in agent.command("spool", "ls", "--aside").stdout
    agent.command("spool", "verify")
    agent.command("spool", "requeue")
    agent.command("flush")
    assert sorted(line.split()[0] for line in endpoint.lines) == ["refused", "waiting"]
    assert queue_status(agent)["sent"] == 1832
    # Only a `clock` that is understood to be of another boot holds off expiry for ten minutes.
    assert (agent.spool / "clock").read_text().splitlines()[1].endswith(f" {600 * 10**9}")
