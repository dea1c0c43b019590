"""Keeps a revision to what the base promises: its `increasing` and `decreasing` statements."""

from kbshell.base import KnowledgeBase
from kbshell.learning.learner import AnyExamples
from kbshell.learning.revision.evidence import changes_between
from kbshell.learning.revision.review import RevisionMethod
from kbshell.model import TRUE, Monotone, Rule, Theory, atoms, names_read
from kbshell.progress import Monitor
from kbshell.workbench.checks.guarantees import reversals
from kbshell.workbench.checks.survey import TheorySurvey
from kbshell.workbench.checks.witnesses import Witnesses


def keeping_promises(method: RevisionMethod) -> RevisionMethod:
    """The method, whose changes to monotone inputs are taken back if they turn an effect round."""

    def careful(theory: Theory, examples: AnyExamples, monitor: Monitor, warm: bool = False) -> list[Theory]:
        found = method(theory, examples, monitor, warm)
        if not theory.all(Monotone) or found[-1] == theory or _reversals(found[-1]) <= _reversals(theory):
            return found
        restored = _with_old_monotone_rules(theory, found[-1])
        if _reversals(restored) > _reversals(theory):
            monitor.note("The best revision would break an `increasing` or `decreasing`, so none was made.")
            restored = theory
        return [*found[:-1], restored]

    return careful


def _reversals(theory: Theory) -> int:
    survey = TheorySurvey(KnowledgeBase(theory))
    return len([*reversals(survey, Witnesses(survey))])


def _with_old_monotone_rules(old: Theory, new: Theory) -> Theory:
    promised = {each.name for each in old.all(Monotone)}

    def reads_one(rule: object) -> bool:
        tests = atoms(rule.premise or TRUE) if isinstance(rule, Rule) else ()
        return any(name in promised for atom in tests for name in names_read(atom))

    changes = [
        each for each in changes_between(old, new).changes if reads_one(each.old) or reads_one(each.new)
    ]
    removed = [each.old for each in changes if each.old and not each.new]
    return new.replaced(
        {each.new.id: [each.old] if each.old else [] for each in changes if each.new}
    ).extended(removed)
