"""The printer of a scorer as one SQL query."""

from numbers import Integral

from mirkinstat import __version__
from mirkinstat.methods.partition.scorer.expressions import (
    OPERATORS,
    Call,
    Input,
    Lookup,
    Node,
    Program,
    Variable,
    check_size,
    generate_dependencies,
)

MAX_STEP_COLUMNS = 1_600  # PostgreSQL's limit on a table
HEADER = f"""\
-- Made with mirkinstat {__version__}. Returns input_table with the column "cluster".
-- It is NULL if too many informative values are missing, or if a number is stored as formatted
-- text. Dates are ISO 8601 in UTC, and durations are numbers of days.
-- Each step is one row. DISTINCT keeps the optimiser from inlining, and so repeating, its columns.
"""


def format_query(program: Program, label: Node) -> str:
    """Return a query with a common table expression per layer, in a subquery per input row."""
    required, steps = set(generate_dependencies(label)), list[str]()
    layer_count = max(variable.layer for variable in required)
    for layer in range(layer_count, 0, -1):
        check_size(len(required), MAX_STEP_COLUMNS, "columns in one SQL step")
        variables = [variable for variable in program.variables if variable in required]
        defined = [variable for variable in variables if variable.layer == layer]
        columns = [f"{format_node(v.definition)} AS {v.name}" for v in defined]
        if carried := [variable.name for variable in variables if variable.layer < layer]:
            columns.append(", ".join(carried))
        source = f"step_{layer - 1}" if layer > 1 else "(VALUES (0)) AS one_row"
        body = ",\n      ".join(columns)
        steps.append(
            f"  step_{layer} AS (\n    SELECT DISTINCT\n      {body}\n    FROM {source}\n  )"
        )
        required = required.difference(defined).union(*(v.dependencies for v in defined))
    return (
        f"{HEADER}SELECT input_table.*, (\n  WITH\n{',\n'.join(reversed(steps))}\n"
        f'  SELECT {format_node(label)}\n  FROM step_{layer_count}\n) AS "cluster"\n'
        "FROM input_table\n"
    )


def format_node(node: Node) -> str:
    """Return the SQL of `node`. Texts and column names are quoted."""
    match node:
        case None:
            return "NULL"
        case str():
            return _quote_text(node, "'")
        case Input():
            return f"input_table.{_quote_text(str(node.name), '"')}"
        case Variable():
            return node.name
        case Call():
            return OPERATORS[node.operator].sql.format(*map(format_node, node.arguments))
        case Lookup():
            argument = format_node(node.argument)
            keys, values = (list(map(format_node, items)) for items in (node.keys, node.values))
            if not node.is_step:
                cases = "".join(f" WHEN {k} THEN {v}" for k, v in zip(keys, values, strict=True))
                return f"CASE {argument}{cases} ELSE 0 END"
            pairs = zip(keys[1:], values, strict=False)
            cases = "".join(f" WHEN {argument} < {key} THEN {value}" for key, value in pairs)
            return f"CASE{cases} ELSE {values[-1]} END" if cases else values[-1]
    return str(node) if isinstance(node, Integral) else _format_float(node)


def _format_float(value: object) -> str:
    """Return `value` as an approximate numeric literal, which has an exponent."""
    mantissa, _, exponent = str(value).partition("e")
    return f"{mantissa}E{exponent or 0}"


def _quote_text(text: str, quote: str) -> str:
    """Return `text` between `quote` characters, with those inside it doubled."""
    return quote + text.replace(quote, 2 * quote) + quote
