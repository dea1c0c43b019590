"""A DMN model's inputs and decisions, as the text of a .kb file."""

from collections import ChainMap
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from kbshell.errors import LanguageError, did_you_mean
from kbshell.exchange.dmn.boxes import BoxReader, box_in, child, name_of, text_of, type_named_by
from kbshell.exchange.dmn.evaluation import field_of
from kbshell.exchange.dmn.statements import BaseBuilder
from kbshell.exchange.dmn.values import SCALARS, Feel, Members, Refusal, Untyped, type_of
from kbshell.exchange.translation import Omissions, Translation, comments
from kbshell.exchange.xml import Element
from kbshell.model import Define, Domain, Goal, Statement, Title, as_value

_NAMED = ("inputData", "decision", "businessKnowledgeModel", "decisionService")


def translate(root: Element) -> Translation:
    """A decision that cannot be carried over exactly is left out, with those that need it."""
    if "/dmn" not in " ".join(root.attributes.values()).lower():
        raise root.fault("These are not DMN's <definitions>.")
    return DmnModel(root).translated()


class DmnModel(Omissions):
    def __init__(self, root: Element) -> None:
        super().__init__()
        names = set()
        for element in _descendants(root):
            element.tag = element.tag.rpartition(":")[2]
            names.add(name_of(element))
        self.root = root
        elements = [each for each in root.children if each.tag in _NAMED]
        self._by_id = {each.attributes.get("id"): each for each in elements}
        self._by_name = {self._title(each): each for each in elements}
        self.builder = BaseBuilder(self._by_name)
        self.boxes = BoxReader(root, {*names, *self._by_name}, self.builder, self._named)
        self._values: dict[Element, Feel] = {}  # of those that are done; a Refusal for one that is left out
        self._reading: list[Element] = []
        self._blocks: list[list[Statement]] = []
        self._refusals: list[tuple[Element, str]] = []

    def _title(self, element: Element) -> str:
        return name_of(element) or element.attributes.get("id", "")

    def translated(self) -> Translation:
        for element in self.root.all("import"):
            self.omit(element, f"The imported file `{name_of(element)}` is not read.")
        for element in (*self.root.all("inputData"), *self._in_order(self.root.all("decision"))):
            self._value(element)
        for entry, type_ in self.boxes.dead_entries.items():
            self.omit(
                entry,
                f"No {type_} in this column passes `{text_of(entry)}`, so a rule with it never applies.",
            )
        if not any(isinstance(each, Goal) for each in self.builder.declarations.values()):
            faults = [element.diagnose(message) for element, message in self._refusals]
            raise (
                LanguageError(faults) if faults else self.root.fault("The model has no decision with logic.")
            )
        blocks = [*map(self.builder.finished, self._blocks)]
        head = [*comments(*(each.text for each in self.root.all("description")), "Imported from DMN.")]
        title = [Title(name)] if (name := name_of(self.root)) else []
        return self.translation([[*head, *title], self._questions(), *blocks], "DMN")

    def _questions(self) -> list[Statement]:
        """A text whose values a column lists becomes a choice. A choice has all that it is tested for."""
        questions: list[Statement] = []
        for name, ask in self.builder.questions.items():
            listed = [*ask.domain.values, *map(as_value, self.boxes.listed_values.get(name, ()))]
            values = tuple(dict.fromkeys([*listed, *self.builder.mentions[name]]))
            questions.append(ask.edited(domain=Domain(ask.domain.kind, values)) if listed else ask)
        return questions

    def _required(self, element: Element) -> list[Element]:
        links = (
            each.attributes.get("href", "")
            for each in element.all("informationRequirement", "requiredDecision")
        )
        return [self._by_id[key] for link in links if (key := link.rpartition("#")[2]) in self._by_id]

    def _in_order(self, decisions: list[Element]) -> list[Element]:
        """Each after those that it requires, so that a long chain needs no deep recursion."""
        try:
            return [*TopologicalSorter({each: self._required(each) for each in decisions}).static_order()]
        except CycleError as error:
            first = error.args[1][0]
            raise first.fault(f"The decision `{self._title(first)}` requires itself.") from None

    def _named(self, name: str) -> Feel:
        """An input, a decision or a function. Camunda's models also read a decision by its outputs' names."""
        value = self._find(name)
        if isinstance(value, Refusal):
            raise Refusal(str(value))
        return value

    def _find(self, name: str) -> Feel:
        for required in self._required(self._reading[-1]) if self._reading else ():
            outputs = [*map(name_of, required.all("decisionTable", "output"))]
            if name in (name_of(child(required, "variable")), *outputs) or (
                name == required.attributes.get("id") and name not in self._by_name
            ):
                value = self._value(required)
                is_field = outputs[1:] and name in outputs and isinstance(value, dict)
                return field_of(value, name) if is_field else value
        element = self._by_name.get(name)
        if element and (element.tag != "decision" or element not in self._reading[-1:]):
            return self._value(element)
        head, dot, rest = name.partition(".")
        if dot and head in self._by_name:
            return field_of(self._named(head), rest)
        if self.root.all("import") or (self._is_complete() and element is None):
            raise Refusal(f"there is no `{name}`. {did_you_mean(name, self._by_name)}".rstrip(". "))
        return Untyped(name, self.builder.settle)

    def _is_complete(self) -> bool:
        """Whether the model declares its inputs. Camunda's are at most drawn, and have no variable."""
        return bool(self.root.all("inputData", "variable"))

    def _value(self, element: Element) -> Feel:
        if element in self._reading and element not in self._values:
            return Refusal(f"`{self._title(element)}` needs its own result")
        if element not in self._values:
            self._reading.append(element)
            outer, self.builder.statements = self.builder.statements, []
            try:
                self._values[element] = self._read(element)
                self._blocks.append(self.builder.statements)
            except (Refusal, RecursionError) as error:
                self._values[element] = self._refuse(element, error)
            self.builder.statements = outer
            self._reading.pop()
        return self._values[element]

    def _refuse(self, element: Element, error: Exception) -> Refusal:
        for statement in self.builder.statements:
            if isinstance(statement, Define):
                del self.builder.declarations[statement.name]
        cause = error if isinstance(error, Refusal) else "it is nested too deep"
        place = getattr(error, "element", None) or element
        message = f"`{self._title(element)}` is left out: {cause}."
        self.omit(place, message)
        self._refusals.append((place, message))
        return Refusal(f"it needs `{self._title(element)}`")

    def _read(self, element: Element) -> Feel:
        name, variable, box = self._title(element), child(element, "variable"), box_in(element)
        wording = next((each.text for each in element.all("question") if each.text), None)
        if element.tag == "businessKnowledgeModel":
            return self.boxes.value(child(element, "encapsulatedLogic"), ChainMap(), name)
        if element.tag == "decisionService":
            raise Refusal("a decision service cannot be called")
        if box is None:  # an input, or a decision that is left to a person
            return self.builder.ask(name, self.boxes.types.named(type_named_by(variable)), wording)
        self.builder.statements += comments(*(each.text for each in element.all("description")))
        value = self.boxes.types.conformed(self.boxes.value(box, ChainMap(), name), type_named_by(variable))
        self.builder.check_size(value)
        for path, part in _fields(name, value):
            if isinstance(part, Members):
                self.omit(
                    box, f"`{name}` gives the members of its list, without their order or their repeats."
                )
            elif part is None:
                self.omit(box, f"`{path}` is null whatever the answers, as it is where types do not match.")
            elif type_of(part) not in (*SCALARS, "Any"):
                self.omit(
                    box, f"`{path}` is a {type_of(part)}, so it is no goal. Other decisions can use it."
                )
        return self.builder.publish(name, value, wording and " ".join(wording.split()))


def _fields(name: str, value: Feel) -> Iterator[tuple[str, Feel]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _fields(f"{name}.{key}", each)
    else:
        yield name, value


def _descendants(root: Element) -> list[Element]:
    found = [root]
    for element in found:  # it grows meanwhile
        found += element.children
    return found
