"""Conditions and their operators, and the worked examples of classifier systems."""

import itertools
import random

import numpy as np
import pytest

from kbshell.learning.evolution.conditions import (
    BitLayout,
    cover,
    cross,
    intersect,
    matching,
    mutate,
    seed_kernels,
)
from kbshell.learning.evolution.environments.base import TaskDescription, TaskMeasure
from kbshell.learning.evolution.michigan import INTERNAL, PASS, Michigan, Posting
from kbshell.learning.evolution.senses import Sense, bit_senses
from kbshell.learning.evolution.settings import ClassifierSettings
from kbshell.progress import Monitor

CHAIN = ["01##:0000", "00#0:1100", "11##:1000", "##00:0001"]
NOBODY = np.zeros(0, int)


def bits(count):
    return bit_senses([f"b{at}" for at in range(count)])


def michigan(rules, **settings):
    """Rules such as `01##:0000`, or `01##:1` for an action, each with a strength of 200."""
    task = TaskDescription(bits(rules[0].index(":")), (0, 1), "out", TaskMeasure("reward"), 1, 1)
    system = Michigan(
        task, ClassifierSettings(**{"population": len(rules), "tax": 0, "specificity": 0} | settings)
    )
    for slot, (condition, effect) in enumerate(rule.split(":") for rule in rules):
        system.conditions[slot], system.strengths[slot] = system.layout.parse(condition), 200
        system.actions[slot] = int(effect) if len(effect) == 1 else INTERNAL
        system.replies[slot] = [PASS if symbol == "#" else int(symbol) for symbol in effect]
    return system


def cycles(system, message, monitor=None):
    """The numbers of the rules that fire in each cycle, and what they post, until none matches."""
    board = [Posting(system.layout.messages([list(map(int, message))])[0], NOBODY)]
    while wins := system.auction(board, [0, 1], noisy=False):
        system.settle(board, wins, monitor or Monitor())
        board = system.post(wins)
        posted = ("".join(map(str, system.layout.levels(each.message))) for each in board)
        yield {win.slot + 1: text for win, text in zip(wins, posted)}


def test_messages_chain_through_the_rules():
    assert list(cycles(michigan(CHAIN), "0111")) == [
        {1: "0000"},
        {2: "1100", 4: "0001"},
        {3: "1000", 4: "0001"},
        {4: "0001"},
    ]


def test_the_bucket_brigade_pays_back_along_the_chain():
    system, monitor, lines = michigan(CHAIN), Monitor(), []
    monitor.tracing, monitor.trace = True, lines.append
    list(cycles(system, "0111", monitor))
    system.reward(50, monitor)
    assert system.strengths == pytest.approx([220, 218, 196.2, 195.8])
    assert "##00:0001 strength 162 matches 1000 pays 16.2 to #3" in " ".join(lines[3].split())


def test_the_message_list_is_bounded():
    assert [len(fired) for fired in cycles(michigan(CHAIN, messages=1), "0111")] == [1, 1, 1, 1]


def test_bits_pass_through():
    assert list(cycles(michigan(["1###:0#1#"]), "1101")) == [{1: "0111"}]


def test_an_internal_message_leads_to_an_action():
    assert michigan(["01##:1###", "11##:1", "00##:0"]).act((0, 1, 0, 0), [0, 1]) == 1


def test_a_steadily_active_rule_settles_at_reward_over_bid_and_tax():
    system = michigan(["####:1"], tax=0.05)
    board = [Posting(system.layout.messages([[0] * 4])[0], NOBODY)]
    for _ in range(200):
        system.settle(board, system.auction(board, [0, 1], noisy=False), Monitor())
        system.reward(3, Monitor())
    assert system.strengths[0] == pytest.approx(3 / (0.1 + 0.05))


def test_a_default_hierarchy_solves_the_multiplexer_only_with_specific_bids():
    rules = ["######:1", "###000:0", "##0#01:0", "#0##10:0", "0###11:0"]
    inputs = list(itertools.product((0, 1), repeat=6))

    def right(system):
        return sum(system.act(row, [0, 1]) == row[3 - 2 * row[4] - row[5]] for row in inputs)

    assert right(michigan(rules, specificity=0.75)) == 64
    assert right(michigan(rules, specificity=0)) == 32


def test_partial_intersection():
    layout = BitLayout(bits(17))
    first, second = layout.parse("100##001110#0#001"), layout.parse("01#1101#100#111#0")
    intersect(first, second, layout.fields[6:10])
    intersect(second, first, layout.fields[6:10])
    assert (layout.spell(first), layout.spell(second)) == ("100##0##1#0#0#001", "01#110##1#0#111#0")


def test_matching_agrees_with_comparing_strings():
    chance, layout = random.Random(1), BitLayout(bits(70))
    texts = ["".join(chance.choices("01#", (1, 1, 40), k=70)) for _ in range(200)]
    conditions = np.array([layout.parse(text) for text in texts])
    for row in ([chance.randrange(2) for _ in range(70)] for _ in range(20)):
        expected = [
            at for at, text in enumerate(texts) if all(s in ("#", str(bit)) for s, bit in zip(text, row))
        ]
        assert matching(conditions, layout.messages([row])[0]).tolist() == expected


def test_operators_keep_a_condition_in_its_niche_and_intervals_whole():
    layout = BitLayout([Sense("x", cuts=(1, 2, 3, 4, 5, 6)), Sense("many", tuple(range(70))), *bits(3)])
    message, conditions = layout.messages([[3.5, 66, 0, 1, np.nan]])[0], layout.blank(2)
    seed_kernels(0)
    seen = set()
    for condition in conditions:
        cover(condition, message, layout.fields, 0.3)
    for turn in range(400):
        condition, mate = conditions[turn % 2], conditions[1 - turn % 2]
        cross(condition, mate, layout.fields)
        mutate(condition, message, layout.fields, 0.5)
        assert len(matching(conditions, message)) == 2
        levels = np.flatnonzero(layout.allowed(condition, 0))
        assert len(levels) == levels[-1] - levels[0] + 1
        seen.add((levels[0], levels[-1]))
    assert len(seen) == 16  # every interval around level 3
