"""Shows what a case came to: the result, beliefs with bars and ranges, and explanations as trees."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from kbshell.consultation.advice import label_of
from kbshell.consultation.bounds import bounds_text
from kbshell.consultation.consultation import Consultation
from kbshell.consultation.outline import MARKS, Explanation
from kbshell.consultation.summary import verdict
from kbshell.consultation.wording import answer_text, belief_text, place_text, rule_text
from kbshell.errors import listing
from kbshell.model import Kind, Symbol
from kbshell.scoring.reasons import reason_lists, reasons_for, reasons_heading
from kbshell.scoring.risk import risks
from kbshell.shell.screen import Screen, Styled, trailing

BAR = 20
MOST_VALUES = 8
MOST_RIVALS = 4  # of the values or goals that were weighed, in a result
MOST_REASONS = 4
MOST_LISTED = 5
_NO_GOALS = "The knowledge base concludes nothing yet."
_STYLES = {"holds": "good", "for": "good", "fails": "bad", "against": "bad", "open": "warning"}


class Row(NamedTuple):
    label: str
    belief: float | None
    remark: str
    chosen: bool
    span: str = ""


def show_result(screen: Screen, case: Consultation, before_proof: bool = False) -> None:
    """One screen for a clerk: the decisions, the advice, what is still needed, and a few reasons.

    Before a proof, the reasons are the inputs' shares, since the proof has the rest.
    """
    voice, summary = case.voice, case.summary(0 if before_proof else MOST_REASONS)
    goals = _ranked(case, [case.symbol(each.name) for each in summary.outcomes])
    doubtful = [goal for goal in goals if goal.kind is Kind.YES_NO and not case.is_exact(goal)]
    unlikely = [goal for goal in doubtful[MOST_RIVALS:] if case.decision(goal.name) is False]
    rows = [row for goal in goals if goal not in unlikely for row in _rows(case, goal, MOST_RIVALS)]
    _show_rows(screen, rows + _others(case, len(unlikely)))
    if not rows and not summary.advice:
        screen.say("  ", voice.gettext("Nothing applies.") if case.goals else _NO_GOALS)
    _show_risks(screen, case)
    show_conflicts(screen, case)
    _show_part(screen, voice.gettext("Advice"), [[text] for text in summary.advice])
    needed = [[each.text, trailing(each.name * (each.text != f"{each.name}?"))] for each in summary.needed]
    _show_part(screen, voice.gettext("Still needed"), _cut(case, needed))
    assumed = [[f"{each.question} {each.text}"] for each in summary.assumed]
    if before_proof:
        _show_part(screen, reasons_heading(case), [*_shares(case), *_cut(case, assumed)])
        return
    lists = reason_lists(case, summary.reasons)
    _show_part(screen, lists.heading, [*([text] for text in lists.reasons), *_cut(case, assumed)])
    _show_part(screen, lists.counted_heading, [[text] for text in lists.counted])


def _show_risks(screen: Screen, case: Consultation) -> None:
    """Where a hard rule has decided, what the weighted rules alone would believe."""
    for name, risk in risks(case).items():
        goal, voice = case.symbol(name), case.voice
        if risk != case.beliefs[name]:
            beliefs: dict[Any, float] = risk if isinstance(risk, dict) else {None: risk}
            value = max(beliefs, key=beliefs.__getitem__)
            claim = voice.name(goal) if value is None else voice.value(goal, value)
            belief = voice.number(round(beliefs[value], 3))
            words = voice.gettext("By the weighted rules alone: {claim} {belief}", claim=claim, belief=belief)
            screen.say("  ", Styled(words, "dim"))


def _shares(case: Consultation) -> Sequence[Sequence[object]]:
    """The reasons for the first goal, each with its share. Logical rules alone have no odds to share out."""
    goal = next(iter(case.goals), None)
    if goal is None or (goal.is_defined and not goal.kind.numeric and case.is_exact(goal)):
        return [[text] for text in reason_lists(case, []).reasons]
    return [[each.text, Styled(f"  {each.share:+,.4g}", "dim")] for each in reasons_for(case).reasons]


def _show_part(screen: Screen, title: str, lines: Sequence[Sequence[object]]) -> None:
    if lines:
        screen.say()
        screen.say(Styled(title, "heading"))
    for parts in lines:
        screen.paragraph(*parts, indent=2)


def _cut(case: Consultation, lines: Sequence[Sequence[object]]) -> list[Sequence[object]]:
    if len(lines) <= MOST_LISTED:
        return list(lines)
    more = case.voice.ngettext("and {count} more", "and {count} more", len(lines) - MOST_LISTED + 1)
    return [*lines[: MOST_LISTED - 1], [Styled(more, "dim")]]


def show_beliefs(screen: Screen, case: Consultation) -> None:
    """Where every goal stands."""
    _show_rows(screen, [row for goal in _ranked(case, case.goals) for row in _rows(case, goal, MOST_VALUES)])
    if not case.goals:
        screen.say(_NO_GOALS)
    show_conflicts(screen, case)
    if needed := case.needed:
        screen.say(Styled(f"  {case.voice.gettext('Still needed')}: {listing(needed)}", "dim"))


def _ranked(case: Consultation, goals: list[Symbol]) -> list[Symbol]:
    """As the base lists them, but with the yes/no goals that were weighed last, by falling belief."""
    return sorted(
        goals,
        key=lambda goal: (
            -case.belief(goal.name) if goal.kind is Kind.YES_NO and not case.is_exact(goal) else -2
        ),
    )


def _show_rows(screen: Screen, rows: list[Row]) -> None:
    width = max((len(row.label) for row in rows if row.belief is not None), default=0)
    for label, belief, remark, chosen, span in rows:
        ending = [f"  {remark}"] * bool(remark) + [Styled(f"  {span}", "dim")] * bool(span)
        if belief is None:
            screen.say("  ", Styled(label, "heading" if chosen else "dim"), *ending)
            continue
        filled = round(belief * BAR)
        bar = Styled("█" * filled, "good" if chosen else ""), Styled("░" * (BAR - filled), "dim")
        name = Styled(label.ljust(width), "heading" if chosen else "")
        screen.say("  ", name, "  ", *bar, f" {belief_text(belief)}", *ending)


def _rows(case: Consultation, goal: Symbol, most: int) -> list[Row]:
    voice, name, decided = case.voice, goal.name, case.decision(goal.name)
    doubt = "" if case.is_settled(name) or decided is None else voice.gettext("so far")
    if case.is_exact(goal):
        # Under its own name, a plain number is spelt as the base would spell it.
        plain = isinstance(decided, (int, float)) and goal.kind.numeric and not (goal.subtype or voice.locale)
        text = (
            answer_text(voice.rounded(goal, decided))
            if plain and label_of(case, goal) == name
            else verdict(case, goal)
        )
        return [Row(_labelled(case, goal, text), None, doubt, True, bounds_text(case, goal))]
    if goal.kind is Kind.YES_NO:
        remark = f"{verdict(case, goal)} {doubt}".strip()
        return [
            Row(label_of(case, goal), case.belief(name), remark, decided is True, _span(case, name, None))
        ]
    chosen, beliefs = decided if isinstance(decided, list) else [decided], case.beliefs_in(goal)
    values = sorted(beliefs, key=lambda value: (value not in chosen, -beliefs[value]))
    remarks = dict.fromkeys(chosen, voice.gettext("leads so far") if doubt else voice.gettext("decided"))
    remarks |= {values[0]: f"{verdict(case, goal)} {doubt}".strip()} if decided is None else {}
    rows = [
        Row(
            _labelled(case, goal, voice.value(goal, each)),
            beliefs[each],
            remarks.get(each, ""),
            each in chosen,
            _span(case, name, each),
        )
        for each in values[: max(most, len(chosen))]
    ]
    return rows + _others(case, len(values) - len(rows))


def _labelled(case: Consultation, goal: Symbol, text: str) -> str:
    label = label_of(case, goal)
    return (
        f"{label} = {text}" if label == goal.name else f"{label}{'' if label.endswith('?') else ':'} {text}"
    )


def _others(case: Consultation, count: int) -> list[Row]:
    text = case.voice.ngettext("and {count} that is less likely", "and {count} that are less likely", count)
    return [Row(text, None, "", False)] * bool(count)


def _span(case: Consultation, name: str, value: object) -> str:
    low, high = map(belief_text, case.range(name, value)) if case.asking else ("", "")
    return "" if low == high else case.voice.gettext("range {low}–{high}", low=low, high=high)


def show_conflicts(screen: Screen, case: Consultation) -> None:
    """Broken constraints, and the rules on either side of each contradiction."""
    for constraint in case.violations:
        text = constraint.message or rule_text(constraint)
        screen.say(
            Styled(case.voice.gettext("Constraint broken:"), "bad"),
            " ",
            case.voice.text(text),
            trailing(place_text(constraint)),
        )
    for name in case.contradictions:
        screen.say(Styled(case.voice.gettext("Contradiction about {name}:", name=name), "bad"))
        rules = [
            line
            for line in case.how(name).lines
            if line.depth == 1 and line.effect in ("", "proves", "refutes")
        ]
        for line in rules:
            screen.say("  ", line.text, trailing(line.remark))


def show_explanation(screen: Screen, explanation: Explanation) -> None:
    for index, (branch, line) in enumerate(explanation.branches()):
        if index and not line.depth and explanation.lines[index - 1].depth:
            screen.say()
        mark = MARKS.get(line.status, "") + (line.effect and f"{line.effect}  ")
        screen.say(
            Styled(branch, "dim"),
            Styled(mark, _STYLES.get(line.status, "")),
            Styled(line.text, "heading" if line.status == "heading" else ""),
            trailing(line.remark),
        )
