"""The text of the Prolog program: each predicate's declarations, facts and clauses together."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from importlib.resources import files
from itertools import count

from kbshell.engine.relations import Database
from kbshell.engine.relations.consulting import is_prolog, without_redefined
from kbshell.engine.relations.facts import declared, mentioned
from kbshell.engine.relations.literals import Head, Predicate, arguments_of
from kbshell.engine.relations.program import Program
from kbshell.engine.relations.translation import IDENTITIES, alternatives, terms_of
from kbshell.errors import KbshellError, listing
from kbshell.exchange.prolog.bodies import Bodies
from kbshell.exchange.prolog.clauses import KNOWN, Clauses
from kbshell.exchange.prolog.terms import call, term
from kbshell.language.printer import WIDTH
from kbshell.model import TRUE, Compound, Conclusion, Kind, Rule, Term, Theory, Variable, leaves
from kbshell.model.terms import subterms
from kbshell.progress import Monitor

# ISO's built-ins that have a word for a name, which a program must announce that it redefines.
_PROTECTED = re.compile(
    r"abolish|acyclic_term|arg|assert[az]|at_end_of_stream|atom(ic|_chars|_codes|_concat|_length)?|bagof|call(able)?"
    r"|catch|char_co(de|nversion)|clause|close|compare|compound|copy_term|current_\w+|discontiguous|dynamic|fail"
    r"|false|findall|float|flush_output|functor|(get|peek|put)_(byte|char|code)|ground|halt|initialization|integer"
    r"|keysort|length|multifile|nl|nonvar|number(_chars|_codes|vars)?|once|op|open|phrase|read(_term)?|repeat"
    r"|retract(all)?|set_\w+|setof|sort|stream_property|sub_atom|throw|true|var|write(q|_canonical|_term)?"
)
_UNSAID = "weights, degrees, entities or the calendar"
_TOKEN = re.compile(r"'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\"|#\w+|\w+")

Row = tuple[Term, ...]


def to_prolog(theory: Theory, monitor: Monitor) -> str:
    """The facts and the logical rules. The monitor hears of what rests on weights, which is left out."""
    database = Database(without_redefined(theory), prolog=is_prolog(theory))
    terms, theory = database.terms, database.program.theory
    clauses = Clauses(database.program)
    horn = Theory(tuple(clauses.rules))
    stores = {predicate: store for predicate, store in database.program.stated.items() if store.size}
    facts: dict[Predicate, list[Row]] = {
        predicate: list(zip(*map(terms.decode_all, store.between()[0])))
        for predicate, store in stores.items()
    }
    left_out = listing((f"`{name}`" for name in clauses.left_out), 30)
    if not clauses.rules and not facts:
        reason = f" These rest on {_UNSAID}: {left_out}." if left_out else ""
        raise KbshellError(f"The knowledge base has no Horn clauses.{reason}")
    _check_names(clauses, theory, facts)
    program = Program(horn, terms, stores)
    rules = _rules(horn, Bodies(program, *_numbers(horn, facts, clauses)))
    read = [*clauses.inputs, *map(clauses.predicate, clauses.names), *mentioned(horn)]
    absent = [each for each in (*read, *declared(theory, "dynamic")) if not _is_given(each, program, clauses)]
    blocks = [":- encoding(utf8).\n"]
    if left_out:
        monitor.note(f"These rest on {_UNSAID}, and are left out: {left_out}.")
        blocks.append(f"% Left out, as they rest on {_UNSAID}: {', '.join(map(term, clauses.left_out))}.\n")
    # A table would not follow an input that is asserted later, so with inputs only recursions get one.
    tabled = [
        group for group in program.strata.groups if not clauses.inputs or program.strata.is_recursive(group)
    ]
    tables = {predicate for group in tabled for predicate in group if predicate in rules}
    for predicate in dict.fromkeys([*absent, *facts, *rules]):
        lines = [f"{call(predicate.name, row)}." for row in facts.get(predicate, ())]
        lines += rules.get(predicate, [])
        opening = _declarations(predicate, "table" if predicate in tables else "" if lines else "dynamic")
        blocks.append("".join(f"{line}\n" for line in (*opening, *lines)))
    if any(
        re.search(r"\bkb_(arithmetic|aggregate|known)\(", line) for lines in rules.values() for line in lines
    ):
        blocks.append(files(__package__).joinpath("helpers.txt").read_text())
    return "\n".join(blocks)


def _is_given(predicate: Predicate, program: Program, clauses: Clauses) -> bool:
    """Whether Prolog or the helpers define it."""
    is_builtin = program.is_builtin(predicate) and predicate not in clauses.inputs
    return is_builtin or predicate.name in (*IDENTITIES, KNOWN)


def _check_names(clauses: Clauses, theory: Theory, facts: dict[Predicate, list[Row]]) -> None:
    relations = {*facts, *mentioned(theory)}
    for symbol in theory.vocabulary.values():
        if symbol.kind.valued and clauses.predicate(symbol) in relations:
            raise KbshellError(
                f"`{symbol.name}` is both a name and a relation, which are one in Prolog. Rename one."
            )


def _declarations(predicate: Predicate, kind: str) -> Iterator[str]:
    name, arity = predicate
    if _PROTECTED.fullmatch(name):
        yield f":- redefine_system_predicate({call(name, (Variable('_'),) * arity)})."
    if kind:
        yield f":- {kind} {term(name, 0)}/{arity}."


def _numbers(horn: Theory, facts: dict[Predicate, list[Row]], clauses: Clauses) -> tuple[bool, bool]:
    """Whether no column mixes numbers with other terms and nothing is a date, and whether all are whole."""
    columns = [{*map(type, column)} for rows in facts.values() for column in zip(*rows)]
    written = [
        part for rule in horn.rules for each in (rule.premise or TRUE, _head(rule)) for part in terms_of(each)
    ]
    inside = [
        part for rows in facts.values() for row in rows for part in row if not isinstance(part, (str, int))
    ]
    kinds = {type(leaf) for part in (*written, *inside) for leaf in leaves(part)}
    asked = {clauses.vocabulary[each.name].kind for each in clauses.inputs}
    mixed = any(column & {int, float} and column - {int, float} for column in columns)
    numeric = not mixed and date not in kinds and Kind.DATE not in asked
    inner = (each for part in written for each in subterms(part))
    divides = any(isinstance(each, Compound) and each.functor in ("/", "**") for each in inner)
    return numeric, float not in kinds and Kind.NUMBER not in asked and not divides


def _head(rule: Rule) -> Head:
    [conclusion] = rule.conclusions
    assert isinstance(conclusion, Conclusion)
    return conclusion.target


def _rules(horn: Theory, bodies: Bodies) -> dict[Predicate, list[str]]:
    lines = defaultdict(list)
    for rule in horn.rules:
        head = _head(rule)
        for conditions in alternatives(bodies.program.translator.named(rule.premise or TRUE)):
            parts = _with_names([call(head.name, arguments_of(head)), *bodies.of(head, conditions)])
            between = " " if sum(len(part) + 2 for part in parts) < WIDTH else "\n    "
            body = f" :-{between}" + f",{between}".join(parts[1:]) if parts[1:] else ""
            lines[Predicate.of(head)].append(f"{parts[0]}{body}.")
    return lines


def _with_names(goals: list[str]) -> list[str]:
    """A variable that occurs once is `_`, and one that was made up gets a short name."""
    uses = Counter(token for goal in goals for token in _TOKEN.findall(goal))
    spare = (name for number in count(1) if (name := f"V{number}") not in uses)
    names = {
        token: "_" if uses[token] == 1 else next(spare) if token.startswith(("#", "_")) else token
        for token in uses
        if token != "_" and (token[0] in "#_" or token[0].isupper())
    }
    return [_TOKEN.sub(lambda token: names.get(token[0], token[0]), goal) for goal in goals]
