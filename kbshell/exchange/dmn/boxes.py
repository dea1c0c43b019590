"""Boxed expressions: the logic of a decision or of a business knowledge model."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

from kbshell.exchange.dmn.evaluation import Evaluator, Scope
from kbshell.exchange.dmn.feel import FeelParser, reads_subject, tidy_name
from kbshell.exchange.dmn.functions import BUILT_INS
from kbshell.exchange.dmn.items import ItemTypes
from kbshell.exchange.dmn.operators import holds
from kbshell.exchange.dmn.statements import BaseBuilder
from kbshell.exchange.dmn.tables import OutputClause, TableRule, TableWriter
from kbshell.exchange.dmn.values import Feel, Quantity, Refusal, Routine, Truth, Untyped, Word, type_of
from kbshell.exchange.xml import Element

_LOOPS = ("for", "some", "every", "filter")
_NOT_TEXT = re.compile(r"true|false|[-<>=\s\d.,()\[\]]+")
_BOXES = (
    *("literalExpression", "decisionTable", "context", "invocation", "functionDefinition"),
    *("conditional", "list", "relation", *_LOOPS),
)


def box_in(element: Element) -> Element | None:
    """The one boxed expression that an element holds."""
    return next((child for child in element.children if child.tag in _BOXES), None)


def name_of(element: Element | None) -> str:
    return tidy_name(element.attributes.get("name", "")) if element else ""


def text_of(element: Element | None) -> str:
    return "".join(each.text for each in element.all("text")) if element else ""


def child(element: Element, tag: str) -> Element | None:
    return next(iter(element.all(tag)), None)


def type_named_by(element: Element | None) -> str:
    return element.attributes.get("typeRef", "") if element else ""


class BoxReader:
    """`outer` gives the value of a name that stands for an input, a decision or a function of the model."""

    def __init__(
        self, root: Element, names: Iterable[str], builder: BaseBuilder, outer: Callable[[str], Feel]
    ) -> None:
        parser = FeelParser([*names, *BUILT_INS])
        self._expression, self._tests = cache(parser.expression), cache(parser.tests)
        self.builder, self.types = builder, ItemTypes(root, self._listed)
        self.evaluator = Evaluator(builder, self.types, outer)
        self.listed_values: dict[str, list[Feel]] = {}  # what the columns of tables allow for each name
        self.dead_entries: dict[Element, str] = {}  # tests that no answer passes, with their types

    def value(self, box: Element | None, scope: Scope, owner: str) -> Feel:
        """The value of a box, which may conclude the name `owner`."""
        if box is None:
            return None
        readers = {
            "decisionTable": self._table,
            "context": self._context,
            "invocation": self._invocation,
            "conditional": self._conditional,
            "list": self._list,
            "relation": self._relation,
            **dict.fromkeys(("functionDefinition", "encapsulatedLogic"), self._function),
        }
        try:
            if box.tag in _LOOPS:
                raise Refusal(f"`{box.tag}` goes through a list")
            return readers.get(box.tag, self._literal)(box, scope, owner)
        except Refusal as refusal:
            refusal.element = refusal.element or box
            raise

    def _part(self, box: Element | None, scope: Scope, name: str) -> Feel:
        """The value of a box within another, under a name of its own."""
        name = self.builder.unused(name)
        return self.builder.local(name, self.value(box, scope, name))

    def _literal(self, box: Element, scope: Scope, owner: str) -> Feel:
        _check_language(box)
        value = self.evaluator.value(self._expression(text), scope, owner) if (text := text_of(box)) else None
        return self.types.conformed(value, type_named_by(box)) if box.tag == "literalExpression" else value

    def _listed(self, tests: Element | None) -> list[Feel]:
        """The values and ranges that are allowed for a type or a column."""
        syntax = self._tests(text_of(tests))
        if syntax.kind != "tests" or reads_subject(syntax):
            return []
        return [self.evaluator.part(each, ChainMap(), "") for each in syntax.parts]

    def _context(self, box: Element, scope: Scope, owner: str) -> Feel:
        fields: dict[str, Feel] = {}
        for entry in box.all("contextEntry"):
            inner, variable = scope.new_child(dict(fields)), child(entry, "variable")
            if variable is None:
                return self.value(box_in(entry), inner, owner)
            value = self._part(box_in(entry), inner, f"{owner}.{name_of(variable)}")
            fields[name_of(variable)] = self.types.conformed(value, type_named_by(variable))
        return fields

    def _function(self, box: Element, scope: Scope, owner: str) -> Feel:
        if box.attributes.get("kind", "FEEL") != "FEEL":
            raise Refusal(f"a function is written in {box.attributes['kind']}")
        parameters = tuple((name_of(each), type_named_by(each)) for each in box.all("formalParameter"))
        return Routine(parameters, lambda given, name: self.value(box_in(box), scope.new_child(given), name))

    def _invocation(self, box: Element, scope: Scope, owner: str) -> Feel:
        arguments = [
            (key, self._part(box_in(binding), scope, f"{owner}.{key}"))
            for binding in box.all("binding")
            if (key := name_of(child(binding, "parameter")))
        ]
        return self.evaluator.invoke(self.value(box_in(box), scope, owner), arguments, owner)

    def _conditional(self, box: Element, scope: Scope, owner: str) -> Feel:
        def branch(tag: str) -> Feel:
            return self.value(box_in(box.need(tag)), scope, self.builder.unused(f"{owner}.{tag}"))

        if type_of(condition := branch("if")) not in ("boolean", "null", "Any"):
            return None
        return self.evaluator.conditional(condition, lambda: branch("then"), lambda: branch("else"))

    def _list(self, box: Element, scope: Scope, owner: str) -> Feel:
        return [self._part(each, scope, f"{owner}.item") for each in box.children if each.tag in _BOXES]

    def _relation(self, box: Element, scope: Scope, owner: str) -> Feel:
        columns = [*map(name_of, box.all("column"))]
        return [dict(zip(columns, self._list(row, scope, owner))) for row in box.all("row")]

    def _table(self, box: Element, scope: Scope, owner: str) -> Feel:
        inputs, clauses, rules = box.all("input"), box.all("output"), box.all("rule")
        entries = [rule.all("inputEntry") for rule in rules]
        for rule, own in zip(rules, entries):
            if len(own) != len(inputs) or len(rule.all("outputEntry")) != len(clauses) or not clauses:
                refusal = Refusal("a rule does not have one entry for each input and output")
                refusal.element = rule
                raise refusal
        columns = [
            self._column(each, [own[at] for own in entries], scope, owner) for at, each in enumerate(inputs)
        ]
        keys = [
            name_of(each) or each.attributes.get("label") or str(at) for at, each in enumerate(clauses, 1)
        ]
        outputs = [
            OutputClause(
                f"{owner}.{key}" if clauses[1:] else owner,
                self._listed(child(each, "outputValues")) or [*self.types.named(type_named_by(each)).allowed],
                self._cell(child(each, "defaultOutputEntry"), scope, owner),
            )
            for key, each in zip(keys, clauses)
        ]
        rows = [
            TableRule(
                [tests[at] for _, tests in columns],
                [self._cell(each, scope, owner) for each in rule.all("outputEntry")],
                _note(rule),
            )
            for at, rule in enumerate(rules)
        ]
        writer = TableWriter(self.builder, [subject for subject, _ in columns], outputs, rows)
        values = writer.values(
            box.attributes.get("hitPolicy", "UNIQUE"), box.attributes.get("aggregation", "")
        )
        return dict(zip(keys, values)) if values[1:] else next(iter(values), None)

    def _cell(self, entry: Element | None, scope: Scope, owner: str) -> Feel:
        if text_of(entry) in ("", "-"):
            return None
        return self.value(entry, scope, self.builder.unused(f"{owner}.result"))

    def _column(
        self, column: Element, entries: list[Element], scope: Scope, owner: str
    ) -> tuple[Feel, list[Feel]]:
        """What a column tests, and the condition in each of its cells."""
        expression, listed = child(column, "inputExpression"), self._listed(child(column, "inputValues"))
        label = column.attributes.get("label") or "input"
        if text_of(expression) or not (name := tidy_name(label)).isidentifier():
            subject = self._part(expression, scope, f"{owner}.{tidy_name(label)}")
        else:  # some editors leave the expression empty where the label is the name
            subject = self.evaluator.part(self._expression(name), scope, owner)
        texts = [*map(text_of, entries)]
        if isinstance(subject, Untyped) and not _is_mistyped(type_named_by(expression), texts):
            subject = self.types.conformed(subject, type_named_by(expression))
        if (None in listed or "null" in texts) and isinstance(subject, (Quantity, Truth, Word)):
            subject = replace(subject, nullable=True)
        tests = {}
        for entry, text in zip(entries, texts):
            try:
                if text not in tests:
                    _check_language(entry)
                    tests[text] = holds(self.evaluator.test(self._tests(text), subject, scope, owner))
                    if tests[text] is False and isinstance(subject, (Quantity, Truth, Word)):
                        self.dead_entries[entry] = type_of(subject)
            except Refusal as refusal:
                refusal.element = refusal.element or entry
                raise
        if isinstance(subject, Untyped) and subject.name in self.builder.questions:
            subject = subject.settle(subject.name, "")
        if isinstance(subject, Word) and listed and all(isinstance(each, str) for each in listed):
            self.listed_values.setdefault(subject.name, []).extend(listed)
        return subject, [tests[text] for text in texts]


def _is_mistyped(type_: str, tests: list[str]) -> bool:
    """Camunda's editor starts each column as a string, and people often leave it so for other tests."""
    given = [text for text in tests if text not in ("", "-")]
    return type_ == "string" and bool(given) and all(map(_NOT_TEXT.fullmatch, given))


def _note(rule: Element) -> str:
    notes = [*(each.text for each in rule.all("description")), *map(text_of, rule.all("annotationEntry"))]
    return " ".join("; ".join(filter(None, notes)).split())


def _check_language(expression: Element) -> None:
    language = expression.attributes.get("expressionLanguage", "FEEL")
    if "feel" not in language.lower():
        raise Refusal(f"an expression is written in {language}")
