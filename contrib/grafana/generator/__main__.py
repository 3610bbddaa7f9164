"""usage: python3 -m generator [FOLDER]

Writes the JSON files below FOLDER, by default contrib/grafana.
"""
import json
import sys
from pathlib import Path

from . import agent, alerts, linux, ontap, storpool

FILES = {
    "dashboards/fleet.json": linux.fleet,
    "dashboards/node.json": linux.node,
    "dashboards/drives.json": linux.drives,
    "dashboards/storpool.json": storpool.cluster,
    "dashboards/ontap.json": ontap.cluster,
    "dashboards/agent.json": agent.health,
    "provisioning/alerting/statspool.json": alerts.rules,
}

folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]
for name, make in FILES.items():
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(json.dumps(make(), indent=2) + "\n")
