"""Translates dashboards and alert rules for Prometheus.

They are written once, for InfluxDB. Each of their queries is a Query, which keeps the parts that it
was built from, and those are put together again in PromQL. Remote write stores the field F of the
measurement M as the metric M_F.
"""
import json
import re
from collections.abc import Callable

from .influxql import CALL, Query, Source
from .model import Json

DATA_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
TAG = "statspool-prometheus"

# A chart's step is at least its collector's default interval, so that no window is empty.
INTERVALS = {"cpustat": "1s", "diskiostat": "1s", "iostat": "1s", "netstat": "1s", "fsstat": "1m",
             "drivestat": "1m", "smartstat": "10m"}
USUAL_INTERVAL = "10s"

PROMQL_NAMES = {"mean": "avg"}
CHANGES = {"non_negative_difference": "increase", "difference": "delta"}
CHANGE = re.compile(rf"({'|'.join(CHANGES)})\(max\((\w+)\)\)")
RECENT_COUNT = re.compile(r"moving_average\(count\((\w+)\), (\d+)\)")
CONDITION = re.compile(r""""(\w+)" (?:(!?=) '(.*)'|=~ /(.*)/)""")


def _matcher(condition: str) -> str:
    match = CONDITION.fullmatch(condition)
    if match is None:
        raise ValueError(f"no PromQL for the condition {condition}")
    tag, operator, text, pattern = match.groups()
    if pattern is None:
        return f'{tag}{operator}"{text}"'
    # PromQL anchors every pattern. In backquotes, the backslashes of an escaped value survive.
    anchored = pattern[1:-1] if pattern.startswith("^") else f"{pattern}.*"
    return f"{tag}=~`{anchored}`"


def _selector(source: Source, field: str) -> str:
    matchers = ", ".join(map(_matcher, source.conditions))
    return f"{source.measurement}_{field}" + (matchers and f"{{{matchers}}}")


def _aggregated(query: Query, expression: str) -> str:
    function = query.across or ("mean" if "mean(" in query.value else "max")
    return f"{PROMQL_NAMES.get(function, function)} by ({', '.join(query.tags)}) ({expression})"


def _over(window: str, query: Query) -> str:
    """The query's value over a window of time, for each combination of its tags."""
    def over_time(call: re.Match[str]) -> str:
        function = PROMQL_NAMES.get(call[1], call[1])
        return f"{function}_over_time({_selector(query.source, call[2])}[{window}])"

    if change := CHANGE.fullmatch(query.value):
        # A change needs two samples in the window. Prometheus extrapolates it to a fraction.
        window = window.replace("$__interval", "$__rate_interval")
        selector = _selector(query.source, change[2])
        return _aggregated(query, f"round({CHANGES[change[1]]}({selector}[{window}]))")
    return _aggregated(query, CALL.sub(over_time, query.value))


def _for_range(query: Query) -> str:
    expression = _over("$__range", query)
    return f"topk($top, {expression})" if query.is_ranking else expression


# Dashboards

def _variable(variable: Json) -> Json:
    if variable["type"] == "datasource":
        return {**variable, "query": "prometheus", "current": {}}
    if variable["type"] != "query":
        return variable
    query: Query = variable["query"]
    [tag] = query.tags
    if query.is_ranking:
        text, pattern = f"query_result({_for_range(query)})", f'/{tag}="(.*)"/'
    else:
        matchers = [f'__name__=~"{query.source.measurement}_.+"',
                    *map(_matcher, query.source.conditions)]
        text, pattern = f"label_values({{{', '.join(matchers)}}}, {tag})", ""
    return {**variable, "datasource": DATA_SOURCE, "query": text, "regex": pattern}


def _line(target: Json) -> Json:
    query: Query = target["query"]
    return {"expr": _over("$__interval", query), "range": True,
            "interval": INTERVALS.get(query.source.measurement, USUAL_INTERVAL),
            "legendFormat": re.sub(r"\[\[tag_(\w+)\]\]", r"{{\1}}", target["alias"])}


def _table(panel: Json) -> Json:
    """Each column is a query of its own. Grafana merges their rows by the labels."""
    columns: dict[str, Query] = panel["targets"][0]["query"].columns
    targets = [{"expr": _for_range(column), "instant": True, "format": "table"}
               for column in columns.values()]
    names = {f"Value #{chr(ord('A') + number)}" if len(columns) > 1 else "Value": name
             for number, name in enumerate(columns)}
    organize = {"excludeByName": {"Time": True}, "renameByName": names}
    return {"targets": targets, "transformations": [{"id": "merge", "options": {}},
                                                    {"id": "organize", "options": organize}]}


def _panel(panel: Json) -> Json:
    if panel["type"] == "row":
        return panel
    if panel["type"] == "table":
        changes = _table(panel)
    elif panel["type"] == "stat":
        changes = {"targets": [{"expr": _for_range(panel["targets"][0]["query"]), "instant": True}]}
    else:
        changes = {"targets": [_line(target) for target in panel["targets"]]}
    targets = [{"refId": chr(ord("A") + number), "datasource": DATA_SOURCE, **target}
               for number, target in enumerate(changes["targets"])]
    field_config = (json.dumps(panel["fieldConfig"]).replace("/d/statspool-", f"/d/{TAG}-")
                    .replace("&${policy:queryparam}", ""))
    return {**panel, **changes, "datasource": DATA_SOURCE, "targets": targets,
            "fieldConfig": json.loads(field_config)}


def dashboard(make: Callable[[], Json]) -> Json:
    original = make()
    variables = [_variable(each) for each in original["templating"]["list"]
                 if each["name"] != "policy"]
    return {**original, "uid": original["uid"].replace("statspool", TAG), "tags": [TAG],
            "title": f"{original['title']} (Prometheus)",
            "links": [{**link, "tags": [TAG]} for link in original["links"]],
            "templating": {"list": variables}, "panels": list(map(_panel, original["panels"]))}


# Alert rules

def _measure(query: Query, reducer: str, seconds: int) -> str:
    """One number for the last `seconds`, as `reducer` makes it of a value for each minute."""
    window = f"{seconds // 60}m"
    if count := RECENT_COUNT.fullmatch(query.value):
        recent, earlier = (
            _aggregated(query, f"count_over_time({_selector(query.source, count[1])}[{each}])")
            for each in (f"{count[2]}m", window))
        return f"({recent} or 0 * {earlier})"
    if CHANGE.fullmatch(query.value):
        return _over(window, query)
    if reducer == "last":
        return _over(window, query.with_value(CALL.sub(r"last(\2)", query.value)))
    return f"{reducer}_over_time({_over('1m', query)}[{window}:1m])"


def _rule(rule: Json) -> Json:
    steps = {step["refId"]: step for step in rule["data"]}

    def measure(name: re.Match[str]) -> str:
        reduce = steps[name[1]]["model"]
        minutes = steps[reduce["expression"]]
        return _measure(minutes["model"]["query"], reduce["reducer"],
                        minutes["relativeTimeRange"]["from"])

    condition = steps[rule["condition"]]["model"]["expression"]
    expression = re.sub(r"\$(\w+)", measure, condition.replace("&&", "and").replace("||", "or"))
    return {"alert": re.sub(r"(?:^|\W+)(\w)", lambda start: start[1].upper(), rule["title"]),
            "expr": expression, "for": rule["for"], "labels": rule["labels"],
            "annotations": rule["annotations"]}


def rules(make: Callable[[], Json]) -> Json:
    """A Prometheus rule file. JSON is valid YAML."""
    return {"groups": [{"name": group["name"], "interval": group["interval"],
                        "rules": list(map(_rule, group["rules"]))} for group in make()["groups"]]}
