"""What the parts of an import share: the base's settings, its names, and the list of what is left behind."""

from collections.abc import Iterable
from itertools import count

from kbshell.exchange.translation import Omissions
from kbshell.exchange.xml import Element

_CALCULI = {
    "standard": "nest",
    "logical": "logical",
    "neural": "neural",
    "neuronal": "neural",
    **dict.fromkeys(("hybrid", "godel", "product"), ""),
}


class NestSettings(Omissions):
    def __init__(self, settings: Element) -> None:
        super().__init__()
        self._taken: set[str] = set()
        span = settings.find("weight_range")
        self.scale = span.number() if span else 1
        if span and self.scale <= 0:
            raise span.fault("The range of weights must be above 0.")
        mode = settings.choice("inference_mechanism", [*_CALCULI], "standard")
        self.calculus = _CALCULI[mode] or _CALCULI["standard"]
        if not _CALCULI[mode]:
            self.omit(
                settings.need("inference_mechanism"), f"The {mode} mode is replaced by the standard one."
            )
        if settings.choice("default_weight", ["unknown", "irrelevant"], "irrelevant") == "unknown":
            message = "An unknown answer counts as weight 0, where NEST gives an interval of results."
            self.omit(settings.need("default_weight"), message)
        if (order := settings.find("global_priority")) and order.text != "first":
            self.omit_order(order)
        self.context_threshold = self.threshold(settings, "context_global_threshold", 0)
        self.condition_threshold = self.threshold(settings, "condition_global_threshold", 0)

    def omit_order(self, element: Element) -> None:
        self.omit(element, "The order of rules is not kept: kbshell asks the most telling question first.")

    def omit_actions(self, owner: Element) -> None:
        for action in owner.all("actions", "action"):
            program = " ".join(part.text for tag in ("function", "parameters") for part in action.all(tag))
            action.all("action_threshold")
            self.omit(action, f"The action `{program}` is never run.")

    def threshold(self, owner: Element, tag: str, default: float) -> float:
        """A threshold on the scale from 0 to 1."""
        if (found := owner.find(tag)) is None:
            return default
        if not 0 <= (threshold := found.number() / self.scale) <= 1:
            raise found.fault(f"The threshold {found.text} lies outside 0..{self.scale:g}.")
        return round(threshold, 12)

    def claim(self, name: str) -> str:
        """A name that nothing else has: this one, or else with a number."""
        names = (name if number == 1 else f"{name}_{number}" for number in count(1))
        self._taken.add(name := next(each for each in names if each not in self._taken))
        return name


def by_id(elements: Iterable[Element]) -> dict[str, Element]:
    """Elements by their <id>, whose letter case does not count in NEST."""
    found: dict[str, Element] = {}
    for element in elements:
        name = element.need("id")
        if not name.text:
            raise name.fault("<id> takes a name.")
        if (first := found.setdefault(name.text.casefold(), element)) is not element:
            raise name.fault(f"`{name.text}` is given twice.", f"The first is at {first.source.locate()}.")
    return found
