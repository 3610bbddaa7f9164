"""`ontap list` and `ontap report`."""
import json
import re

import pytest
from pytest import approx

from harness.ontap_sim import Refusal


def listed(filer, *operands, **settings):
    output = filer.configure(**settings).command("ontap", "list", "filer", *operands).stdout
    return [line.split(maxsplit=4) for line in output.splitlines()]


def report(filer, **settings):
    return json.loads(filer.configure(**settings).command(
        "ontap", "report", "filer", "--json", "--interval", "500ms").stdout)


def found(result):
    return {(finding["check"], finding["measurement"], next(iter(finding["tags"].values())),
             finding["figure"]) for finding in result["findings"]}


@pytest.mark.parametrize("api, table", [("rest", "system:node"), ("zapi", "system:node"),
                                        ("keyperf", "/api/cluster/nodes")])
def test_list_objects(filer, api, table):
    filer.ontap.page_limit = 2
    assert [table, "node"] in listed(filer, api=api)


def test_list_names_every_object_that_shares_a_path(filer):
    assert {line[1] for line in listed(filer, api="keyperf")
            if line[0] == "/api/storage/volumes"} == {"volume", "volume_capacity", "flexcache"}


@pytest.mark.parametrize("api, name, row", [
    ("rest", "volume", ["average_latency", "average", "microsec", "total_ops"]),
    ("rest", "disk:constituent", ["disk_busy_percent", "percent", "percent", "base_for_disk_busy"]),
    ("zapi", "svm_nfs", ["nfsv3_ops", "rate", "per_sec", "-"]),
    ("keyperf", "lun", ["latency_raw.read", "average", "microsec", "iops_raw.read"]),
])
def test_list_counters(filer, api, name, row):
    assert row in [line[:4] for line in listed(filer, name, api=api)]


def test_list_keeps_names_as_text(filer):
    name = "odd/na me?<&\x1b"
    filer.ontap.tables["lif"].names["rest"] = name
    assert "\x1b" not in filer.configure().command("ontap", "list", "filer").stdout
    assert ["sent_data", "rate"] in [line[:2] for line in listed(filer, name)]


def test_wrong_names(filer):
    agent = filer.configure()
    assert "configured systems: filer" in agent.command("ontap", "list", "x", status=2).stderr
    assert "was not found" in agent.command("ontap", "list", "filer", "x", status=1).stderr
    filer.ontap.authorization = "another"
    assert "HTTP 401" in agent.command("ontap", "report", "filer", status=1).stderr


@pytest.mark.parametrize("api", ["rest", "zapi"])
def test_report_makes_the_four_diagnoses(filer, api):
    filer.ontap.tables["disk"].instances[2].truth["total_transfers"] = 10
    result = report(filer, api=api, report_disk_throughput="20MB")
    assert found(result) == {
        ("aggregates", "aggr_disk", "n1", "iops_per_disk"),
        ("aggregates", "aggr_disk", "n1", "throughput_per_disk"),
        ("luns", "lun", "slow", "queue_full"), ("luns", "lun", "slow", "avg_read_latency"),
        ("protocols", "svm_nfs", "svm1", "read_avg_latency"),
        ("cpu", "node", "n2", "cpu_busy"), ("cpu", "node", "n2", "avg_processor_busy"),
        ("cpu", "node", "n2", "cpu_domain_busy_kahuna")}
    figures = {finding["figure"]: finding for finding in result["findings"]}
    slow = figures["avg_read_latency"]
    assert (slow["value"], slow["threshold"], slow["unit"]) == (approx(45), 20, "ms")
    assert figures["iops_per_disk"]["tags"]["aggr"] == "aggr1"
    assert figures["throughput_per_disk"]["value"] == approx(
        figures["iops_per_disk"]["value"] * 10 * 4096 / 1e6, rel=0.02)
    lengths = [queue["queue_length"] for queue in result["queues"]]
    assert len(lengths) == 10 and lengths == sorted(lengths, reverse=True)
    assert result["queues"][0]["tags"]["lun"] == "slow"


def test_thresholds_are_settings(filer):
    result = report(filer, report_disk_iops=10**6, report_disk_throughput="100GB", report_busy=99,
                    report_latency="1s", report_queue_full=10**6)
    assert result["findings"] == [] and all(result["checked"].values())


def test_7_mode_domains_are_summed_over_the_processors(filer):
    filer.ontap.is_7mode = True
    del filer.ontap.tables["node"].counters["cpu_domain_busy"]
    (domain,) = [finding for finding in report(filer)["findings"] if "domain" in finding["figure"]]
    assert (domain["figure"], domain["value"]) == ("domain_busy_kahuna", approx(96, rel=0.01))


def test_the_text_report_says_what_it_could_not_check(filer):
    filer.ontap.refusals["svm_cifs"] = Refusal.forbidden()
    filer.ontap.tables["lun"].instances[1].name = "/vol/vol1/slow\x1b[2J"
    text = filer.configure(api="keyperf").command("ontap", "report", "filer").stdout
    assert "Aggregates short of disks\n  not checked" in text
    assert "svm_cifs could not be read: " in text
    assert "avg_read_latency is 45.00 ms, over the threshold of 20 ms\n    The LUN is slow" in text
    assert "\x1b" not in text


@pytest.mark.parametrize("api, listing", [
    ("rest", "/api/storage/volumes"), ("zapi", "volume-get-iter")])
def test_a_forbidden_listing_gives_no_all_clear(filer, api, listing):
    filer.volumes[0].properties.update(full=97)
    filer.ontap.refusals[listing] = Refusal.forbidden()
    result = report(filer, api=api)
    assert [check for check, made in result["checked"].items() if not made] == ["capacity"]
    assert result["unread"]["capacity"] == list(result["troubles"]) == ["volume_capacity"]
    text = filer.agent.command("ontap", "report", "filer").stdout
    assert "nodes\n  incomplete, because this could not be read: volume_capacity\n\n" in text
    assert "security login" in text and "security login" in result["permissions"]


@pytest.mark.parametrize("poll", [1, 2])
@pytest.mark.parametrize("name, check", [("lun", "luns"), ("svm_nfs_v41", "protocols"),
                                         ("disk", "aggregates"), ("node", "cpu")])
def test_counters_that_miss_either_poll_give_no_all_clear(filer, name, check, poll):
    def refuse():
        raise Refusal.busy()
    filer.at_poll({poll: refuse}, name)
    result = report(filer)
    assert {key: names for key, names in result["unread"].items() if names} == {check: [name]}
    assert not result["checked"][check] and "System busy" in result["troubles"][name]


ALL_PROTOCOLS = {"NFSv3", "NFSv4", "NFSv4.1", "NFSv4.2", "SMB", "iSCSI", "FCP", "NVMe/FC",
                 "NVMe/TCP", "NVMe/RDMA", "S3 GET", "S3 PUT", "S3 HEAD", "S3 DELETE"}


@pytest.mark.parametrize("api", ["rest", "zapi"])
def test_the_report_covers_every_protocol(filer, api):
    tables = filer.ontap.tables
    tables["svm_nfs_v41"].instances[0].truth["latency"] = 31_000
    tables["smb2"].instances[0].truth["create_latency"] = 32_000
    tables["namespace"].instances[0].truth["avg_write_latency"] = 33_000
    interfaces = ["iscsi_lif", "fcp_lif", "nvme_lif", "nvmf_tcp_port", "nvmf_rdma_port"]
    for name in interfaces:
        tables[name].instances[0].truth["avg_latency"] = 34_000
    result = report(filer, api=api)
    slow = {(each["measurement"], each["tags"].get("nfsv"), round(each["value"]))
            for each in result["findings"] if each["unit"] == "ms"}
    assert slow >= {("svm_nfs", "v4.1", 31), ("smb2", None, 32), ("namespace", None, 33),
                    *((name, None, 34) for name in interfaces)}
    traffic = {each["protocol"]: each for each in result["protocols"]}
    assert set(traffic) == ALL_PROTOCOLS and all(each["ops"] > 0 for each in traffic.values())
    assert traffic["NFSv4.1"]["latency_ms"] == approx(31)
    assert traffic["S3 PUT"]["latency_ms"] == approx(25)
    assert "ontaps3_svm" not in {measurement for measurement, _, _ in slow}


@pytest.mark.parametrize("api", ["rest", "zapi"])
def test_the_report_says_how_much_more_a_node_can_take(filer, api):
    filer.ontap.tables["headroom_aggr"].instances[0].truth["current_utilization"] = 80
    result = report(filer, api=api)
    cpu, aggregate = result["headroom"]
    assert (cpu["tags"]["node"], cpu["available_utilization"]) == ("n1", approx(32, abs=0.1))
    assert cpu["available_ops"] == approx(max(90_000 - cpu["ops"], 0))
    assert aggregate["available_utilization"] == 0
    assert [(each["measurement"], each["threshold"]) for each in result["findings"]
            if each["figure"] == "current_utilization"] == [("headroom_aggr", 72)]


def test_an_interval_with_no_optimal_point_uses_the_hourly_average(filer):
    filer.ontap.tables["headroom_cpu"].instances[0].script["_samples"] = [5]
    text = filer.configure().command("ontap", "report", "filer", "--interval", "500ms").stdout
    assert "40 % busy, optimal point 68 %; room for 28 points more" in text
    assert "NFSv4.1" in text


@pytest.mark.parametrize("api", ["rest", "zapi", "keyperf"])
def test_the_report_tells_full_and_offline_from_slow(filer, api):
    filer.volumes[0].properties.update(full=97)
    filer.volumes[1].properties.update(files=19_000)
    filer.volumes[2].properties.update(state="offline")
    filer.ontap.tables["aggregate"].instances[1].properties.update(full=93)
    filer.ontap.tables["node"].instances[1].properties.update(state="taken_over")
    assert {each[1:] for each in found(report(filer, api=api)) if each[0] == "capacity"} >= {
        ("node", "n2", "offline"), ("aggr", "aggr2", "space_used_percent")}
    text = filer.agent.command("ontap", "report", "filer").stdout
    section = text.partition("Full or offline")[2].partition("\n\n")[0]
    assert len(section.splitlines()) == 1 + 2 * 5
    for volume, finding in [("vol1", "size_used_percent is 97.00 %"), ("idle", "not online"),
                            ("vol2", "inode_used_percent is 95.00 %")]:
        assert re.search(f"volume={volume}.*: {finding}", section)
