"""Reading one device's history on the 800-drive node, beside `zcat | grep` on the same files."""
import os
import subprocess
import sys
import time
from pathlib import Path

from rig.bench import Failure, scratch
from rig.programs import BINARY
from rig.workload import bodies

SECONDS = 3600
RUNS = 3
DEVICE = "nvme399n1"


def measure(command: list[str], lines: int | None = None) -> tuple[float, float]:
    """The shortest time in seconds, and the peak memory in MiB."""
    times, peak = [], 0.0
    for _ in range(RUNS):
        start = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            status = Path(f"/proc/{process.pid}/status")
            printed = 0
            while piece := os.read(process.stdout.fileno(), 1 << 16):
                printed += piece.count(b"\n")
                peak = max(peak, peak_memory(status))
        times.append(time.monotonic() - start)
        if process.returncode != 0 or lines not in (None, printed):
            raise Failure(f"{command[0]} exited with {process.returncode} after {printed} lines")
    return min(times), peak


def peak_memory(status: Path) -> float:
    """0 once the process has exited."""
    _, found, rest = status.read_text().partition("VmHWM:")
    return int(rest.split()[0]) / 1024 if found else 0


def run(seconds: int = SECONDS) -> list[tuple[str, str, str]]:
    with scratch() as directory:
        config = directory / "conf"
        config.write_text(f"[agent]\nstorpool_conf = {directory}/none\n"
                          f"[spool]\ndir = {directory}/spool\nmin_free = 0%\n"
                          "[endpoint main]\nurl = http://127.0.0.1:1/write?db=unused\n")
        for body in bodies(seconds):
            subprocess.run([BINARY, "write", "-c", config], input=body, check=True)
            for queued in directory.glob("spool/queues/main/ready/*"):
                queued.unlink()  # as if it was delivered, so that nothing is joined
        last = int(body.split()[-1]) // 10**9
        history = [str(BINARY), "history", "-c", str(config)]
        device = [*history, "--where", f"device={DEVICE}", "diskiostat"]
        short = ["--since", time.strftime("%FT%TZ", time.gmtime(last - seconds // 60))]

        pipeline = f"zcat {directory}/spool/history/* | grep ={DEVICE},"
        peer, _ = measure(["sh", "-c", pipeline], seconds)
        as_lines, _ = measure([*device, "--lines"], seconds)
        as_table, _ = measure(device)
        minute, _ = measure([*device, "--lines", *short], seconds // 60 + 1)
        _, short_memory = measure([*history, "--lines", *short])
        _, long_memory = measure([*history, "--lines"])
    return [
        ("History: zcat and grep for one device's hour", f"{peer:.2f} s", ""),
        ("History: that hour as lines", f"{as_lines:.2f} s", f"under {peer:.2f} s"),
        ("History: that hour as a table", f"{as_table:.2f} s", f"under {peer:.2f} s"),
        ("History: its last minute", f"{minute:.3f} s", f"under {as_lines / 10:.3f} s"),
        ("History: peak memory to print a minute of all drives", f"{short_memory:.1f} MiB", ""),
        ("History: the same for the hour", f"{long_memory:.1f} MiB",
         f"under {short_memory + 2:.1f} MiB"),
    ]


if __name__ == "__main__":
    for figures in run(*map(int, sys.argv[1:])):
        print(*figures, sep="\t")
