"""An edit that keeps parts of the linked and compiled base gives what a fresh start gives."""

import random

import pytest

import kbshell
from kbshell.errors import LanguageError
from kbshell.model import Rule
from tests.engine.random_bases import random_base, random_policy, random_policy_answers


def portrait(kb, cases):
    vocabulary = kb.theory.vocabulary
    names = [(name, each.kind, each.values, each.subtype, each.rules) for name, each in vocabulary.items()]
    levels = [set(level) for level in kb.theory.dependencies.levels]
    runs = [kb.run({name: each for name, each in case.items() if name in vocabulary}) for case in cases]
    results = [(list(each.decisions.items()), each.needed) for each in runs]
    return names, list(vocabulary.tested), levels, kb.goals, results, kb.consult().next_question()


@pytest.mark.parametrize("seed", range(10))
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


@pytest.mark.parametrize("rule", ["if g then not h.", "one: if a then g.", "if a = b then g."])
def test_an_edit_is_still_refused(rule):
    kb = kbshell.parse("one: if a then not h. if h then g. if g then k.")
    with pytest.raises(LanguageError):
        kb.add(rule)
