"""latencystat and processstat on this machine's kernel, with devices of the tests' own."""
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from harness import BINARY, parse_points, wait_until
from harness.block_devices import FrozenDevice, failing_device, fio, loop_device
from harness.traced import REFERENCE_READS, Window

COLLECTORS = ("latencystat", "processstat")
UNPRIVILEGED = ["setpriv", "--bounding-set=-bpf,-perfmon,-sys_admin"] if os.geteuid() == 0 else []


def settings(devices):
    return "".join(f"[collector {name}]\ninterval = 2s\nexclude =\n"
                   f"include = {' '.join(devices)}\n" for name in COLLECTORS)


def read(device, count, program="dd"):
    subprocess.run([program, f"if=/dev/{device}", "of=/dev/null", "bs=4k", f"count={count}",
                    "iflag=direct", "status=none"], check=True)


@pytest.fixture
def window(agent, tmp_path_factory, cleanup):
    """window(devices, load) runs `load` within one interval, by stopping the sampler meanwhile."""
    reference = cleanup.enter_context(loop_device(tmp_path_factory.mktemp("reference")))

    def run(devices, load):
        agent.configure(settings([reference, *devices]))
        with subprocess.Popen([BINARY, "sample", "-c", agent.config_path, "--count", "2",
                               *COLLECTORS], stdout=subprocess.PIPE, text=True) as sampler:
            first = sampler.stdout.readline()
            began = time.monotonic()
            time.sleep(0.3)
            sampler.send_signal(signal.SIGSTOP)
            try:
                read(reference, REFERENCE_READS)
                load()
            finally:
                sampler.send_signal(signal.SIGCONT)
            points = parse_points(first + sampler.stdout.read())
        assert sampler.returncode == 0
        return Window(points, reference, time.monotonic() - began)
    return run


def near(count):
    """A completion may be missed, and udev may read a new device."""
    return pytest.approx(count, rel=0.01)


def test_counts_agree_with_fio(window, tmp_path):
    job = {}
    with loop_device(tmp_path) as device:
        seen = window([device], lambda: job.update(fio(device, number_ios=6000)))
    ours = seen.fields("latencystat", device=device)
    process = seen.fields("processstat", device=device, comm="fio")
    for op in ("read", "write"):
        assert ours[f"{op}s"] == near(job[op]["total_ios"]) == process[f"{op}s"]
        assert process[f"{op}_bytes"] == near(job[op]["io_bytes"])
        assert 0 < ours[f"{op}_p50"] <= ours[f"{op}_p99"] <= ours[f"{op}_p999"] <= ours[f"{op}_max"]
    assert ours["errors"] == ours["oldest"] == 0 and process["wait"] > 0 and "queue_p99" in ours


def test_failed_writes_are_errors_and_a_refused_discard_is_not(window):
    def load():
        fio(device, rw="write", size="120k", continue_on_error="all")
        assert subprocess.run(["/sbin/blkdiscard", "-f", f"/dev/{device}"]).returncode != 0

    with failing_device() as device:
        ours = window([device], load).fields("latencystat", device=device)
    assert ours["errors"] == ours["writes"] == 30


def test_a_stall_shows_while_it_lasts_and_then_as_the_longest_write(window, tmp_path, cleanup):
    frozen = FrozenDevice(tmp_path, cleanup)
    began = time.monotonic()

    def stall():
        frozen.hang_a_write()
        time.sleep(1.1)

    during = window([frozen.name], stall).fields("latencystat", device=frozen.name)
    assert 1100 <= during["oldest"] <= (time.monotonic() - began) * 1000 and during["writes"] == 0
    after = window([frozen.name], lambda: (stall(), frozen.thaw())).fields("latencystat",
                                                                           device=frozen.name)
    assert after["oldest"] == 0 and after["write_max"] > 1000 and after["over_1s"] == 1
    assert after["writes"] == 2, "the one from before the collector started counts too"


def test_a_wait_counts_in_the_interval_in_which_it_ends(agent, tmp_path, cleanup):
    frozen = FrozenDevice(tmp_path, cleanup)
    agent.configure(settings([frozen.name]).replace("2s", "200ms"))

    def of_dd():
        return agent.points("history", "--lines", "--where", "comm=dd", "processstat")

    def has_counted_a_read():
        read(frozen.name, 1, tmp_path / "reader")
        return agent.points("history", "--lines", "processstat")

    (tmp_path / "reader").symlink_to(shutil.which("dd"))
    agent.start()
    wait_until(has_counted_a_read)
    frozen.hang_a_write()
    wait_until(of_dd)
    time.sleep(1)
    frozen.thaw()
    wait_until(lambda: len(of_dd()) == 2)
    submitted, ended = of_dd()
    assert submitted.fields["writes"] > 0 and "wait" not in submitted.fields
    assert ended.fields["writes"] == 0 and ended.fields["wait"] > 1000
    assert ended.tags == submitted.tags


def test_the_twenty_that_do_most_are_named_after_they_have_exited(window, tmp_path):
    names = [f"a b,c={number}" for number in range(25)]

    def load():
        for number, name in enumerate(names):
            (tmp_path / name).symlink_to(shutil.which("dd"))
            read(device, 2000 if number == 0 else 100, tmp_path / name)

    with loop_device(tmp_path) as device:
        seen = window([device], load)
    assert len(seen.points("processstat")) == 20
    assert seen.fields("processstat", comm=names[0])["reads"] == near(2000)


def test_a_name_is_always_utf8(window, tmp_path):
    names = {"резервная-копия": "резервн", "a備份備份備份": "a備份備份", "caf\udce9": r"caf\xe9",
             "a-резервная": "a-резерв", "备份备份备份": "备份备份备"}

    def load():
        for name in names:
            (tmp_path / name).symlink_to(shutil.which("dd"))
            read(device, 10, tmp_path / name)

    with loop_device(tmp_path) as device:
        seen = window([device], load)
    assert set(names.values()) <= {point.tags["comm"] for point in seen.points("processstat")}


def children(agent):
    return {child["name"]: child for child in agent.status()["children"]}


def test_without_the_privilege_they_are_idle_and_say_so_in_one_line(agent):
    agent.start(wrapper=UNPRIVILEGED)
    wait_until(lambda: all(children(agent)[f"collector {name}"]["notes"] for name in COLLECTORS))
    for name in COLLECTORS:
        child = children(agent)[f"collector {name}"]
        [note] = child["notes"]
        assert child["state"] == "running" and child["restarts"] == 0 and not note["trouble"]
        assert re.search("CAP_BPF.*diagnosis.conf|built without libbpf", note["text"])
        assert name not in agent.log


def test_a_collector_that_is_asked_for_says_why_it_cannot_run(agent, root):
    agent.configure(f"[agent]\nroot = {root.path}\n[collector latencystat]\nenabled = yes\n")
    assert "processstat" not in agent.command("sample", status=None).stderr
    assert "processstat: " in agent.command("sample", "processstat", status=1).stderr
    agent.start()
    wait_until(lambda: any(note["trouble"]
                           for note in children(agent)["collector latencystat"]["notes"]))


def test_a_list_of_collectors_leaves_them_out(agent):
    agent.configure("[agent]\ncollectors = cpustat\n[collector processstat]\nenabled = auto\n")
    agent.start()
    assert [f"collector {name}" in children(agent) for name in COLLECTORS] == [False, True]


def test_an_interval_in_which_a_count_could_wrap_is_refused(agent):
    agent.configure("[collector latencystat]\ninterval = 1h\n")
    assert "at most 10m" in agent.command("check", status=2).stderr
