"""A hint about a table never advises a mapping that would change what the data mean."""

import pytest

import kbshell
from kbshell.progress import Monitor


def notes(known, cell):
    base = kbshell.parse(f"ask x: one of '{known}', other \"?\". goal g. if x = other then g.")
    said = []
    monitor = Monitor()
    monitor.note = said.append
    base.predict([{"x": "other"}, {"x": cell}], monitor=monitor)
    return " ".join(said)


@pytest.mark.parametrize(
    ("known", "cell"),
    [
        ("Jan-2018", "Mar-2018"),
        ("Jan-2018", "Jan-2019"),
        ("employed", "unemployed"),
        ("typical", "atypical"),
        ("male", "female"),
        ("Ireland", "Iceland"),
        ("stage II", "stage III"),
        ("<=50K", ">50K"),
        ("grade A+", "grade A-"),
        ("grade A", "grade A-"),
    ],
)
def test_another_value_is_not_taken_for_a_misspelling(known, cell):
    said = notes(known, cell)
    assert cell in said and "means" not in said


@pytest.mark.parametrize(
    ("known", "cell"),
    [("self_employed", "self-employed"), ("married", "maried"), ("single", "signle"), ("Zürich", "Zurich")],
)
def test_a_misspelling_gets_its_mapping(known, cell):
    assert f"If `{cell}` means `{known}`" in notes(known, cell)


def test_another_years_column_is_no_likely_match():
    base = kbshell.parse('ask income_2024: number "?". goal g. if income_2024 > 1 then g.')
    with pytest.raises(kbshell.KbshellError) as refusal:
        base.predict([{"income_2023": 5}])
    assert "Likely" not in str(refusal.value)
