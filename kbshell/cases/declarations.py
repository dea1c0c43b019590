"""A case base's columns as questions and a goal, so that it is asked and translated as rules are."""

from kbshell.cases.casebase import CaseBase
from kbshell.consultation.compiled import CompiledBase
from kbshell.data.growing import GrowingColumn
from kbshell.model import Ask, Domain, Goal, Kind, Subtype, Theory

MOST_CHOICES = 50


def declarations_of(cases: CaseBase) -> CompiledBase:
    """A base with no rules."""
    with cases.file.reading():
        reasoner, (*attributes, target) = cases.reasoner, cases.file.columns
        sets = (name for name, each in reasoner.statements.items() if each.measure == "set")
        helps = dict.fromkeys(sets, "Any number of them, with commas between.")
        helps |= dict.fromkeys(reasoner.texts, "Describe it in your own words.")
        asks = [
            Ask(each.name, _domain(each, each.name in helps), help=helps.get(each.name))
            for each in attributes
        ]
        return CompiledBase(Theory((*asks, Goal(target.name, _domain(target, False)))), cases.file.path)


def _domain(column: GrowingColumn, is_free: bool) -> Domain:
    if column.numeric:
        return Domain(Kind.DATE if column.type == "date" else Kind.NUMBER)
    if is_free or not 0 < len(column.values) <= MOST_CHOICES:
        return Domain(Kind.ONE_OF, subtype=Subtype.TEXT)
    return Domain(Kind.ONE_OF, tuple(column.values))
