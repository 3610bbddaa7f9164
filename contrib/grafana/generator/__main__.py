"""usage: python3 -m generator [DIRECTORY]

Writes the JSON files below DIRECTORY, by default contrib/grafana.
"""
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import agent, alerts, ceph, drive_health, linux, ontap, promql, storpool
from .model import Json

FILES: dict[str, Callable[[], Json]] = {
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
    "prometheus/dashboards/fleet.json": partial(promql.dashboard, linux.fleet),
    "prometheus/dashboards/node.json": partial(promql.dashboard, linux.node),
    "prometheus/dashboards/drives.json": partial(promql.dashboard, linux.drives),
    "prometheus/dashboards/drive-health.json": partial(promql.dashboard, drive_health.drive_health),
    "prometheus/statspool.rules.yml": partial(promql.rules, alerts.rules),
}

directory = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]
for name, make in FILES.items():
    (directory / name).parent.mkdir(parents=True, exist_ok=True)
    (directory / name).write_text(json.dumps(make(), indent=2) + "\n")
