"""What remote write counts and costs when a store refuses something. Cortex is tested if given."""
import os
import random
import signal
import threading
import time

import pytest
from harness import DROP, Reply, wait_until
from harness.processes import shifted_clock
from harness.remote_write import (HOUR, SECOND, connect, count_stored, counts, decode, forward,
                                  seconds_ago, series_of, stored)
from harness.spools import endpoints, files, plant, queue_status, write

A_FEW_DOZEN = 48


def quarantined(agent):
    return agent.command("spool", "cat", "--aside").stdout.splitlines()


def test_a_bad_label_costs_only_its_line(agent, endpoint, make_cortex):
    cortex = make_cortex()
    connect(agent, endpoint, cortex)
    good = series_of(20, seconds_ago(100), range(60))
    bad = f"m,n=bad,long={'x' * 2100} v=1 {seconds_ago(70)}"
    write(agent, good[:600] + [bad] + good[600:])
    agent.command("flush")
    assert (counts(agent), count_stored(cortex)) == ({"sent": 1200, "refused": 1}, 1200)
    assert quarantined(agent) == [bad] and len(endpoint.requests) < A_FEW_DOZEN


def test_series_over_a_limit_are_quarantined_then_cost_one_request(agent, endpoint, make_cortex):
    cortex = make_cortex(flags=["-ingester.max-series-per-metric=30"])
    connect(agent, endpoint, cortex)
    agent.start()
    start = seconds_ago(100)
    for batch in range(5):
        before = len(endpoint.requests)
        write(agent, series_of(50, start, range(10 * batch, 10 * batch + 10)))
        wait_until(lambda: not files(agent))
    assert len(endpoint.requests) - before == 2
    assert (counts(agent), count_stored(cortex)) == ({"sent": 1500, "refused": 1000}, 1500)
    assert queue_status(agent)["state"] == "dropping"


def test_a_thousand_series_with_one_fault_cost_a_few_dozen_requests(agent, endpoint, make_cortex):
    cortex = make_cortex()
    connect(agent, endpoint, cortex)
    labels = ",".join(f"l{n}=x" for n in range(35))
    bad = [f"wide,n={n},{labels} v=1 {seconds_ago(90)}" for n in range(1000)]
    good = series_of(40, seconds_ago(90), [0])
    write(agent, good[:20] + bad[:500] + good[20:21] + bad[500:] + good[21:])
    agent.command("flush")
    assert (counts(agent), count_stored(cortex)) == ({"sent": 40, "refused": 1000}, 40)
    assert len(endpoint.requests) < 3 * A_FEW_DOZEN  # the good one makes two stretches


def test_history_refills_a_store_that_has_lost_most_series(agent, endpoint, store):
    connect(agent, endpoint, store)
    proxy, endpoint.reply = endpoint.reply, lambda request: 204
    write(agent, series_of(50, seconds_ago(300), range(100)))
    agent.command("flush")
    endpoint.reply = proxy
    write(agent, series_of(1, seconds_ago(1), [0]))
    agent.command("flush")
    agent.command("spool", "resend", "--since", "10m", "--until", "1m", "main")
    agent.command("flush")
    assert count_stored(store) == 49 * 100 + 1
    assert counts(agent)["sent"] <= 5001 + 4900


@pytest.mark.parametrize("failure", [502, 503, DROP])
def test_another_writer_is_not_mistaken_for_a_request_that_arrived(agent, make_agent, endpoint,
                                                                   store, failure):
    start = seconds_ago(200)
    connect(agent, endpoint, store)
    write(agent, series_of(20, start, [0]))
    other = make_agent(endpoints(main=store.write_url))
    proxy = endpoint.reply

    def fail_while_the_other_writes(request):
        if len(decode(request)) < 100:
            return proxy(request)
        if not counts(other):
            write(other, series_of(20, start + SECOND // 2, [30]))
            other.command("flush")
        endpoint.reply = lambda request: failure if len(decode(request)) > 900 else proxy(request)
        return failure
    endpoint.reply = fail_while_the_other_writes
    write(agent, series_of(20, start, range(1, 51)))
    agent.command("flush")
    ours, sent = count_stored(store) - 20, counts(agent)
    assert sent["sent"] <= ours <= sent["sent"] + sent["unconfirmed"] == 1020 and ours >= 420


def test_more_than_a_burst_of_samples_is_all_stored(agent, make_cortex):
    cortex = make_cortex()
    agent.configure(endpoints(main=cortex.write_url))
    fields = ",".join(f"f{n}={n}" for n in range(11))
    start = seconds_ago(100)
    write(agent, [f"m,n={n} {fields} {start + second * SECOND}"
                  for second in range(10) for n in range(800)])
    agent.command("flush")
    assert counts(agent) == {"sent": 8000}
    assert sum(count_stored(cortex, f"m_f{n}") for n in range(11)) == 88000


def test_requests_shrink_to_the_burst_of_a_rate_limit(agent, endpoint):
    endpoint.reply = lambda request: 429 if len(decode(request)) > 3000 else 204
    agent.configure(endpoints(main=f"{endpoint.url}/api/v1/write"))
    write(agent, series_of(100, seconds_ago(400), range(300)))
    agent.command("flush")
    assert counts(agent) == {"sent": 30000}


@pytest.mark.parametrize("reply", [
    Reply(503, "2 errors: target not available; add 5 samples: out of bounds"),
    Reply(500, "out of bounds"), Reply(429, "too old sample"), Reply(400, "index out of bounds"),
    Reply(400, 'cannot take m{note="out of bounds"}')])
def test_words_about_age_in_another_reply_delete_nothing(agent, endpoint, make_prometheus, reply):
    prometheus = make_prometheus()
    connect(agent, endpoint, prometheus)
    proxy, endpoint.reply = endpoint.reply, lambda request: reply if decode(request) else 204
    write(agent, series_of(5, seconds_ago(100), range(20)))
    agent.command("flush", "--timeout", "1s", status=1)
    assert counts(agent) == {}
    endpoint.reply = proxy
    agent.command("flush")
    assert (counts(agent), count_stored(prometheus)) == ({"sent": 100}, 100)


@pytest.mark.parametrize("message, loss", [
    ("failed pushing to ingester a: user=u: the sample has been rejected because its timestamp is "
     "too old (err-mimir-sample-timestamp-too-old). The affected sample has timestamp "
     '2026-01-01T00:00:00Z and is from series m_v{hostname="futures-db1"}', "too_old"),
    ("received a sample whose timestamp is too far in the past, timestamp: 1 series: 'm_v' "
     "(err-mimir-too-far-in-past)", "too_old"),
    ('timestamp too old: 1 metric: "m_v"', "too_old"),
    ("retention exceeded", "refused")])
def test_old_data_never_blocks_fresh_data_however_it_is_refused(agent, endpoint, message, loss):
    now = seconds_ago(0)
    endpoint.reply = lambda request: Reply(400, message) if any(
        at < now / SECOND - 1000 for _, at, _ in decode(request)) else 204
    agent.configure(endpoints(main=f"{endpoint.url}/api/v1/push"))
    for hour in range(3, 0, -1):
        plant(agent, series_of(5, now - hour * HOUR * SECOND, range(0, HOUR, 10)), age=hour * HOUR)
    agent.command("flush")
    assert counts(agent) == {"sent": 500, loss: 4900} and len(endpoint.requests) < A_FEW_DOZEN


def test_lines_that_become_one_series_are_sent_as_one(agent, store):
    agent.configure(endpoints(main=store.write_url))
    start = seconds_ago(200)
    write(agent, [f"m,{'n=1,b=2' if second % 2 else 'b=2,n=1'} v={second} {start + second * SECOND}"
                  for second in range(100)]
          + [f"{'net,n=1 tcp_rx' if second % 2 else 'net_tcp,n=1 rx'}={second} "
             f"{start + second * SECOND}" for second in range(100)])
    agent.command("flush")
    assert stored(store) == stored(store, "net_tcp_rx") == {"1": list(range(100))}
    assert counts(agent) == {"sent": 200}


def test_names_in_another_script_stay_apart(agent, store):
    agent.configure(endpoints(main=store.write_url))
    now = seconds_ago(10)
    write(agent, [f"диск v=1 {now}", f"сеть v=2 {now}", f"m,диск=a v=3 {now}",
                  f"m,сеть=a v=4 {now}",
                  f"m чтение=5,запись=6 {now}"])
    agent.command("flush")
    assert sorted(value for _, value in store.samples('{__name__=~".+"}')) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("flushes", [1, 4])
def test_points_that_share_a_millisecond_are_counted(agent, store, flushes):
    agent.configure(endpoints(main=store.write_url))
    start = seconds_ago(10)
    for part in range(flushes):
        write(agent, [f"m,n=1 v={n} {start + n * 100_000}"
                      for n in range(part * 100 // flushes, (part + 1) * 100 // flushes)])
        agent.command("flush")
    assert stored(store) == {"1": list(range(0, 100, 10))}
    found = counts(agent)
    assert found["sent"] == 10 and sum(found.values()) == 100
    assert found["rejected"] == 90 or flushes > 1


@pytest.mark.parametrize("first, names", [
    ("rx-b=1,rx_b=1000", {"m_rx_b_": [1, 2], "m_rx_b": [1000, 1001]}),
    ("rx-b=1", {"m_rx_b": [1, 2], "m_rx_b_": [1001]})])
def test_a_field_keeps_its_name_from_one_request_to_the_next(agent, make_prometheus, first, names):
    prometheus = make_prometheus()
    agent.configure(endpoints(main=prometheus.write_url))
    for age, fields in [(30, first), (20, "rx_b=1001"), (10, "rx-b=2")]:
        write(agent, [f"m,n=1 {fields} {seconds_ago(age)}"])
        agent.command("flush")
    assert {name: stored(prometheus, name)["1"] for name in names} == names


def test_a_label_that_is_renamed_for_influxdb_keeps_its_name(agent, make_prometheus, tmp_path):
    prometheus = make_prometheus()
    (tmp_path / "a.prom").write_text('setting{value="on",_field="x"} 1\n')
    agent.configure(endpoints(main=prometheus.write_url)
                    + f"[prometheus files]\nfile = {tmp_path}/a.prom\ninterval = 1s\n")
    agent.start()
    [series] = wait_until(lambda: prometheus.query("setting"))
    assert (series["metric"]["value"], series["metric"]["_field"]) == ("on", "x")


@pytest.mark.parametrize("running", [False, True])
def test_resending_what_the_store_has_is_quick_and_loses_nothing(agent, endpoint, store, running):
    connect(agent, endpoint, store)
    write(agent, series_of(900, seconds_ago(200), range(100)))
    if running:
        agent.start()
    agent.command("flush")
    before = len(endpoint.requests)
    agent.command("spool", "resend", "--since", "1h", "main")
    write(agent, series_of(900, seconds_ago(0), [0]))
    agent.command("flush")
    assert len(endpoint.requests) - before < A_FEW_DOZEN
    assert counts(agent) == {"sent": 90000 + 2 * 900, "unconfirmed": 90000 - 900}
    assert count_stored(store) == 90900
    assert not running or queue_status(agent)["state"] == "ok"


def test_resending_fills_a_store_that_was_restored_from_a_backup(agent, make_prometheus, store):
    start = seconds_ago(200)
    agent.configure(endpoints(main=store.write_url))
    write(agent, series_of(30, start, range(37)))
    agent.command("flush")
    agent.configure(endpoints(main=make_prometheus().write_url))
    write(agent, series_of(30, start, range(37, 100)))
    agent.command("flush")
    agent.configure(endpoints(main=store.write_url))
    agent.command("spool", "resend", "--since", "1h", "main")
    agent.command("flush")
    assert stored(store) == {str(n): list(range(100)) for n in range(30)}


def test_series_that_another_agent_has_written_cost_no_others(agent, make_agent, store):
    start = seconds_ago(200)
    other = make_agent(endpoints(main=store.write_url))
    write(other, [line for n in range(1, 60) if n != 33
                  for line in series_of(60, start, range(n))[n::60]])
    other.command("flush")
    agent.configure(endpoints(main=store.write_url))
    write(agent, series_of(60, start, range(100)))
    agent.command("flush")
    assert stored(store) == {str(n): list(range(100)) for n in range(60)}
    assert set(counts(agent)) == {"sent", "unconfirmed"} and counts(agent)["sent"] > 2000


@pytest.mark.parametrize("failure", [DROP, 504])
def test_a_lost_reply_is_settled_as_sent(agent, endpoint, store, failure):
    connect(agent, endpoint, store)
    lost = []

    def lose_one(request):
        reply = forward(request, store)
        if not lost and len(decode(request)) > 1000:
            lost.append(request)
            return failure
        return reply
    endpoint.reply = lose_one
    write(agent, series_of(200, seconds_ago(200), range(100)))
    agent.command("flush")
    assert lost and len(endpoint.requests) < 12
    assert (counts(agent), count_stored(store)) == ({"sent": 20000}, 20000)


@pytest.mark.parametrize("how", ["reload", "kill"])
def test_a_restart_while_a_reply_is_awaited_loses_nothing(agent, endpoint, store, how):
    connect(agent, endpoint, store)
    is_out = threading.Event()

    def answer_late(request):
        reply = forward(request, store)
        if not is_out.is_set() and len(decode(request)) > 100:
            is_out.set()
            time.sleep(3)
        return reply
    endpoint.reply = answer_late
    write(agent, series_of(10, seconds_ago(200), range(100)))
    sender = agent.start().child("sender main")
    assert is_out.wait(60)
    if how == "kill":
        os.kill(sender, signal.SIGKILL)
    else:
        agent.configure(endpoints("timeout = 40s", main=f"{endpoint.url}/api/v1/write"))
        agent.reload()
    wait_until(lambda: not files(agent) and agent.child("sender main") != sender)
    assert count_stored(store) == 1000 and len(endpoint.requests) < 20
    assert sum(counts(agent).values()) == 1000
    assert set(counts(agent)) <= ({"sent"} if how == "reload" else {"sent", "unconfirmed"})


@pytest.mark.parametrize("hours, requests", [(4, 30), (47, 72)])
def test_the_horizon_is_found_in_a_few_dozen_requests(agent, make_agent, endpoint, store, hours,
                                                      requests):
    now = seconds_ago(0)
    other = make_agent(endpoints(main=store.write_url))
    write(other, [f"other v=1 {now}"])
    other.command("flush")
    connect(agent, endpoint, store)
    for hour in range(hours, 0, -1):
        plant(agent, series_of(2, now - hour * HOUR * SECOND, range(-600, HOUR - 600, 2)),
              age=hour * HOUR)
    agent.command("flush")
    assert counts(agent) == {"sent": 3000, "too_old": hours * HOUR - 3000}
    assert count_stored(store) == 3000 and len(endpoint.requests) <= requests
    assert not store.query("statspool_horizon_probe[6h]")


@pytest.mark.parametrize("points_in_one_file", [False, True])
def test_points_and_rollups_for_one_store_keep_in_step(agent, make_prometheus, points_in_one_file):
    prometheus = make_prometheus()
    agent.configure(endpoints(f"rollup_url = {prometheus.write_url}", main=prometheus.write_url))
    start = seconds_ago(3 * HOUR)
    step = 3 * HOUR if points_in_one_file else 600
    for first in range(0, 3 * HOUR, step):
        plant(agent, series_of(10, start, range(first, first + step)), age=3 * HOUR - first)
    plant(agent, series_of(10, start, range(0, 3 * HOUR, 60), "mean"), queues=["main@rollup"])
    agent.command("flush")
    assert (counts(agent), counts(agent, "main@rollup")) == ({"sent": 108000}, {"sent": 1800})
    assert (count_stored(prometheus), count_stored(prometheus, "mean_v")) == (108000, 1800)


def test_a_point_from_the_future_does_not_shut_out_the_present(agent, store):
    agent.configure(endpoints(main=store.write_url))
    ahead = f"m,n=0 v=1 {seconds_ago(-3 * HOUR)}"
    write(agent, [ahead] + series_of(3, seconds_ago(100), range(10)))
    assert "ahead of the server's clock" in agent.command("flush").stdout
    write(agent, series_of(3, seconds_ago(50), range(10)))
    agent.command("flush")
    assert (counts(agent), quarantined(agent)) == ({"sent": 60, "refused": 1}, [ahead])
    assert count_stored(store) == 60


def test_a_node_whose_clock_is_ahead_does_not_shut_out_the_others(agent, make_prometheus):
    prometheus = make_prometheus()
    agent.configure(endpoints(main=prometheus.write_url))
    write(agent, ["m,n=0 v=1"], env=shifted_clock("+3h"))
    agent.command("flush", env=shifted_clock("+3h"))
    write(agent, ["m,n=1 v=1"])
    agent.command("flush")
    assert counts(agent) == {"sent": 1, "refused": 1} and list(stored(prometheus)) == ["1"]


def test_the_widest_lines_take_bounded_work(agent, endpoint):
    agent.configure(endpoints(main=f"{endpoint.url}/api/v1/write"))
    letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
    names = [a + b + c for a in letters for b in letters for c in letters][:140000]
    now = seconds_ago(1)
    huge = f"m,t={'x' * 60000} {','.join(f'{name}=1' for name in names[:30000])} {now}"
    write(agent, [f"m {','.join(f'{name}=1' for name in names)} {now}", huge, f"n v=1 {now}"])
    agent.command("flush")
    assert (counts(agent), quarantined(agent)) == ({"sent": 2, "refused": 1}, [huge])
    sizes = [len(decode(request)) for request in endpoint.requests]
    assert sum(sizes) == 140001 and max(sizes) < 84000


def test_a_replica_on_standby_is_not_sent_and_takes_no_other_series_along(agent, endpoint):
    """As in Cortex, the first series of a request decides."""
    kept = []

    def tracker(request):
        samples = decode(request)
        if samples and samples[0][0].get("__replica__") == "b":
            return Reply(202, "replicas did not match, rejecting sample: replica=b, elected=a")
        kept.extend(labels.get("__replica__") for labels, _, _ in samples)
        return 200
    endpoint.reply = tracker
    agent.configure(endpoints(main=f"{endpoint.url}/api/v1/push"))
    write(agent, [f"m{tags} v=1 {seconds_ago(age)}" for age in (9, 6, 3)
                  for tags in (",cluster=c,__replica__=b", ",cluster=c,__replica__=a", "")])
    agent.command("flush")
    assert counts(agent) == {"sent": 6, "rejected": 3}
    assert (kept.count("a"), kept.count(None), len(kept)) == (3, 3, 6)


class Mix:
    """Random lines. Each has two fields with the number of the first line that was the same."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.share = {kind: self.chance.choice([0, 0.01, 0.1]) for kind in (
            "repeated", "colliding", "late", "old", "future", "invalid")}
        self.time = seconds_ago(1200)
        self.lines, self.numbers, self.good = [], [], []

    def add(self, count):
        first = len(self.lines)
        for number in range(first, first + count):
            kind = next((kind for kind, share in self.share.items()
                         if first > 0 and self.chance.random() < share), "good")
            self.time += self.chance.randrange(1, 200) * 10**6
            key = f"m{self.chance.randrange(2)},n={self.chance.randrange(12)}"
            offset = {"late": -30, "old": -2 * HOUR, "future": 3 * HOUR}.get(kind, 0)
            at = self.time + SECOND * offset
            if kind in ("repeated", "colliding"):
                earlier = self.chance.randrange(max(0, number - 300), number)
                key, _, at = self.lines[earlier].split()
                number = self.numbers[earlier] if kind == "repeated" else number
            key += f",long={'x' * 2100}" if kind == "invalid" else ""
            self.lines.append(f"{key} a={number},b={number} {at}")
            self.numbers.append(number)
            self.good += [number] if kind == "good" else []
        return self.lines[first:]


def found_in(store):
    a, b = ({int(value) for _, value in store.samples(f'{{__name__=~"m._{field}"}}', "6h")}
            for field in "ab")
    return a & b


def send_mixes(agent, endpoint, store, seed, midway=lambda: None):
    """Sends through lost replies, errors, reloads and restarts, and returns the Mix."""
    mix, chance = Mix(seed), random.Random(seed)

    def unreliable(request):
        if chance.random() < 0.02:
            return 503
        reply = forward(request, store)
        return chance.choice([DROP, 504]) if chance.random() < 0.05 else reply
    connect(agent, endpoint, store)
    write(agent, mix.add(50))
    agent.command("flush")
    endpoint.reply = unreliable
    for batch in range(10):
        write(agent, mix.add(200))
        if batch == 5:
            midway()
        if batch % 3 == 0:
            agent.command("flush", "--timeout", f"{1 + 20 * batch}ms", status=None)
        elif agent.running:
            agent.stop()
        else:
            agent.start()
    if agent.running:
        agent.stop()
    agent.command("flush", timeout=300)
    return mix


def check_counts(agent, mix, held):
    found, sent = sum(number in held for number in mix.numbers), counts(agent)
    assert sent["sent"] <= found <= sent["sent"] + sent.get("unconfirmed", 0), sent
    assert sum(sent.values()) == len(mix.lines) and held >= set(mix.good)


@pytest.mark.parametrize("seed", [1, 2, *(pytest.param(n, marks=pytest.mark.slow)
                                          for n in range(3, 16))])
def test_random_mixes_are_counted_as_the_store_holds_them(agent, endpoint, store, seed):
    mix = send_mixes(agent, endpoint, store, seed)
    check_counts(agent, mix, found_in(store))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 6))
def test_random_mixes_reach_a_cluster_that_loses_a_storage_node(agent, endpoint,
                                                                make_victoria_cluster, seed):
    cluster = make_victoria_cluster()
    mix = send_mixes(agent, endpoint, cluster, seed, cluster.storage[0].kill)

    def has_caught_up():
        """It answers before it has stored, and a new series takes a moment to show."""
        held = found_in(cluster)
        return sum(number in held for number in mix.numbers) >= counts(agent)["sent"] and held
    check_counts(agent, mix, wait_until(has_caught_up, interval=1))
