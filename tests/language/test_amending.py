"""An edit that keeps parts of the linked and compiled base gives what a fresh start gives."""

import os
import random
from contextlib import suppress

import pytest

import kbshell
from kbshell.errors import LanguageError
from kbshell.model import Rule
from tests.engine.random_bases import random_base, random_policy, random_policy_answers

seeds = pytest.mark.parametrize("seed", range(int(os.environ.get("KBSHELL_SEEDS", "10"))))


def portrait(kb, cases):
    vocabulary = kb.theory.vocabulary
    names = [(name, each.kind, each.values, each.subtype, each.rules) for name, each in vocabulary.items()]
    levels = [set(level) for level in kb.theory.dependencies.levels]
    runs = [kb.run({name: each for name, each in case.items() if name in vocabulary}) for case in cases]
    results = [(list(each.decisions.items()), each.beliefs, each.needed, each.advice) for each in runs]
    return names, list(vocabulary.tested), levels, kb.goals, results, kb.consult().next_question()


@seeds
def test_an_edited_base_equals_its_text(seed):
    rng = random.Random(seed)
    statements = random_policy(rng) if seed % 3 == 0 else random_base(rng, notes=True)
    rules = [each for each in statements if each.startswith("if")]
    declared = [each for each in statements if seed % 2 or not each.startswith(("ask", "prior"))]
    kb, kept = kbshell.parse("\n".join(declared + rules)), 0
    cases = [random_policy_answers(rng, graded=False) for _ in range(3)]
    for _ in range(8):
        heritage, rule = kb.theory.heritage, rng.choice(kb.theory.all(Rule))
        try:
            match rng.randrange(4):
                case 0:
                    kb.add(rng.choice(rules))
                case 1:
                    (kb.enable if rule.notes.disabled else kb.disable)(rule)
                case 2:
                    kb.delete(rule)
                case 3:
                    kb.replace(rule, rng.choice(rules))
        except LanguageError:
            continue
        kept += kb.theory.heritage is heritage
        assert portrait(kb, cases) == portrait(kbshell.parse(str(kb)), cases)
    assert kept


def random_statement(rng):
    """Each name has one type. Few of the names and values are in use at any time."""

    def proposition(level):
        index = rng.randrange(3)
        return rng.choice([f"p{level}{index}", f"p{level}{index}", f"a{level}{index} = {rng.choice('uvwz')}"])

    def test(level):
        own = rng.randrange(level + (rng.random() < 0.03))
        number = f"x{own}{rng.randrange(2)}"
        return rng.choice([*[proposition(own)] * 4, f"not {proposition(own)}", f"{number} > 1"])

    level = rng.randint(1, 3)
    premise = " and ".join(test(level) for _ in range(rng.randint(1, 2)))
    declarations = [
        f"define a{level}{rng.randrange(3)}: one of u, v, w.",
        f"prior p{level}{rng.randrange(3)} 0.2.",
        f"ask p0{rng.randrange(3)} [default true].",
        f"goal p{level}{rng.randrange(3)} [cutoff 0.7].",
        f"ask p0{rng.randrange(1, 3)} [when p00].",
        f'if {premise} then say "{level}".',
        f"if {premise} then p{level}0 (0.6) [until 2020-01-01].",
    ]
    conclusions = [proposition(level) + weight for weight in ("", " (0.8)", " (0.3)")]
    conclusions.append(f"x{level}{rng.randrange(2)} += {rng.choice(['1', 'x00'])}")
    return (
        rng.choice(declarations) if rng.random() < 0.15 else f"if {premise} then {rng.choice(conclusions)}."
    )


@seeds
def test_names_and_values_may_come_and_go(seed):
    rng, kb = random.Random(seed), kbshell.parse("if p00 then p10.")
    choices = {"p": [True, True, False, 0.7, None], "a": [*"uvwz", None], "x": [0, 2, None]}
    cases = [{f"{k}0{n}": rng.choice(choices[k]) for k in choices for n in range(3)} for _ in range(2)]
    for _ in range(20):
        text, old = random_statement(rng), rng.choice(kb.theory.statements)
        if len(kb.theory.statements) > 1 and rng.random() < 0.3:
            with suppress(LanguageError):
                kb.replace(old, text) if rng.random() < 0.5 else kb.delete(old)
        else:
            try:
                kb.add(text)
            except LanguageError:
                with pytest.raises(LanguageError):
                    kbshell.parse(f"{kb}\n{text}")
        assert portrait(kb, cases) == portrait(kbshell.parse(str(kb)), cases)


@pytest.mark.parametrize("rule", ["if g then not h.", "one: if a then g.", "if a = b then g."])
def test_an_edit_is_still_refused(rule):
    kb = kbshell.parse("one: if a then not h. if h then g. if g then k.")
    with pytest.raises(LanguageError):
        kb.add(rule)
