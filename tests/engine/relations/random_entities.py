"""Random bases about children and their jobs. Each part comes with its meaning as a Python function.

A function takes a household with every answer given, and the values of its variables. A test of a number
that has no value neither holds nor fails, so the numbers that may have none are only ever goals.
"""

import random
from datetime import date
from fractions import Fraction
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

TODAY = date(2026, 3, 1)
RATES = {0: "1.5", 1: "2.25", 2: "4", 3: "0.1"}
OPENING = f"""
ask child: list.  ask limit: integer in 0..3.  ask winter.
ask born(C): date [when child(C)].  ask fee(C): money in 0..50 [when child(C)].  ask ill(C) [when child(C)].
ask school(C): one of state, private [when child(C)].
ask job(C): list [when child(C) and ill(C)].  ask pay(C, J): money in -20..20 [when job(C, J), default 3].
let age(C) = years(born(C), today).
{" ".join(f"rate({key}, {rate})." for key, rate in RATES.items())}
"""


class Part(NamedTuple):
    text: str
    meaning: object


def jobs(house, child):
    return house[f"job({child})"] if house[f"ill({child})"] else []


def pays(house, child):
    return [exact(house[f"pay({child}, {job})"]) for job in jobs(house, child)]


def exact(number):
    return Fraction(str(number))


class RandomBase(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.tests, self.numbers, self.lines, self.goals, self.advice = [], [], [OPENING], {}, None
        for at in range(2):
            self.choice([self.relation, self.exception])(f"p{at}")
            self.choice([self.formula, self.amounts, self.cases, self.table])(f"v{at}")
        for at, define in enumerate(
            self.sample([self.total, self.extreme, self.some, self.added, self.counted], 3)
        ):
            define(f"g{at}")
        test = self.test()
        self.lines.append(f'if child(C) and {test.text} then say "See {{C}}.".')
        self.advice = lambda h: [f"See {c}." for c in h["child"] if test.meaning(h, c)]

    @property
    def text(self):
        return "\n".join(self.lines)

    def number(self, depth=1):
        """About the child C."""
        k = self.randrange(4)
        plain = [
            Part("fee(C)", lambda h, c: exact(h[f"fee({c})"])),
            Part("age(C)", lambda h, c: relativedelta(TODAY, h[f"born({c})"]).years),
            Part("count(job(C, _))", lambda h, c: len(jobs(h, c))),
            Part("sum(pay(C, J), job(C, J))", lambda h, c: sum(pays(h, c))),
            Part(
                f"count(job(C, K) and pay(C, K) > {k})",
                lambda h, c: sum(each > k for each in pays(h, c)),
            ),
            Part("limit", lambda h, c: h["limit"]),
            *self.numbers,
        ]
        if not depth or self.random() < 0.5:
            return self.choice(plain)
        (a, f), (b, g), (t, holds) = self.number(0), self.number(0), self.test(0)
        return self.choice([
            Part(f"{a} + {b}", lambda h, c: f(h, c) + g(h, c)),
            Part(f"min({a}, {b}) * 1.1", lambda h, c: min(f(h, c), g(h, c)) * exact(1.1)),
            Part(f"(if {t} then {a} else {k})", lambda h, c: f(h, c) if holds(h, c) else k),
        ])  # fmt: skip

    def test(self, depth=1):
        k, n = self.randrange(12), self.number(0)
        plain = [
            Part("ill(C)", lambda h, c: h[f"ill({c})"]),
            Part("winter", lambda h, c: h["winter"]),
            Part("school(C) = state", lambda h, c: h[f"school({c})"] == "state"),
            Part("job(C, _)", lambda h, c: bool(jobs(h, c))),
            Part("job(C, shop)", lambda h, c: "shop" in jobs(h, c)),
            Part(f"{n.text} > {k}", lambda h, c: n.meaning(h, c) > k),
            Part(f"{n.text} <= {k}", lambda h, c: n.meaning(h, c) <= k),
            *self.tests,
        ]
        if not depth or self.random() < 0.3:
            return self.choice(plain)
        a, b = self.test(depth - 1), self.test(depth - 1)
        return self.choice([
            Part(f"({a.text} and {b.text})", lambda h, c: a.meaning(h, c) and b.meaning(h, c)),
            Part(f"({a.text} or {b.text})", lambda h, c: a.meaning(h, c) or b.meaning(h, c)),
            Part(f"not ({a.text})", lambda h, c: not a.meaning(h, c)),
        ])  # fmt: skip

    def relation(self, name):
        a = self.test(2)
        self.lines.append(f"if child(C) and {a.text} then {name}(C).")
        self.tests += [Part(f"{name}(C)", a.meaning)] * 2

    def exception(self, name):
        a, b = self.test(), self.test()
        self.lines.append(f"if child(C) and {a.text} then {name}(C).  otherwise not {name}(C).")
        self.lines.append(f"if child(C) and {b.text} then not {name}(C) [priority 1].")
        self.tests += [Part(f"{name}(C)", lambda h, c: a.meaning(h, c) and not b.meaning(h, c))] * 2

    def formula(self, name):
        a = self.number()
        self.lines.append(f"let {name}(C) = {a.text}.")
        self.numbers += [Part(f"{name}(C)", a.meaning)] * 2

    def amounts(self, name):
        t, a = self.test(), self.number()
        self.lines.append(f"if child(C) and {t.text} then {name}(C) += {a.text}.")
        self.lines.append(f"if job(C, _) then {name}(C) += 2.")
        meaning = lambda h, c: t.meaning(h, c) * a.meaning(h, c) + 2 * bool(jobs(h, c))  # noqa: E731
        self.numbers += [Part(f"{name}(C)", meaning)] * 2

    def cases(self, name):
        t = self.test()
        self.lines.append(f"if child(C) and {t.text} and rate(limit, R) then {name}(C) = R.")
        self.lines.append(f"otherwise {name}(C) = 7.")
        self.numbers += [
            Part(f"{name}(C)", lambda h, c: exact(RATES[h["limit"]]) if t.meaning(h, c) else 7)
        ] * 2

    def table(self, name):
        t, a, k = self.test(), self.number(), self.randrange(12)
        self.lines.append(f"""table {name}(C) [first, when child(C)]:
            | Age   | School | if       | {name}   |
            | < {k} | State  | -        | 3.50     |
            | -     | -      | {t.text} | {a.text} |
            | otherwise | | | 7 |.""")

        def meaning(h, c):
            if relativedelta(TODAY, h[f"born({c})"]).years < k and h[f"school({c})"] == "state":
                return exact(3.5)
            return a.meaning(h, c) if t.meaning(h, c) else 7

        self.numbers += [Part(f"{name}(C)", meaning)] * 2

    def chosen(self):
        """A condition that lists some children once each, and the function that lists them."""
        t = self.test()
        while "_" in t.text.replace("count(job(C, _))", ""):
            t = self.test()
        return Part(f"child(C) and {t.text}", lambda h: [c for c in h["child"] if t.meaning(h, c)])

    def total(self, name):
        over, a = self.chosen(), self.number()
        self.lines.append(f"goal {name}: number.  let {name} = sum({a.text}, {over.text}).")
        self.goals[name] = lambda h: sum(a.meaning(h, c) for c in over.meaning(h))

    def extreme(self, name):
        over, a, pick = self.chosen(), self.number(), self.choice([min, max])
        self.lines.append(f"goal {name}: number.  let {name} = {pick.__name__}({a.text}, {over.text}).")
        self.goals[name] = lambda h: pick((a.meaning(h, c) for c in over.meaning(h)), default=None)

    def some(self, name):
        over, least = self.chosen(), self.randrange(3)
        premise = self.choice([f"count({over.text}) > {least}"] + [over.text] * (not least))
        self.lines.append(f"goal {name}.  if {premise} then {name}.")
        self.goals[name] = lambda h: len(over.meaning(h)) > least

    def added(self, name):
        t, a = self.test(), self.number()
        self.lines.append(f"goal {name}: number.  if child(C) and {t.text} then {name} += {a.text}.")
        self.goals[name] = lambda h: sum(a.meaning(h, c) for c in h["child"] if t.meaning(h, c))

    def counted(self, name):
        """A computed number as the argument of a relation that cannot be listed."""
        over = self.chosen()
        self.lines.append(f"goal {name}: number.  let n{name} = count({over.text}).")
        self.lines.append(f"if between(1, n{name}, I) and rate(I, R) then {name} += R.")
        self.goals[name] = lambda h: sum(exact(RATES[at + 1]) for at in range(len(over.meaning(h))))

    def household(self, given=None):
        """Every answer, about listed children and the others too. Those that are `given` are kept."""
        house = {"today": TODAY, "limit": self.randrange(4), "winter": self.random() < 0.5}
        house["child"] = self.sample(["ann", "bob", "cid"], self.randrange(4))
        for c in ("ann", "bob", "cid"):
            house[f"born({c})"] = date(self.randrange(2012, 2026), self.choice([2, 3]), self.choice([1, 2]))
            house[f"fee({c})"], house[f"ill({c})"] = self.randrange(500) / 20, self.random() < 0.6
            house[f"school({c})"] = self.choice(["state", "private"])
            house[f"job({c})"] = self.sample(["shop", "farm"], self.randrange(3))
            house |= {f"pay({c}, {j})": self.randrange(-50, 99) / 10 for j in ("shop", "farm")}
        return house | (given or {})

    def expected(self, house):
        results = {name: meaning(house) for name, meaning in self.goals.items()}
        return {name: float(each) if isinstance(each, Fraction) else each for name, each in results.items()}
