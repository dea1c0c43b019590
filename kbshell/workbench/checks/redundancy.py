"""Rules that say nothing new: duplicates, and logical rules that a more general one covers."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from kbshell.engine import identity
from kbshell.errors import Diagnostic
from kbshell.language import format_conclusion
from kbshell.logic.boxes import Index, boxes_of, contains, members, neighbourhoods
from kbshell.logic.normal import claim_of, effect_of
from kbshell.model import Assignment, Consequent, Notes, Rule, Symbol
from kbshell.workbench.checks.survey import TheorySurvey, where


def redundancies(survey: TheorySurvey, dead: set[int]) -> Iterator[Diagnostic]:
    repeated: set[Hashable] = set()
    first: dict[Hashable, Rule] = {}
    for rule in (each for each in survey.written.rules if each.source not in survey.tabled):
        for conclusion in rule.conclusions:
            key = claim_of(rule, conclusion), effect_of(rule, conclusion)
            if (earlier := first.setdefault(key, rule)) is not rule and identity(rule) not in repeated:
                repeated.add(identity(rule))
                yield _duplicate(rule, conclusion, earlier)
    for symbol in (each for each in survey.concluded if each.operator != "+=" and not each.auxiliary):
        groups: dict[Consequent, list[Rule]] = defaultdict(list)
        for rule, conclusion in symbol.rules:
            if (
                conclusion.weight is None
                and rule.premise is not None
                and identity(rule) not in repeated
                and rule.id not in dead
                and rule.source not in survey.tabled
            ):
                groups[conclusion].append(rule)
        for conclusion, rules in groups.items():
            yield from _subsumed(survey, symbol, conclusion, rules) if len(rules) > 1 else ()


def _duplicate(rule: Rule, conclusion: Consequent, earlier: Rule) -> Diagnostic:
    weighted = conclusion.weight is not None
    is_added = isinstance(conclusion, Assignment) and conclusion.operator == "+="
    effect = f", so its {'evidence' if weighted else 'amount'} counts twice" * (weighted or is_added)
    message = f"This repeats {where(earlier, rule)}{effect}."
    hint = (
        "Delete it." if len(rule.conclusions) == 1 else f"Delete `{format_conclusion(conclusion)}` from it."
    )
    return rule.diagnose("duplicate-rule", message, hint=hint)


def _as_strong(general: Notes, special: Notes) -> bool:
    """Whether the general rule says as much, on partly true premises too."""
    alike = general.threshold == special.threshold and not general.context
    return alike and general.priority >= special.priority


def _subsumed(
    survey: TheorySurvey, symbol: Symbol, conclusion: Consequent, rules: list[Rule]
) -> Iterator[Diagnostic]:
    """Later rules are tried first, so that of two that cover each other the earlier stays."""
    boxes = [boxes_of(survey.definitions.premise(symbol, rule)) for rule in rules]
    owned = [(number, box) for number, own in enumerate(boxes) for box in own]
    gone: set[int] = set()
    for group in neighbourhoods([box for _, box in owned]):
        index, standing = Index([owned[each][1] for each in group]), (1 << len(group)) - 1
        for place in reversed(range(len(group))):
            number, box = owned[group[place]]
            wider = index.containing(box, standing) if box is boxes[number][0] and number not in gone else 0
            for other in (owned[group[each]][0] for each in members(wider)):
                covered = all(any(contains(outer, each) for outer in boxes[other]) for each in boxes[number])
                is_rival = other != number and other not in gone
                if is_rival and covered and _as_strong(rules[other].notes, rules[number].notes):
                    gone.add(number)
                    standing &= ~(1 << place)
                    yield _covered(rules[number], conclusion, rules[other])
                    break


def _covered(rule: Rule, conclusion: Consequent, general: Rule) -> Diagnostic:
    message = (
        f"Whenever this holds, {where(general, rule)} concludes `{format_conclusion(conclusion)}` already."
    )
    return rule.diagnose("subsumed-rule", message, hint="Delete it, or narrow the other rule.")
