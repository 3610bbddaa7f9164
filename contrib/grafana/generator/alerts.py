"""The alert rules. Grafana expands no dashboard variables in them, so they name their policy."""
from dataclasses import dataclass

from .influxql import Source
from .model import Json, target

DATA_SOURCE = "statspool"
EXPRESSIONS = "__expr__"
MINUTE = 60
HOUR = 60 * MINUTE

AGENT = Source("statspool", policy="s1")
DRIVES = Source("diskiostat", policy="s1")


@dataclass(frozen=True)
class Figure:
    """A value for each of the last minutes, which `reducer` makes one number of."""

    name: str
    reducer: str
    query: str
    seconds: int


def _by_minute(source: Source, value: str, tags: str, fill: str = "none") -> str:
    return source.series(value, tags, "time(1m)", fill)


def _step(name: str, data_source: str, seconds: int, model: Json) -> Json:
    return {"refId": name, "datasourceUid": data_source,
            "relativeTimeRange": {"from": seconds, "to": 0}, "model": {"refId": name, **model}}


def _steps(figure: Figure) -> list[Json]:
    minutes = f"{figure.name}_by_minute"
    reduce = {"type": "reduce", "expression": minutes, "reducer": figure.reducer,
              "settings": {"mode": "dropNN"}}
    return [_step(minutes, DATA_SOURCE, figure.seconds, target(figure.query)),
            _step(figure.name, EXPRESSIONS, 0, reduce)]


def _rule(name: str, title: str, condition: str, *figures: Figure, summary: str, severity: str,
          pending: str = "0s", without_data: str = "OK") -> Json:
    steps = [step for figure in figures for step in _steps(figure)]
    steps.append(_step("firing", EXPRESSIONS, 0, {"type": "math", "expression": condition}))
    return {"uid": f"statspool-{name}", "title": title, "condition": "firing", "data": steps,
            "for": pending, "noDataState": without_data, "execErrState": "Error",
            "labels": {"severity": severity}, "annotations": {"summary": summary}}


def _silent_node() -> Json:
    # A host's series exists only while it has a point in the range, hence the whole day.
    reports = _by_minute(AGENT, "moving_average(count(sent), 5)", "hostname", fill="0")
    return _rule("silent", "Silent node", "$reports < 0.1",
                 Figure("reports", "last", reports, 24 * HOUR),
                 summary="Nothing from {{ $labels.hostname }} for five minutes.",
                 severity="critical", pending="1m", without_data="NoData")


def _growing_backlog() -> Json:
    age = _by_minute(AGENT, "max(backlog_age)", "hostname queue")
    growth = _by_minute(AGENT, "difference(max(backlog_points))", "hostname queue")
    return _rule("backlog", "Growing backlog", "$age > 300 && $growth > 0",
                 Figure("age", "last", age, 15 * MINUTE),
                 Figure("growth", "sum", growth, 15 * MINUTE),
                 summary="The queue {{ $labels.queue }} on {{ $labels.hostname }} is over five "
                         "minutes behind, and growing.",
                 severity="warning", pending="5m")


def _lost_points() -> Json:
    lost = _by_minute(AGENT, "non_negative_difference(max(lost))", "hostname queue")
    return _rule("lost", "Lost points", "$lost > 0", Figure("lost", "sum", lost, HOUR),
                 summary="The queue {{ $labels.queue }} on {{ $labels.hostname }} has lost points "
                         "in the last hour. Run statspool status there.",
                 severity="critical")


def _saturated_drive() -> Json:
    busy = _by_minute(DRIVES, "mean(utilization)", "hostname device")
    return _rule("saturated", "Saturated drive", "$busy > 90",
                 Figure("busy", "min", busy, 5 * MINUTE),
                 summary="{{ $labels.device }} on {{ $labels.hostname }} has been over 90% busy "
                         "for 15 minutes.",
                 severity="warning", pending="10m")


def rules() -> Json:
    group = {"orgId": 1, "name": "statspool", "folder": "statspool", "interval": "1m",
             "rules": [_silent_node(), _growing_backlog(), _lost_points(), _saturated_drive()]}
    return {"apiVersion": 1, "groups": [group]}
