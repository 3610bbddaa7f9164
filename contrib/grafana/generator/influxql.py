"""Queries that work under both retention policies.

A value is written with the names of s1, as in `mean(reads) + mean(writes)`. In m1 those fields are
`mean_reads` and `mean_writes`. Each query asks for both spellings, of which a policy holds only
one, so the policy's name is all that has to be switched.
"""
import re
from dataclasses import dataclass, replace

from . import catalogue

# The rollup from which each function gives in m1 what it gives in s1, or the nearest to that.
ROLLUP = {"mean": "mean_", "sum": "mean_", "max": "max_", "last": "max_", "count": "max_"}
CALL = re.compile(rf"\b({'|'.join(ROLLUP)})\(([\w${{}}]+)\)")
TAG = re.compile(r'"([^"]+)" *(?:=|!=|=~|!~)')
BUCKETS = "time($__interval)"

# I/O on a stacked device, such as an md array, is counted again on the drives below it.
NOT_STACKED = "\"stacked\" != 'true'"


def chosen(tag: str, variable: str = "") -> str:
    """The condition that a tag has one of a variable's values."""
    return f'"{tag}" =~ /^${{{variable or tag}:regex}}$/'


def containing(tag: str, variable: str) -> str:
    """The condition that a tag holds the text typed into a variable."""
    return f'"{tag}" =~ /.*${{{variable}:regex}}/'


def rate(field: str) -> str:
    """The value for a running count's rise per second."""
    return f"non_negative_derivative(max({field}), 1s)"


def either_spelling(value: str) -> str:
    """A value of one field, with a pattern in the field's place."""
    return CALL.sub(lambda call: f"{call[1]}(/^({ROLLUP[call[1]]})?{call[2]}$/)", value)


def _in_s1(value: str) -> str:
    return CALL.sub(r'\1("\2")', value)


def _in_m1(value: str) -> str:
    return CALL.sub(lambda call: f'{call[1]}("{ROLLUP[call[1]]}{call[2]}")', value)


def _quoted(names: list[str]) -> list[str]:
    return [f'"{name}"' for name in names]


class Query(str):
    """The text of a query. It keeps the parts that it was built from, for promql.py."""

    source: "Source"
    value: str
    tags: list[str]
    across: str  # the function that combines series, or "" if the value covers all of their points
    is_ranking: bool
    columns: dict[str, "Query"]  # of a table

    def __new__(cls, text: str, source: "Source", value: str, tags: str, across: str = "",
                is_ranking: bool = False) -> "Query":
        query = super().__new__(cls, text)
        query.source, query.value, query.tags = source, value, tags.split()
        query.across, query.is_ranking, query.columns = across, is_ranking, {}
        source.check(value, tags)
        return query

    @property
    def unit(self) -> str:
        return self.source.unit_of(self.value)

    def with_value(self, value: str) -> "Query":
        """The same series, with another value."""
        return self.source.series(value, " ".join(self.tags))


@dataclass(frozen=True)
class Source:
    """The points of a measurement that meet some conditions. Tags are given space-separated."""

    measurement: str
    conditions: tuple[str, ...] = ()
    policy: str = "${policy}"

    def where(self, *conditions: str) -> "Source":
        return replace(self, conditions=self.conditions + conditions)

    def check(self, value: str, tags: str) -> None:
        """Raises KeyError for a field or a tag that the catalogue lacks."""
        for _, name in CALL.findall(value):
            catalogue.field(self.measurement, name)
        for tag in tags.split() + [tag for each in self.conditions for tag in TAG.findall(each)]:
            catalogue.check_tag(self.measurement, tag)

    def unit_of(self, value: str) -> str:
        """Grafana's name for the unit of a field, or of a sum or a difference of some."""
        fields = [catalogue.field(self.measurement, name) for _, name in CALL.findall(value)]
        units = {each["unit"] if each else None for each in fields}
        if len(units) != 1 or None in units or re.search(r"[*/]", value):
            raise ValueError(f"the unit of {value} must be given")
        unit = str(units.pop())
        if "derivative" in value:
            return catalogue.GRAFANA_UNITS[unit + "/s"]
        limits = {each["max"] for each in fields if each}
        if unit or None in limits:
            return catalogue.GRAFANA_UNITS[unit]
        return "bool_yes_no" if limits == {1} and "last" in value else "none"

    def _from(self, *conditions: str) -> str:
        clause = " AND ".join(self.conditions + conditions)
        return f'FROM "{self.policy}"."{self.measurement}"' + (clause and f" WHERE {clause}")

    def _select(self, columns: str, groups: list[str], fill: str = "none") -> str:
        return (f"SELECT {columns} {self._from('$timeFilter')} "
                f"GROUP BY {', '.join(groups)} fill({fill})")

    def _both(self, values: dict[str, str], groups: list[str]) -> str:
        """A subquery for each spelling, since a pattern can be neither named nor added up."""
        columns = (", ".join(f'{spell(value)} AS "{name}"' for name, value in values.items())
                   for spell in (_in_s1, _in_m1))
        return ", ".join(f"({self._select(each, groups)})" for each in columns)

    def series(self, value: str, tags: str, buckets: str = BUCKETS, fill: str = "null") -> Query:
        """A value of one field over time, for each combination of the tags."""
        text = self._select(either_spelling(value), [buckets, *_quoted(tags.split())], fill)
        return Query(text, self, value, tags)

    def combined(self, function: str, value: str, tags: str) -> Query:
        """Computes a value for each stored series, then applies `function` across those series."""
        if len(CALL.findall(value)) == 1:
            column, inner = "*", f"({self._select(either_spelling(value), [BUCKETS, '*'])})"
        else:
            column, inner = '"value"', self._both({"value": value}, [BUCKETS, "*"])
        text = (f"SELECT {function}({column}) FROM {inner} WHERE $timeFilter "
                f"GROUP BY {', '.join([BUCKETS, *_quoted(tags.split())])} fill(null)")
        return Query(text, self, value, tags, across=function)

    def summary(self, values: dict[str, str], tags: str) -> Query:
        """A row of named values over the whole time range, for each combination of the tags."""
        groups = _quoted(tags.split())
        text = (f"SELECT {', '.join(_quoted(list(values)))} FROM {self._both(values, groups)} "
                f"GROUP BY {', '.join(groups)}")
        query = Query(text, self, "", tags)
        query.columns = {name: query.with_value(value) for name, value in values.items()}
        return query

    def overall(self, function: str, value: str) -> Query:
        """One number: `function` across each stored series' value for the whole time range."""
        text = f'SELECT {function}("value") FROM {self._both({"value": value}, ["*"])}'
        return Query(text, self, value, "", across=function)

    def ranking(self, name: str, value: str, tags: str) -> Query:
        """The combinations of the tags that have the largest values, as many as `top` says."""
        groups = _quoted(tags.split())
        text = (f'SELECT top("value", {", ".join(groups)}, ${{top}}) AS "{name}" '
                f"FROM {self._both({'value': value}, groups)}")
        query = Query(text, self, value, tags, is_ranking=True)
        query.columns = {name: query}
        return query

    def leaders(self, value: str, tag: str) -> Query:
        """The names alone of a ranking, for a variable.

        Grafana may replace only the first $timeFilter of a variable's query, so there is just one.
        It is the outermost query's, whose time range its subqueries inherit.
        """
        ranking = re.sub(r" (AND|WHERE) \$timeFilter", "", self.ranking("value", value, tag))
        text = f'SELECT "{tag}" FROM ({ranking}) WHERE $timeFilter'
        return Query(text, self, value, tag, is_ranking=True)

    def tag_values(self, tag: str) -> Query:
        head, where, tail = self._from().partition(" WHERE ")
        return Query(f'SHOW TAG VALUES {head} WITH KEY = "{tag}"{where}{tail}', self, "", tag)

    def tag_keys(self) -> str:
        return f"SHOW TAG KEYS {self._from()}"
