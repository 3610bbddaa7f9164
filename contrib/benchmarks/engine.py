#!/usr/bin/python3
"""The probe engine on a million skewed keys, beside an exact count. engine.c has the method."""
import os
import subprocess
from pathlib import Path

PROGRAM = "contrib/benchmarks/engine"
EXPONENTS = ("1.0", "0.8")


def run() -> list[tuple[str, str, str]]:
    build = Path(os.environ["STATSPOOL_BUILD"])
    subprocess.run(["make", "--silent", "-C", build, PROGRAM], check=True, capture_output=True)
    rows = []
    for exponent in EXPONENTS:
        output = subprocess.run([build / PROGRAM, exponent], check=True, capture_output=True).stdout
        rate, exact_rate, found, memory, exact_memory = map(int, output.split())
        what = f"Probe engine, a million keys, Zipf {exponent}"
        rows += [
            (f"{what}: events a second",
             f"{rate / 1e6:.2f} million (exact count: {exact_rate / 1e6:.2f})",
             "at least 5 million"),
            (f"{what}: of the true top 100", f"{found}", "at least 98"),
            (f"{what}: memory",
             f"{memory / 1024:.2f} MiB (exact count: {exact_memory / 1024:.0f})", "at most 8 MiB"),
        ]
    return rows


if __name__ == "__main__":
    for row in run():
        print(*row, sep=" | ")
