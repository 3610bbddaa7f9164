"""The parts of Grafana's dashboard model that the dashboards use."""
from dataclasses import dataclass
from typing import Any

from .influxql import Query, Source

Json = dict[str, Any]

DATA_SOURCE = {"type": "influxdb", "uid": "${datasource}"}
SCHEMA_VERSION = 39
GRID_WIDTH = 24
PANEL_HEIGHT = 8
STAT_HEIGHT = 3

# Lines are joined across the empty buckets between minute rollups, but not across an outage.
LONGEST_JOINED_GAP_MS = 150_000


def text_box(name: str, label: str) -> Json:
    return {"type": "textbox", "name": name, "label": label, "query": "",
            "current": {"text": "", "value": ""}}


def menu(name: str, label: str, choices: str) -> Json:
    """A fixed choice among space-separated words. The first is the default."""
    words = choices.split()
    return {"type": "custom", "name": name, "label": label, "query": ",".join(words),
            "current": {"text": words[0], "value": words[0]},
            "options": [{"text": word, "value": word, "selected": word == words[0]}
                        for word in words]}


def one_of(name: str, label: str, query: str, pattern: str = "") -> Json:
    """A choice among a query's results, which are read again when the time range changes."""
    return {"type": "query", "name": name, "label": label, "datasource": DATA_SOURCE,
            "query": query, "regex": pattern, "refresh": 2, "sort": 1}


def listed(name: str, label: str, query: str) -> Json:
    """Any of a query's results. All, the default, means those results and no others."""
    return {**one_of(name, label, query), "multi": True, "includeAll": True,
            "current": {"text": "All", "value": "$__all"}}


def any_of(name: str, label: str, query: str) -> Json:
    """Like `listed`, but All matches anything, which keeps the queries short."""
    return {**listed(name, label, query), "allValue": ".*"}


TOP = menu("top", "Top", "10 5 20 50")


def target(query: str, result_format: str = "time_series") -> Json:
    return {"rawQuery": True, "query": query, "resultFormat": result_format}


def line(source: Source, value: str, by: str = "", name: str = "", across: str = "") -> Json:
    """A line for each combination of the tags `by`. `across` names a function, such as sum, that
    combines the series in each; with none, the value is taken over all of their points."""
    query = source.combined(across, value, by) if across else source.series(value, by)
    legend = " ".join([f"[[tag_{tag}]]" for tag in by.split()] + [name])
    return {**target(query), "alias": legend.strip()}


def _panel(kind: str, title: str, about: str, targets: list[Json]) -> Json:
    return {"type": kind, "title": title, "description": about, "datasource": DATA_SOURCE,
            "targets": [{"refId": chr(ord("A") + number), "datasource": DATA_SOURCE, **each}
                        for number, each in enumerate(targets)]}


def chart(title: str, *lines: Json, unit: str = "", about: str = "", stacked: bool = False,
          joined_gap: int = LONGEST_JOINED_GAP_MS) -> Json:
    """The unit is the catalogue's, here and below, unless one is given."""
    [unit] = [unit] if unit else {each["query"].unit for each in lines}
    style = {"spanNulls": joined_gap, "fillOpacity": 50 if stacked else 0,
             "showPoints": "auto", "stacking": {"mode": "normal" if stacked else "none"}}
    legend = {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []}
    return {**_panel("timeseries", title, about, list(lines)),
            "fieldConfig": {"defaults": {"unit": unit, "min": 0, "custom": style}, "overrides": []},
            "options": {"legend": legend, "tooltip": {"mode": "multi", "sort": "desc"}}}


def stat(title: str, query: Query, red_from: float | None = 1, about: str = "",
         absent: str = "n/a", unit: str = "") -> Json:
    """The sum of what a query returns, on green, or on red once it reaches `red_from`."""
    steps: list[Json] = [{"color": "green", "value": None}]
    if red_from is not None:
        steps.append({"color": "red", "value": red_from})
    no_data = {"type": "special",
               "options": {"match": "null", "result": {"text": absent, "color": "transparent"}}}
    defaults = {"unit": unit or query.unit, "noValue": absent,
                "color": {"mode": "thresholds"},
                "thresholds": {"mode": "absolute", "steps": steps}, "mappings": [no_data]}
    return {**_panel("stat", title, about, [target(query)]),
            "fieldConfig": {"defaults": defaults, "overrides": []},
            "options": {"colorMode": "background", "graphMode": "none", "textMode": "value",
                        "reduceOptions": {"calcs": ["sum"]}}}


@dataclass(frozen=True)
class Column:
    name: str
    value: str
    unit: str = ""


def _override(column: str, key: str, value: object) -> Json:
    return {"matcher": {"id": "byName", "options": column},
            "properties": [{"id": key, "value": value}]}


def _link(column: str, opens: str, variables: str) -> Json:
    url = (f"/d/statspool-{opens}?{variables}"
           "&${datasource:queryparam}&${policy:queryparam}&${__url_time_range}")
    return _override(column, "links", [{"title": "Open", "url": url}])


def with_drive_links(panel: Json, host: str = "${host:queryparam}") -> Json:
    """Makes each device name in a table open that drive in the drive health dashboard."""
    panel["fieldConfig"]["overrides"].append(
        _link("device", "drive-health", host + "&var-device=${__value.text:percentencode}"))
    return panel


def _table(title: str, about: str, query: Query, columns: tuple[Column, ...], opens: str) -> Json:
    overrides = [_override(column.name, "unit", column.unit or query.source.unit_of(column.value))
                 for column in columns]
    if opens:
        overrides.append(_link("hostname", opens, "var-host=${__value.text:percentencode}"))
    return {**_panel("table", title, about, [target(query, "table")]),
            "fieldConfig": {"defaults": {"custom": {"filterable": True}}, "overrides": overrides},
            "options": {"frameIndex": 0, "showHeader": True,
                        "sortBy": [{"displayName": columns[0].name, "desc": True}]},
            "transformations": [{"id": "organize", "options": {"excludeByName": {"Time": True}}}]}


def table(title: str, source: Source, by: str, *columns: Column, about: str = "",
          opens: str = "") -> Json:
    """Sorted by its first column. `opens` names the dashboard that a hostname links to."""
    query = source.summary({column.name: column.value for column in columns}, by)
    return _table(title, about, query, columns, opens)


def top_table(title: str, source: Source, by: str, column: Column, opens: str = "") -> Json:
    return _table(title, "", source.ranking(column.name, column.value, by), (column,), opens)


def _laid_out(rows: list[str | list[Json]]) -> list[Json]:
    panels: list[Json] = []
    top = 0
    for row in rows:
        if isinstance(row, str):
            members, height = [{"type": "row", "title": row, "collapsed": False, "panels": []}], 1
        else:
            members, height = row, STAT_HEIGHT if row[0]["type"] == "stat" else PANEL_HEIGHT
        width = GRID_WIDTH // len(members)
        for place, panel in enumerate(members):
            position = {"x": place * width, "y": top, "w": width, "h": height}
            panels.append({"id": len(panels) + 1, **panel, "gridPos": position})
        top += height
    return panels


def dashboard(name: str, title: str, span: str, variables: list[Json],
              rows: list[str | list[Json]]) -> Json:
    """Each of `rows` is a heading, or panels that share the width."""
    common = [
        {"type": "datasource", "name": "datasource", "label": "Data source", "query": "influxdb",
         "current": {"text": "statspool", "value": "statspool"}},
        {**menu("policy", "Policy", "s1 m1"),
         "description": "s1 has every sample of the last 48 hours; m1 has minutes for a year."}]
    others = {"type": "dashboards", "title": "statspool", "tags": ["statspool"], "asDropdown": True,
              "keepTime": True, "includeVars": False, "targetBlank": False, "icon": "dashboard",
              "tooltip": ""}
    return {"uid": f"statspool-{name}", "title": title, "tags": ["statspool"],
            "schemaVersion": SCHEMA_VERSION, "editable": True, "graphTooltip": 1, "refresh": "1m",
            "time": {"from": f"now-{span}", "to": "now"}, "links": [others],
            "templating": {"list": common + variables}, "panels": _laid_out(rows)}
