"""The names of a knowledge base: what each holds, as declared or as its use shows."""

from collections.abc import Hashable, Iterable, Iterator
from datetime import date
from functools import cached_property
from itertools import chain

from kbshell.model.conditions import TRUE, atoms, expressions
from kbshell.model.nodes import (
    Among,
    Atom,
    Attribute,
    Comparison,
    Compound,
    Conditional,
    Fuzzy,
    Proposition,
    Relation,
    Term,
    Unknown,
    Value,
    Variable,
)
from kbshell.model.statements import (
    TODAY,
    Ask,
    Assignment,
    Auxiliary,
    Consequent,
    Constraint,
    Declaration,
    Define,
    Goal,
    Kind,
    Label,
    Let,
    Prior,
    Profile,
    Rule,
    Statement,
    Subtype,
)
from kbshell.model.symbols import Link, Symbol
from kbshell.model.templates import placeholders
from kbshell.model.terms import CALENDAR, SHIFTS, is_aggregate, numbers_in, operands, subterms, tests_in

# The operators and functions whose result is money if an operand is.
_KEEP_MONEY = frozenset({"+", "-", "*", "min", "max", "abs", "floor", "ceiling", "sum"})
_TRUTHS: dict[Value | None, Value] = {"yes": "true", "no": "false"}

Use = tuple[str, Hashable]  # a name, with one of its values or any other hint of its type


class Vocabulary(dict[str, Symbol]):
    """Symbols by name, in order of first mention. The names that take arguments are in `attributes`."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        self.attributes: dict[tuple[str, int], Symbol] = {}  # by name and number of arguments
        self.mentions: list[list[Use]] = []  # for each statement, in the order of its text
        self.tested: dict[Atom, list[Use]] = {}  # every distinct atom that a premise tests
        self._concluded: dict[Atom, list[Use]] = {}
        self._values: dict[str, dict[Value, None]] = {}
        self._yes_no: set[str] = set()
        self._formulas: dict[tuple[Symbol | None, tuple[Term, ...]], list[Use]] = {}
        self._labels: list[Label] = []
        self._profiles: list[Profile] = []
        for statement in statements:
            self.mentions.append([])
            self._read(statement)
        self._infer_kinds()
        self._infer_dates()
        self._infer_money()
        for label in self._labels:
            for symbol in self.called(label.name):
                spelt = _TRUTHS.get(label.value, label.value) if symbol.kind is Kind.YES_NO else label.value
                symbol.labels[spelt] = label.wording
        for profile in self._profiles:
            if profile.name in self:
                self[profile.name].profile = profile

    @cached_property
    def uses(self) -> dict[Use, None]:
        """All that the kinds and values of the names follow from, in order of first mention."""
        return dict.fromkeys(chain.from_iterable(self.mentions))

    def keep_unchanged(self, earlier: "Vocabulary") -> None:
        """Take over the symbols that an edit has left alone, so that what was made from them can be kept."""
        self.update({name: was for name, was in earlier.items() if name in self and self[name].is_same(was)})

    @property
    def expressions(self) -> list[Term]:
        """The distinct expressions that are compared or assigned, but for plain numbers."""
        return list(dict.fromkeys(term for _, terms in self._formulas for term in terms))

    @property
    def symbols(self) -> list[Symbol]:
        """The plain names, and then those that take arguments."""
        return [*self.values(), *self.attributes.values()]

    def called(self, name: str) -> list[Symbol]:
        """The symbols of a name, with any number of arguments."""
        plain = [self[name]] if name in self else []
        return plain + [each for each in self.attributes.values() if each.name == name]

    def symbol_of(self, term: Term) -> Symbol | None:
        """The symbol that a name or an entity's attribute stands for."""
        if isinstance(term, Attribute):
            return self.attributes.get((term.functor, len(term.arguments)))
        return self.get(term) if isinstance(term, str) else None

    def _mention(self, name: str, arguments: tuple[Term, ...] | None = None, how: Hashable = ()) -> Symbol:
        if arguments:
            return self.attributes.setdefault((name, len(arguments)), Symbol(name))
        self.mentions[-1].append((name, how))
        return self.get(name) or self.setdefault(name, Symbol(name))

    def _read(self, statement: Statement) -> None:
        match statement:
            case Rule() if not statement.notes.disabled:
                self._read_rule(statement)
            case Constraint(condition):
                self._read_tests(atoms(condition))
            case Ask() | Goal() | Define():
                self._declare(statement)
            case Let(name, expression, arguments):
                symbol = self._mention(name, arguments)
                self._read_formula(symbol, expression)
                symbol.let = statement
            case Prior(Proposition() as target, probability):
                self._read_atom(target)
                self[target.name].declared_priors[target.value] = probability
            case Label():
                self._labels.append(statement)
            case Profile():
                self._profiles.append(statement)

    def _declare(self, declaration: Declaration) -> None:
        symbol = self._mention(declaration.name, declaration.arguments)
        symbol.domain = declaration.domain or symbol.domain
        if isinstance(declaration, Ask):
            symbol.ask = declaration
            self._read_tests(atoms(declaration.when or TRUE))
            return
        symbol.description = declaration.description or symbol.description
        symbol.auxiliary |= isinstance(declaration, Auxiliary)
        if isinstance(declaration, Goal):
            symbol.goal = declaration

    def _read_rule(self, rule: Rule) -> None:
        self._read_tests(atoms(rule.notes.dated(rule.premise or TRUE)))
        for conclusion in rule.conclusions:
            if symbol := self._read_conclusion(conclusion):
                symbol.rules.append(Link(rule, conclusion))
        for text in rule.advice:
            if any(each.term == TODAY for each in placeholders(text)):
                self._read_formula(None, TODAY)

    def _read_conclusion(self, conclusion: Consequent) -> Symbol | None:
        if isinstance(conclusion, Assignment):
            symbol = self._mention(conclusion.name, conclusion.arguments)
            self._read_formula(symbol, conclusion.expression)
            return symbol
        match conclusion.target:
            case Proposition(name) as target:
                self._read_atoms([target], self._concluded)
                return self[name]
            case Relation("=", (Attribute(name, arguments), _)):
                return self._mention(name, arguments)
        return None

    def _read_tests(self, tests: list[Atom]) -> None:
        self._read_atoms(tests, self.tested)

    def _read_atoms(self, found: list[Atom], known: dict[Atom, list[Use]]) -> None:
        mentions = self.mentions[-1]
        for atom in found:
            if (uses := known.get(atom)) is None:
                uses, start = known.setdefault(atom, []), len(mentions)
                self._read_atom(atom)
                uses += mentions[start:]
            else:
                mentions += uses

    def _read_atom(self, atom: Atom) -> None:
        if isinstance(atom, (Proposition, Among)):
            values = tested_values(atom)
            for value in values or (None,):
                self._mention(atom.name, how=value)
            if values:
                self._values.setdefault(atom.name, {}).update(dict.fromkeys(values))
            else:
                self._yes_no.add(atom.name)
        elif name := _name_of_any_kind(atom):
            self._mention(name, how=Unknown)
            self._values.setdefault(name, {})
        elif isinstance(atom, Fuzzy) and atom.dated:
            self._read_formula(
                None, atom.expression, *(each for each in atom.written if isinstance(each, date))
            )
        elif not isinstance(atom, (Relation, Unknown)):
            self._read_formula(None, *expressions(atom))

    def _read_formula(self, result: Symbol | None, *terms: Term) -> None:
        terms = tuple(term for term in terms if not isinstance(term, (int, float)))  # these tell no kind
        mentions = self.mentions[-1]
        if (uses := self._formulas.get((result, terms))) is not None:
            mentions += uses
            return
        uses, start = self._formulas.setdefault((result, terms), []), len(mentions)
        how = result and result.name, terms
        if result and result is self.get(result.name):
            self._mention(result.name, how=how)
        for term in terms:
            for name in numbers_in(term):
                self._mention(name, how=how)
            self._read_tests(tests_in(term))
        uses += mentions[start:]

    def _infer_kinds(self) -> None:
        for name, values in self._values.items():
            symbol = self[name]
            if not values and name in self._yes_no:
                continue
            symbol.values = list(values)
            symbol.kind = Kind.ONE_OF if symbol.is_input else Kind.ANY_OF
            if values and all(isinstance(value, date) for value in values):
                symbol.kind = Kind.DATE
        for result, terms in self._formulas:
            for each in (result, *(self[name] for term in terms for name in numbers_in(term))):
                if each and each.kind is not Kind.DATE:
                    each.kind = Kind.NUMBER
        for symbol in self.values():
            _settle(symbol)
        for symbol in self.attributes.values():
            self._infer_attribute(symbol)
            _settle(symbol)

    def _infer_attribute(self, symbol: Symbol) -> None:
        """`then band(C) = high` gives an attribute a value, and `then rate(C) = 5` makes it a number."""
        given = [
            each.target.arguments[1]
            for _, each in symbol.rules
            if not isinstance(each, Assignment) and isinstance(each.target, Relation)
        ]
        if not given:
            return
        named = (self.symbol_of(each) for each in given)
        if all(isinstance(each, date) for each in given):
            symbol.kind = Kind.DATE
        elif any(isinstance(each, (int, float)) for each in given) or any(
            each and (each.domain or each).kind.numeric for each in named
        ):
            symbol.kind = Kind.NUMBER
        elif not symbol.kind.numeric:
            symbol.kind = Kind.ONE_OF
            symbol.values = list(dict.fromkeys(each for each in given if isinstance(each, str)))

    def _infer_dates(self) -> None:
        today = self.get(TODAY)
        if today and today.is_input and _is_bare(today):
            today.kind = Kind.DATE
        dates = [self.symbol_of(each) for term in self.expressions for each in _dates_taken(term)]
        while found := [each for each in filter(None, (*dates, *self._more_dates())) if _is_bare(each)]:
            for symbol in found:
                symbol.kind = Kind.DATE

    def _more_dates(self) -> Iterator[Symbol | None]:
        """The names that are compared with a date, or given one."""
        for result, terms in self._formulas:
            if any(map(self.is_date, terms)):
                yield result
                yield from map(self.symbol_of, terms)
            match result, terms:
                # A difference that is set against a number of days.
                case None, (Compound("-", (left, right)),) if self.is_date(left):
                    yield self.symbol_of(right)

    def _infer_money(self) -> None:
        if not any(each.subtype is Subtype.MONEY for each in self.symbols):
            return
        open_ = [(each, terms) for each, terms in self._formulas if each and _is_bare(each)]
        while found := [each for each, terms in open_ if not each.subtype and any(map(self.is_money, terms))]:
            for symbol in found:
                symbol.subtype = Subtype.MONEY

    def is_date(self, term: Term) -> bool:
        """Whether an expression gives a date. A date plus days does, and a date less another does not."""
        match term:
            case str() | Attribute():
                symbol = self.symbol_of(term)
                return symbol is not None and (
                    symbol.kind is Kind.DATE or any(isinstance(each, date) for each in symbol.values)
                )
            case Compound("-", (left, right)):
                return self.is_date(left) and not self.is_date(right) and not self.is_untyped(right)
            case Compound("min" | "max", (measured, _)) if is_aggregate(term):
                return self.is_date(measured)
            case Compound("+" | "min" | "max") | Conditional():
                return any(map(self.is_date, operands(term)))
            case Compound(functor):
                return functor in SHIFTS
        return isinstance(term, date)

    def is_untyped(self, term: Term) -> bool:
        """Whether only the facts can tell if an expression gives a number or a date."""
        match term:
            case Attribute():
                return self.symbol_of(term) is None
            case Compound("min" | "max", (measured, _)) if is_aggregate(term):
                return self.is_untyped(measured) or (isinstance(measured, str) and measured not in self)
            case Compound("+" | "-" | "min" | "max") | Conditional():
                return any(map(self.is_untyped, operands(term)))
        return isinstance(term, Variable)

    def is_money(self, term: Term) -> bool:
        """Whether an expression gives money. A share of an amount does, and the ratio of two does not."""
        match term:
            case str() | Attribute():
                return (symbol := self.symbol_of(term)) is not None and symbol.subtype is Subtype.MONEY
            case Compound("/", (left, right)):
                return self.is_money(left) and not self.is_money(right)
            case Compound("round" | "mod", (first, *_)):
                return self.is_money(first)
            case Compound(functor, arguments):
                return functor in _KEEP_MONEY and any(map(self.is_money, arguments))
        return any(map(self.is_money, operands(term)))


def _is_bare(symbol: Symbol) -> bool:
    """Whether only its use makes a name a number, so that it may yet prove to be a date or money."""
    return symbol.kind is Kind.NUMBER and not symbol.domain


def _name_of_any_kind(atom: Atom) -> str | None:
    """The name in `a is unknown` or `a = X`, neither of which says anything about its kind."""
    match atom:
        case Unknown(name, ()) | Comparison(str(name), "=" | "!=", Variable()):
            return name
    return None


def _settle(symbol: Symbol) -> None:
    """Let a declaration overrule what the uses of a name suggest."""
    domain = symbol.domain
    if domain is None:
        symbol.values = [] if symbol.kind.numeric else symbol.values
    elif domain.subtype is Subtype.TEXT:
        symbol.kind, symbol.subtype = domain.kind, domain.subtype
        symbol.domain = domain._replace(values=tuple(symbol.values)) if symbol.rules else None
    else:
        symbol.kind, symbol.subtype, symbol.values = domain.kind, domain.subtype, list(domain.values)


def _dates_taken(expression: Term) -> Iterator[Term]:
    """The arguments that the calendar's functions need to be dates."""
    for each in subterms(expression) if isinstance(expression, (Compound, Conditional)) else ():
        if type(each) is Compound and (each.functor in CALENDAR or each.functor in SHIFTS):
            yield from each.arguments[: CALENDAR.get(each.functor, 1)]


def tested_values(atom: Atom) -> tuple[Value, ...]:
    """The values of an attribute that an atom mentions."""
    if isinstance(atom, Proposition):
        return () if atom.value is None else (atom.value,)
    return atom.values if isinstance(atom, Among) else ()
