"""Generated terms, arithmetic and clauses: each has SWI-Prolog's answers, or is refused."""

import random
import subprocess

import pytest

import kbshell
from kbshell.language.tokens import String
from kbshell.model import Compound, ListTerm

pytestmark = pytest.mark.engines

NUMBERS = [
    "0",
    "1",
    "2",
    "3",
    "7",
    "-1",
    "-2",
    "- 2",
    "10",
    "2.0",
    "0.1",
    "2.5",
    "-0.5",
    "1e3",
    "0'a",
    "0x1F",
    "1_000",
]
NUMBERS += ["9007199254740993", "2024-01-31", "pi"]
WORDS = ["a", "b", "'A b'", '"a"', "[]", "'[]'", "'2'", "f(a)", "[1,2]", "[a|b]"]
INFIX = [
    "+",
    "-",
    "*",
    "/",
    "//",
    " mod ",
    " rem ",
    " div ",
    "^",
    " ** ",
    " << ",
    " >> ",
    " /\\ ",
    " \\/ ",
    " xor ",
]
CALLS = [
    "abs",
    "sign",
    "floor",
    "ceiling",
    "round",
    "truncate",
    "float",
    "integer",
    "sqrt",
    "exp",
    "log",
    "-",
    "+",
]
TESTS = ["=", "\\=", "==", "\\==", "@<", "@>=", "<", "=<", "=:=", "=\\=", "is"]
TYPES = ["number", "integer", "float", "atom", "atomic", "compound", "callable", "is_list"]
OF_LISTS = ["sort", "msort", "sum_list", "max_list", "min_list", "length"]
# Each term as a tagged list, so that neither side's way of writing terms is relied on.
SHOW = r"""
tagged(X) :- integer(X), !, format("i~d", [X]).
tagged(X) :- float(X), !, format("f~15e", [X]).
tagged(X) :- string(X), !, format("s~w", [X]).
tagged(X) :- X == [], !, write(nil).
tagged(X) :- atom(X), !, format("a~w", [X]).
tagged(X) :- X =.. [F|As], format("(~w", [F]), forall(member(A, As), (write(' '), tagged(A))), write(')').
show(P) :-
    catch((findall(X, call(P, X), All), sort(All, Xs), (ground(Xs) -> true ; throw(open))), _, Xs = error),
    (Xs == error -> write(error) ; forall(member(X, Xs), (tagged(X), write(;)))), nl.
"""


def tagged(term):
    match term:
        case ListTerm((), None):
            return "nil"
        case ListTerm((first, *rest), tail):
            return tagged(Compound("[|]", (first, ListTerm(tuple(rest), tail) if rest or not tail else tail)))
        case Compound(functor, arguments):
            return f"({functor} {' '.join(map(tagged, arguments))})"
        case str():
            return f"s{term}" if isinstance(term, String) else f"a{term}"
    return f"f{term:.15e}" if isinstance(term, float) else f"i{term}"


class Generator(random.Random):
    def expression(self, depth=2, leaves=NUMBERS):
        if not depth or self.random() < 0.2:
            return self.choice(leaves)
        left, right = (self.expression(depth - 1, leaves) for _ in range(2))
        operator = self.choice(INFIX)
        if "*" in operator.strip()[1:]:
            return f"(({left}){operator}({right}))"
        return self.choice([
            f"{left}{operator} {right}", f"{left}{operator} {right}", f"({left}{operator} {right})",
            f"{self.choice(CALLS)}({left})", f"{self.choice(['min', 'max', '-'])}({left}, {right})",
            f"- {left}",
        ])  # fmt: skip

    def term(self):
        inner = self.expression(self.randrange(3), NUMBERS + WORDS)
        return self.choice(
            [inner, inner, f"{inner} : {self.choice(WORDS)}", f"[{inner}, {self.choice(NUMBERS)}]"]
        )

    def items(self):
        return (
            f"[{', '.join(self.choices(self.choice([NUMBERS[:-2], NUMBERS + WORDS]), k=self.randrange(5)))}]"
        )

    def goal(self):
        a, b = self.choices("XXYZ", k=2)
        return self.choice([
            f"p({a})", f"q({a}, {b})", f"member({a}, {self.items()})", f"\\+ p({a})", f"\\+ q({a}, _)",
            f"{a} {self.choice(TESTS)} {b}", f"{self.choice(TYPES)}({a})", f"{a} is {b} + 1", f"big({a})",
        ])  # fmt: skip

    def body(self):
        return self.choice([
            f"X is {self.expression(3)}",
            f"X is {self.expression(2)}",
            f"X = {self.term()}",
            f"A = {self.term()}, ({self.choice(TYPES)}(A) -> X = yes ; X = no)",
            f"{self.expression(1)} {self.choice(TESTS)} {self.expression(1)}, X = yes",
            f"{self.term()} {self.choice(TESTS[:6])} {self.term()}, X = yes",
            f"{self.choice(OF_LISTS)}({self.items()}, X)",
            ", ".join(["p(X)", *(self.goal() for _ in range(2))]),
            ", ".join(self.goal() for _ in range(3)),
        ])  # fmt: skip


def compare(folder, seed, count):
    """How many of some generated clauses SWI-Prolog answers, and how many of those kbshell answers too."""
    generator = Generator(seed)
    facts = "p(1). p(2). p(2.0). p(3). q(1, 2). q(2, a). q(3, 3). big(X) :- number(X), X > 1.\n"
    clauses = [f"t{at}(X) :- {generator.body()}.\n" for at in range(count)]
    goals = "".join(f":- show(t{at}).\n" for at in range(count))
    (folder / "all.pl").write_text(facts + "".join(clauses) + SHOW + goals)
    done = subprocess.run(
        ["swipl", "-q", "-g", "halt", "all.pl"], cwd=folder, capture_output=True, text=True, timeout=60
    )
    answered = agreed = 0
    for at, (clause, theirs) in enumerate(zip(clauses, done.stdout.splitlines(), strict=True)):
        answered += theirs != "error"
        (folder / "one.pl").write_text(facts + clause)
        try:
            ours = kbshell.load(folder / "one.pl").query(f"t{at}(X)").columns(slice(None), tagged)["X"]
        except kbshell.KbshellError:
            continue
        assert "".join(f"{each};" for each in ours) == theirs, clause
        agreed += 1
    return answered, agreed


@pytest.mark.parametrize("seed", range(2))
def test_generated_clauses(tmp_path, seed):
    answered, agreed = compare(tmp_path, seed, 250)
    assert agreed > 0.8 * answered > 100
