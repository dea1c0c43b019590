"""A plain evaluator, written from the manual's rules one proposition at a time. It shares no engine code."""

import math
import operator
from functools import cache, reduce
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from kbshell.model import (
    Among,
    And,
    AtLeast,
    Between,
    Comparison,
    Compound,
    Conditional,
    Factors,
    Fuzzy,
    Kind,
    Not,
    Or,
    Policy,
    Proposition,
    Unknown,
    as_date,
    as_number,
    conjuncts,
)

TIE, INF = 1e-9, math.inf
COMPARE = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "=": operator.eq, "!=": operator.ne
}  # fmt: skip
CALENDAR = {
    "years": lambda a, b: relativedelta(as_date(b), as_date(a)).years,
    "month": lambda a: as_date(a).month,
    "add_months": lambda a, n: as_number(as_date(a) + relativedelta(months=int(n))),
}
CONTRADICTION = "contradiction"


class Truth(NamedTuple):
    signal: float
    waits: bool = False


def truth(signal, parts):
    return Truth(signal, abs(signal) <= TIE and any(part.waits for part in parts))


class Number(NamedTuple):
    """The ends of a number, or None if it may have no value."""

    ends: tuple | None
    waits: bool = False

    @property
    def value(self):
        return self.ends[0] if self.ends and self.ends[0] == self.ends[1] else None


def number(ends, waits):
    return Number(ends, waits and not (ends and ends[0] == ends[1]))


class Verdict(NamedTuple):
    beliefs: dict
    margins: dict
    contradicted: bool = False
    waits: bool = False


def odds(p):
    return INF if p == 1 else p / (1 - p)


def sign(x):
    return (x > TIE) - (x < -TIE)


def factors(conclusion):
    weight = 1 if conclusion.weight is None else conclusion.weight
    ls, ln = weight if isinstance(weight, Factors) else (odds(weight), 1)
    return [1 / each if each else INF for each in (ls, ln)] if conclusion.negated else [ls, ln]


def log(x):
    return math.log(x) if x else -INF


def evidence(calculus, certainty, prior, factor):
    """What a rule contributes, on a scale on which contributions add up."""
    degree = abs(certainty)
    if calculus == "prospector":
        end = 1.0 if factor == INF else odds(prior) * factor / (1 + odds(prior) * factor)
        return log(factor if degree == 1 else odds(prior + degree * (end - prior)) / odds(prior))
    weight = 1 if factor == INF else (factor - 1) / (factor + 1)
    if calculus == "neural":
        return degree * weight
    if calculus == "logical":
        return math.copysign(max(0, degree + abs(weight) - 1), weight)
    if calculus == "mycin":
        return math.copysign(log(1 - degree * abs(weight)), weight) if degree > 0.2 + 1e-12 else 0
    product = degree * weight if abs(weight) == 1 else max(-0.999, min(0.999, degree * weight))
    return log(odds((1 + product) / 2))


def belief(calculus, amounts, prior):
    total = sum(amounts)
    if calculus == "prospector":
        return 1 - 1 / (1 + odds(prior) * math.exp(total))
    if calculus == "mycin":
        return (1 + math.copysign(1 - math.exp(-abs(total)), total)) / 2
    if calculus == "logical":
        total = min(1, sum(x for x in amounts if x > 0)) + max(-1, sum(x for x in amounts if x < 0))
    if calculus == "nest":
        total = max(-0.999, min(0.999, math.tanh(total / 2)))
    return (1 + max(-1, min(1, total))) / 2


def ramp_of(rule):
    parts = conjuncts(rule.premise) if rule.premise else ()
    return next((part for part in parts if isinstance(part, Fuzzy) and part.graded), None)


def arithmetic(functor, *ends):
    if None in ends:
        return None
    if functor in CALENDAR:
        return (CALENDAR[functor](*(low for low, _ in ends)),) * 2 if all(a == b for a, b in ends) else None
    if len(ends) == 1:
        return -ends[0][1], -ends[0][0]
    (a, b), (c, d) = ends
    if functor == "*":
        corners = [x * y if x and y else 0 for x in (a, b) for y in (c, d)]
        return min(corners), max(corners)
    return {
        "+": (a + c, b + d), "-": (a - d, b - c), "min": (min(a, c), min(b, d)), "max": (max(a, c), max(b, d))
    }[functor]  # fmt: skip


def hull(all_ends):
    return None if None in all_ends else (min(low for low, _ in all_ends), max(high for _, high in all_ends))


class Oracle:
    """For acyclic bases whose names are all declared. Answers are a bool, a belief, a value or a number."""

    def __init__(self, theory, answers, calculus="prospector"):
        self.theory, self.symbols, self.answers, self.calculus = theory, theory.vocabulary, answers, calculus
        self.verdict, self.number = cache(self._verdict), cache(self._number)

    # Inputs

    def applies(self, name):
        ask = self.symbols[name].ask
        return not (ask and ask.when and self.test(ask.when, True).signal < -TIE)

    def given(self, name):
        ask = self.symbols[name].ask
        is_asked = not (ask and ask.when) or self.test(ask.when, True).signal > TIE
        return self.answers.get(name) if is_asked else None

    def answer(self, name):
        answer = self.given(name)
        return self.symbols[name].default if answer is None else answer

    # Propositions

    def defined(self, name):
        rules = self.symbols[name].rules
        return bool(rules) and all(each.weight is None and not each.negated for _, each in rules)

    def competing(self, name):
        return (
            self.symbols[name].kind is Kind.ONE_OF
            and not self.defined(name)
            and self.calculus == "prospector"
        )

    def priors(self, name):
        symbol = self.symbols[name]
        declared = {} if self.defined(name) or self.calculus != "prospector" else symbol.declared_priors
        if not self.competing(name):
            return {value: declared.get(value, 0.5) for value in symbol.values or [None]}
        share = (1 - sum(declared.values())) / max(1, len(symbol.values) - len(declared))
        return {value: declared.get(value, share) for value in symbol.values}

    def beliefs(self, name):
        return self.verdict(name).beliefs

    def _verdict(self, name):
        symbol, answer, priors = self.symbols[name], self.answer(name), self.priors(name)
        if answer is None and symbol.is_input:
            return Verdict(priors, dict.fromkeys(priors, 0), waits=True)
        if answer is None:
            return self._conclude(name)
        chosen = answer if isinstance(answer, (list, tuple)) else [answer]
        beliefs = (
            answer
            if isinstance(answer, dict)
            else {v: float(answer if v is None else v in chosen) for v in priors}
        )
        if symbol.is_input:
            margins = (
                self._margins(name, beliefs)
                if self.competing(name)
                else {v: 2 * b - 1 for v, b in beliefs.items()}
            )
            return Verdict(beliefs, margins, waits=True)
        margins, referred = self._policy(name, beliefs, self._margins(name, beliefs))
        return Verdict(beliefs, self._without_rivals(name, margins), waits=referred)

    def premise(self, name, rule, logical):
        notes = rule.notes
        if rule.premise is None:
            others = [other.condition for other, _ in self.symbols[name].rules if other.premise is not None]
            return self.test(Not(Or(tuple(others))), logical)
        signal, waits = self.test(rule.condition, logical)
        if notes.context and signal > 0:
            first, *rest = (self.test(each, logical).signal for each in conjuncts(rule.premise))
            both = first, min(rest, default=1)
            signal = max(0, sum(both) - 1) if self.calculus == "logical" else math.prod(both)
        if notes.threshold is not None:
            signal = 1 if signal > notes.threshold + TIE else min(signal, 0)
        return Truth(signal, waits)

    def undetermined(self, rule, signal, logical):
        if not (ramp := ramp_of(rule)):
            return not sign(signal)
        rest = And(tuple(part for part in conjuncts(rule.condition) if part is not ramp))
        unknown = self.compute(ramp.expression).value is None
        return signal > -1 and (unknown or not sign(self.test(rest, logical).signal))

    def _conclude(self, name):
        priors, rules = self.priors(name), self.symbols[name].rules
        premises = [self.premise(name, rule, each.weight is None) for rule, each in rules]
        finite, certain, firing, waiting = self._weigh(name, premises)
        beliefs = self._settle(name, finite, certain)
        strict = self._settle(name, finite, certain + firing)
        if strict is not None:
            was = dict.fromkeys(priors, 0) if beliefs is None else self._margins(name, beliefs)
            signs = [(sign(was[value]), sign(now)) for value, now in self._margins(name, strict).items()]
            if any(now != old and now and (None in priors or 1 in (now, old)) for old, now in signs):
                beliefs = strict
        if beliefs is None:
            return Verdict(priors, dict.fromkeys(priors, 0), True, True)
        plain = self._margins(name, beliefs)
        margins, referred = self._policy(name, beliefs, plain)
        withheld = self._threatened(plain if self.defined(name) else margins, certain + firing, waiting)
        if withheld:
            margins = {
                v: min(m, 0) if self.defined(name) and plain[v] < -TIE else 0 for v, m in margins.items()
            }
        decided = sign(margins[None]) if None in margins else max(margins.values()) > TIE
        waits = referred or withheld or (not decided and any(each.waits for each in premises))
        return Verdict(beliefs, self._without_rivals(name, margins), False, waits)

    def _weigh(self, name, premises):
        """Each value's finite evidence, and lists of claims as (value, whether for it, priority)."""
        priors, rules = self.priors(name), self.symbols[name].rules
        finite, certain, firing, waiting = {value: [] for value in priors}, [], [], []
        unsure = [
            self.undetermined(rule, p.signal, each.weight is None) for (rule, each), p in zip(rules, premises)
        ]
        divisor = math.sqrt(1 + sum(rule.notes.doubt for (rule, _), open_ in zip(rules, unsure) if open_))
        for (rule, each), (signal, waits), open_ in zip(rules, premises, unsure):
            value, (ls, ln) = each.target.value, factors(each)
            if each.weight is None:
                (firing if signal > TIE else waiting if waits else []).append(
                    (value, ls > 1, rule.notes.priority)
                )
            if self.defined(name):
                amount = INF if signal == 1 else signal
            elif ramp_of(rule) and self.calculus == "prospector" and 0 < ls < INF:
                amount = 0 if open_ else ((1 + signal) * log(ls) + (1 - signal) * log(ln)) / 2 / divisor
            else:
                amount = evidence(self.calculus, signal, priors[value], ls if signal > 0 else ln) / divisor
            if math.isinf(amount):
                certain.append((value, amount > 0, rule.notes.priority))
            else:
                finite[value].append(amount)
        return finite, certain, firing, waiting

    def _settle(self, name, finite, claims):
        """The beliefs, or None in a contradiction."""
        priors = self.priors(name)
        proof, refutation = top(claims, True, priors), top(claims, False, priors)
        standing = [value for value in priors if proof[value] >= refutation[value]]
        best = max((proof[value] for value in standing), default=-INF)
        winners = [value for value in standing if proof[value] == best > -INF]
        if len(winners) > 1 or (winners and refutation[winners[0]] == best):
            return None
        if not self.competing(name):
            if self.defined(name):
                free = {value: (1 + max(finite[value], default=-1)) / 2 for value in priors}
            else:
                free = {value: belief(self.calculus, finite[value], priors[value]) for value in priors}
            return {v: free[v] if proof[v] == refutation[v] == -INF else float(v in winners) for v in priors}
        if not standing:  # all are excluded, so the weakest exclusion gives way
            winners = [value for value in priors if refutation[value] == min(refutation.values())]
            if len(winners) > 1:
                return None
        stakes = {v: priors[v] * math.exp(sum(finite[v])) * (v in (winners or standing)) for v in priors}
        return {value: stake / sum(stakes.values()) for value, stake in stakes.items()}

    def _margins(self, name, beliefs):
        if self.symbols[name].kind is not Kind.ONE_OF:
            return {value: 2 * each - 1 for value, each in beliefs.items()}
        if self.competing(name):
            return leads(beliefs)
        return {
            v: 2 * beliefs[v] - 1 if lead > TIE else min(0, 2 * beliefs[v] - 1)
            for v, lead in leads(beliefs).items()
        }

    def _policy(self, name, beliefs, margins):
        """The margins under a goal's policy, and whether the case is referred."""
        cutoff, watched, refer, costs = self.symbols[name].policy
        costs = dict(costs)
        if refer and refer[0] - TIE <= beliefs.get(watched, max(beliefs.values())) <= refer[1] + TIE:
            return dict.fromkeys(margins, 0), True
        if cutoff is None and not costs:
            return margins, False
        if None in beliefs:
            return {None: beliefs[None] - (cutoff or 1 / (1 + costs["true"]))}, False
        margins = leads({v: -1 if v == watched else b * costs.get(v, 1) for v, b in beliefs.items()})
        if not self.competing(name):
            margins = {value: min(lead, 2 * beliefs[value] - 1) for value, lead in margins.items()}
        if cutoff is not None:
            excess = beliefs[watched] - cutoff
            margins = {value: min(lead, -excess) for value, lead in margins.items()} | {watched: excess}
        return margins, False

    def _threatened(self, margins, firing, waiting):
        proof, refutation = top(firing, True, margins), top(firing, False, margins)
        best = max((proof[value] for value in margins if proof[value] >= refutation[value]), default=-INF)
        return any(
            margins[value] <= TIE and priority > max(best, refutation[value])
            if is_for
            else margins[value] > TIE and priority > proof[value]
            for value, is_for, priority in waiting
        )

    def _without_rivals(self, name, margins):
        if self.symbols[name].kind is not Kind.ONE_OF or self.competing(name) or max(margins.values()) <= TIE:
            return margins
        return {value: margin if sign(margin) else -1 for value, margin in margins.items()}

    def certainty(self, name, values):
        beliefs, priors = self.beliefs(name), self.priors(name)
        if beliefs == priors and (self.verdict(name).contradicted or self.symbols[name].is_input):
            return 0
        if self.competing(name) and not any(beliefs[value] for value in priors if value not in values):
            return 1
        own, prior = (sum(table[value] for value in values) for table in (beliefs, priors))
        return (own - prior) / (1 - prior if own >= prior else prior)

    def decision(self, name):
        if any(
            each.required and self.given(n) is None and self.applies(n) for n, each in self.symbols.items()
        ):
            return None
        if self.symbols[name].kind.numeric:
            return self.number(name).value
        margins = self.verdict(name).margins
        if None in margins:
            return margins[None] > 0 if sign(margins[None]) else None
        return next((value for value, margin in margins.items() if margin > TIE), None)

    # Conditions

    def test(self, condition, logical):
        match condition:
            case Not(operand):
                signal, waits = self.test(operand, logical)
                return Truth(-signal, waits)
            case And(operands) | Or(operands) | AtLeast(_, operands):
                parts = [self.test(each, logical) for each in operands]
                count = getattr(condition, "count", len(parts) if isinstance(condition, And) else 1)
                return truth([1, *sorted((part.signal for part in parts), reverse=True), -1][count], parts)
            case Unknown(name):
                return Truth(1 if self.given(name) is None else -1)
            case Between(term, low, high):
                return self.test(And((Comparison(term, ">=", low), Comparison(term, "<=", high))), logical)
        if any(not self.applies(name) and self.answer(name) is None for name in names_tested(condition)):
            return Truth(-1)
        if isinstance(condition, (Proposition, Among)):
            return self._test_name(condition, logical)
        return self._test_numbers(condition)

    def _test_name(self, atom, logical):
        name, values = atom.name, atom.values if isinstance(atom, Among) else [atom.value]
        verdict = self.verdict(name)
        if logical:
            signal = max(verdict.margins[value] for value in values)
            return truth(signal if self.symbols[name].policy == Policy() else sign(signal), [verdict])
        groups = [values] if self.competing(name) else [[value] for value in values]
        return truth(max(self.certainty(name, group) for group in groups), [verdict])

    def _test_numbers(self, atom):
        if isinstance(atom, Fuzzy):
            x, (a, b, c, d) = self.compute(atom.expression), atom.corners
            if x.value is None:
                return truth(0, [x])
            degree = min((x.value - a) / (b - a) if a < b else 1, (d - x.value) / (d - c) if c < d else 1)
            return Truth(2 * max(0, min(1, degree)) - 1)
        sides = [self.compute(side) for side in (atom.left, atom.right)]
        for term, side in zip((atom.left, atom.right), sides):
            if side.ends is None or (
                side.value is None and term in self.symbols and self.symbols[term].is_input
            ):
                return truth(0, sides)
        (a, b), (c, d) = (side.ends for side in sides)
        gaps = [a - d, b - c, *[0] * (a - d <= 0 <= b - c)]
        outcomes = {COMPARE[atom.operator](gap, 0) for gap in gaps}
        return truth(0 if len(outcomes) > 1 else 1 if True in outcomes else -1, sides)

    # Numbers

    def compute(self, term):
        if isinstance(term, str):
            return self.number(term)
        if isinstance(term, Conditional):
            signal, waits = self.test(term.condition, True)
            branches = [
                self.compute(each)
                for each, way in ((term.then, 1), (term.otherwise, -1))
                if sign(signal) != -way
            ]
            return number(
                hull([each.ends for each in branches]), waits or any(each.waits for each in branches)
            )
        if not isinstance(term, Compound):
            return Number((as_number(term),) * 2)
        parts = [self.compute(each) for each in term.arguments]
        return number(
            arithmetic(term.functor, *(part.ends for part in parts)), any(part.waits for part in parts)
        )

    def _number(self, name):
        symbol, answer = self.symbols[name], self.answer(name)
        if answer is not None:
            return Number((as_number(answer),) * 2)
        if symbol.is_input:
            bounds = symbol.domain and symbol.domain.bounds
            return Number(bounds or (-INF, INF), True) if self.applies(name) else Number(None)
        if symbol.let:
            return self.compute(symbol.let.expression)
        rules = [
            (rule, self.premise(name, rule, True), self.compute(each.expression))
            for rule, each in symbol.rules
        ]
        return {"=": self._choose, "+=": self._add}.get(symbol.operator, self._extreme)(symbol, rules)

    def _choose(self, symbol, rules):
        best = max((rule.notes.priority for rule, premise, _ in rules if premise.signal > TIE), default=-INF)
        counted = [
            amount for rule, premise, amount in rules if premise.signal > TIE and rule.notes.priority == best
        ]
        known = [amount.ends for amount in counted if amount.ends]
        if known and max(low for low, _ in known) > min(high for _, high in known):
            return Number(None, True)
        exhaustive = not counted and any(rule.premise is None for rule, _, _ in rules)
        pending = [
            (premise, amount)
            for rule, premise, amount in rules
            if not sign(premise.signal) and (exhaustive or (premise.waits and rule.notes.priority > best))
        ]
        amounts = counted + [amount for _, amount in pending]
        waits = any(each.waits for each in (*amounts, *(premise for premise, _ in pending)))
        return number(
            hull([each.ends for each in amounts]) if counted or (exhaustive and amounts) else None, waits
        )

    def _add(self, symbol, rules):
        total, waiting = (0, 0), False
        for rule, (signal, waits), amount in rules:
            portion = (1 + signal) / 2 if ramp_of(rule) else float(signal > TIE)
            unsure = self.undetermined(rule, signal, True)
            waits = unsure if ramp_of(rule) else waits
            if unsure and rule.notes.share is not None:
                portion, waits = rule.notes.share, False
            if portion or waits:
                total = arithmetic(
                    "+", total, arithmetic("*", amount.ends, (0, 1) if waits else (portion,) * 2)
                )
                waiting |= waits or amount.waits
        return number(total and tuple(round(end, 10) for end in total), waiting)

    def _extreme(self, symbol, rules):
        counted = [amount for _, premise, amount in rules if premise.signal > TIE]
        pending = [amount for _, premise, amount in rules if premise.waits]

        def extreme(amounts):
            return reduce(lambda a, b: arithmetic(symbol.operator, a, b), [each.ends for each in amounts])

        ends = hull([extreme(counted), extreme(counted + pending)]) if counted else None
        return number(ends, bool(pending) or any(each.waits for each in counted))


def top(claims, side, values):
    return {
        v: max((rank for value, is_for, rank in claims if (value, is_for) == (v, side)), default=-INF)
        for v in values
    }


def leads(stakes):
    return {
        value: own - max(s for other, s in stakes.items() if other != value) for value, own in stakes.items()
    }


def names_tested(atom):
    def names(term):
        return (
            [n for each in term.arguments for n in names(each)]
            if isinstance(term, Compound)
            else [term] * isinstance(term, str)
        )

    if isinstance(atom, Comparison):
        return names(atom.left) + names(atom.right)
    return names(atom.expression) if isinstance(atom, Fuzzy) else [atom.name]
