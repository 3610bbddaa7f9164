"""What a release accepted and printed, every later one still accepts and prints.

data/interface-1.0.json lists the commands, flags, settings and JSON keys of version 1.0.0. It was
made by running the functions below on that version's binary. Later versions may add to it.
"""
import json
import shutil

import pytest

from harness import DATA, wait_until
from harness.ceph_mock import MockSite, osd_op
from harness.interface import commands_and_flags, sections_and_keys
from harness.spools import endpoints, write

RELEASED = json.loads((DATA / "interface-1.0.json").read_text())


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
    missing = {name: set(RELEASED[kind][name]) - items for name, items in found.items()
               if name in RELEASED[kind]}
    assert missing and {name: items for name, items in missing.items() if items} == {}


def printed(agent, command, *operands):
    return {command: key_paths(json.loads(agent.command(*command.split(), *operands).stdout))}


def test_commands_and_flags():
    commands = commands_and_flags()
    assert set(RELEASED["commands"]) <= set(commands)
    assert_still_has("commands", commands)


def test_sections_and_keys(agent):
    sections = sections_and_keys(agent)
    assert set(RELEASED["sections"]) <= set(sections)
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
