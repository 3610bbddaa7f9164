"""usage: python3 -m generator [DIRECTORY]

Writes the JSON files below DIRECTORY, by default contrib/grafana.
"""
import json
import sys
from pathlib import Path

from . import agent, alerts, ceph, drive_health, linux, ontap, storpool

FILES = {
    "dashboards/fleet.json": linux.fleet,
    "dashboards/node.json": linux.node,
    "dashboards/drives.json": linux.drives,
    "dashboards/drive-health.json": drive_health.drive_health,
    "dashboards/storpool.json": storpool.cluster,
    "dashboards/ontap.json": ontap.cluster,
    "dashboards/ceph.json": ceph.cluster,
    "dashboards/agent.json": agent.health,
    "provisioning/alerting/statspool.json": alerts.rules,
    "provisioning/alerting/ceph.json": ceph.rules,
}

directory = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]
for name, make in FILES.items():
    (directory / name).parent.mkdir(parents=True, exist_ok=True)
    (directory / name).write_text(json.dumps(make(), indent=2) + "\n")
