"""The bundled policies, against plain Python and against their own interviews."""

import os
import random
from decimal import Decimal

import kbshell
from tests.consultation.households import answers_of, random_household, weekly_benefit

HOUSEHOLDS = int(os.environ.get("KBSHELL_HOUSEHOLDS", "40"))


def test_the_family_benefit_is_right_to_the_cent():
    kb, draw = kbshell.load("family"), random.Random(0)
    for _ in range(HOUSEHOLDS):
        household = random_household(draw)
        benefit = kb.run(answers_of(household)).decisions["benefit"]
        assert benefit is not None and Decimal(str(benefit)) == weekly_benefit(household), household


def test_an_interview_ends_as_a_run_does_and_keeps_each_child_together():
    kb, draw = kbshell.load("family"), random.Random(1)
    for _ in range(max(5, HOUSEHOLDS // 50)):
        whole = kb.run(answers_of(random_household(draw)))
        case, asked = kb.consult(), []
        case.tell("today", whole.answers["today"])
        while question := case.next_question():
            asked.append(question)
            case.tell(question, whole.answers[question])
        assert (case.decision("benefit"), case.advice) == (whole.decision("benefit"), whole.advice)
        children = [case.entity(name)[0] for name in asked if case.entity(name)]
        assert children == sorted(children, key=whole.answers["child"].index)
        sections = [question.section for question in asked]
        assert sections == sorted(
            sections, key=["About you", "Your children", "Your income and savings"].index
        )
