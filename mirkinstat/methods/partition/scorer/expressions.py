"""The expression tree of a scorer, and the SQL and Excel form of each operator."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import Any, NamedTuple

from mirkinstat.errors import DataError

MAX_SUM_TERMS = 30  # keeps a formula within Excel's 8,192 characters
MAX_VARIABLES = 10_000  # a worksheet has 16,384 columns
MAX_TERMS = 100_000


class Templates(NamedTuple):
    """An operator's format strings, whose fields are its printed arguments."""

    sql: str
    excel: str


_SQL_TEXT = "CAST({0} AS VARCHAR(4000))"
_YEAR, _MONTH, _DAY, _HOUR, _MINUTE, _SECOND = (
    f"CAST(SUBSTRING({_SQL_TEXT} || ' 00:00:00', {start}, {length}) AS DOUBLE PRECISION)"
    for start, length in ((1, 4), (6, 2), (9, 2), (12, 2), (15, 2), (18, 2))
)
_MARCH_YEAR = f"({_YEAR} + FLOOR(({_MONTH} - 3) / 12))"
# The days since 1970-01-01 of an ISO 8601 text. SQL dialects have no date arithmetic in common.
_SQL_DAYS = (
    f"(FLOOR(365.25 * {_MARCH_YEAR}) - FLOOR({_MARCH_YEAR} / 100) + FLOOR({_MARCH_YEAR} / 400)"
    f" + FLOOR(30.6 * ({_MONTH} - 3 - 12 * FLOOR(({_MONTH} - 3) / 12)) + 0.5) + {_DAY} - 719469"
    f" + (3600 * {_HOUR} + 60 * {_MINUTE} + {_SECOND}) / 86400)"
)
OPERATORS = {
    **{sign: Templates(f"({{}} {sign} {{}})", f"({{}}{sign}{{}})") for sign in "+-*/<>"},
    "if": Templates("CASE WHEN {} THEN {} ELSE {} END", "IF({},{},{})"),
    "abs": Templates("ABS({})", "ABS({})"),
    "log": Templates("LN({})", "LN({})"),
    "floor": Templates("FLOOR({})", "INT({})"),
    "square": Templates("POWER({}, 2)", "({}^2)"),
    "lower": Templates("LOWER({})", "LOWER({})"),
    "concatenate": Templates("({} || {})", "({}&{})"),
    "replace": Templates("REPLACE({}, {}, {})", "SUBSTITUTE({},{},{})"),
    "contains": Templates("(REPLACE({0}, {1}, '') <> {0})", "ISNUMBER(FIND({1},{0}))"),
    # The remaining operators take an input cell.
    "text": Templates(f"COALESCE(TRIM({_SQL_TEXT}), '')", 'IFERROR(TRIM({}),"")'),
    # SQLite casts any text to a number, so the cast is compared with the cell.
    "is_number": Templates("(CAST({0} AS DOUBLE PRECISION) = {0})", "ISNUMBER({})"),
    "number": Templates("CAST({} AS DOUBLE PRECISION)", "{}"),
    "is_date": Templates(f"({_SQL_TEXT} LIKE '____-__-__%')", "ISNUMBER({})"),
    "date": Templates(_SQL_DAYS, "({}-DATE(1970,1,1))"),
    "has_digit": Templates(
        "(" + "REPLACE(" * 10 + _SQL_TEXT + "".join(f", '{digit}', '')" for digit in range(10))
        + f" <> {_SQL_TEXT})",
        "(SUMPRODUCT(--ISNUMBER(FIND({{0,1,2,3,4,5,6,7,8,9}},{})))>0)",
    ),
}  # fmt: skip


class Expression:
    """The base of all nodes. Arithmetic builds a tree, and folds the constants 0 and 1."""

    __array_ufunc__ = None  # NumPy scalars defer to the reflected operators

    def __add__(self, other: Term) -> Term:
        return self if other == 0 else apply_operator("+", self, other)

    def __sub__(self, other: Term) -> Term:
        return self if other == 0 else apply_operator("-", self, other)

    def __mul__(self, other: Term) -> Term:
        return 0.0 if other == 0 else self if other == 1 else apply_operator("*", self, other)

    def __truediv__(self, other: Term) -> Term:
        return self if other == 1 else apply_operator("/", self, other)

    def __rsub__(self, other: float) -> Term:
        return apply_operator("-", other, self)

    def __rtruediv__(self, other: float) -> Term:
        return apply_operator("/", other, self)

    def __lt__(self, other: Term) -> Expression:
        return apply_operator("<", self, other)

    def __gt__(self, other: Term) -> Expression:
        return apply_operator(">", self, other)

    __radd__, __rmul__ = __add__, __mul__


type Term = Expression | float
type Node = Term | str | None  # None is a missing label


@dataclass(frozen=True, eq=False)
class Input(Expression):
    """A cell of the input column `name`."""

    name: Hashable


@dataclass(frozen=True, eq=False)
class Variable(Expression):
    """A helper column. It depends only on `dependencies`, whose `layer` is lower."""

    name: str
    definition: Node
    dependencies: frozenset[Variable]
    layer: int


@dataclass(frozen=True, eq=False)
class Call(Expression):
    """An operator of `OPERATORS`, applied to `arguments`."""

    operator: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Lookup(Expression):
    """The item of `values` for the key equal to `argument`, or 0 if there is none.

    If `is_step`, `keys` ascend, and the last one that is at most `argument` applies.
    """

    argument: Node
    keys: tuple[Any, ...]
    values: tuple[Any, ...]
    is_step: bool


def apply_operator(operator: str, *arguments: Node) -> Expression:
    """Return the node that applies `operator` to `arguments`."""
    return Call(operator, arguments)


def select_branch(condition: Any, if_true: Node, if_false: Node) -> Expression:
    """Return a conditional. Only the selected branch is evaluated."""
    return apply_operator("if", condition, if_true, if_false)


def select_item(index: Term, values: Iterable[Any]) -> Expression:
    """Return the item of `values` at the zero-based `index`."""
    items = tuple(values)
    return Lookup(index, tuple(range(len(items))), items, is_step=True)


def generate_dependencies(node: Node) -> Iterator[Variable]:
    """Yield the variables that `node` refers to directly."""
    match node:
        case Variable():
            yield node
        case Lookup():
            yield from generate_dependencies(node.argument)
        case Call():
            for argument in node.arguments:
                yield from generate_dependencies(argument)


@dataclass
class Program:
    """The variables of a scorer, in order of definition."""

    variables: list[Variable] = field(default_factory=list)
    term_count: int = 0

    def define_variable(self, prefix: str, definition: Term) -> Term:
        """Return a new variable for `definition`, unless that is a constant or a variable."""
        if isinstance(definition, Variable) or not isinstance(definition, Expression):
            return definition
        check_size(len(self.variables) + 1, MAX_VARIABLES, "helper columns")
        dependencies = frozenset(generate_dependencies(definition))
        layer = 1 + max((variable.layer for variable in dependencies), default=0)
        name = f"{prefix}_{len(self.variables) + 1}"
        self.variables.append(Variable(name, definition, dependencies, layer))
        return self.variables[-1]

    def define_sum(self, prefix: str, terms: Sequence[Term]) -> Term:
        """Return a variable for the sum of `terms`, through partial sums if they are many."""
        self.term_count += len(terms)
        check_size(self.term_count, MAX_TERMS, "terms")
        parts = [
            self.define_variable(prefix, sum(batch, 0.0))
            for batch in batched(terms or [0.0], MAX_SUM_TERMS, strict=False)
        ]
        return parts[0] if len(parts) == 1 else self.define_sum(prefix, parts)


def check_size(count: int, limit: int, noun: str) -> None:
    """Raise `DataError` if a scorer's `count` of `noun` exceeds `limit`."""
    if count > limit:
        raise DataError(
            f"The scorer needs more than {limit:,} {noun}, which is the limit. Export the result "
            "of build_short_form, or fit fewer features or a simpler covariance."
        )
