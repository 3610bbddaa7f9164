"""Nothing acknowledged is lost, whatever is killed and whatever fails."""
import contextlib
import os
import random
import re
import shutil
import signal
import subprocess
import time

import pytest
from harness import BINARY, DROP, Reply, wait_until
from harness.spools import endpoints, files, lines, losses, plant, write

SEED = int(os.environ.get("STATSPOOL_SEED", "1"))


def answering_badly(seed):
    """Each of these keeps the data in the queue. One stores it, and then loses its answer."""
    rng = random.Random(seed)

    def reply(request):
        time.sleep(rng.random() / 100)
        if rng.random() < 0.6:
            return 204
        if len(request.lines) > 20 and rng.random() < 0.3:
            return rng.choice([400, 413])
        return rng.choice([500, 503, 429, 408, 401, DROP, Reply(-1, accept=request.lines)])
    return reply


@pytest.mark.parametrize("kills", [60, pytest.param(1000, marks=pytest.mark.slow)])
def test_random_kills_while_both_endpoints_answer_badly(make_agent, make_endpoint, kills):
    rng = random.Random(SEED)
    both = [make_endpoint(answering_badly(SEED + n)) for n in (1, 2)]
    agent = make_agent(endpoints(a=both[0].write_url, b=both[1].write_url)
                       .replace("collectors =", "collectors = netstat\nflush_interval = 20ms")
                       + "[collector netstat]\ninterval = 20ms\ninclude = lo\n").start()
    acknowledged, killed, number = set(), 0, 0
    while killed < kills:
        number += 1
        batch = lines(f"w{number}", rng.randint(1, 40))
        writer = subprocess.Popen([BINARY, "write", "-c", agent.config_path], stdin=subprocess.PIPE)
        writer.stdin.write("\n".join(batch).encode())
        writer.stdin.close()
        time.sleep(rng.random() / 25)
        victim = rng.choice([writer.pid, agent.pid, *agent.children()])
        if victim == agent.pid:
            agent.kill()
            agent.start(wait=False)
            killed += 1
        elif victim != writer.pid or writer.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
                killed += 1
        if writer.wait() == 0:
            acknowledged.update(batch)
        if not agent.running:  # it met the lock of children that were still being forked
            agent.start(wait=False)

    agent.kill()
    for endpoint in both:
        endpoint.reply = 204
    agent.command("flush", timeout=300)
    assert len(acknowledged) > kills
    assert acknowledged <= set(both[0].lines) == set(both[1].lines)
    # A collector that is killed loses the samples that it has not published yet.
    assert losses(agent, "a").keys() | losses(agent, "b").keys() <= {"unspooled"}
    assert list(agent.spool.glob("tmp/*")) == list(agent.spool.glob("queues/*/*/*")) == []


CHANGING_CALLS = "write,fsync,fdatasync,linkat,unlinkat"


@pytest.mark.parametrize("fault", ["error=EIO", "signal=KILL"])
def test_each_call_in_a_flush_fails_or_is_the_last(agent, endpoint, tmp_path, fault):
    """One file is delivered, one is damaged, and one is split, with a line quarantined."""
    endpoint.reply = lambda request: 400 if b"bad" in request.body else 204
    agent.configure(endpoints(main=endpoint.write_url))
    agent.command("flush")
    plant(agent, lines("intact", 2), age=-30)
    plant(agent, lines("damaged", 1), age=-20).write_bytes(b"")
    plant(agent, ["bad v=1 1", "good v=1 1"], age=-10)
    shutil.copytree(agent.spool, tmp_path / "original")

    def flush(*options, timeout="500ms"):
        shutil.rmtree(agent.spool)
        shutil.copytree(tmp_path / "original", agent.spool)
        endpoint.lines.clear()
        subprocess.run(["strace", "-y", "-o", tmp_path / "trace", "-e", CHANGING_CALLS, *options,
                        BINARY, "flush", "-c", agent.config_path, "--timeout", timeout],
                       env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}, capture_output=True,
                       timeout=120)
        return (tmp_path / "trace").read_text()

    def complete_trace():
        trace = flush(timeout="30s")
        return not files(agent) and trace

    seen, targets = {}, []
    for name, arguments in re.findall(r"^(\w+)\((.*)", wait_until(complete_trace), re.MULTILINE):
        seen[name] = seen.get(name, 0) + 1
        if str(agent.spool) in arguments:
            targets.append(f"inject={name}:{fault}:when={seen[name]}")
    assert len(targets) > 15
    for target in targets:
        flush("-e", target)
        plant(agent, lines("other", 1), age=-40)
        agent.command("flush")
        wanted = {*lines("intact", 2), *lines("other", 1), "good v=1 1"}
        assert set(endpoint.lines) == wanted, target
        assert "bad v=1 1" in agent.command("spool", "cat", "--aside", status=1).stdout, target
        assert losses(agent).keys() == {"damaged", "refused"}, target


def test_twenty_agents_recover_against_one_influxdb(make_agent, make_influxd):
    server = make_influxd()
    database = server.database()
    server.stop()
    start = time.time_ns() - 3600 * 10**9
    agents = []
    for n in range(20):
        agent = make_agent(f"[agent]\nhostname = h{n}\ncollectors = netstat\nself_metrics = no\n"
                           f"[collector netstat]\ninclude = lo\n"
                           f"[endpoint main]\nurl = {database.write_url}\n")
        write(agent, [f"old,hostname=h{n} v={i} {start + i * 10**8}" for i in range(10_000)])
        agents.append(agent.start())
    for agent in agents:
        agent.wait_for_log("unreachable")
    server.start()

    def counts(query):
        return [row["count"] for row in database.query(query + " GROUP BY hostname")]

    wait_until(lambda: counts("SELECT count(v) FROM old") == [10_000] * 20, timeout=120, interval=1)
    recovered = time.time_ns()
    wait_until(lambda: len(counts(f"SELECT count(rxBytes) FROM netstat WHERE time > {recovered}"))
               == 20, interval=0.5)
    assert all(losses(agent) == {} for agent in agents)


def test_a_restarted_collector_first_publishes_what_it_left_unfinished(agent):
    """Newer points would otherwise overtake it while it waits for the janitor."""
    agent.configure(endpoints(main="http://127.0.0.1:1/write?db=d").replace(
        "collectors =", "collectors = cpustat\nflush_interval = 100ms"))
    agent.start()
    wait_until(lambda: files(agent))
    janitor = agent.child("janitor")
    os.kill(janitor, signal.SIGSTOP)
    try:
        batch = plant(agent, lines("unfinished", 3), queues=("elsewhere",))
        batch.rename(agent.spool / "tmp" / f"points.{batch.name}")
        killed_at = time.time_ns()
        os.kill(agent.child("cpustat"), signal.SIGKILL)
        wait_until(lambda: int(files(agent)[-1].name.split("-")[0]) > killed_at + 10**9)
        assert batch.name in [path.name for path in files(agent)]
    finally:
        os.kill(janitor, signal.SIGCONT)
