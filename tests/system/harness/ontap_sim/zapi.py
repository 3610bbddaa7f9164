"""ZAPI, clustered and 7-mode."""
from fnmatch import fnmatchcase
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

from harness import Reply

from . import inventory
from .refusal import Refusal

SERVLET = "/servlets/netapp.servlets.admin.XMLrequest_filer"
TAG = "<next a='&'>{}</next>"  # real tags are XML too


def _xml(content):
    """Takes text, a dict of children, or a list of (name, content)."""
    if not isinstance(content, (dict, list)):
        return escape(str(content))
    children = content.items() if isinstance(content, dict) else content
    return "".join(f"<{name}>{_xml(child)}</{name}>" for name, child in children)


def _document(results):
    return Reply(200, "<?xml version='1.0' encoding='UTF-8' ?>\n"
                      "<!DOCTYPE netapp SYSTEM 'file:/etc/netapp_gx.dtd'>\n"
                      "<netapp version='1.3' xmlns='http://www.netapp.com/filer/admin'>\n"
                      f"{results}</netapp>")


def _passed(content):
    return _document(f'<results status="passed">{_xml(content)}</results>')


def refuse(refusal):
    if refusal.status == 401:
        return Reply(401)
    return _document(f'<results status="failed" errno="{refusal.errno}" '
                     f'reason={quoteattr(refusal.reason)}/>')


def _listing(ontap, call, items):
    tag = call.findtext("tag", TAG.format(0))
    cursor = int("".join(filter(str.isdigit, tag)))
    assert tag == TAG.format(cursor)
    page, cursor = ontap.page(items, cursor, int(call.findtext("max-records")))
    results = {"attributes-list": page} if page else {}
    if cursor is not None:
        results["next-tag"] = TAG.format(cursor)
    return _passed({**results, "num-records": len(page)})


def _strings(ontap, table):
    """{ZAPI's name: an instance's key}"""
    return {names[1]: own for own, names in table.properties.items()
            if not (ontap.is_7mode and own in ("node", "svm", "uuid"))}


def _schema(ontap, table):
    infos = [{"name": name, "properties": "string"} for name in _strings(ontap, table)]
    for name, counter in table.counters.items():
        if "zapi" not in counter.names:
            continue
        info = {"name": counter.names["zapi"], "desc": f"About {name}", "unit": counter.unit,
                "properties": f"{counter.type},no-zero-values", **counter.extra}
        if counter.base:
            info["base-counter"] = table.counters[counter.base].names.get("zapi", "gone")
        truth = table.instances[0].truth.get(name) if table.instances else None
        if isinstance(truth, dict):
            lists = zip(*truth) if isinstance(next(iter(truth)), tuple) else [truth]
            info["labels"] = [("label-info", ",".join(dict.fromkeys(one))) for one in lists]
        infos.append(info)
    return _passed({"counters": [("counter-info", info) for info in infos]})


def _instance(ontap, table, one, wanted):
    strings = _strings(ontap, table)
    known = {counter.names.get("zapi"): name for name, counter in table.counters.items()}
    values = {"name": one.name, "uuid": one.uuid, **one.tags, **one.properties}
    now = ontap.now()
    data = []
    for name in wanted:
        value = values[strings[name]] if name in strings else table.sample(one, known[name], now)
        if isinstance(value, dict):
            value = ",".join(map(str, value.values()))
        data.append(("counter-data", {"name": name, "value": value}))
    if ontap.is_7mode:
        return {"name": one.name, "counters": data}
    result = "partial_aggregation" if one.partial else "complete_aggregation"
    return {"aggregation": {"aggregation-data": {"result": result}}, "counters": data,
            "name": one.name, "uuid": one.uuid}


def _get_instances(ontap, call, key, table):
    path = "instances/instance" if ontap.is_7mode else "instance-uuids/instance-uuid"
    asked = [element.text for element in call.findall(path)]
    wanted = [element.text for element in call.findall("counters/counter")]
    assert wanted and 0 < len(asked) <= 500
    ontap.check_size(len(asked))
    if asked[0] == table.first_listed:
        ontap.begin_poll(key)
    found = [("instance-data", _instance(ontap, table, one, wanted)) for one in table.instances
             if (one.name if ontap.is_7mode else one.uuid) in asked]
    return ontap.garble(key, table.polls, _passed({"instances": found, "timestamp": 1}))


def _perf(ontap, call):
    ontap.check("perf")
    if call.tag == "perf-object-list-info":
        return _passed({"objects": [("object-info", {"name": table.names["zapi"]})
                                    for table in ontap.tables.values()]})
    key, table = ontap.table("zapi", call.findtext("objectname"))
    if call.tag == "perf-object-counter-list-info":
        return _schema(ontap, table)
    if call.tag == "perf-object-get-instances":
        return _get_instances(ontap, call, key, table)
    ontap.check("instances")
    assert call.tag == "perf-object-instance-list-info" + ("" if ontap.is_7mode else "-iter")
    infos = [("instance-info", {"name": one.name, "uuid": one.uuid}) for one in table.instances]
    table.first_listed = infos and infos[0][1]["name" if ontap.is_7mode else "uuid"]
    return _passed({"instances": infos}) if ontap.is_7mode else _listing(ontap, call, infos)


def _workload(one):
    return "qos-workload-info", {
        "workload-uuid": one.uuid, "workload-name": one.name, "wid": one["wid"],
        "workload-class": one["class"], "vserver": one["svm"], "volume": one["volume"],
        "policy-group": one["policy_group"]}


def _inventory(ontap, call):
    ontap.check(call.tag)
    key, describe = (inventory.SEVEN_MODE if ontap.is_7mode else inventory.ZAPI)[call.tag]
    pattern = call.findtext("query/volume-attributes/volume-id-attributes/name", "*")
    records = [describe(one) for one in ontap.tables[key].instances
               if inventory.is_listed(one) and fnmatchcase(one.name, pattern)]
    if ontap.is_7mode:
        assert len(call) == 0
        return _passed({f"{key}s": records})
    desired = {group.tag for group in call.findall("desired-attributes/*/*")}
    return _listing(ontap, call, [
        (kind, {name: value for name, value in record.items()
                if not desired or name in desired or name == "aggregate-name"})
        for kind, record in records])


def answer(ontap, request):
    assert request.method == "POST" and request.headers["Content-Type"] == "text/xml"
    ontap.check("zapi")
    (call,) = ElementTree.fromstring(request.body)
    for element in call.iter():
        element.tag = element.tag.removeprefix("{http://www.netapp.com/filer/admin}")
    if call.tag.startswith("perf-"):
        return _perf(ontap, call)
    if call.tag == "system-get-version":
        release = ".".join(map(str, ontap.version)) + (" 7-Mode" if ontap.is_7mode else "")
        return _passed({"version": f"NetApp Release {release}: Wed Jul 19 03:55:53 PDT 2017",
                        "is-clustered": str(not ontap.is_7mode).lower()})
    if call.tag == "system-get-info" and ontap.is_7mode:
        return _passed({"system-info": {"system-name": ontap.name}})
    if call.tag == "cluster-identity-get" and not ontap.is_7mode:
        return _passed({"attributes": {"cluster-identity-info": {"cluster-name": ontap.name}}})
    if call.tag == "qos-workload-get-iter" and not ontap.is_7mode:
        ontap.check("workloads")
        classes = call.findtext("query/qos-workload-info/workload-class")
        return _listing(ontap, call, [_workload(one) for one in ontap.workloads(classes)])
    if call.tag in (inventory.SEVEN_MODE if ontap.is_7mode else inventory.ZAPI):
        return _inventory(ontap, call)
    raise Refusal(404, "3", "13005", f"Unable to find API: {call.tag}")
