"""NEST's inference, straight from its XML, on weights from -1 to 1. It shares no code with the importer."""

import math
from functools import cache, reduce
from xml.etree import ElementTree


def number(element, tag, default=None):
    text = element.findtext(tag)
    return float(text.replace(",", ".")) if text else default


def norm(weight):
    return max(-0.999, min(0.999, weight))


class Nest:
    """`answers` holds a number for each numeric attribute, and a weight for each (attribute, proposition)."""

    def __init__(self, text, answers):
        self.root, self.answers = ElementTree.fromstring(text), answers
        self.settings = self.root.find("global")
        self.scale, self.mode = (
            number(self.settings, "weight_range"),
            self.settings.findtext("inference_mechanism"),
        )
        self.attributes = {each.findtext("id"): each for each in self.root.iter("attribute")}
        self.contexts = {each.findtext("id"): each for each in self.root.iter("context")}
        self.conclusions = {}
        for rule in self.root.iterfind("rules/*/*"):
            for part in rule.iter("conclusion"):
                self.conclusions.setdefault(self.key(part), []).append((rule, part))
        self.weight = cache(self._weight)

    def key(self, literal):
        return literal.findtext("id_attribute"), literal.findtext("id_proposition")

    def sign(self, literal):
        return 1 if literal.findtext("negation") == "0" else -1

    def value(self, name):
        results = []
        for step in self.attributes[name].iter("expression"):
            left, right = (
                self.value(e[1:]) if e[0] == "a" else results[int(e[1:]) - 1] if e[0] == "f" else float(e)
                for e in (step.findtext("entry1"), step.findtext("entry2"))
            )
            results.append(
                [left + right, left - right, left * right, left / (right or math.nan)][
                    int(step.findtext("operand")) - 1
                ]
            )
        return results[-1] if results else self.answers.get(name, math.nan)

    def _weight(self, key):
        if key in self.conclusions:
            return self.derive(self.conclusions[key])
        attribute = self.attributes[key[0]]
        if attribute.findtext("type") != "numeric":
            return self.answers.get(key, 0)
        [function] = [
            each.find("weight_function")
            for each in attribute.iter("proposition")
            if each.findtext("id") == key[1]
        ]
        x, (a, b, c, d) = self.value(key[0]), (number(function, each.tag) for each in function)
        if math.isnan(x) or b <= x <= c:
            return int(b <= x <= c)
        return 2 * (x - a) / (b - a) - 1 if a <= x < b else 2 * (d - x) / (d - c) - 1 if c < x <= d else -1

    def condition(self, owner):
        ways = owner.iterfind("condition/conjunction")
        return max(
            (min(self.sign(each) * self.weight(self.key(each)) for each in way) for way in ways), default=1
        )

    def threshold(self, rule, kind):
        return (
            number(rule, f"{kind}_threshold", number(self.settings, f"{kind}_global_threshold")) / self.scale
        )

    def context(self, rule):
        if not rule.findtext("id_context"):
            return 1
        weight = self.condition(self.contexts[rule.findtext("id_context")])
        return weight if weight >= self.threshold(rule, "context") - 1e-9 else 0

    def contribution(self, degree, weight):
        if self.mode == "logical":
            return math.copysign(max(0, degree + abs(weight) - 1), weight)
        return max(degree, 0) * weight

    def derive(self, links):
        verdicts, weights = [], []
        for rule, part in links:
            context = self.context(rule)
            if context > 1e-9 and rule.tag != "logical_rule":
                weight = self.contribution(context, number(part, "weight") / self.scale)
                weights.append(self.sign(part) * self.contribution(self.condition(rule), weight))
            elif context > 1e-9 and self.condition(rule) > self.threshold(rule, "condition") + 1e-9:
                verdicts.append(self.sign(part))
        if verdicts:
            return max(verdicts)
        if self.mode == "logical":
            return min(1, sum(w for w in weights if w > 0)) + max(-1, sum(w for w in weights if w < 0))
        if self.mode == "neural":
            return max(-1, min(1, sum(weights)))
        return norm(reduce(lambda v, w: (v + w) / (1 + v * w), map(norm, weights), 0))
