"""Checks the built-in objects against NetApp Harvest's metric documentation and templates.

Harvest is not part of this project: $STATSPOOL_HARVEST names a git clone of it.
"""
import json
import os
import re
import subprocess
from collections import defaultdict
from fnmatch import fnmatchcase

import pytest

from harness import SOURCE, statspool

HARVEST = os.environ.get("STATSPOOL_HARVEST")
COMMIT = "7a7ba3dfd21216a4728d1f46c0af2350ee4df405"

pytestmark = pytest.mark.skipif(not HARVEST, reason="STATSPOOL_HARVEST is not set")

APIS = {"RestPerf": "rest", "ZapiPerf": "zapi", "KeyPerf": "keyperf", "REST": "keyperf",
        "ZAPI": "zapi"}

# Where templates are: current ones, the last with latency by resource, and two that list volumes
# through the public REST API.
TEMPLATES = [(COMMIT, "conf"), ("21a70fbf5^", "conf/*perf/*workload_detail*"),
             (COMMIT, "cmd/collectors/rest/testdata/conf"), ("95b610427", "conf/rest")]

# API/OBJECT/FIELD patterns that Harvest does not collect, and where each is from instead.
NOT_IN_HARVEST = {
    "zapi/aggregate/*": "NetApp's paper, Performance Measurement using Open Interfaces",
    "rest/processor/*": "NetApp's mapping of ZAPI counters to REST",
    "zapi/lun/avg_latency": "the recorded schema of LUNs",
}

# Those that Harvest names otherwise, and why they differ.
RENAMED = {
    "keyperf/svm_cifs/ops keyperf/svm_cifs/latency keyperf/lun/avg_latency":
        "a field has one name over all APIs",
    "*/node_cifs/ops": "it is written under Harvest's name too",
    "rest/svm_nfs_v4[12]/throughput rest/svm_nfs_v4[12]/write_throughput":
        "Harvest's templates swap the two",
}


def git(*arguments):
    return subprocess.check_output(["git", "-C", HARVEST, *arguments], text=True)


def matches(patterns, name):
    return any(fnmatchcase(name, pattern) for group in patterns for pattern in group.split())


@pytest.fixture(scope="module")
def documented():
    """{(API, table): {counter: [(metric, type, base, unit)]}}"""
    found, metric = defaultdict(lambda: defaultdict(list)), None
    for line in git("show", f"{COMMIT}:docs/ontap-metrics.md").splitlines():
        if line.startswith("### "):
            metric = line[4:].strip()
        row = re.match(r"\| (\w+) \| `([^`]*)` \| `([^`]*)`(.*)", line)
        if row and row[1] in APIS:
            table = re.sub(r"^(api/cluster/counter/tables/|perf-object-get-instances )", "", row[2])
            keys = dict(re.findall(r"(\w+):</span> ([^<|]*)", row[4]))
            counter = re.sub(r"^\w+-(attributes|details-info)\.", "", row[3])
            found[APIS[row[1]], table][counter].append(
                (metric, keys.get("Type", "").strip().split(",")[0], keys.get("Base", "").strip(),
                 keys.get("Unit", "").strip()))
    return found


@pytest.fixture(scope="module")
def templates():
    """{(API, table): the words of its templates}"""
    found = defaultdict(set)
    for commit, paths in TEMPLATES:
        for path in git("grep", "-l", "^query:", commit, "--", paths).split():
            text = git("show", path)
            table = re.search(r"^query: +(?:api/cluster/counter/tables/)?(\S+)", text, re.M)[1]
            api = "zapi" if "/zapi" in path else "rest" if "/restperf" in path else "keyperf"
            found[api, table.removeprefix("api/")].update(re.findall(r"[\w.-]+", text))
    return found


@pytest.fixture(scope="module")
def sections():
    """{(kind, object): {key: value}}, with `like` and `fields` expanded."""
    found = {}
    for path in (SOURCE / "etc/ontap").glob("*.conf"):
        for line in path.read_text().splitlines():
            key, _, value = map(str.strip, line.partition("="))
            if line.startswith("["):
                section = found[tuple(line.strip("[]").split())] = {}
            elif key == "fields":
                section.update({f"field.{name}": name for name in value.split()})
            elif key and not line.startswith("#"):
                section[key] = value
    return {(kind, name): {**found.get((kind, section.get("like")), {}), **section}
            for (kind, name), section in found.items()}


@pytest.fixture(scope="module")
def fields(sections, documented):
    """Each field's API/OBJECT/FIELD, [object] section, counter, and rows in the documentation."""
    found = []
    for (api, name), section in sections.items():
        settings = {"measurement": name, **sections.get(("object", name), {})}
        prefix = ""
        if api == "keyperf" and "inventory" not in settings:
            prefix = section.get("statistics", "statistics") + "."
        for key, value in section.items():
            if key.startswith("field.") and value:
                counter = prefix + value.split()[0].replace("/", ".")
                rows = documented[api, section["table"].lstrip("/")][counter]
                found.append((f"{api}/{name}/{key[6:]}", settings, counter, rows))
    assert len(found) > 1000
    return found


def test_every_counter_is_in_the_documentation_or_a_template(sections, fields, templates):
    missing = []
    for name, _, counter, rows in fields:
        api, owner, _ = name.split("/")
        words = templates[api, sections[api, owner]["table"].removeprefix("/api/")]
        if not rows and not set(counter.split(".") if api == "zapi" else [counter]) <= words:
            missing.append(name)
    assert [name for name in missing if not matches(NOT_IN_HARVEST, name)] == []
    assert [pattern for pattern in NOT_IN_HARVEST
            if not any(fnmatchcase(name, pattern) for name in missing)] == []


def test_every_field_has_harvests_name(fields):
    assert [(name, rows[0][0]) for name, settings, _, rows in fields
            if rows and not matches(RENAMED, name) and
            f"{settings['measurement']}_{name.split('/')[2]}" not in [row[0] for row in rows]] == []


def test_types_and_bases_that_do_not_come_from_a_schema_are_harvests(fields):
    """Those are the overrides, and all of KeyPerf's."""
    wrong = []
    for name, settings, counter, rows in fields:
        api, _, field = name.split("/")
        kind = next((value for key, value in settings.items()
                     if key.startswith("type.") and fnmatchcase(field, key[5:])), None)
        base = ""
        if api == "keyperf" and kind is None and "inventory" not in settings:
            kind = "rate"
            if "latency_raw" in counter:
                kind, base = "average", counter.replace("latency_raw", "iops_raw")
            elif "utilization_raw" in counter:
                kind = "percent"
        if kind and rows and not any(row[1] == kind and row[2].endswith(base) for row in rows):
            wrong.append((name, kind, base, rows[0]))
    assert wrong == []


def test_the_catalogues_units_are_harvests(fields):
    units = {"microsec": "us", "millisec": "ms", "b_per_sec": "B/s", "kb_per_sec": "KB/s",
             "per_sec": "/s", "percent": "%"}
    described = json.loads(statspool("describe", "-c", os.devnull, "--json", "ontap").stdout)
    ours = {(each["name"], field["name"]): field["unit"]
            for each in described["measurements"] for field in each["fields"]}
    compared = [(name, unit, units[row[3]]) for name, settings, _, rows in fields for row in rows
                if (unit := ours.get((settings["measurement"], name.split("/")[2])))
                and row[3] in units
                and not name.split("/")[2].startswith("bytes_")]  # ONTAP says only "per_sec"
    assert len(compared) > 500 and [each for each in compared if each[1] != each[2]] == []


def test_a_counter_with_no_override_has_none_in_harvest(sections, fields):
    """A base is always a difference here, whatever its type, so only fields count."""
    overridden = set()
    for path in git("ls-tree", "-r", "--name-only", COMMIT, "conf/restperf",
                    "conf/zapiperf/cdot").split():
        text = git("show", f"{COMMIT}:{path}")
        table = re.search(r"^query: +(?:api/cluster/counter/tables/)?(\S+)", text, re.M)
        block = re.search(r"^override:\n((?: +.*\n?)+)", text, re.M)
        if table and block:
            overridden |= {(path.split("/")[1][:4], table[1], counter)
                           for counter in re.findall(r"([\w.]+): ", block[1])}
    assert len(overridden) > 100
    assert [name for name, settings, counter, _ in fields
            for api, owner, field in [name.split("/")]
            if (api, sections[api, owner]["table"], counter) in overridden and
            not any(fnmatchcase(f"type.{field}", key) for key in settings)] == []
