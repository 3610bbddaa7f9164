"""`sent` is what a real InfluxDB has stored, and every other line is counted with its reason."""
import random
import time

import pytest
from harness import wait_until
from harness.spools import endpoints, losses, plant, queue_status, write

SECOND = 1_000_000_000
HOUR = 3600 * SECOND


def stored(database):
    """The values of the field `n`, which numbers the lines."""
    return sorted(row["n"] for row in database.query("SELECT n FROM /.*/"))


def numbered(templates, times=None, first=0):
    """Each template is a series key, a space, and perhaps fields with a comma after them."""
    now = time.time_ns()
    return [f"{template}n={n} {(times[n - first] if times else now) + n}"
            for n, template in enumerate(templates, first)]


def deliver(agent, database, lines, options=""):
    agent.configure(endpoints(options, main=database.write_url))
    write(agent, lines)
    agent.command("flush", timeout=300)
    return queue_status(agent)["sent"], losses(agent)


def test_lines_that_are_dropped_beside_those_over_a_tag_limit_are_stored(agent, make_influxd):
    database = make_influxd(env={"INFLUXDB_DATA_MAX_VALUES_PER_TAG": "5"}).database()
    database.write("\n".join(f"{name},k={n} v=1" for name in ("full", "other") for n in range(5)))
    lines = numbered([f"other,k={n % 5} " for n in range(100)]
                     + [f"full,k=new{n} " for n in range(50)])
    assert deliver(agent, database, lines) == (100, {"rejected": 50})
    assert stored(database) == list(range(100))


def test_type_conflicts_in_several_shards_are_all_counted(agent, database):
    times = [time.time_ns() - 40 * HOUR + n * 12 * SECOND for n in range(12000)]
    database.write("\n".join(f"m v=1 {at}" for at in [*times[::100], times[-1]]))
    lines = numbered(["m v=1i," if n % 3 == 0 else "m v=1," for n in range(12000)], times)
    assert deliver(agent, database, lines) == (8000, {"rejected": 4000})
    assert stored(database) == [n for n in range(12000) if n % 3 != 0]


def test_a_type_conflict_does_not_hide_points_beyond_retention(agent, database):
    now = time.time_ns()
    database.write(f"m v=1 {now}")
    lines = numbered(["m v=1,"] * 30 + ["m v=1i,"] * 3, [now - 200 * HOUR] * 10 + [now] * 23)
    assert deliver(agent, database, lines) == (20, {"rejected": 3, "too_old": 10})
    assert stored(database) == list(range(10, 30))


def at_series_limit(make_influxd, count):
    database = make_influxd(env={"INFLUXDB_DATA_MAX_SERIES_PER_DATABASE": str(count)}).database()
    database.write("\n".join(f"m,k={n} v=1" for n in range(count)))
    return database


def write_requests(database):
    return database.query("SHOW STATS FOR 'httpd'")[0]["writeReq"]


def test_known_series_keep_arriving_cheaply_at_the_series_limit(agent, make_influxd):
    database = at_series_limit(make_influxd, 20)
    agent.configure(endpoints(main=database.write_url))
    agent.start()
    for batch in range(12):
        if batch == 2:
            requests = write_requests(database)
        keys = [f"m,k={n} " for n in range(20)]
        keys.insert(batch, f"m,k=new{batch} ")
        write(agent, numbered(keys, first=21 * batch))
        wait_until(lambda: queue_status(agent)["sent"] == 20 * (batch + 1))
    assert len(stored(database)) == 240 and losses(agent) == {"refused": 12}
    assert write_requests(database) - requests == 2 * 10
    wait_until(lambda: queue_status(agent)["state"] == "dropping")
    assert "max-series-per-database" in queue_status(agent)["error"]


@pytest.mark.parametrize("count", [600, pytest.param(15000, marks=pytest.mark.slow)])
def test_only_the_refused_lines_are_quarantined_at_the_series_limit(agent, make_influxd, count):
    database = at_series_limit(make_influxd, count)
    lines = numbered([f"m,k=new{n} " if n % 10 in (2, 5, 9) else f"m,k={n} " for n in range(count)])
    refused = [line for line in lines if "new" in line]
    assert deliver(agent, database, lines) == (count - len(refused), {"refused": len(refused)})
    assert len(stored(database)) == count - len(refused)
    assert sorted(agent.command("spool", "cat", "--aside").stdout.splitlines()) == sorted(refused)


@pytest.mark.parametrize("seed", [1, 2, *(pytest.param(n, marks=pytest.mark.slow)
                                          for n in range(3, 23))])
def test_random_mixes_are_counted_as_the_database_stores_them(agent, make_influxd, seed):
    chance = random.Random(seed)
    database = make_influxd(env={"INFLUXDB_DATA_MAX_VALUES_PER_TAG": "8",
                                 "INFLUXDB_DATA_MAX_SERIES_PER_DATABASE": "40"}).database()
    now = time.time_ns()
    ages = [0, 20 * HOUR, 45 * HOUR]
    # Each shard has types of its own.
    database.write("\n".join(f"m{m},k={k} v={'1i' if (m + shard) % 4 == 0 else '1'} {now - age}"
                             for m in range(3) for k in range(8)
                             for shard, age in enumerate([0, 24 * HOUR, 47 * HOUR])))
    share = {fault: chance.choice([0.01, 0.05, 0.3]) for fault in ("type", "old", "tag", "series")}
    agent.configure(endpoints(f"order = {'oldest' if seed % 2 == 0 else 'newest'}",
                              main=database.write_url))
    total = 0
    for _ in range(3):
        templates, times = [], []
        for _ in range(chance.randrange(50, 300)):
            bad = {fault for fault in share if chance.random() < share[fault]}
            tag = chance.randrange(8, 20) if "tag" in bad else chance.randrange(8)
            more = f",z={chance.randrange(8)}" if "series" in bad else ""
            value = chance.choice(["1i", '"x"', "true", "2u"]) if "type" in bad else "1"
            templates.append(f"m{chance.randrange(3)},k={tag}{more} v={value},")
            times.append(now - (chance.randrange(100, 400) * HOUR if "old" in bad
                                else chance.choice(ages)))
        write(agent, numbered(templates, times, total))
        total += len(templates)
        if chance.random() < 0.5:
            agent.command("flush")
    agent.command("flush")
    sent = queue_status(agent)["sent"]
    assert sent == len(stored(database)) and 0 < sent < total
    assert sent + sum(losses(agent).values()) == total


def test_unsigned_integers_reach_a_server_without_them_as_integers(agent, database):
    lines = numbered(['pool,name=4u free=1000u,text="7u",', "pool free=18446744073709551615u,",
                      "pool free=9223372036854775807u,"])
    assert deliver(agent, database, lines) == (2, {"refused": 1})
    rows = database.query('SELECT free, "name", text FROM pool')
    assert [(row["free"], row["name"], row["text"]) for row in rows] == [
        (1000, "4u", "7u"), (2 ** 63 - 1, None, None)]


def test_unsigned_integers_stay_unsigned_for_a_server_that_takes_them(agent, endpoint):
    agent.configure(endpoints(main=endpoint.write_url))
    write(agent, ["pool free=1000u 1"])
    agent.command("flush")
    assert endpoint.lines == ["pool free=1000u 1"]


@pytest.mark.parametrize("first", ["plain", "string"])
def test_a_line_end_in_a_string_invents_no_series_in_victoriametrics(agent, make_victoria, database,
                                                                     first):
    victoria = make_victoria()
    text, now = "a\nghost v=9\nb", time.time_ns()
    agent.configure(endpoints(main=victoria.write_url, influx=database.write_url))
    agent.start()
    if first == "plain":
        plant(agent, [f"logs n=1 {now - SECOND}"])
        wait_until(lambda: queue_status(agent)["sent"] == 1)
    write(agent, [f'logs n=2,text="{text}" {now}'])
    agent.command("flush")
    wait_until(lambda: any(2 in series["values"] for series in victoria.export("logs_n")))
    assert victoria.export('{__name__=~"ghost.*|b.*"}') == []
    assert database.query("SELECT text FROM logs")[0]["text"] == text


def test_a_bad_line_that_is_tried_last_is_quarantined(agent, database):
    now = time.time_ns()
    lines = [f"m v=1i {now}", f"m v=18446744073709551615u {now + 1}"]
    assert deliver(agent, database, lines) == (1, {"refused": 1})
