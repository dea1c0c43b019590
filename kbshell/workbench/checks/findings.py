"""`check`: every finding about a base, from its rules alone or with past cases."""

import re
from collections.abc import Collection, Iterator
from functools import cache

from kbshell.consultation.batches import networks_for
from kbshell.consultation.compiled import CompiledBase
from kbshell.consultation.consultation import Consultation
from kbshell.consultation.source import Base
from kbshell.data.options import AS_FOUND, ReadOptions, Source
from kbshell.errors import Diagnostic, KbshellError, LanguageError
from kbshell.language import link, parse_statements
from kbshell.language.parser import collector_paused
from kbshell.language.splitting import Excerpt
from kbshell.model import Symbol
from kbshell.model.tables import DecisionTable, row_of
from kbshell.progress import Monitor, Warner
from kbshell.workbench.checks.abstraction import OPAQUE
from kbshell.workbench.checks.conflicts import contradictions
from kbshell.workbench.checks.gaps import gaps
from kbshell.workbench.checks.guarantees import excluded_names, outdated_score, reversals
from kbshell.workbench.checks.reach import Reach
from kbshell.workbench.checks.redundancy import redundancies
from kbshell.workbench.checks.survey import TheorySurvey
from kbshell.workbench.checks.tables import TableCheck, is_checked
from kbshell.workbench.checks.typos import bare_values, stray_columns, typos
from kbshell.workbench.checks.unused import unused
from kbshell.workbench.checks.witnesses import Witnesses
from kbshell.workbench.editing.finding import is_edited, line_span, source_of, written

_MOST_GROUND_RULES = 2000
_SKIP = re.compile(r"[#%]\s*check:\s*skip\s+([a-z, -]+)")


def findings(
    base: Base,
    data: Source = None,
    skip: Collection[str] = (),
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
) -> list[Diagnostic]:
    """The findings in the order of the text, less those with a code in `skip` or in `# check: skip`."""
    base = _as_it_reads_now(base)
    with collector_paused():
        found = list(_from_rules(base))
    if data is not None:
        hopeless = {each.location[:2] for each in found if each.code == "never-holds" and each.location}
        shown = _from_data(base, data, options, monitor or Warner())
        found += (each for each in shown if not each.location or each.location[:2] not in hopeless)
    kept = (each for each in dict.fromkeys(found) if each.code not in (*skip, *_skipped_at(each)))
    return sorted(kept, key=lambda each: each.location[:3] if each.location else ("",))


def _as_it_reads_now(base: Base) -> Base:
    """Findings quote their line, so an edited statement is read again from its new text, in its old place."""
    changes = {}
    for each in base.theory.statements:
        if each.source and not row_of(each) and is_edited(each):
            text = Excerpt(written(each), source_of(each).file, line_span(each)[0])
            changes[each.id] = parse_statements(text)[0]
    return CompiledBase(link(base.theory.replaced(changes).statements), base.path) if changes else base


def _skipped_at(finding: Diagnostic) -> list[str]:
    comment = finding.location and _SKIP.search(finding.location.text)
    return comment[1].replace(",", " ").split() if comment else []


def _from_rules(base: Base) -> Iterator[Diagnostic]:
    theory, survey = base.theory, TheorySurvey(base)
    yield from typos(theory)
    yield from bare_values(theory)
    yield from stray_columns(theory)
    yield from unused(theory)
    yield from excluded_names(theory)
    yield from outdated_score(theory)
    reported = set()
    for finding in _from_logic(survey):
        plain = survey.abstraction.plain if survey.abstraction else str
        if OPAQUE not in finding.message:
            reported.add(_place(finding))
            yield finding._replace(message=plain(finding.message), hint=plain(finding.hint))
    if theory.is_relational:
        from kbshell.workbench.checks import relational

        found = list(relational.findings(theory))
        places = {each.location[:2] for each in found if each.location}
        yield from found
        refusals = _refusals(base)
        yield from (each for each in refusals if not each.location or each.location[:2] not in places)
        if not (found or refusals):
            yield from (each for each in _from_facts(base) if _place(each) not in reported)


def _place(finding: Diagnostic) -> tuple[object, ...]:
    return finding.code, finding.location and finding.location[:2]


def _from_facts(base: Base) -> Iterator[Diagnostic]:
    """Gaps and overlaps between the facts that rules look up, such as the bands of a tax."""
    grounding = Consultation(base).relations.world.grounding
    ground = grounding.theory
    is_final = not grounding.database.program.sources  # no answer brings further tuples
    if is_final and len(ground.rules) <= _MOST_GROUND_RULES:
        survey = TheorySurvey(CompiledBase(ground, base.path))
        survey.concluded = [each for each in survey.concluded if _is_looked_up(each)]
        witnesses = Witnesses(survey)
        yield from contradictions(survey, witnesses)
        yield from gaps(survey, witnesses)


def _is_looked_up(symbol: Symbol) -> bool:
    instances = (each for rule, _ in symbol.rules for each in getattr(rule, "instances", ()))
    return not symbol.auxiliary and any(each.values for each in instances)


def _from_logic(survey: TheorySurvey) -> Iterator[Diagnostic]:
    reach, witnesses = Reach(survey), Witnesses(survey)
    tables = [table for table in survey.written.tables if is_checked(survey, table)]
    survey.tabled = {row for table in tables for row in table.rows}
    yield from reach.findings()
    yield from redundancies(survey, reach.dead)
    yield from contradictions(survey, witnesses)
    yield from gaps(survey, witnesses)
    yield from reversals(survey, witnesses)
    for table in tables:
        yield from _unless_skipped(table, TableCheck(survey, witnesses, table).findings())


def _unless_skipped(table: DecisionTable, found: Iterator[Diagnostic]) -> Iterator[Diagnostic]:
    """A sheet has no place for a comment, so that on a table's first line speaks for all its rows."""
    skipped = _skipped_at(table.diagnose("", ""))
    return (each for each in found if each.code not in skipped)


def _refusals(base: Base) -> list[Diagnostic]:
    """What stops a case from running. Rules with variables show some mistakes only when they meet facts."""
    try:
        Consultation.closed(base, {}).state()
        Consultation(base).next_question()
    except LanguageError as error:
        return list(error.diagnostics)
    except KbshellError as error:
        rule = getattr(error, "rule", None)
        return [Diagnostic("refused", str(error), rule and rule.locate())]
    return []


class _NotingOnce(Monitor):
    """The data are read for each goal, and the same is noted each time."""

    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self.note = cache(monitor.note)  # type: ignore[method-assign]


def _from_data(base: Base, data: Source, options: ReadOptions, monitor: Monitor) -> Iterator[Diagnostic]:
    from kbshell.data.sheet import joined
    from kbshell.data.sources import sheets
    from kbshell.data.table import Nominal, Table
    from kbshell.workbench.checks.evidence import WeightCheck, silent_rules
    from kbshell.workbench.impact import matched

    sheet, monitor = joined(sheets(data, options, monitor)), _NotingOnce(monitor)
    if not len(sheet):
        raise KbshellError(f"{sheet.name} has no rows.")
    read = {goal: matched(base, goal, sheet, options, monitor) for goal in base.theory.goals}
    table = Table((column for inputs, _ in read.values() for column in inputs), len(sheet))
    groups = networks_for(base, table)
    yield from silent_rules(groups, base.theory.rules)
    labels = {goal: column for goal, (_, column) in read.items() if isinstance(column, Nominal)}
    if labels and len(groups) == 1:
        [(_, own, network)] = groups
        yield from WeightCheck(network, own, labels).findings()
    elif labels:
        monitor.note("The rows differ in their entities, so the weights are not judged.")
    elif not any(column is not None for _, column in read.values()):
        monitor.note("The data have no column for a goal, so the weights are not judged.")
