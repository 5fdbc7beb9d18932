"""Turn a Polars filter into a DuckDB one that keeps at least the same rows, so that less is read.

Polars applies its own filter afterwards, so a part with no equal in DuckDB is only left out. Values are
passed as constants, never as SQL text.
"""

import io
import json
import operator
from collections.abc import Mapping
from typing import Any

import polars as pl
from duckdb import ConstantExpression, DuckDBPyRelation, Expression, FunctionExpression, SQLExpression

from losslake.store.views import identifier

Node = dict[str, Any]
"""Part of a Polars expression, as Polars serializes it."""
Columns = Mapping[str, pl.DataType]

_ALIKE: Columns = {
    "VARCHAR": pl.String(),
    "BOOLEAN": pl.Boolean(),
    "TINYINT": pl.Int8(),
    "SMALLINT": pl.Int16(),
    "INTEGER": pl.Int32(),
    "BIGINT": pl.Int64(),
    "UINTEGER": pl.UInt32(),
    "UBIGINT": pl.UInt64(),
    "DOUBLE": pl.Float64(),
    "DATE": pl.Date(),
    "TIMESTAMP": pl.Datetime("us"),
}
"""The types that both engines compare alike. In both, NaN equals itself and is above every number."""
_COMPARISONS = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtEq": operator.le,
    "Gt": operator.gt,
    "GtEq": operator.ge,
}


class _NoEqualError(Exception):
    """DuckDB has nothing that is sure to mean the same."""


def narrowed(rows: DuckDBPyRelation, predicate: pl.Expr) -> DuckDBPyRelation:
    """`rows`, less some or all of those that `predicate` drops."""
    try:
        tree = json.loads(predicate.meta.serialize(format="json"))
    except pl.exceptions.PolarsError:  # it holds a Python function that cannot be pickled
        return rows
    kinds = zip(rows.columns, map(str, rows.types), strict=True)
    condition = _implied(tree, {name: _ALIKE[kind] for name, kind in kinds if kind in _ALIKE})
    return rows if condition is None else rows.filter(condition)


def _implied(node: Node, columns: Columns, is_negated: bool = False) -> Expression | None:
    """A condition that holds wherever `node` is true, or with `is_negated` wherever it is false."""
    match node:
        case {"Function": {"function": {"Boolean": "Not"}, "input": [inner]}}:
            return _implied(inner, columns, not is_negated)
        case {"BinaryExpr": {"op": "And" | "Or" as word, "left": left, "right": right}}:
            first, second = (_implied(side, columns, is_negated) for side in (left, right))
            needs_both = (word == "And") != is_negated
            if first is not None and second is not None:
                return first & second if needs_both else first | second
            return (second if first is None else first) if needs_both else None
    try:
        test = _test(node, columns)
    except _NoEqualError:
        return None
    return ~test if is_negated else test


def _test(node: Node, columns: Columns) -> Expression:
    match node:
        case {"Column": name} if columns.get(name) == pl.Boolean:
            return _operands([node], columns)[0]
        case {"BinaryExpr": {"op": word, "left": left, "right": right}} if word in _COMPARISONS:
            compared: Expression = _COMPARISONS[word](*_operands([left, right], columns))
            return compared
        case {"Function": {"function": function, "input": inputs}}:
            return _call(function, inputs, columns)
    raise _NoEqualError


def _call(function: Node, inputs: list[Node], columns: Columns) -> Expression:
    match function:
        case {"Boolean": "IsNull"}:
            return _operands(inputs, columns)[0].isnull()
        case {"Boolean": "IsNotNull"}:
            return _operands(inputs, columns)[0].isnotnull()
        case {"Boolean": "IsNan" | "IsNotNan" | "IsFinite" | "IsInfinite" as word}:
            name = {"IsFinite": "isfinite", "IsInfinite": "isinf"}.get(word, "isnan")
            test = FunctionExpression(name, *_operands(inputs, columns))
            return ~test if word == "IsNotNan" else test
        case {"Boolean": {"IsBetween": {"closed": closed}}}:
            value, low, high = _operands(inputs, columns)
            above = value >= low if closed in ("Both", "Left") else value > low
            return above & (value <= high if closed in ("Both", "Right") else value < high)
        case {"Boolean": {"IsIn": {"nulls_equal": nulls_equal}}}:
            return _is_in(inputs[0], inputs[1], nulls_equal, columns)
        case {"StringExpr": "StartsWith"}:
            return FunctionExpression("starts_with", *_operands(inputs, columns))
        case {"StringExpr": "EndsWith"}:
            return FunctionExpression("ends_with", *_operands(inputs, columns))
        case {"StringExpr": {"Contains": {"literal": is_literal}}}:
            # The engines' regular expressions differ, so only a pattern that is plain text is passed on.
            if is_literal or set(_literal(inputs[1]).item() or "").isdisjoint(r"\.+*?()|[]{}^$"):
                return FunctionExpression("contains", *_operands(inputs, columns))
    raise _NoEqualError


def _is_in(subject: Node, choices: Node, nulls_equal: bool, columns: Columns) -> Expression:
    (column,), lists = _operands([subject], columns), _literal(choices)
    if "Column" not in subject or lists.dtype != pl.List(columns[subject["Column"]]) or lists.has_nulls():
        raise _NoEqualError
    values = lists.item()
    constants = [ConstantExpression(value) for value in values.drop_nulls()]
    if values.dtype.is_float() and values.is_nan().any():  # DuckDB takes Python's NaN for NULL
        raise _NoEqualError
    test = column.isin(*constants) if constants else ConstantExpression(False)
    if nulls_equal:
        return test | column.isnull() if values.has_nulls() else test & column.isnotnull()
    return test


def _operands(nodes: list[Node], columns: Columns) -> list[Expression]:
    """Columns and constants, all of one type, so that neither engine converts any."""
    operands, types = [], set()
    for node in nodes:
        match node:
            case {"Column": name} if name in columns:
                operands.append(SQLExpression(identifier(name)))
                types.add(columns[name])
            case _:
                constant = _literal(node)
                operands.append(ConstantExpression(constant.item()))
                types.add(constant.dtype)
    if len(types) > 1 or not types <= set(_ALIKE.values()):
        raise _NoEqualError
    return operands


def _literal(node: Node) -> pl.Series:
    """One value, with its type."""
    match node:
        case {"Literal": {"Scalar": {"Float64": None} | {"Float32": None}}}:
            raise _NoEqualError  # JSON has lost which of NaN and the infinities it was
        case {"Literal": _}:
            values = pl.select(pl.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")).to_series()
            if len(values) == 1:
                return values
    raise _NoEqualError
