"""Rules that say nothing new: duplicates, and logical rules that a more general one covers."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from kbshell.engine.firing import identity
from kbshell.errors import Diagnostic
from kbshell.language import format_conclusion
from kbshell.logic.boxes import Index, boxes_of, contains, members
from kbshell.logic.normal import claim_of, effect_of
from kbshell.model import Conclusion, Consequent, Notes, Rule, Symbol
from kbshell.workbench.checks.survey import Survey, where


def redundancies(survey: Survey, dead: set[int]) -> Iterator[Diagnostic]:
    repeated: set[int] = set()
    first: dict[Hashable, Rule] = {}
    for rule in survey.written.rules:
        for conclusion in rule.conclusions:
            key = claim_of(rule, conclusion), effect_of(rule, conclusion)
            if (earlier := first.setdefault(key, rule)) is not rule and identity(rule) not in repeated:
                repeated.add(identity(rule))
                yield _duplicate(rule, conclusion, earlier)
    for symbol in survey.concluded:
        groups: dict[Consequent, list[Rule]] = defaultdict(list)
        for rule, conclusion in symbol.rules:
            logical = not isinstance(conclusion, Conclusion) or conclusion.weight is None
            if (
                logical
                and rule.premise is not None
                and identity(rule) not in repeated
                and id(rule) not in dead
            ):
                groups[conclusion].append(rule)
        for conclusion, rules in groups.items():
            yield from _subsumed(survey, symbol, conclusion, rules) if len(rules) > 1 else ()


def _duplicate(rule: Rule, conclusion: Consequent, earlier: Rule) -> Diagnostic:
    weighted = isinstance(conclusion, Conclusion) and conclusion.weight is not None
    message = f"This repeats {where(earlier, rule)}{', so its evidence counts twice' if weighted else ''}."
    hint = (
        "Delete it." if len(rule.conclusions) == 1 else f"Delete `{format_conclusion(conclusion)}` from it."
    )
    return rule.diagnose("duplicate-rule", message, hint=hint)


def _as_strong(general: Notes, special: Notes) -> bool:
    """Whether the general rule says as much, on partly true premises too."""
    alike = general.threshold == special.threshold and not general.context
    return alike and general.priority >= special.priority


def _subsumed(
    survey: Survey, symbol: Symbol, conclusion: Consequent, rules: list[Rule]
) -> Iterator[Diagnostic]:
    """Later rules are tried first, so that of two that cover each other the earlier stays."""
    boxes = [boxes_of(survey.premise(symbol, rule)) for rule in rules]
    owned = [(number, box) for number, own in enumerate(boxes) for box in own]
    index, standing, end = Index(survey.space, [box for _, box in owned]), (1 << len(owned)) - 1, len(owned)
    for rule, own in zip(reversed(rules), reversed(boxes)):
        end -= len(own)
        others = standing & ~((1 << len(own)) - 1 << end)
        for place in members(index.containing(own[0], others) if own else 0):
            number = owned[place][0]
            covered = all(any(contains(outer, box) for outer in boxes[number]) for box in own)
            if covered and _as_strong(rules[number].notes, rule.notes):
                standing = others
                other, claim = where(rules[number], rule), format_conclusion(conclusion)
                message = f"Whenever this holds, {other} concludes `{claim}` already."
                yield rule.diagnose("subsumed-rule", message, hint="Delete it, or narrow the other rule.")
                break
