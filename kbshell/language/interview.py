"""The mistakes in what a base asks and says: sections, labels, defaults and the placeholders of advice."""

from collections.abc import Iterator
from dataclasses import replace

from kbshell.errors import Diagnostic, did_you_mean, listing
from kbshell.language.spelling import format_name
from kbshell.language.typecheck import described, undeclared, value_misuses
from kbshell.model import (
    Ask,
    Assignment,
    Attribute,
    Conclusion,
    Currency,
    Define,
    Goal,
    Kind,
    Label,
    Monotone,
    Placeholder,
    Proposition,
    Rule,
    Symbol,
    Theory,
    Variable,
    Vocabulary,
    leaves,
    names_tested,
    placeholders,
    template,
)
from kbshell.model.rewriting import variables_of
from kbshell.model.templates import joins_texts
from kbshell.model.vocabulary import tested_values


def interview_mistakes(theory: Theory) -> Iterator[Diagnostic]:
    vocabulary = theory.vocabulary
    for symbol in filter(joins_texts, vocabulary.values()):
        yield from _joined_texts(symbol)
    for statement in theory.without_facts:
        match statement:
            case Rule():
                if (statement.advice or statement.notes.stop) and not statement.notes.disabled:
                    yield from _advice(statement, vocabulary)
            case Ask():
                yield from _question(statement, theory)
            case Goal(name, domain) | Define(name, domain) if domain and domain.kind is Kind.LIST:
                hint = f"To conclude its members, write `then {name}(X)`."
                yield statement.diagnose("type-mismatch", "Only a question can be a list.", "list", hint=hint)
            case Goal(better=better) if better is not None:
                yield from _better(statement, vocabulary)
            case Label():
                yield from _label(statement, theory)
            case Monotone():
                yield from _monotone(statement, vocabulary)
            case Currency(code) if code != theory.currency:
                yield statement.diagnose(
                    "duplicate", f"The base's currency is {theory.currency} already.", code
                )


def _question(ask: Ask, theory: Theory) -> Iterator[Diagnostic]:
    name = ask.name
    if ask.section is not None and ask.section not in theory.sections:
        hint = (
            did_you_mean(ask.section, theory.sections)
            or f'Declare it: `section {format_name(ask.section)} "Title".`'
        )
        yield ask.diagnose(
            "undefined", f"There is no section `{ask.section}`.", "section", ask.section, hint=hint
        )
    symbol = theory.vocabulary.symbol_of(Attribute(name, ask.arguments) if ask.arguments else name)
    if symbol and not symbol.is_input and (ask.required or ask.default is not None):
        message = f"`{name}` is concluded, and only an input takes a default or is required."
        yield ask.diagnose("type-mismatch", message, name, hint="Write an `otherwise` rule.")
    if not ask.arguments and name in names_tested(ask.when):
        yield ask.diagnose("cycle", f"`{name}` would be asked only once it is answered.", "when", name)
    if ask.when or ask.domain.kind is not Kind.YES_NO:
        yield from _stray_variables(ask)


def _stray_variables(ask: Ask) -> Iterator[Diagnostic]:
    """`ask fee(C) "For {D}?" [when child(D)]`, where one letter was meant throughout."""
    own = {leaf for term in ask.arguments or () for leaf in leaves(term) if isinstance(leaf, Variable)}
    guarding = variables_of(replace(ask, arguments=None)).keys() - {Variable("_")}
    said = [each.term for each in placeholders(ask.question or "") if isinstance(each.term, Variable)]
    strays = [each.name for each in said if each not in own and len(each.name) == 1]
    strays += sorted(each.name for each in guarding) if own.isdisjoint(guarding) else ()
    if own and strays:
        hint = f"Did you mean `{min(each.name for each in own)}`?"
        yield ask.diagnose(
            "lone-variable", f"`{strays[0]}` is not an argument of `{ask.name}`.", strays[0], hint=hint
        )


def _label(label: Label, theory: Theory) -> Iterator[Diagnostic]:
    name, value, vocabulary = label.name, label.value, theory.vocabulary
    symbols = vocabulary.called(name)
    if not symbols and not theory.is_relational:
        yield label.diagnose(
            "undefined", f"The base has no name `{name}`.", name, hint=did_you_mean(name, vocabulary)
        )
    for symbol in symbols[:1] if value is not None else ():
        if symbol.kind.numeric or symbol.kind is Kind.LIST:
            yield label.diagnose(
                "type-mismatch", f"`{name}` is {described(symbol)}, so it has no values.", name
            )
        elif (
            value not in ("true", "false", "yes", "no")
            if symbol.kind is Kind.YES_NO
            else symbol.domain and not symbol.has_value(value)
        ):
            yield undeclared(symbol, value).within(label)  # type: ignore[arg-type]


def _better(goal: Goal, vocabulary: Vocabulary) -> Iterator[Diagnostic]:
    for symbol in vocabulary.called(goal.name)[:1]:
        outcomes = ["high", "low"] if symbol.kind.numeric else symbol.values or ["true", "false"]
        if goal.better not in outcomes:
            hint = f"Choose from {listing(outcomes)}."
            yield goal.diagnose(
                "type-mismatch", f"`{goal.better}` is no outcome of `{goal.name}`.", "better", hint=hint
            )


def _monotone(statement: Monotone, vocabulary: Vocabulary) -> Iterator[Diagnostic]:
    """The input may be a column that no rule reads yet, so only its type is checked."""
    target = statement.target
    if (symbol := vocabulary.get(target.name)) is None:
        hint = did_you_mean(target.name, vocabulary)
        yield statement.diagnose(
            "undefined", f"The base has no name `{target.name}`.", "toward", target.name, hint=hint
        )
    elif not (symbol.kind.numeric and target.value is None):
        yield from (misuse.within(statement) for misuse in value_misuses(symbol, tested_values(target)))


def _advice(rule: Rule, vocabulary: Vocabulary) -> Iterator[Diagnostic]:
    if rule.premise is None and not _concludes_a_name(rule):
        hint = "Write the condition out, or conclude a name in this rule too."
        yield rule.diagnose(
            "syntax", "`otherwise` needs a name whose other rules have failed.", "otherwise", hint=hint
        )
    variables = frozenset(variables_of(rule))
    for text in rule.advice:
        for part in template(text, variables):
            if isinstance(part, Placeholder):
                yield from _placeholder(part, rule, variables, vocabulary)
            elif part not in "{}" and {"{", "}"} & set(part):
                hint = "For a brace itself, write two."
                yield rule.diagnose("syntax", "A brace in this text has no partner.", "say", hint=hint)


def _concludes_a_name(rule: Rule) -> bool:
    match rule.conclusions:
        case (Assignment(arguments=()) | Conclusion(Proposition()), *_):
            return True
    return False


def _placeholder(
    placeholder: Placeholder, rule: Rule, variables: frozenset[Variable], vocabulary: Vocabulary
) -> Iterator[Diagnostic]:
    written, term = placeholder
    if loose := [leaf.name for leaf in leaves(term) if isinstance(leaf, Variable) and leaf not in variables]:
        yield rule.diagnose(
            "unsafe-variable", f"`{loose[0]}` is not a variable of this rule.", "say", written
        )
    elif not isinstance(term, Variable) and vocabulary.symbol_of(term) is None:
        name = term.functor if isinstance(term, Attribute) else term
        known = [
            *vocabulary,
            *(each for each, _ in vocabulary.attributes),
            *(each.name for each in variables),
        ]
        hint = did_you_mean(name, known) or "A placeholder is a name. Give a formula one with `let`."
        yield rule.diagnose("undefined", f"The base has no value for `{written}`.", "say", written, hint=hint)


def _joined_texts(symbol: Symbol) -> Iterator[Diagnostic]:
    """A name in a concluded text is asked for, and worked out in time, only if the premise reads it."""
    for rule, conclusion in symbol.rules:
        text = conclusion.value if isinstance(conclusion, Conclusion) else None
        for written, name in placeholders(text, frozenset()) if isinstance(text, str) else ():
            if name not in names_tested(rule.premise):
                hint = "Add `and NAME is known` to its premise, or write {{ and }} for the braces themselves."
                yield rule.diagnose("undefined", f"This rule does not read `{written}`.", text, hint=hint)
