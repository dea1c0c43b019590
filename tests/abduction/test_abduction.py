import random
from itertools import combinations

import pytest

import kbshell
from kbshell import KbshellError

CAUSES, EFFECTS = [f"c{at}" for at in range(6)], [f"e{at}" for at in range(6)]


def random_base(chance):
    """Effects in pairs that may support each other, and negate only what comes before them."""

    def premise(earlier, partners, depth):
        if depth == 0 or chance.random() < 0.3:
            return (
                f"not {chance.choice(earlier)}"
                if chance.random() < 0.2
                else chance.choice(earlier + partners)
            )
        parts = [premise(earlier, partners, depth - 1) for _ in range(3)]
        return chance.choice(
            [
                f"({parts[0]} and {parts[1]})",
                f"({parts[0]} or {parts[1]})",
                f"at least 2 of ({', '.join(parts)})",
            ]
        )

    rules = [
        f"if {premise(CAUSES + EFFECTS[: at // 2 * 2], [EFFECTS[at ^ 1]], 2)} then {effect}."
        for at, effect in enumerate(EFFECTS)
    ]
    return kbshell.parse("\n".join([*(f"ask {c}." for c in CAUSES), *rules, "never c0 and c1."]))


@pytest.mark.parametrize("seed", range(15))
def test_it_finds_what_trying_every_set_in_the_engine_finds(seed):
    chance = random.Random(seed)
    base = random_base(chance)
    sets = [
        set(each) for size in range(7) for each in combinations(CAUSES, size) if not {"c0", "c1"} <= set(each)
    ]
    outcomes = [base.run({cause: cause in each for cause in CAUSES}).decisions for each in sets]
    for _ in range(6):
        observed = {effect: chance.random() < 0.75 for effect in chance.sample(EFFECTS, chance.randint(1, 3))}
        fitting = [each for each, outcome in zip(sets, outcomes) if observed.items() <= outcome.items()]
        minimal = [sorted(each) for each in fitting if not any(other < each for other in fitting)]
        found = kbshell.abduce(base, observed, limit=100)
        assert found.complete and sorted(found.explanations) == sorted(minimal)
        assert [*map(len, found.explanations)] == sorted(map(len, minimal))


def test_values_exclude_each_other_and_given_inputs_are_facts():
    base = kbshell.parse("""
        ask fuel: one of petrol, diesel, water.
        if fuel in {diesel, water} then stalls.  if fuel = petrol or leak then smells.
        let warmth = celsius + 10.  if warmth < 0 and old then stalls.""")
    found = kbshell.abduce(base, {"stalls": True, "smells": True, "celsius": 5})
    assert found.explanations == [["fuel = diesel", "leak"], ["fuel = water", "leak"]]
    assert kbshell.abduce(base, {"stalls": True, "celsius": -20, "fuel": "petrol"}).explanations == [["old"]]
    with pytest.raises(KbshellError, match="`warmth < 0` cannot be assumed"):
        kbshell.abduce(base, {"stalls": True})


def test_a_large_base_gives_its_smallest_sets_and_says_that_there_are_more():
    rules = [f"if a{at} or b{at} or (all and c) then e{at}." for at in range(40)]
    found = kbshell.abduce(kbshell.parse("\n".join(rules)), {f"e{at}": True for at in range(40)}, limit=1)
    assert (found.explanations, found.complete) == ([["all", "c"]], False)


def test_the_command_lists_causes_likeliest_first_and_says_when_there_is_none(cli, examples):
    found = cli("abduce", examples / "engine.kb", "overheats", "--json").json["explanations"]
    assert found == [["slipping_belt"], ["split_hose"], ["worn_pump"], ["dead_fan", "slow_traffic"]]
    clash = cli("abduce", examples / "engine.kb", "puddle", "overheats=no")
    assert clash.status == 1 and "no set of causes explains them together" in clash.out
    weighted = cli("abduce", "copper", "--set", f"{kbshell.load('copper').goals[0]}=yes")
    assert weighted.status == 2 and "takes logical rules" in weighted.err


def test_the_diagnostic_rules_lead_back_to_each_single_cause(cli, examples):
    cli("abduce", examples / "engine.kb", "-o", "diagnosis.kb")
    causal, diagnostic = kbshell.load(examples / "engine.kb"), kbshell.load("diagnosis.kb")
    for cause in ("split_hose", "worn_pump", "slipping_belt", "flat_battery"):
        effects = causal.run({each: each == cause for each in diagnostic.goals}).decisions
        beliefs = diagnostic.run({name: effects[name] for name in causal.goals}).beliefs
        assert max(beliefs, key=beliefs.get) == cause


@pytest.mark.parametrize(
    ("text", "observed", "explanations"),
    [
        (
            "if a then p. if b then not p [priority 1]. if c then p [priority 2]. if b then q.",
            "pq",
            [["b", "c"]],
        ),
        ('ask a. ask b [when a, required]. if b then p, say "So.".', "p", [["a", "b"]]),
        ("if a then p [until 2000-01-01]. if b then p.", "p", [["b"]]),
        (
            "table n [first]:\n| a | b | n |\n| yes | - | 1 |\n| - | yes | 2 |. if a or c then q.",
            {"n": 2, "q": True},
            [["b", "c"]],
        ),
        (
            "ask pump: list. ask worn(P) [when pump(P)]. if worn(P) then p.",
            {"p": True, "pump": ["x", "y"]},
            [["worn(x)"], ["worn(y)"]],
        ),
    ],
)
def test_priorities_tables_dates_and_entities(text, observed, explanations):
    observed = dict.fromkeys(observed, True) if isinstance(observed, str) else observed
    assert kbshell.abduce(kbshell.parse(text), observed).explanations == explanations
