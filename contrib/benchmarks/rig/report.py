"""The rows that cases return, and their Markdown."""
import operator
import os
import re
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

STARTED = time.monotonic()
BOUNDS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}
NUMBER = r"-?\d+(?:\.\d+)?"


class Remark(NamedTuple):
    """A result without a peer. `met` is None if the reader has to judge."""
    what: str
    measured: str
    target: str
    met: bool | None = None

    def cells(self) -> list[str]:
        return [self.what, self.measured, self.target, verdict(self.met)]


def judged(what: str, measured: str, target: str, met: bool | None = None) -> Remark:
    """A target such as "under 40 MiB" is compared with the number that `measured` starts with."""
    bound = re.match(f"({'|'.join(BOUNDS)}) ({NUMBER})", target)
    if met is None and bound:
        value = re.match(NUMBER, measured)
        met = value is not None and BOUNDS[bound[1]](float(value[0]), float(bound[2]))
    return Remark(what, measured, target, met)


class Comparison(NamedTuple):
    what: str
    unit: str
    peer: str
    runs: list[tuple[float, float]]  # ours and the peer's
    target: float                    # for ours divided by the peer's
    more_is_better: bool = False

    @property
    def ratios(self) -> list[float]:
        return sorted(ours / theirs for ours, theirs in self.runs)

    @property
    def met(self) -> bool:
        ratio = median(self.ratios)
        return ratio >= self.target if self.more_is_better else ratio <= self.target

    def show(self, ratio: float) -> str:
        is_fraction = self.target <= 1 / 2
        return f"1/{format_number(1 / ratio)}" if is_fraction else format_number(ratio)

    def cells(self) -> list[str]:
        ours, theirs = (format_number(median(column)) for column in zip(*self.runs))
        ratios = self.ratios
        return [f"{self.what}, {self.unit}", ours, f"{self.peer}: {theirs}",
                f"**{self.show(median(ratios))}** ({self.show(ratios[0])} to "
                f"{self.show(ratios[-1])})",
                f"at {'least' if self.more_is_better else 'most'} {self.show(self.target)}",
                verdict(self.met)]


def format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def verdict(met: bool | None) -> str:
    return {True: "yes", False: "**no**", None: ""}[met]


def progress(text: str) -> None:
    """Progress goes to standard error, which leaves standard output to the tables."""
    print(f"[{time.monotonic() - STARTED:4.0f} s] {text}", file=sys.stderr, flush=True)


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (f"Measured on {os.cpu_count()} CPUs ({model[1] if model else os.uname().machine}), "
            f"Linux {os.uname().release.partition('-')[0]}.")


def print_table(heading: Sequence[str], rows: Iterable[Comparison | Remark]) -> None:
    body = [row.cells() for row in rows]
    if body:
        print()
        for cells in (heading, ["---"] * len(heading), *body):
            print("|", " | ".join(cell.replace("|", "\\|") for cell in cells), "|")


def print_tables(rows: list[Comparison | Remark]) -> None:
    print(machine())
    print_table(("Work", "statspool", "Against", "Ratio (range)", "Target", "Met"),
                (row for row in rows if isinstance(row, Comparison)))
    print_table(("Work", "Measured", "Target", "Met"),
                (row for row in rows if isinstance(row, Remark)))
