"""SQL expressions over one row, by DuckDB: what one reads, and whether it may run."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, NamedTuple

from ..core.errors import FourfoldError, suggestion

Json = dict[str, Any]

_SEALED = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "threads": 1,
}
_OF_ONE_ROW = {"BETWEEN", "CASE", "CAST", "COLLATE", "COLUMN_REF", "COMPARISON", "CONJUNCTION"}
_OF_ONE_ROW |= {"CONSTANT", "FUNCTION", "LAMBDA", "OPERATOR", "TYPE"}
_BARE_SELECT = {"type", "cte_map", "select_list", "from_table", "aggregate_handling"}
_CLOCKS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
_OTHER_ROWS = "An expression sees only its own row. Compute this in the query that makes the data."
_VARIES = "which can give one row different values at different times. Use a column or a constant."


class RefusedSql(FourfoldError):
    """Holds the rest of a sentence about an expression."""


class _Overload(NamedTuple):
    kind: str
    stability: str | None
    definition: str | None  # of a macro


@cache
def _database() -> Any:
    import duckdb

    database = duckdb.connect(config=dict(_SEALED))
    settings = "GLOBAL TimeZone = 'UTC'", "GLOBAL ieee_floating_point_ops = false"
    for setting in (*settings, "lock_configuration = true"):
        database.execute(f"SET {setting}").fetchall()
    return database


@contextmanager
def sealed_cursor() -> Iterator[Any]:
    """It reaches no file or network, and no other thread uses it."""
    import duckdb

    try:
        with _database().cursor() as cursor:
            yield cursor
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0].partition("Error: ")[2] or str(error)
        raise RefusedSql(f"can't be computed: {cause.rstrip('.')}.") from None


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@lru_cache(maxsize=1024)
def names_in(expression: str) -> tuple[str, ...]:
    """The columns that it reads. It is refused unless its value follows from them alone."""
    return tuple(dict.fromkeys(_names(_parsed(expression))))


def _parsed(expression: str) -> Json:
    with sealed_cursor() as cursor:
        query = "SELECT json_serialize_sql(?, skip_empty := true, skip_null := true)"
        [[text]] = cursor.execute(query, [f"SELECT {expression}"]).fetchall()
    if (tree := json.loads(text))["error"]:
        raise RefusedSql(
            f"is no SQL expression: {tree['error_message'].partition('\n')[0]}. A column whose "
            'name is a keyword or has spaces goes in "double quotes".'
        )
    select, *more = (statement["node"] for statement in tree["statements"])
    is_bare = select.keys() <= _BARE_SELECT and select["from_table"]["type"] == "EMPTY"
    if more or not is_bare or select["select_list"][1:] or "alias" in select["select_list"][0]:
        raise RefusedSql(
            "must be one expression, such as `price / rooms`. A column whose name has spaces "
            'goes in "double quotes".'
        )
    return select["select_list"][0]


def _names(node: Any) -> Iterator[str]:
    if not isinstance(node, dict):
        for each in node if isinstance(node, list) else ():
            yield from _names(each)
        return
    kind = node.get("class")
    if kind and kind not in _OF_ONE_ROW:
        if kind in ("SUBQUERY", "WINDOW"):
            raise RefusedSql(f"has a {kind.lower()}. {_OTHER_ROWS}")
        raise RefusedSql("must name each column that it reads.")
    if kind == "COLUMN_REF":
        if (name := node["column_names"][0]).lower() in _CLOCKS:
            raise RefusedSql(f"uses {name}, {_VARIES}")
        yield name
    elif kind == "LAMBDA" and node.get("syntax_type") != "SINGLE_ARROW":
        own = set(_names(node["lhs"]))
        yield from (name for name in _names(node["expr"]) if name not in own)
    else:
        if kind == "FUNCTION":
            is_method = node.get("schema", "main") != "main"  # as in `city.lower()`
            _check_function(node["function_name"], len(node.get("arguments", ())) + is_method)
            yield from [node["schema"]] if is_method else ()
        yield from _names(list(node.values()))


def _check_function(name: str, arguments: int) -> None:
    functions = _functions()
    if not (overloads := functions.get(name.lower())):
        hint = suggestion(name, filter(str.isidentifier, functions))
        raise RefusedSql(f"uses {name}(), which DuckDB lacks. {hint * hint.startswith('Did')}")
    if not (own := [each for each in overloads if each.kind in ("scalar", "macro")]):
        raise RefusedSql(f"uses {name}(), which is no function of one row. {_OTHER_ROWS}")
    # DuckDB marks every overload for time zones as unsteady, but here the zone is fixed.
    is_steady = any(each.stability in (None, "CONSISTENT") for each in own) or name == "timezone"
    is_told_apart = name == "version" or name.startswith("current_")
    if not is_steady or is_told_apart or (name, arguments) == ("age", 1):
        raise RefusedSql(f"uses {name}(), {_VARIES}")
    for each in own:
        try:
            names_in(each.definition) if each.definition else None
        except RefusedSql as error:
            raise RefusedSql(f"uses {name}(), and that {error}") from None


@cache
def _functions() -> dict[str, list[_Overload]]:
    found = defaultdict(list)
    columns = "function_name, function_type, stability, macro_definition"
    with sealed_cursor() as cursor:
        for name, *facts in cursor.execute(f"SELECT {columns} FROM duckdb_functions()").fetchall():
            found[name].append(_Overload(*facts))
    return dict(found)
