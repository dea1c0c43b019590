"""The fuzzer's targets on their seeds, and on each text that once gave a traceback."""

from contextlib import suppress

import pytest

import kbshell
from tests import fuzz

pytestmark = [pytest.mark.usefixtures("cli"), pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.mark.parametrize("target", fuzz.SEEDS)
def test_most_seeds_are_accepted_so_that_fuzzing_gets_past_the_parser(target):
    seeds, accepted = fuzz.SEEDS[target]()[:6], 0
    for seed in seeds:
        with suppress(kbshell.KbshellError):
            target(seed)
            accepted += 1
    assert 2 * accepted > len(seeds)


def test_a_table_whose_only_row_is_for_an_unknown_answer_has_a_gap():
    base = kbshell.parse("ask x: number. goal b: number. table b:\n| x | b |\n| unknown | 1 |.")
    assert [finding.code for finding in base.check()] == ["no-value"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("plural=(", "plural=(x", "Plural-Forms"),
        ("plural=(", "plural=((", "Plural-Forms"),
        ("plural=(", "plural=(5 / n + ", "Plural-Forms"),
        ('msgid "x"', 'msgid "\0x\0"', "NUL"),
    ],
)
def test_a_broken_catalogue_is_refused(old, new, cause):
    [seed] = fuzz.SEEDS[fuzz.catalogues]()
    with pytest.raises(kbshell.KbshellError, match=cause):
        fuzz.catalogues(seed.replace(old, new))


@pytest.mark.parametrize("policy", ["first", "unique"])
def test_a_value_that_only_a_row_with_no_result_mentions(policy):
    base = kbshell.parse(f"table r [{policy}]:\n| region | r |\n| north | 1 |\n| south | - |.")
    assert {finding.code for finding in base.check()} <= {"no-value"}
    assert base.run({"region": "south"}).decisions == {"r": None}
