"""Random stratified programs, with clingo as the oracle."""

import random

import clingo
import pytest

from kbshell.engine.relations import Database, maintenance, store, stratum, tuples
from kbshell.engine.relations.proofs import attempts, prove
from kbshell.language import parse_theory
from kbshell.model import Relation, Variable

STATED = {"e": 2, "f": 2, "u": 1, "t": 3}
VALUES = range(6)


class RandomProgram:
    """Each rule is kept in both spellings. A predicate reads its own level, and negates only lower ones."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.arities = STATED | {f"p{at}": self.random.choice([1, 2, 2, 2, 3]) for at in range(5)}
        self.levels = {name: 0 if name in STATED else self.random.randint(1, 3) for name in self.arities}
        derived = [name for name in self.arities if name not in STATED]
        self.rules = [self.rule(name) for name in derived for _ in range(self.random.randint(1, 3))]
        self.facts = {self.fact() for _ in range(40)}

    def fact(self):
        name = self.random.choice([*STATED] * 5 + [*self.arities])
        return name, tuple(self.random.choices(VALUES, k=self.arities[name]))

    def atom(self, level, words):
        name = self.random.choice([name for name in self.arities if self.levels[name] <= level])
        arguments = self.random.choices([*words * 5, str(self.random.choice(VALUES))], k=self.arities[name])
        return f"{name}({','.join(arguments)})", [word for word in arguments if word.isalpha()]

    def rule(self, name):
        level, choose = self.levels[name], self.random.choice
        if self.arities[name] == 2 and self.random.random() < 0.3:
            body = choose([f"{name}(X,Y), e(Y,Z)", f"f(X,Y), {name}(Y,Z)", f"{name}(X,Y), {name}(Y,Z)"])
            return [f"{name}(X,Z) :- {body}."] * 2
        atoms = [self.atom(level, [*"XYZW"]) for _ in range(self.random.randint(1, 3))]
        bound = sorted({word for _, words in atoms for word in words}) or ["1"]
        body = [(text, text) for text, _ in atoms]
        for fresh in "NM"[: choose([0, 0, 1, 1, 2])]:
            ours, theirs, binds = self.extra(level, bound, fresh)
            body.append((ours, theirs))
            bound = bound + [fresh] * binds
        self.random.shuffle(body)
        head = f"{name}({','.join(self.random.choices(bound, k=self.arities[name]))})"
        return [f"{head} :- {', '.join(spelling)}." for spelling in zip(*body)]

    def extra(self, level, bound, fresh):
        a, b = self.random.choices(bound, k=2)
        absent, _ = self.atom(level - 1, [*bound, "_"])
        over, words = self.atom(level - 1, [*bound, "K", "K", "L"])
        own = [word for word in "KL" if word in words]
        summed, each = (own or ["1"])[0], ",".join(own or ["0"])
        least = f"{fresh} = #min{{{summed} : {over}}}, {fresh} < 1000"
        total = f"S{fresh} = #sum{{{summed},{each} : {over}}}, {fresh} = S{fresh} \\ 6"
        return self.random.choice([
            (f"\\+ {absent}", f"not {absent}", False),
            (f"\\+ {absent}", f"not {absent}", False),
            (f"\\+ ({over}, \\+ u({summed}))", f"#count{{{each} : {over}, not u({summed})}} = 0", False),
            (f"{a} < {b}", f"{a} < {b}", False),
            (f"{a} \\= {b}", f"{a} != {b}", False),
            (f"(u({a}) ; {b} > 3)", f"#count{{1 : u({a}); 2 : {b} > 3}} > 0", False),
            (f"{fresh} is ({a} + {b} + 1) mod 6", f"{fresh} = ({a} + {b} + 1) \\ 6", True),
            (f"{fresh} is count({over})", f"{fresh} = #count{{{each} : {over}}}", True),
            (f"{fresh} is min({summed}, {over})", least, True),
            (f"{fresh} is sum({summed}, {over}) mod 6", total, True),
        ])  # fmt: skip

    def text(self, spelling):
        facts = (f"{name}({','.join(map(str, row))})." for name, row in sorted(self.facts))
        return "\n".join([*(rule[spelling] for rule in self.rules), *facts])

    def model(self):
        control = clingo.Control(["--warn=none"])
        control.add("base", [], self.text(1))
        control.ground([("base", [])])
        found = {name: set() for name in self.arities}
        with control.solve(yield_=True) as models:
            for atom in next(iter(models)).symbols(atoms=True):
                found[atom.name].add(tuple(argument.number for argument in atom.arguments))
        return found

    def pattern(self, bound_share):
        name = self.random.choice([name for name in self.arities if name not in STATED])
        places = range(self.arities[name])
        return name, [
            self.random.choice(VALUES) if self.random.random() < bound_share else None for _ in places
        ]


def assert_agree(database, model, name, pattern, text):
    arguments = tuple(Variable(f"A{at}") if value is None else value for at, value in enumerate(pattern))
    table = database.query(Relation(name, arguments))
    columns = [
        database.terms.decode_all(table[f"A{at}"]) if value is None else [value] * len(table)
        for at, value in enumerate(pattern)
    ]
    expected = [row for row in model[name] if all(value in (None, each) for value, each in zip(pattern, row))]
    assert sorted(zip(*columns)) == sorted(expected), f"{name}{pattern} in\n{text}"


def assert_explained(database, model, name, row):
    """A true fact has a proof of true facts, and no rule gets all the way to a false one."""
    fact = Relation(name, tuple(row))
    if fact.arguments in model[name]:
        reasons = prove(database, [fact])
        premises = [each for reason in reasons.values() for each in reason.conditions]
        for each in (each for each in (fact, *premises) if isinstance(each, Relation) and each.name in model):
            assert each.arguments in model[each.name]
            assert each in reasons or database.is_stated(each)
    else:
        for clause in database.program.clauses[name, len(row)][1:]:
            for attempt in attempts(database, clause.rule.premise, clause.head, fact):
                assert not database.query(attempt.failed)


@pytest.fixture(autouse=True)
def updates_however_small(monkeypatch):
    monkeypatch.setattr(maintenance, "_LITTLE", 0)


def check(seed, bound_share, edits):
    program = RandomProgram(seed)
    database = Database(parse_theory(program.text(0)))
    for _ in range(edits + 1):
        model = program.model()
        for _ in range(5):
            assert_agree(database, model, *program.pattern(bound_share), program.text(0))
        assert_explained(database, model, *program.pattern(bound_share=1))
        for _ in range(program.random.randint(1, 3)):
            if program.random.random() < 0.5:
                fact = program.random.choice(sorted(program.facts))
                program.facts.remove(fact)
                database.retract(Relation(*fact))
            else:
                program.facts.add(fact := program.fact())
                database.tell(Relation(*fact))


@pytest.mark.parametrize("bound_share", [0, 0.5, 0.8])
@pytest.mark.parametrize("seed", range(8))
def test_answers_agree_with_clingo_through_tells_and_retractions(seed, bound_share):
    check(seed, bound_share, edits=4)


@pytest.mark.parametrize("seed", range(100, 106))
def test_answers_agree_where_every_threshold_is_crossed(seed, monkeypatch):
    monkeypatch.setattr(tuples, "_SMALL", 1)
    monkeypatch.setattr(store, "BATCH", 3)
    monkeypatch.setattr(stratum, "_FEW_KEYS", 2)
    monkeypatch.setattr(stratum, "FIRST_TRY", 1)
    monkeypatch.setattr(maintenance, "_MUCH", 2)
    check(seed, 0.4, edits=4)
