"""What a probe of the block layer costs: random reads from a loop device, beside none at all.

The device is served from the page cache, so it is bound by the CPU: close to the worst case.
"""
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BINARY = os.environ.get("STATSPOOL", "build/statspool")
ROUNDS = 7
SECONDS = 2
ATTACH_SECONDS = 1
QUERIES = {
    "no probe": None,
    "by device": "SELECT ops, latency_p99 GROUP BY device",
    "by process": "SELECT ops, latency_p99 GROUP BY comm, pid",
    "by process, SAMPLE 100": "SELECT ops, latency_p99 GROUP BY comm, pid SAMPLE 100",
}
TARGETS = {"by device": "under 2.5 % of a core"}


def read_rate(device: str) -> float:
    report = subprocess.check_output([
        "fio", "--name=load", f"--filename={device}", "--direct=1", "--rw=randread", "--bs=4k",
        "--ioengine=libaio", "--iodepth=16", "--time_based", f"--runtime={SECONDS}",
        "--output-format=json"])
    return float(json.loads(report)["jobs"][0]["read"]["iops"])


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(device: str, query: str | None) -> tuple[float, float]:
    """Reads a second, and the share of a core that the probe's own process took."""
    if query is None:
        return read_rate(device), 0
    with subprocess.Popen([BINARY, "probe", "run", "-c", os.devnull, query],
                          stdout=subprocess.DEVNULL) as probe:
        try:
            time.sleep(ATTACH_SECONDS)
            before = cpu_seconds(probe.pid)
            cost = read_rate(device), (cpu_seconds(probe.pid) - before) / SECONDS
        finally:
            probe.terminate()
    if probe.returncode != 0:
        raise RuntimeError(f"the probe failed: {query}")
    return cost


def run() -> list[tuple[str, str, str]]:
    if os.geteuid() != 0:
        return [("block probe", "not measured: it needs root", "")]
    with tempfile.NamedTemporaryFile() as image:
        image.write(os.urandom(64 << 20))
        image.flush()
        device = subprocess.check_output(["losetup", "-f", "--show", image.name], text=True).strip()
        try:
            rounds = [{name: measure(device, query) for name, query in QUERIES.items()}
                      for _ in range(ROUNDS)]
        finally:
            subprocess.check_call(["losetup", "--detach", device])
    rows = []
    for name, query in QUERIES.items():
        rates = [each[name][0] / 1000 for each in rounds]
        text = f"{statistics.median(rates):.0f} kIOPS ({min(rates):.0f} to {max(rates):.0f})"
        if query is not None:
            # The share comes first, since that is what a target is compared with.
            text = f"{statistics.median(each[name][1] for each in rounds):.1%} of a core, at {text}"
        rows.append((f"4 KiB reads from a loop device, {name}", text, TARGETS.get(name, "")))
    return rows


if __name__ == "__main__":
    for row in run():
        print(*row, sep=" | ")
