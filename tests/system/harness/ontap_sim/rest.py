"""The REST API: counter tables and KeyPerf."""
import json
from datetime import datetime, timedelta, timezone
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlencode

from harness import Reply

from . import inventory
from .refusal import Refusal

TABLES = "/api/cluster/counter/tables"
KEYPERF_STEP = 60  # seconds; KeyPerf has a clock of its own, which moves this far at each poll
EPOCH = datetime(2026, 3, 1, tzinfo=timezone(timedelta(hours=-4)))


def _json(document, status=200):
    return Reply(status, json.dumps(document), {"Content-Type": "application/json"})


def refuse(refusal):
    return _json({"error": {"code": refusal.code, "message": refusal.reason}}, refusal.status)


def _listing(ontap, request, items, describe):
    page, cursor = ontap.page(items, int(request.query.get("start.id", 0)),
                              int(request.query.get("max_records", 10_000)))
    links = {"self": {"href": request.path}}
    if cursor is not None:
        query = urlencode({**request.query, "start.id": cursor})
        links["next"] = {"href": f"{request.path}?{query}"}
    return _json({"records": [describe(item) for item in page], "num_records": len(page),
                  "_links": links})


def _poll(ontap, request, key, describe):
    table = ontap.tables[key]
    ontap.check_size(min(int(request.query["max_records"]), len(table.instances)))
    if "start.id" not in request.query:
        ontap.begin_poll(key)
    return ontap.garble(key, table.polls, _listing(ontap, request, table.instances, describe))


def _schema(name, table):
    entries = [{"name": names[0], "type": "string", "unit": "none"}
               for names in table.properties.values()]
    for counter in table.counters.values():
        if "rest" in counter.names:
            entries.append({"name": counter.names["rest"], "type": counter.type,
                            "unit": counter.unit, "description": f"About {counter.name}"})
            if counter.base:
                base = table.counters[counter.base].names.get("rest", "gone")
                entries[-1]["denominator"] = {"name": base}
    return _json({"name": name, "counter_schemas": entries})


def _counter(name, sample):
    if not isinstance(sample, dict):
        return {"name": name, "value": sample}
    if not isinstance(next(iter(sample)), tuple):
        return {"name": name, "values": list(sample.values()), "labels": list(sample)}
    outer, inner = (list(dict.fromkeys(labels)) for labels in zip(*sample))
    return {"name": name, "labels": inner, "counters": [
        {"label": line, "values": [sample[line, label] for label in inner]} for line in outer]}


def _rows(ontap, request, key, table):
    known = {counter.names.get("rest"): name for name, counter in table.counters.items()}
    wanted = request.query["counters.name"].split("|")
    assert request.query["fields"] == "*"
    if not set(wanted) <= set(known):
        raise Refusal(400, "8586228", "", "Invalid counter name request.")

    def describe(one):
        values = {"name": one.name, "uuid": one.uuid, **one.tags, **one.properties}
        now = ontap.now()
        return {"counter_table": {"name": table.names["rest"]},
                "id": table.row_id.format(**values),
                "properties": [{"name": names[0], "value": values[own]}
                               for own, names in table.properties.items()],
                "counters": [_counter(name, table.sample(one, known[name], now))
                             for name in wanted],
                "aggregation": {"count": 2, "complete": not one.partial},
                "_links": {"self": {"href": f"{request.path}/{one.uuid}"}}}
    return _poll(ontap, request, key, describe)


def _put(document, path, value):
    *parents, last = path.split(".")
    for parent in parents:
        document = document.setdefault(parent, {})
    document[last] = value


def _project(record, fields):
    """Keeps the members that the fields name, and the keys, which always come."""
    if "*" in fields:
        return record
    kept = {}
    for name, value in record.items():
        inner = [field.partition(".")[2] or "*" for field in fields if field.split(".")[0] == name]
        if inner or name in ("uuid", "name"):
            kept[name] = _project(value, inner) if isinstance(value, dict) else value
    return kept


def _record(key, table, one):
    extra = inventory.REST[key](one) if key in inventory.REST else {}
    return {"uuid": one.uuid, **table.record(one), **extra}


def _keyperf(ontap, request):
    fields = request.query["fields"].split(",")
    for field in ontap.unknown_fields.intersection(fields):
        raise Refusal(400, "262197", "", f'The value "{field}" is invalid for field "fields"')
    ontap.check(request.path)
    root = next((field for field in fields if field.startswith("statistics")), None)
    key, table = ontap.table("keyperf", request.path, root)
    if root is None:
        listed = [one for one in table.instances if inventory.is_listed(one) and
                  fnmatchcase(one.name, request.query.get("name", "*"))]
        return _listing(ontap, request, listed,
                        lambda one: _project(_record(key, table, one), fields))

    def describe(one):
        now = table.polls * KEYPERF_STEP
        record = _project(_record(key, table, one), fields)
        _put(record, root, {
            "timestamp": (EPOCH + timedelta(seconds=now)).isoformat(),
            "status": one.status or ("partial_no_response" if one.partial else "ok")})
        for name, counter in table.counters.items():
            if "keyperf" in counter.names:
                _put(record, f"{root}.{counter.names['keyperf']}", table.sample(one, name, now))
        return record
    return _poll(ontap, request, key, describe)


def _workload(one):
    return {"uuid": one.uuid, "name": one.name, "wid": int(one["wid"]),
            "workload_class": one["class"], "svm": {"name": one["svm"]}, "volume": one["volume"],
            "policy": {"name": one["policy_group"]}}


def _tables(ontap, request):
    ontap.check("tables")
    if ontap.version < (9, 11, 1):
        raise Refusal(404, "3", "", "API not found")
    name, _, rows = request.path[len(TABLES) + 1:].partition("/")
    if not name:
        names = [table.names["rest"] for table in ontap.tables.values() if "rest" in table.names]
        return _listing(ontap, request, names, lambda one: {"name": one})
    key, table = ontap.table("rest", unquote(name))
    return _rows(ontap, request, key, table) if rows else _schema(unquote(name), table)


def answer(ontap, request):
    assert request.method == "GET"
    if ontap.is_7mode or ontap.version < (9, 6):
        return Reply(404, "<html><title>404 Not Found</title></html>")
    ontap.check("rest")
    if request.path == "/api/cluster":
        return _json({"name": ontap.name,
                      "version": dict(zip(("generation", "major", "minor"), ontap.version))})
    if request.path.startswith(TABLES):
        return _tables(ontap, request)
    if request.path == "/api/storage/qos/workloads":
        ontap.check("workloads")
        return _listing(ontap, request, ontap.workloads(request.query["workload_class"]), _workload)
    return _keyperf(ontap, request)
