"""Formulas that name each other's results, arranged as a chain of common table expressions.

A result that is needed twice is a column, so the text grows linearly. Engines limit how deep a formula nests,
how many operands it has, and how many columns a step has; this is the one place that minds those limits.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from kbshell.errors import KbshellError
from kbshell.exchange.sql.dialects import ROW, Dialect

_QUOTED = r"'[^']*'|\"[^\"]*\"|`[^`]*`"
_COLUMN = re.compile(rf"{_QUOTED}|\b(c[0-9]+_[a-z0-9_]*)")
_NESTING = re.compile(rf"{_QUOTED}|(\(|\)|CASE|END)")
_MOST_OPERANDS = 32
_MOST_INLINE, _MOST_REPEATED = 1000, 300  # characters of a part that is written where it is used


class Query:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._formulas: dict[str, str] = {}
        self._operands: dict[str, list[str]] = {}  # the columns that a formula reads, as often as it does
        self._parts: dict[str, str] = {}  # by formula, the columns that need not stay columns

    def let(self, formula: str, about: object) -> str:
        """The name of a column that holds a formula's result."""
        if formula in self._formulas and not formula.endswith("_"):
            return formula
        return self._define(formula, re.sub("[^a-z0-9]+", "_", str(about).lower()).strip("_")[:32] or "x")

    def part(self, formula: str) -> str:
        """A name for a formula that needs no brackets. It becomes a column only if that saves much text."""
        if formula not in self._formulas and formula not in self._parts:
            self._parts[formula] = self._define(formula, "")
        return self._parts.get(formula, formula)

    def _define(self, formula: str, hint: str) -> str:
        name = f"c{len(self._formulas) + 1}_{hint}"
        self._formulas[name], self._operands[name] = formula, _columns_in(formula)
        return name

    def is_among(self, text: str, values: Iterable[object]) -> str:
        literals = [self.dialect.string(str(value)) for value in values]
        if len(literals) > 1:
            return f"{text} IN ({', '.join(literals)})"
        return f"{text} = {literals[0]}" if literals else f"{text} <> {text}"

    def joined(self, operator: str, operands: Iterable[str], between: str = " ") -> str:
        return self._reduce([*operands], lambda some: f"({f'{between}{operator} '.join(some)})")

    def sum(self, operands: Iterable[str]) -> str:
        operands = list(operands)
        return self.joined("+", operands or [self.dialect.number(0)], "\n    " if len(operands) > 2 else " ")

    def least(self, operands: Iterable[str]) -> str:
        return self._reduce([*operands], lambda some: f"{self.dialect.least}({', '.join(some)})")

    def greatest(self, operands: Iterable[str]) -> str:
        return self._reduce([*operands], lambda some: f"{self.dialect.greatest}({', '.join(some)})")

    def clip(self, formula: str, low: float, high: float) -> str:
        number = self.dialect.number
        return self.least([self.greatest([formula, number(low)]), number(high)])

    def _reduce(self, operands: list[str], join: Callable[[Sequence[str]], str]) -> str:
        while len(operands) > _MOST_OPERANDS:
            starts = range(0, len(operands), _MOST_OPERANDS)
            operands = [
                self.let(self._reduce(operands[at : at + _MOST_OPERANDS], join), "group") for at in starts
            ]
        return join(operands) if len(operands) > 1 else operands[0]

    def text(self, table: str, results: Mapping[str, str], absent: Iterable[str]) -> str:
        """The SELECT of a table's columns and some results. It fails if the table has those `absent`."""
        columns = {name: self.let(each, name) for name, each in results.items()}
        formulas, operands, needed = self._formulas, self._operands, self._in_order(columns.values())
        try:
            self._formulas, self._operands = dict(formulas), dict(operands)
            self._inline(needed, _MOST_REPEATED)
            return self._select(table, columns, [*results, *absent])
        except KbshellError:  # a longer text needs fewer columns and steps
            self._formulas, self._operands = formulas, operands
            self._inline(needed, 20 * _MOST_REPEATED)
            return self._select(table, columns, [*results, *absent])

    def _select(self, table: str, columns: Mapping[str, str], absent: list[str]) -> str:
        dialect, steps = self.dialect, list(self._steps(self._in_order(columns.values())))
        if len(steps) > dialect.most_steps:
            raise self._too_large(f"{len(steps):,} steps in a row", dialect.most_steps)
        parts = [] if dialect.lateral else [f"kb_0 AS ({dialect.opening(table)})"]
        for number, (carried, new) in enumerate(zip(self._carried(steps, columns.values()), steps), 1):
            items = [f"\n  {dialect.typed(self._formulas[name])} AS {name}" for name in new]
            if parts and carried:
                items.insert(0, f" {', '.join(carried)}")
            source = f"\n  FROM kb_{number - 1}" if parts else ""
            parts.append(f"kb_{number} AS (SELECT{','.join(items)}{source}{dialect.fence})")
        # A name that the table has too is ambiguous here, which stops the query.
        names = ", ".join(map(dialect.identifier, absent))
        twins = ", ".join(f"0 AS {dialect.identifier(name)}" for name in absent)
        unique = f"SELECT {names} FROM {table}, (SELECT {twins}) AS names_kept_by_kbshell WHERE 1 = 0"
        select = dialect.select(table, "WITH " + ",\n".join(parts), f"kb_{len(steps)}", columns)
        return f"{dialect.advice(len(steps))}{select}\nWHERE NOT EXISTS ({unique})\n"

    def _inline(self, names: list[str], most_repeated: int) -> None:
        """Write parts where they are used, as far as the formulas stay short and shallow."""
        uses, written = Counter(each for name in names for each in self._operands[name]), dict[str, str]()
        for name in names:
            formula = _COLUMN.sub(lambda found: written.get(found[1], found[0]), self._formulas[name])
            is_short = len(formula) <= _MOST_INLINE and len(formula) * (uses[name] - 1) <= most_repeated
            if name.endswith("_") and is_short and _nests_within(formula, self.dialect.most_nesting):
                written[name] = formula
            else:
                self._formulas[name], self._operands[name] = formula, _columns_in(formula)

    def _in_order(self, results: Iterable[str]) -> list[str]:
        """What the results need, depth first, which keeps few columns waiting to be used."""
        done: dict[str, None] = {}
        pending = [(name, False) for name in reversed([*results])]
        while pending:
            name, ready = pending.pop()
            if ready:
                done[name] = None
            elif name not in done:
                pending += [(name, True), *((each, False) for each in reversed(self._operands[name]))]
        return list(done)

    def _steps(self, names: list[str]) -> Iterator[list[str]]:
        """Each column as early as it can be, within a window that leaves room for those that wait."""
        window = self.dialect.most_columns // 4
        for start in range(0, len(names), window):
            depths: dict[str, int] = {}
            steps = defaultdict(list)
            for name in names[start : start + window]:
                depths[name] = 1 + max((depths.get(each, 0) for each in self._operands[name]), default=0)
                steps[depths[name]].append(name)
            yield from (steps[depth] for depth in sorted(steps))

    def _carried(self, steps: list[list[str]], results: Iterable[str]) -> Iterator[list[str]]:
        """What each step takes over. It lists them only to shed as many, so the lists stay linear too."""
        uses = Counter(
            [*results, *(each for step in steps for name in step for each in self._operands[name])]
        )
        held: list[str] = []
        most = self.dialect.most_columns
        for step in steps:
            uses.subtract(each for name in step for each in self._operands[name])
            needed = [name for name in held if uses[name]]
            if len(needed) + len(step) > most:
                raise self._too_large(f"{len(needed) + len(step):,} columns at once", most)
            shed = len(held) >= 2 * len(needed) or len(held) + len(step) > most
            yield (needed if self.dialect.lateral else [ROW, *needed]) if shed else ["*"]
            held = (needed if shed else held) + step

    def _too_large(self, need: str, limit: int) -> KbshellError:
        return KbshellError(
            f"This goal needs {need}, and the limit for {self.dialect.name} is {limit:,}. "
            "Use another dialect, or `predict`."
        )


def _columns_in(formula: str) -> list[str]:
    return [name for name in _COLUMN.findall(formula) if name]


def _nests_within(formula: str, most: int) -> bool:
    if formula.count("(") + formula.count("CASE") <= most:
        return True
    marks = filter(None, _NESTING.findall(formula))
    return max(accumulate(1 if mark in ("(", "CASE") else -1 for mark in marks), default=0) <= most
