"""Prints statements and theories. What was read from a file and not edited comes out byte for byte."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import fields

from kbshell.language.spelling import Speller, format_name, format_text, format_value
from kbshell.language.tables.spelling import format_table, written_out
from kbshell.model import (
    TRUE,
    And,
    Answer,
    Ask,
    Assignment,
    Column,
    Comment,
    Comparison,
    Conclusion,
    Condition,
    Consequent,
    Constraint,
    Currency,
    Define,
    Directive,
    Domain,
    Exclude,
    Expectation,
    Fact,
    Factors,
    Goal,
    Include,
    Label,
    Let,
    Monotone,
    Notes,
    Policy,
    Prior,
    Profile,
    Proposition,
    Provenance,
    Relation,
    Rule,
    Section,
    Similarity,
    Statement,
    TableRelation,
    Test,
    Theory,
    Title,
    UseCalculus,
    Value,
    atoms,
    conjuncts,
)
from kbshell.model.rewriting import variables_of
from kbshell.model.source import Source
from kbshell.model.tables import DecisionTable, row_of

WIDTH = 110
_OPERATORS = {"min": "= at most", "max": "= at least"}
# In a statement too long for one line, each of these begins its own.
# A formula up to its next `+ (if …)` outside quotes, where a long sum of such terms can be broken.
_SUMMAND = re.compile(r""" ?((?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?! \+ \(if ).)+)""")
_CLAUSES = ("then ", "else ", "given ", "expect ")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
_PLAIN = Speller()
_PROLOG = Speller(prolog=True, capitals=False)


def format_theory(theory: Theory) -> str:
    """A theory as one self-contained .kb file, with its includes and decision tables written out."""
    own = (each for each in theory.statements if not isinstance(each, Include))
    return format_statements([written_out(each) if isinstance(each, DecisionTable) else each for each in own])


def format_statements(statements: Sequence[Statement]) -> str:
    """Statements as the text of a file. An edited one is printed afresh, between its own comments."""
    newline = newline_of(statements)
    parts: list[str] = []
    printed: set[Source] = set()
    previous: Statement | None = None
    for statement in statements:
        source = statement.source
        if source is None or row_of(statement) or source.file.prolog or source in printed:
            text = gap_between(previous, statement) + format_statement(statement) + "\n"
            text, follows = text.replace("\n", newline), False
        else:
            printed.add(source)
            text = _in_place(statement, source, newline)
            before = previous.source if previous else None
            follows = before is not None and before.file is source.file and before.trail == source.lead
            if before and not follows and _lost_break(before, source):
                text = newline + text
        if parts and not follows and not parts[-1].endswith(("\n", "\r")):
            parts.append(newline)
        parts.append(text.removeprefix("\ufeff") if parts else text)
        previous = statement
    return "".join(parts)


def newline_of(statements: Iterable[Statement]) -> str:
    """The line end of the file that statements came from."""
    first = next((statement.source for statement in statements if statement.source), None)
    return "\r\n" if first and "\r\n" in first.file.text[:4096] else "\n"


def _lost_break(before: Source, source: Source) -> bool:
    """Whether a blank line went with the statements that once stood between two others."""
    text = source.file.text
    gone = before.file is source.file and _BLANK_LINE.search(text, max(before.trail - 1, 0), source.lead)
    return bool(gone) and "\n" not in text[source.lead : source.start]


def _in_place(statement: Statement, source: Source, newline: str) -> str:
    text = source.file.text
    if statement is source.parsed or statement == source.parsed:
        return text[source.lead : source.trail]
    body = "\n".join([*source.comments, format_statement(statement)]).replace("\n", newline)
    return text[source.lead : source.start] + body + text[source.end : source.trail]


def gap_between(previous: Statement | None, statement: Statement) -> str:
    """A blank line sets off each run of one kind of statement, with the comment above it."""
    return "" if previous is None or isinstance(previous, (Comment, type(statement))) else "\n"


def format_tidily(statements: Sequence[Statement]) -> str:
    """The statements of one file in the standard style, with their comments and paragraph breaks."""
    lines: list[str] = []
    for statement in statements:
        source = statement.source
        assert source is not None
        text = source.file.text
        if lines and "\n" in text[source.lead : source.start].replace("\r", "\n"):
            lines.append("")
        remark = text[source.end : source.trail].strip()
        # Comments inside a statement speak of its parts, so its layout stays.
        body = (source.text if source.comments else format_statement(statement)) + (remark and f"  {remark}")
        lines += [line.rstrip() for line in re.split(r"\r\n?|\n", body)]
    newline = newline_of(statements)
    return "".join(line + newline for line in lines)


def format_statement(statement: Statement, width: int | None = WIDTH) -> str:
    """One statement in the standard style, broken over lines where it is wider than `width`."""
    if isinstance(statement, Comment):
        return statement.text
    if isinstance(statement, DecisionTable):
        return format_table(statement)
    first, *phrases = _phrases(statement)
    if width is None or len(" ".join(each for each in (first, *phrases) if each[0] != "[")) < width:
        return " ".join((first, *phrases)) + "."
    lines = [first]
    for phrase in phrases:
        if phrase.startswith(_CLAUSES) or (len(lines[-1]) + len(phrase) + 2 > width and phrase[0] != "["):
            lines.append(f"    {phrase}")
        else:
            lines[-1] += f" {phrase}"
    return "\n".join(lines) + "."


def format_conclusion(conclusion: Consequent, speller: Speller = _PLAIN) -> str:
    if isinstance(conclusion, Assignment):
        subject = _PLAIN.subject(conclusion.name, conclusion.arguments)
        operator = _OPERATORS.get(conclusion.operator, conclusion.operator)
        return f"{subject} {operator} {speller.term(conclusion.expression)}"
    text = ("not " if conclusion.negated else "") + speller.atom(conclusion.target)
    weight = conclusion.weight
    if isinstance(weight, Factors):
        return f"{text} (ls {format_value(weight.ls)}, ln {format_value(weight.ln)})"
    return text if weight is None else f"{text} ({format_value(weight)})"


def _phrases(statement: Statement) -> list[str]:
    """The parts of a statement, between which a line may break."""
    match statement:
        case Rule():
            return _clause(statement) if _fits_prolog(statement) else _rule(statement)
        case Fact(relation):
            return [_PROLOG.call(relation.name, relation.arguments)]
        case Directive(term):
            return [f":- {_PROLOG.term(term, 1199)}"]
        case Ask(name, domain, question, arguments):
            subject = f"ask {_PLAIN.subject(name, arguments)}"
            phrases = _declaration(subject, None if domain == Domain() else domain, question)
            return phrases + _bracketed(_ask_notes(statement))
        case Goal(name, typed, description, policy, arguments):
            phrases = _declaration(f"goal {_PLAIN.subject(name, arguments)}", typed, description)
            better = [] if statement.better is None else [f"better {format_value(statement.better)}"]
            return phrases + _bracketed(_policy(policy) + better)
        case Define(name, domain, description, arguments):
            subject = f"define {_PLAIN.subject(name, arguments)}"
            return _declaration(subject, None if domain == Domain() else domain, description)
        case Let(name, expression, arguments):
            branches = _speller(statement).branches(expression)
            first, *rest = (part for each in branches for part in _SUMMAND.findall(each))
            return [f"let {_PLAIN.subject(name, arguments)} = {first}", *rest]
        case Constraint(condition, message):
            return [*_premise("never", condition, _PLAIN), *_optional_text(message)]
        case Test(title, given, expected):
            givens = _listed("given ", map(format_conclusion, given))
            return [f"test {format_text(title)}:", *givens, *_listed("expect ", map(_expectation, expected))]
    return _setting(statement)


def _setting(statement: Statement) -> list[str]:
    match statement:
        case Prior(target, probability):
            return [f"prior {_PLAIN.atom(target)} {format_value(probability)}"]
        case Column(name, header, pairs):
            mapped = _listed("", (f"{format_value(ours)} = {format_value(theirs)}" for ours, theirs in pairs))
            return [f"column {format_name(name)} = {format_text(header)}{':' if pairs else ''}", *mapped]
        case Similarity(name, measure, weight):
            how = "" if measure is None else f": {_PLAIN.term(measure)}"
            notes = [] if weight is None else [f"weight {format_value(weight)}"]
            return [f"similarity {format_name(name)}{how}", *_bracketed(notes)]
        case TableRelation(name, path, columns, sheet):
            chosen = f"({', '.join(map(format_name, columns))})" if columns else ""
            within = f" [sheet {format_text(sheet)}]" if sheet else ""
            return [f"relation {format_name(name)}{chosen} from {format_text(path)}{within}"]
        case Include(path):
            return [f"include {format_text(path)}"]
        case UseCalculus(name):
            return [f"calculus {name}"]
    return _remark(statement)


def _remark(statement: Statement) -> list[str]:
    """The statements that speak to people and to learners, and change no result."""
    match statement:
        case Title(text):
            return [f"title {format_text(text)}"]
        case Currency(code):
            return [f"currency {code}"]
        case Section(name, title, together):
            notes = _bracketed(["together"] * together)
            return [f"section {format_name(name)}", *_optional_text(title), *notes]
        case Label(name, text, value):
            which = "" if value is None else f" = {format_value(value)}"
            return [f"label {format_name(name)}{which}", format_text(text)]
        case Exclude(names, reason):
            return [*_listed("exclude ", map(format_name, names)), *_optional_text(reason)]
        case Monotone(name, increasing, target):
            return [
                f"{'in' if increasing else 'de'}creasing {format_name(name)} toward {_PLAIN.atom(target)}"
            ]
        case Provenance(data):
            return [f"learned {format_text(data)}", *_bracketed(_recorded(statement))]
        case Profile(name):
            return [f"profile {format_name(name)}", *_bracketed(_recorded(statement))]
    raise TypeError(f"not a statement: {statement!r}")


def _recorded(statement: Provenance | Profile) -> list[str]:
    """A note for each of its optional fields that is set."""
    notes = []
    for field in fields(statement)[len(fields(Statement)) + 1 :]:
        if (value := getattr(statement, key := field.name)) == field.default:
            continue
        words = [format_text(value)] if isinstance(value, str) else map(format_value, _tupled(value))
        notes.append(f"{key} {('..' if key == 'range' else ' ').join(words)}")
    return notes


def _tupled(value: Value | tuple[Value, ...]) -> tuple[Value, ...]:
    return value if isinstance(value, tuple) else (value,)


def _fits_prolog(rule: Rule) -> bool:
    """Whether a rule that was spelt with `:-` can still be."""
    head = rule.conclusions[0] if rule.conclusions else None
    if not rule.prolog or rule.premise is None or not isinstance(head, Conclusion):
        return False
    return rule == Rule(rule.premise, (Conclusion(head.target),)) and all(
        atom.value is None if isinstance(atom, Proposition) else isinstance(atom, (Relation, Comparison))
        for atom in (head.target, *atoms(rule.premise))
    )


def _clause(rule: Rule) -> list[str]:
    head = format_conclusion(rule.conclusions[0], _PROLOG)
    if rule.premise is None or rule.premise == TRUE:
        return [head]
    within = And if isinstance(rule.premise, And) else None
    return [f"{head} :-", *_listed("", (_PROLOG.condition(goal, within) for goal in conjuncts(rule.premise)))]


def _rule(rule: Rule) -> list[str]:
    targets = [each.target for each in rule.conclusions if isinstance(each, Conclusion)]
    relational = any(isinstance(atom, Relation) for atom in (*targets, *atoms(rule.premise or TRUE)))
    relational |= any(isinstance(each, Assignment) and bool(each.arguments) for each in rule.conclusions)
    speller = _speller(rule) if not relational else Speller(capitals=False)
    conclusions = [format_conclusion(conclusion, speller) for conclusion in rule.conclusions]
    conclusions += [f"say {format_text(text)}" for text in rule.advice]
    if rule.premise is None:
        phrases = _listed("otherwise ", conclusions)
    elif rule.premise == TRUE:
        weighted = any(each.weight is not None for each in rule.conclusions)
        summed = any(isinstance(each, Assignment) and each.operator != "=" for each in rule.conclusions)
        phrases = _listed("always " if weighted or summed or relational or rule.advice else "", conclusions)
    else:
        phrases = _premise("if", rule.premise, speller) + _listed("then ", conclusions)
    if rule.label is not None:
        phrases[0] = f"{format_name(rule.label)}: {phrases[0]}"
    return phrases + _bracketed(_notes(rule.notes))


def _speller(statement: Statement) -> Speller:
    """Beside variables, a capitalised name needs quotes."""
    return Speller(capitals=not variables_of(statement))


def _premise(opening: str, condition: Condition, speller: Speller) -> list[str]:
    if not isinstance(condition, And) or not condition.operands:
        return [f"{opening} {speller.condition(condition)}"]
    first, *rest = (speller.condition(operand, And) for operand in condition.operands)
    return [f"{opening} {first}", *(f"and {operand}" for operand in rest)]


def _declaration(subject: str, domain: Domain | None, text: str | None) -> list[str]:
    if domain is None:
        return [subject, *_optional_text(text)]
    opening = f"{subject}: {(domain.subtype or domain.kind).value}"
    if domain.bounds:
        opening += " in " + "..".join(map(format_value, domain.bounds))
    return [*(_listed(f"{opening} ", map(format_value, domain.values)) or [opening]), *_optional_text(text)]


def _expectation(expectation: Expectation) -> str:
    claim, bounds = expectation
    return _PLAIN.condition(claim) + (f" ({'..'.join(map(format_value, bounds))})" if bounds else "")


def _notes(notes: Notes) -> list[str]:
    given = {
        "from" if key == "since" else key: value
        for key, value in notes._asdict().items()
        if value != Notes._field_defaults[key]
    }
    return [
        key if value is True else f"{key} {format_text(value) if key == 'source' else format_value(value)}"
        for key, value in given.items()
    ]


def _ask_notes(ask: Ask) -> list[str]:
    notes = [
        ask.section is not None and f"section {format_name(ask.section)}",
        ask.when is not None and f"when {_speller(ask).condition(ask.when)}",
        ask.default is not None and f"default {_answer(ask.default)}",
        ask.required and "required",
        ask.open and "open",
        ask.reason is not None and f"reason {format_text(ask.reason)}",
        ask.help is not None and f"help {format_text(ask.help)}",
    ]
    return [note for note in notes if note]


def _answer(answer: Answer) -> str:
    if isinstance(answer, tuple):
        return "{" + ", ".join(map(format_value, answer)) + "}"
    return ("yes" if answer else "no") if isinstance(answer, bool) else format_value(answer)


def _policy(policy: Policy) -> list[str]:
    notes = [f"cost {format_value(value)} {format_value(cost)}" for value, cost in policy.costs]
    if policy.cutoff is not None:
        subject = "" if policy.value is None else f"{format_value(policy.value)} "
        notes.append(f"cutoff {subject}{format_value(policy.cutoff)}")
    if policy.refer:
        notes.append("refer " + "..".join(map(format_value, policy.refer)))
    return notes


def _listed(opening: str, items: Iterable[str]) -> list[str]:
    """Items with commas between them, and `opening` before the first."""
    phrases = [f"{item}," for item in items]
    if phrases:
        phrases[0] = opening + phrases[0]
        phrases[-1] = phrases[-1][:-1]
    return phrases


def _bracketed(notes: list[str]) -> list[str]:
    return [f"[{', '.join(notes)}]"] if notes else []


def _optional_text(text: str | None) -> list[str]:
    return [] if text is None else [format_text(text)]
