"""Shows what a case came to: ranked beliefs with bars and ranges, and explanations as trees."""

from collections.abc import Iterator
from typing import NamedTuple

from kbshell.consultation.consultation import Consultation
from kbshell.consultation.outline import MARKS, Explanation
from kbshell.consultation.wording import answer_text, belief_text, place_text, rule_text
from kbshell.errors import counted
from kbshell.model import Kind, Symbol
from kbshell.shell.screen import Screen, Styled

BAR = 20
MOST_VALUES = 8
_STYLES = {"holds": "good", "for": "good", "fails": "bad", "against": "bad", "open": "warning"}


class Row(NamedTuple):
    label: str
    belief: float | None
    verdict: str
    chosen: bool
    span: str = ""


def ranked_goals(case: Consultation) -> list[Symbol]:
    """Attributes and numbers as the base lists them, then yes/no goals by falling belief."""
    return sorted(case.goals, key=lambda goal: -case.belief(goal.name) if goal.kind is Kind.YES_NO else -2)


def show_conclusions(screen: Screen, case: Consultation) -> None:
    referred = case.referred
    rows = [row for goal in ranked_goals(case) for row in _rows(case, goal, goal.name in referred)]
    width = max((len(row.label) for row in rows if row.belief is not None), default=0)
    for label, belief, verdict, chosen, span in rows:
        if belief is None:
            screen.say("  ", Styled(label, "heading" if chosen else "dim"), f"  {verdict}".rstrip())
            continue
        filled = round(belief * BAR)
        bar = Styled("█" * filled, "good" if chosen else ""), Styled("░" * (BAR - filled), "dim")
        name = Styled(label.ljust(width), "heading" if chosen else "")
        ending = [f"  {verdict}"] * bool(verdict) + [Styled(f"  {span}", "dim")] * bool(span)
        screen.say("  ", name, "  ", *bar, f" {belief_text(belief)}", *ending)
    if not rows:
        screen.say("The knowledge base concludes nothing yet.")
    show_conflicts(screen, case)


def _rows(case: Consultation, goal: Symbol, referred: bool) -> Iterator[Row]:
    name, decided = goal.name, case.decision(goal.name)
    doubt = "" if case.is_settled(name) else " so far"
    undecided = "refer to a person" if referred else "undecided"
    if goal.kind.numeric:
        yield Row(f"{name} = {answer_text(decided)}", None, doubt.strip(), True)
    elif goal.kind is Kind.YES_NO:
        verdict = (undecided if decided is None else answer_text(decided)) + doubt
        yield Row(name, case.belief(name), verdict, decided is True, _span(case, name, None))
    else:
        chosen = decided if isinstance(decided, list) else [decided]
        beliefs = case.beliefs_in(goal)
        values = sorted(beliefs, key=lambda value: (value not in chosen, -beliefs[value]))
        shown = values[: max(MOST_VALUES, len(chosen))]
        for value in shown:
            verdict = (
                ("leads" if doubt else "decided")
                if value in chosen
                else undecided
                if value == shown[0] and decided is None
                else ""
            )
            label, span = f"{name} = {value}", _span(case, name, value)
            yield Row(label, case.belief(name, value), verdict and verdict + doubt, value in chosen, span)
        if len(values) > len(shown):
            yield Row(f"and {counted(len(values) - len(shown), 'less likely value')}", None, "", False)


def _span(case: Consultation, name: str, value: object) -> str:
    low, high = map(belief_text, case.range(name, value)) if case.asking else ("", "")
    return "" if low == high else f"range {low}–{high}"


def show_conflicts(screen: Screen, case: Consultation) -> None:
    """Broken constraints, and the rules on either side of each contradiction."""
    for constraint in case.violations:
        text = constraint.message or rule_text(constraint)
        screen.say(
            Styled("Constraint broken: ", "bad"), text, Styled(f"  {place_text(constraint)}".rstrip(), "dim")
        )
    for name in case.contradictions:
        screen.say(Styled(f"Contradiction about {name}:", "bad"))
        rules = [
            line
            for line in case.how(name).lines
            if line.depth == 1 and line.effect in ("", "proves", "refutes")
        ]
        for line in rules:
            screen.say("  ", line.text, Styled(f"  {line.remark}".rstrip(), "dim"))


def show_explanation(screen: Screen, explanation: Explanation) -> None:
    for index, (branch, line) in enumerate(explanation.branches()):
        if index and not line.depth and explanation.lines[index - 1].depth:
            screen.say()
        mark = MARKS.get(line.status, "") + (line.effect and f"{line.effect}  ")
        screen.say(
            Styled(branch, "dim"),
            Styled(mark, _STYLES.get(line.status, "")),
            Styled(line.text, "heading" if line.status == "heading" else ""),
            Styled(line.remark and f"  {line.remark}", "dim"),
        )
