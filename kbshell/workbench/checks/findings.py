"""`check`: every finding about a base, from its rules alone or with past cases."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from kbshell.base import KnowledgeBase, load
from kbshell.data.options import AS_FOUND, ReadOptions, Source
from kbshell.errors import Diagnostic, KbshellError, LanguageError, option
from kbshell.files import PathLike
from kbshell.language import link, parse_statements
from kbshell.language.parser import collector_paused
from kbshell.language.splitting import Excerpt
from kbshell.progress import Monitor, Warner
from kbshell.workbench.checks.conflicts import contradictions
from kbshell.workbench.checks.gaps import gaps
from kbshell.workbench.checks.reach import Reach
from kbshell.workbench.checks.redundancy import redundancies
from kbshell.workbench.checks.survey import Survey
from kbshell.workbench.checks.typos import bare_values, typos
from kbshell.workbench.checks.unused import unused
from kbshell.workbench.checks.witnesses import Witnesses
from kbshell.workbench.editing.finding import is_edited, line_span, source_of, written

_SKIP = re.compile(r"[#%]\s*check:\s*skip\s+([a-z, -]+)")


def check(
    base: KnowledgeBase | PathLike,
    data: Source = None,
    *,
    skip: Collection[str] = (),
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Any,
) -> list[Diagnostic]:
    """The findings, in the order of the text. The mistakes of a file that does not load are findings too.

    Findings with a code in `skip`, or in a comment `# check: skip CODE` on their line, are left out.
    Further keywords are those of ReadOptions.
    """
    if not isinstance(base, KnowledgeBase):
        try:
            base = load(base)
        except LanguageError as error:
            return list(error.diagnostics)
    base = _as_it_reads_now(base)
    with collector_paused():
        found = list(_from_rules(base))
    if data is not None:
        hopeless = {each.location[:2] for each in found if each.code == "never-holds" and each.location}
        shown = _from_data(base, data, replace(options, **reading), monitor or Warner())
        found += (each for each in shown if not each.location or each.location[:2] not in hopeless)
    kept = (each for each in dict.fromkeys(found) if each.code not in (*skip, *_skipped_at(each)))
    return sorted(kept, key=lambda each: each.location[:3] if each.location else ("",))


def _as_it_reads_now(base: KnowledgeBase) -> KnowledgeBase:
    """Findings quote their line, so an edited statement is read again from its new text, in its old place."""
    changes = {}
    for each in filter(is_edited, base.document.statements()):
        text = Excerpt(written(each), source_of(each).file, line_span(each)[0])
        changes[id(each)] = parse_statements(text)[0]
    return KnowledgeBase(link(base.theory.replaced(changes).statements)) if changes else base


def _skipped_at(finding: Diagnostic) -> list[str]:
    comment = finding.location and _SKIP.search(finding.location.text)
    return comment[1].replace(",", " ").split() if comment else []


def _from_rules(base: KnowledgeBase) -> Iterator[Diagnostic]:
    theory = base.theory
    survey = Survey(theory)
    reach = Reach(survey)
    yield from typos(theory)
    yield from bare_values(theory)
    yield from reach.findings()
    yield from unused(theory)
    yield from redundancies(survey, reach.dead)
    witnesses = Witnesses(survey)
    yield from contradictions(survey, witnesses)
    yield from gaps(survey, witnesses)
    if theory.is_relational:
        from kbshell.workbench.checks.relational import findings

        found = list(findings(theory))
        places = {each.location[:2] for each in found if each.location}
        yield from found
        yield from (each for each in _refusals(base) if not each.location or each.location[:2] not in places)


def _refusals(base: KnowledgeBase) -> list[Diagnostic]:
    """What stops a case from running. Rules with variables show some mistakes only when they meet facts."""
    try:
        case = base.run()
        for goal in case.goals:
            case.decision(goal.name)
    except LanguageError as error:
        return list(error.diagnostics)
    except KbshellError as error:
        rule = getattr(error, "rule", None)
        return [Diagnostic("refused", str(error), rule and rule.locate())]
    return []


def _from_data(
    base: KnowledgeBase, data: Source, options: ReadOptions, monitor: Monitor
) -> Iterator[Diagnostic]:
    from kbshell.data.sheet import joined
    from kbshell.data.sources import sheets
    from kbshell.data.table import Nominal, Table
    from kbshell.engine import Network
    from kbshell.workbench.checks.evidence import Weights, silent_rules
    from kbshell.workbench.impact import matched

    if base.theory.is_relational:
        raise KbshellError(f"A base with relations is checked without {option('data')}.")
    sheet, network = joined(sheets(data, options, monitor)), Network(base.theory)
    if not len(sheet):
        raise KbshellError(f"{sheet.name} has no rows.")
    read = {goal: matched(base, goal, sheet, options, monitor) for goal in base.goals}
    table = Table((column for inputs, _ in read.values() for column in inputs), len(sheet))
    yield from silent_rules(network, table, base.theory.rules)
    labels = {goal: column for goal, (_, column) in read.items() if isinstance(column, Nominal)}
    if labels:
        yield from Weights(network, table, labels).findings()
    else:
        monitor.note("The data have no column for a goal, so the weights are not judged.")
