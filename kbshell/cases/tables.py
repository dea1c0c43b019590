"""Tables into a case base. Importing this loads polars, which solving does without."""

import os

import numpy as np

from kbshell.cases.casebase import CaseBase
from kbshell.cases.frames import HISTORY
from kbshell.cases.knowledge import KINDS
from kbshell.consultation.wording import rule_text
from kbshell.data.casefile import CaseFile
from kbshell.data.columns import type_of
from kbshell.data.growing import GrowingColumn, cells_of
from kbshell.data.identifiers import is_identifier
from kbshell.data.matching import Matcher
from kbshell.data.options import AS_FOUND, ReadOptions, Source
from kbshell.data.reading import read_table
from kbshell.data.sheet import find_header, joined
from kbshell.data.sources import is_path, sheets
from kbshell.data.table import Numeric, Series, Table
from kbshell.errors import KbshellError, counted, listing, option
from kbshell.files import PathLike
from kbshell.language.parser import collector_paused
from kbshell.model import Domain, Kind, Subtype, Symbol
from kbshell.progress import Monitor, Warner

FEW_CLASSES = 10


def import_cases(
    data: Source,
    path: PathLike,
    target: str | None = None,
    *,
    origin: str | None = None,
    widen: bool = False,
    rules: PathLike | None = None,
    learn: bool | None = None,
    k: int | None = None,
    policy: str | None = None,
    text_model: PathLike | None = None,
    refusals: float | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
) -> CaseBase:
    """Add a table's rows to the base at `path`, which is made if need be. If it fails, nothing has changed.

    The solution is `target`, by default the last column. With `widen`, columns that the base lacks become
    attributes. The keywords from `rules` to `refusals` are those of `CaseBase.tune`.

    >>> with kbshell.import_cases("loans.csv", "loans.cases") as cases:
    ...     cases.solve({"income": "low", "account": "low"}).solution
    'refuse'
    """
    monitor, is_new = monitor or Warner(), not os.path.exists(os.path.expanduser(path))
    base = CaseBase(path, create=True)
    file = base.file
    try:
        known = _header(file)
        table = (
            _fitting(data, base, target, widen, options, monitor)
            if file.columns
            else _first(data, target, options, monitor)
        )
        *attributes, solution = table
        if unsolved := int(solution.missing.sum()):
            monitor.note(f"Skipped {counted(unsolved, 'row')} with no `{solution.name}`.")
        if unsolved == len(table):
            raise KbshellError(f"There is no case to import: no row has a `{solution.name}`.")
        rows = zip(*map(cells_of, table.take(~solution.missing)))
        header = [(column.name, type_of(column)) for column in table]
        with file.writing(), collector_paused():
            if _header(file) not in (known, header):
                raise KbshellError(f"Another program has just given {path} other columns.")
            old = {column.name for column in file.columns}
            if added := [(name, type_) for name, type_ in header if name not in old]:
                file.widen(added) if file.columns else file.lay_out(header)
                new = (each for each in attributes if each.name not in old)
                labels = [each.name for each in new if is_identifier(each, len(attributes) == 1)]
                file.set(labels=[*file.settings.get("labels", ()), *labels])
            before = len(file)
            file.add(
                rows, origin or (os.path.basename(data) if is_path(data) and data != "-" else "imported")
            )
            base.tune(
                rules,
                learn=learn,
                k=k,
                policy=policy,
                text_model=text_model,
                refusals=refusals,
                monitor=monitor,
            )
            _report(base, before, monitor)
            if monitor.interrupted:
                raise KeyboardInterrupt
    except BaseException:
        base.close()
        if is_new and file.path.exists() and not file.path.stat().st_size:
            file.path.unlink()
        raise
    return base


def _header(file: CaseFile) -> list[tuple[str, str]]:
    return [(column.name, column.type) for column in file.columns]


def _first(data: Source, target: str | None, options: ReadOptions, monitor: Monitor) -> Table:
    """A table that lays out a new base, with the solution last."""
    table = read_table(data, options, monitor).without(*HISTORY.values())
    if len(table.columns) < 2:
        raise KbshellError("A case takes a solution and at least one more column.")
    solution = [*table][-1] if target is None else table[find_header(target, table.columns) or target]
    is_typed = any(find_header(name, [solution.name]) for name in options.types)
    if isinstance(solution, Numeric) and (solution.is_date or (not is_typed and _holds_classes(solution))):
        solution = solution.as_nominal()
    # A column with nothing in it yet can take any value later as a category.
    attributes = (_or_categories(column, options) for column in table.without(solution.name))
    return Table([*attributes, solution])


def _or_categories(column: Series, options: ReadOptions) -> Series:
    is_open = isinstance(column, Numeric) and column.missing.all() and column.name not in options.types
    return column.as_nominal() if isinstance(column, Numeric) and is_open else column


def _holds_classes(solution: Numeric) -> bool:
    """A few small whole numbers that keep coming back are names, as 0 and 1 are."""
    numbers = solution.numbers[~solution.missing]
    distinct = np.unique(numbers)
    small = bool(np.isin(distinct, range(-1, FEW_CLASSES + 1)).all())
    return small and (len(distinct) <= 2 or len(numbers) >= 3 * len(distinct))


def _fitting(
    data: Source, base: CaseBase, target: str | None, widen: bool, options: ReadOptions, monitor: Monitor
) -> Table:
    """A table in the columns and spellings of a base. A column that it lacks is all gaps."""
    if target is not None and not find_header(target, [base.target]):
        raise KbshellError(f"The solution of {base.file.path} is `{base.target}`, not `{target}`.")
    symbols = [Symbol(each.name, KINDS[each.type], each.values) for each in base.file.columns]
    texts = base.reasoner.texts
    for symbol in symbols[:-1]:
        if symbol.name in texts:  # a new text is its own value, however like an old one
            symbol.values, symbol.domain = [], Domain(Kind.ONE_OF, subtype=Subtype.TEXT)
    sheet = joined(sheets(data, options, monitor))
    matcher = Matcher([], symbols[-1], {}, options, monitor, spare=symbols[:-1])
    inputs, solutions = matcher.match(sheet)
    strangers = matcher.unclaimed(sheet, [*(each.name for each in symbols), *HISTORY.values()])
    if strangers and not widen:
        known = listing(each.name for each in symbols)
        raise KbshellError(
            f"{base.file.path} has no attribute `{strangers[0]}`, only {known}. "
            f"Leave it out with {option('ignore')}, or take it in with {option('widen', True)}."
        )
    if absent := [each.name for each in symbols[:-1] if each.name not in inputs]:
        monitor.note(f"The new cases have gaps for {listing(absent)}.")
    found = Table([*inputs, *([solutions] if solutions else [])])
    *old, solution = (
        found[name] if name in found else GrowingColumn.of_gaps(name, type_, len(sheet)).series()
        for name, type_ in _header(base.file)
    )
    types = {sheet.header(name): type_ for name, type_ in options.types.items()}
    new = (_or_categories(matcher.typist.column(sheet, each, types.get(each)), options) for each in strangers)
    return Table([*old, *new, solution], len(sheet))


def _report(base: CaseBase, first: int, monitor: Monitor) -> None:
    reasoner = base.reasoner
    if unused := [name for name in base.file.settings["labels"] if not first and not reasoner.weights[name]]:
        monitor.note(f"Kept with no weight, since it only names the cases: {listing(unused)}.")
    if constraints := reasoner.knowledge.constraints:
        for constraint, broken in zip(constraints, reasoner.knowledge.checks.holding({}, slice(first, None))):
            if ids := base.file.ids(first + np.flatnonzero(broken)):
                what = constraint.message or rule_text(constraint)
                monitor.note(f"{counted(len(ids), 'case')} ({listing(ids, 5)}) against a constraint: {what}")
