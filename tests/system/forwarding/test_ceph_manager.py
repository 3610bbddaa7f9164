"""The influx, telegraf and prometheus modules of a real Ceph manager, with the shipped examples."""
import tempfile
from pathlib import Path

import pytest

from harness import SOURCE, reserve_port, wait_until
from harness.ceph_cluster import OSDS, TIMEOUT, Cluster
from harness.relay import start_example_relay


@pytest.mark.slow
def test_each_module_reaches_influxdb(agent, database, cleanup):
    cluster = Cluster(Path(cleanup.enter_context(tempfile.TemporaryDirectory())), cleanup)
    exporter_port = reserve_port()
    port, udp_port = start_example_relay(agent, database.write_url, "".join(
        section.replace("9283", str(exporter_port)) + "\ninterval = 2s\n"
        for section in (SOURCE / "etc/examples/prometheus.conf").read_text().split("\n\n")
        if "[prometheus ceph]" in section))
    modules = {
        "influx": {"hostname": "127.0.0.1", "port": port, "interval": 5},
        "telegraf": {"address": f"udp://127.0.0.1:{udp_port}", "interval": 5},
        "prometheus": {"server_addr": "127.0.0.1", "server_port": exporter_port,
                       "scrape_interval": 5},
    }
    for module, options in modules.items():
        for key, value in options.items():
            cluster.run(f"ceph config set mgr mgr/{module}/{key} {value} --force")
    for module in modules:
        cluster.run(f"ceph mgr module enable {module}")

    def recent(measurement, condition):
        return wait_until(lambda: database.query(
            f"SELECT * FROM {measurement} WHERE time > now() - 10m AND {condition}"),
            f"{measurement} where {condition}", TIMEOUT, 1)

    assert recent("ceph_pg_summary_osd", "ceph_daemon = 'osd.0'")  # only influx has it
    assert recent("ceph_cluster_stats", "type_instance = 'num_osd'")[-1]["value"] == len(OSDS)
    assert recent("ceph_osd_up", "ceph_daemon = 'osd.0' AND value = 1")[-1]["job"] == "ceph"
    assert {row["value"] for row in recent("scrape_bad_lines", "job = 'ceph'")} == {0}
    assert "MGR_INFLUX" not in cluster.run("ceph health detail")
    assert "unable to parse" not in agent.log
