"""Probable typos: an undeclared name or value that is used once, a slip away from another."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from kbshell.errors import Diagnostic
from kbshell.language import format_condition, format_name
from kbshell.model import (
    Ask,
    Assignment,
    Atom,
    Constraint,
    Kind,
    Let,
    Prior,
    Proposition,
    Rule,
    Statement,
    Symbol,
    Theory,
    Value,
    atoms,
    names_in,
    names_read,
    names_tested,
    placeholders,
)
from kbshell.model.vocabulary import tested_values

Word = tuple[str, Value | None]  # a name, or one of its values

# Numbers and single letters tell apart names that belong to a series: `x1`, `x2`, `stage_a`, `StageB`.
_SERIAL = re.compile(r"\d+|(?<![^\W\d_])[^\W\d_](?![^\W\d_])|(?<=[a-z])[A-Z](?![a-z])")


def typos(theory: Theory) -> Iterator[Diagnostic]:
    uses: Counter[Word] = Counter()
    first: dict[Word, Statement] = {}
    concluded: set[Word] = set()
    for statement in theory.without_facts:
        read, drawn = _words(statement)
        uses.update((*read, *drawn))
        concluded.update(drawn)
        first |= {word: statement for word in (*read, *drawn) if word not in first}
    vocabulary = theory.vocabulary
    declared = {name for name, symbol in vocabulary.items() if _is_declared(symbol)}
    groups: list[dict[str, Word]] = [{name: (name, None) for name in vocabulary}]
    groups += (
        {value: (name, value) for value in symbol.values if isinstance(value, str)}
        for name, symbol in vocabulary.items()
        if not symbol.domain and len(symbol.values) > 1
    )
    for words in groups:
        sure = {
            text for text, word in words.items() if uses[word] > 1 or (word[1] is None and text in declared)
        }
        for text, others in _neighbours([each for each in words if each not in sure], words):
            word = words[text]
            # Of two words that are used once each, the one that is tested is meant to be the one concluded.
            meant = [
                each
                for each in others
                if each in sure or (word not in concluded and words[each] in concluded)
            ]
            if meant and word in first:
                yield _finding(first[word], word, max(meant, key=lambda each: uses[words[each]]))


def bare_values(theory: Theory) -> Iterator[Diagnostic]:
    """`colour = red or green`, where `green` has become a yes/no question by accident."""
    vocabulary = theory.vocabulary
    suspects = {
        name
        for name, symbol in vocabulary.items()
        if symbol.is_input and symbol.kind is Kind.YES_NO and not _is_declared(symbol)
    }
    doubles = {name: suspects.intersection(symbol.values) for name, symbol in vocabulary.items()}
    for rule in theory.rules if suspects else ():
        names = names_tested(rule.premise)
        for owner in names:
            for word in names if doubles[owner] else ():
                if word in doubles[owner]:
                    message = f"`{word}` is a value of `{owner}`, but alone it is a yes/no question."
                    hint = f"Write `{format_condition(Proposition(owner, word))}`."
                    yield rule.diagnose("typo", message, owner, word, hint=hint)


def stray_columns(theory: Theory) -> Iterator[Diagnostic]:
    """A column such as `Last year`, which has become a question in a base that declares the others."""
    vocabulary = theory.vocabulary
    inputs = {name for name, symbol in vocabulary.items() if symbol.is_input and not symbol.is_today}
    strays = {name for name in inputs if not _is_declared(vocabulary[name])}
    for table in theory.tables if strays != inputs or vocabulary.attributes else ():
        for header in (each for row in table.rows[:1] for each in row.texts if each in strays):
            message = f"The column `{header}` is none of the base's names, so it becomes a new question."
            hint = f'Add `[ignore "{header}"]` or `[column NAME "{header}"]`, or declare it with `ask`.'
            yield table.diagnose("undeclared-column", message, table.outputs[0], hint=hint)


def _is_declared(symbol: Symbol) -> bool:
    return bool(symbol.ask or symbol.goal or symbol.domain or symbol.is_today)


def _words(statement: Statement) -> tuple[list[Word], list[Word]]:
    """The names and values that a statement reads, and those that it concludes."""
    match statement:
        case Rule(premise, conclusions):
            formulas = [each for each in conclusions if isinstance(each, Assignment)]
            targets = [each.target for each in conclusions if not isinstance(each, Assignment)]
            operands: list[Word] = [(name, None) for each in formulas for name in names_in(each.expression)]
            read = _of_atoms(atoms(premise) if premise else ())
            said = [
                (each.term, None)
                for text in statement.advice
                for each in placeholders(text)
                if isinstance(each.term, str)
            ]
            return [*read, *operands, *said], [*_of_atoms(targets), *((each.name, None) for each in formulas)]
        case Constraint(condition) | Prior(condition):
            return _of_atoms(atoms(condition)), []
        case Ask(when=when) if when:
            return _of_atoms(atoms(when)), []
        case Let(name, expression):
            return [(each, None) for each in names_in(expression)], [(name, None)]
    return [], []


def _of_atoms(tests: Iterable[Atom]) -> list[Word]:
    return [
        (name, value) for atom in tests for name in names_read(atom) for value in (None, *tested_values(atom))
    ]


def _neighbours(suspects: list[str], words: Collection[str]) -> Iterator[tuple[str, list[str]]]:
    """Two words are a slip apart if dropping at most a letter from each makes them the same."""
    by_remnant: dict[str, list[str]] = defaultdict(list)
    for word in words if suspects else ():
        for remnant in _remnants(word):
            by_remnant[remnant].append(word)
    for word in suspects:
        near = dict.fromkeys(each for remnant in _remnants(word) for each in by_remnant[remnant][:50])
        yield word, [each for each in near if _is_slip(word, each)]


def _remnants(word: str) -> list[str]:
    word = word.casefold()
    return [
        word,
        *(word[:at] + word[at + 1 :] for at in range(min(len(word), 100)) if not word[at].isdigit()),
    ]


def _is_slip(word: str, other: str) -> bool:
    if word.casefold() == other.casefold():
        return word != other and len(word) > 1
    if _SERIAL.sub("", word) == _SERIAL.sub("", other):
        return False
    # Short words are often one letter apart by chance: `cold` and `gold`, `wet` and `net`.
    swapped = sorted(word) == sorted(other) and len(word) > 2
    return swapped or max(len(word), len(other)) >= (4 if len(word) != len(other) else 5)


def _finding(statement: Statement, word: Word, meant: str) -> Diagnostic:
    name, value = word
    subject = format_name(name) if value is None else f"{format_name(name)} = {format_name(str(value))}"
    hint = f"Did you mean `{meant}`? In the shell: rename {subject} to {format_name(meant)}"
    words = (name,) if value is None else word
    return statement.diagnose(
        "typo", f"`{words[-1]}` is used only here, and is close to `{meant}`.", *words, hint=hint
    )
