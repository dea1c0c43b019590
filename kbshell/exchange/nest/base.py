"""A NEST base as the text of a .kb file."""

from collections.abc import Iterable
from dataclasses import replace

from kbshell.errors import LanguageError, option
from kbshell.exchange.nest.attributes import NestAttribute
from kbshell.exchange.nest.rules import KINDS, NestRules
from kbshell.exchange.nest.settings import NestSettings, by_id
from kbshell.exchange.translation import Translation, comments
from kbshell.exchange.xml import Element
from kbshell.language import link
from kbshell.model import CALCULI, TRUE, Kind, Proposition, Rule, Statement, UseCalculus, atoms

_MOST_CYCLES = 20
_CREDITS = {"expert": "Expert", "knowledge_engineer": "Knowledge engineer", "date": "Date"}
_HEADINGS = dict(zip(KINDS, ("A priori rules", "Logical rules", "Compositional rules")))


def translate(root: Element) -> Translation:
    """The text, and what it leaves behind. Raises LanguageError with the place in the XML."""
    if root.tag != "base":
        hint = f"A file of answers is given to `run`, as {option('answers')}." * (root.tag == "answers")
        raise root.fault(f"A NEST base begins with <base>, not <{root.tag}>.", hint)
    head, elements = root.need("global"), by_id(root.all("attributes", "attribute"))
    settings = NestSettings(head)
    for element in elements.values():
        settings.claim(element.need("id").text)
    attributes = {key: NestAttribute(element, settings) for key, element in elements.items()}
    rules = NestRules(root, attributes, settings)
    knowledge = {
        _HEADINGS[kind]: [s for each in rules.elements[kind] for s in rules.rule(each)] for kind in KINDS
    }
    constraints = root.all("integrity_constraints", "integrity_constraint")
    knowledge["Integrity constraints"] = [
        each for element in constraints for each in rules.constraint(element)
    ]
    knowledge = {"Contexts": list(rules.definitions()), **knowledge}
    sections = (
        _declarations(attributes, rules, [each for part in knowledge.values() for each in part]) | knowledge
    )
    _check(sections.values(), rules)
    blocks = [_heading(head)]
    if settings.calculus != CALCULI[0]:
        blocks.append([UseCalculus(settings.calculus)])
    for title, statements in sections.items():
        blocks += [[*comments(title)], statements] if statements else []
    root.all("system_info", "nest:options", "nest:version")
    for element in root.unread():
        settings.omit(element, f"<{element.tag}> is not read.")
    return settings.translation(blocks, "NEST")


def _check(sections: Iterable[list[Statement]], rules: NestRules) -> None:
    """Raises any mistakes. A rule that needs its own conclusion, which NEST cannot run, is disabled."""
    parts = list(sections)
    elements = {each.source.locate(): each for kind in KINDS for each in rules.elements[kind]}
    for attempt in range(_MOST_CYCLES, -1, -1):
        try:
            link(each for part in parts for each in part)
            return
        except LanguageError as error:
            cycles = {each.location: each.message for each in error.diagnostics if each.code == "cycle"}
            if not attempt or not cycles or cycles.keys() - elements.keys():
                raise
        for part in parts:
            for at, rule in enumerate(part):
                if isinstance(rule, Rule) and (place := rule.locate()) and place in cycles:
                    part[at] = replace(rule, notes=rule.notes._replace(disabled=True))
                    rules.settings.omit(
                        elements[place], f"The rule `{rule.label}` is disabled. {cycles[place]}"
                    )


def _heading(settings: Element) -> list[Statement]:
    credits = [f"{title}: {text}" for tag, title in _CREDITS.items() if (text := settings.prose(tag))]
    scale = "Imported from NEST. A weight w on its scale from -1 to 1 is (1 + w)/2 here."
    return [*comments(settings.prose("description"), *credits, scale)]


def _declarations(
    attributes: dict[str, NestAttribute], rules: NestRules, knowledge: list[Statement]
) -> dict[str, list[Statement]]:
    """As in NEST, a goal is what rules conclude and none reads."""
    read = {atom for each in knowledge if isinstance(each, Rule) for atom in atoms(each.premise or TRUE)}
    tested = {atom.name for atom in read if isinstance(atom, Proposition)}
    goals = {each for each in rules.concluded if each.name not in tested}
    sections: dict[str, list[Statement]] = {
        title: [] for title in ("Questions", "Goals", "Intermediate names", "Intervals")
    }
    for attribute in attributes.values():
        concluded = attribute.kind is not Kind.NUMBER and not rules.concluded.isdisjoint(attribute.outcomes)
        goal = concluded and attribute.name not in tested
        derivation = attribute.derivation(attributes, concluded)
        section = "Goals" if goal else "Intermediate names" if concluded or derivation else "Questions"
        sections[section] += [*attribute.declaration(concluded or bool(derivation), goal), *derivation]
        sections["Intervals"] += attribute.intervals(rules.concluded, goals)
    return sections
