"""How the cost grows with the node: the case scale."""
import time
from typing import NamedTuple

from rig.arrivals import Arrivals
from rig.bench import IN_MEMORY, WARM_UP, Bench, scratch
from rig.largenode import CGROUPS, DRIVES
from rig.synthetic import SyntheticNode
from rig.pacer import each_second
from rig.programs import Statspool, watch
from rig.report import Comparison, Remark
from rig.sink import Sink

FACTOR = 10
MOST_CPUS = 1024


class Cost(NamedTuple):
    cpu: float
    memory: float
    late: int


def measure(node: SyntheticNode, seconds: int) -> Cost:
    with scratch() as directory, Sink() as sink, each_second(node.advance):
        agent = Statspool(directory, sink, f"root = {node.root}")
        with agent:
            time.sleep(WARM_UP)
            (cpu,), window = watch([agent], seconds)
            cost = Cost(cpu, agent.memory(), agent.total("late_samples"))
    arrivals = Arrivals(sink)
    arrivals.require(node.series, window)
    arrivals.require_reads(node.busy, window)
    return cost


def scale(bench: Bench) -> list[Comparison | Remark]:
    with scratch(IN_MEMORY) as directory:
        large = SyntheticNode(directory / "large", DRIVES * FACTOR, CGROUPS * FACTOR, MOST_CPUS)
        small = SyntheticNode(directory / "small", DRIVES, CGROUPS, MOST_CPUS // FACTOR)
        seconds = bench.whole_minutes()
        runs = [(measure(large, seconds), measure(small, seconds)) for _ in range(bench.runs)]
    what = f"{DRIVES * FACTOR:,} drives, {CGROUPS * FACTOR:,} cgroups and {MOST_CPUS:,} CPUs"
    peer = "a tenth of that"
    late = sum(cost.late for cost, _ in runs)
    return [Comparison(what, "CPU ms/s", peer, [(one.cpu, tenth.cpu) for one, tenth in runs], 11),
            Comparison(what, "PSS in MiB", peer,
                       [(one.memory, tenth.memory) for one, tenth in runs], 4),
            Remark(f"{what}: late samples", str(late), "0", late == 0)]
