"""`learn` with a table to be judged on."""

import pytest

import kbshell

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("yes, no", [("yes", "no"), ("YES", "No"), (True, False)])
def test_it_may_be_spelt_otherwise_than_the_training_data(yes, no):
    data = {"home": ["own", "rent"] * 30, "paid": ["yes", "no"] * 30}
    later = {"Home": ["OWN", "Rent"] * 5, "Paid": [yes, no] * 5}
    assert kbshell.learn_and_score(data, validate=later).score.accuracy == 1
