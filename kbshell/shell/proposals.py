"""Shows what past cases propose, by themselves or beside a consultation."""

import shutil
import sys
import textwrap
from collections.abc import Container
from typing import Any

from kbshell.cases.auditing import Audit
from kbshell.cases.casebase import CaseBase, Neighbour, Proposal, Retained
from kbshell.cases.precedents import precedents
from kbshell.consultation.consultation import Consultation
from kbshell.consultation.wording import answer_text, belief_text, estimate
from kbshell.data.casefile import Case
from kbshell.errors import counted, listing
from kbshell.shell.screen import Screen, Styled

MOST_FINDINGS = 20  # of a kind
SHOWN_TEXTS = 3
_LONGEST = 28


def cell(value: Any) -> str:
    text = "" if value is None else answer_text(value)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"


def headline(target: str, proposal: Proposal) -> list[object]:
    if proposal.solution is None:
        return [Styled(f"{target} is undecided", "heading"), "  the vote is even"]
    sureness = (
        f"  belief {belief_text(proposal.belief)}"
        if proposal.belief is not None
        else f" ± {estimate(proposal.spread)}"
    )
    # Where the cases agree, the solution is theirs and no estimate.
    text = answer_text(proposal.solution) if proposal.spread == 0 else estimate(proposal.solution)
    return [Styled(f"{target} = {text}", "heading"), sureness]


def show_proposal(screen: Screen, target: str, proposal: Proposal, brief: bool = False) -> None:
    """`brief` leaves out the tables of votes and parts, where the cases have texts to show instead."""
    for note in proposal.notes:
        screen.note(note)
    if proposal.nothing_similar:
        screen.say(Styled("Nothing similar.", "heading"), " No past case is near enough to go by.")
        _show_texts(screen, [each for each in proposal.neighbours if any(each.words.values())])
        return
    if not proposal.neighbours:
        screen.say("There is no case to go by.")
        return
    screen.say(*headline(target, proposal))
    _show_violations(screen, proposal)
    has_texts = any(each.words for each in proposal.neighbours)
    if not (brief and has_texts):
        screen.say()
        show_neighbours(screen, target, proposal, 5 if brief else None)
    if not brief and (len(proposal.weights) > 1 or not has_texts):
        screen.say()
        _show_parts(screen, proposal)
    first, *others = proposal.neighbours
    _show_texts(screen, [first, *(each for each in others if each.vote >= 0.01 or any(each.words.values()))])


def _show_texts(screen: Screen, neighbours: list[Neighbour]) -> None:
    """What the nearest cases say, with the words that matched."""
    for each in [each for each in neighbours if each.words][:SHOWN_TEXTS]:
        screen.say()
        heading = f"case {each.case.id}: {answer_text(each.case.solution)}"
        screen.say(Styled(heading, "heading"), Styled(f"  similarity {each.similarity:.2f}", "dim"))
        for name, words in each.words.items():
            screen.say("  ", textwrap.shorten(str(each.case.values[name]), 300, placeholder=" …"))
            if words:
                screen.say(Styled("  matched: ", "dim"), Styled(listing(words), "accent"))


def _show_parts(screen: Screen, proposal: Proposal) -> None:
    """The query beside as many of the cases as there is room for, the weightiest attribute first."""
    weights = dict(sorted(proposal.weights.items(), key=lambda entry: -entry[1]))
    columns = [
        ["attribute", *weights, "similarity"],
        ["query", *(cell(proposal.query[name]) for name in weights), ""],
        ["weight", *(f"{share:.2f}" for share in (*weights.values(), 1))],
    ]
    room = shutil.get_terminal_size((110, 0)).columns
    for place, each in enumerate(proposal.neighbours):
        values = [f"case {each.case.id}", *(cell(each.case.values[name]) for name in weights), ""]
        parts = ["part", *(f"{part:.2f}" for part in (*map(each.parts.get, weights), each.similarity))]
        if place and sum(max(map(len, column)) + 3 for column in (*columns, values, parts)) > room + 3:
            break
        columns += values, parts
    headers, *rows = zip(*columns)
    screen.table(headers, rows, "llr" + "lr" * len(proposal.neighbours))


def show_neighbours(screen: Screen, target: str, proposal: Proposal, most: int | None = None) -> None:
    adapted = any(each.adapted != each.case.solution for each in proposal.neighbours)
    rows = [
        [
            each.case.id,
            f"{each.similarity:.3f}",
            cell(each.case.solution),
            *[estimate(each.adapted)] * adapted,
            f"{each.vote:.0%}",
            Styled(f"{each.case.origin}, {each.case.time[:10]}", "dim"),
        ]
        for each in proposal.neighbours[:most]
    ]
    side = "l" if proposal.spread is None else "r"
    screen.table(
        ["case", "similarity", target, *["adapted"] * adapted, "vote", "from"],
        rows,
        f"rr{side * (1 + adapted)}r",
    )


def _show_violations(screen: Screen, proposal: Proposal) -> None:
    for violation in proposal.violations:
        screen.say(Styled("Constraint broken: ", "bad"), violation)


def show_retained(screen: Screen, retained: Retained, noted: Container[str] = ()) -> None:
    for note in retained.notes:
        if note not in noted:
            screen.warn(note)
    if retained.id is None:
        screen.note("Not kept: the base solves this case already.")
    else:
        screen.note(f"Kept as case {retained.id}.")
    if retained.dropped:
        screen.note(f"Dropped for a poor record: {listing(f'case {each}' for each in retained.dropped)}.")


def show_cases(screen: Screen, names: list[str], cases: list[Case]) -> None:
    """A table or, where a terminal has no room for one, a paragraph for each case."""
    headers = ["case", *names, "from"]
    rows = [
        [str(case.id), *map(cell, [*case.values.values(), case.solution]), _history(case)] for case in cases
    ]
    room = shutil.get_terminal_size().columns
    if not sys.stdout.isatty() or sum(max(map(len, each)) + 3 for each in zip(headers, *rows)) <= room + 3:
        screen.table(headers, ([*row[:-1], Styled(row[-1], "dim")] for row in rows), "r")
        return
    for case in cases:
        heading = f"case {case.id}: {names[-1]} = {answer_text(case.solution)}"
        screen.say(Styled(heading, "heading"), "  ", Styled(_history(case), "dim"))
        line: list[object] = []
        used = 0
        for name, value in case.values.items():
            if value is not None:
                width = len(f"   {name} {answer_text(value)}")
                if line and used + width > room:
                    screen.say(*line)
                    line, used = [], 0
                line, used = [*line, Styled(f"   {name} ", "dim"), answer_text(value)], used + width
        screen.say(*line)


def _history(case: Case) -> str:
    history = [case.origin, case.time[:10]]
    history += [f"proposed {estimate(case.proposed)}"] * (case.proposed not in (None, case.solution))
    history += [f"edited {case.edited[:10]}"] if case.edited else []
    return ", ".join(history)


def show_precedents(screen: Screen, consultation: Consultation, cases: CaseBase) -> None:
    goal, proposal, verdict, decision = precedents(consultation, cases)
    screen.say()
    if proposal is None or proposal.nothing_similar or not proposal.neighbours:
        screen.say(Styled("Past cases: none can be compared with these answers.", "dim"))
        return
    screen.say(Styled("Past cases: ", "heading"), *headline(cases.target, proposal))
    for note in proposal.notes:
        screen.say(Styled(note, "dim"))
    _show_violations(screen, proposal)
    show_neighbours(screen, cases.target, proposal, most=5)
    remarks = {
        "agree": Styled("They agree with the rules.", "good"),
        "disagree": Styled(
            f"They disagree with the rules, which decide {goal} = {answer_text(decision)}.", "warning"
        ),
        "split": Styled("They are evenly split, and neither bear out nor dispute the rules.", "dim"),
        "fallback": Styled(
            f"The rules decide nothing, so the cases do: {goal} = {estimate(decision)}.", "accent"
        ),
    }
    if verdict in remarks:
        screen.say(remarks[verdict])


def with_precedents(result: dict[str, Any], consultation: Consultation, cases: CaseBase) -> dict[str, Any]:
    """A consultation's JSON with the key `cases`, and their decision where it is the fall-back."""
    found = precedents(consultation, cases)
    fallback = {found.goal: found.decision} if found.verdict == "fallback" else {}
    return result | {"decisions": result["decisions"] | fallback, "cases": found.to_data()}


def show_audit(screen: Screen, target: str, audit: Audit) -> None:
    if audit.checked:
        scores = audit.accuracy, audit.mean_absolute_error, audit.unadapted
        form = (
            "accuracy {:.1%}".format
            if audit.accuracy is not None
            else lambda error: f"mean error {estimate(error)}"
        )
        score, *plain = (form(each) for each in scores if each is not None)
        unadapted = "".join(f" ({each} without adaptation)" for each in plain)
        screen.say(f"{counted(audit.checked, 'case')}, each solved from the others: {score}{unadapted}.")
    findings = {
        "Duplicates": [f"cases {listing(group)}" for group in audit.duplicates],
        f"Alike in all but {target}": [f"cases {listing(group)}" for group in audit.conflicts],
        "At odds with their neighbours": [
            f"case {id_} has {cell(own)}, and they propose {estimate(theirs)}"
            for id_, own, theirs in audit.noisy
        ],
    }
    for title, lines in findings.items():
        screen.say(Styled(f"{title}: ", "heading"), f"{len(lines):,}" if lines else "none")
        for line in lines[:MOST_FINDINGS]:
            screen.say("  ", line)
        if len(lines) > MOST_FINDINGS:
            screen.say(Styled("  … --json lists them all.", "dim"))
