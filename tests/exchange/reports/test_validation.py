"""The validation pack of a report."""

import re

import pytest

import kbshell
from kbshell.progress import Monitor
from tests.scoring.test_monitoring import clients, profiled


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_pack_shows_effects_groups_stability_and_provenance_but_no_rare_cell():
    base, new = profiled(clients(0)), clients(1, 600)
    new = new.assign(owner=True, town=["Tiny", *["North", "South"] * 299, "North"])
    page = kbshell.report(base, new, by="town")
    pack = page[page.index('<section id="validation">') : page.index('<section id="network">')]
    for words in (base.version, "2,000 rows of a frame", "Groups by town", "Lift by decile", "rate is high"):
        assert words in pack
    assert re.search(r"<span>none</span>.*?>\+1\.10<", pack)  # the log of the odds ratio of 3
    assert re.search(r'class="alert">owner has shifted', pack) and "95% interval" in page
    assert "Tiny" not in page


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_alert_about_new_values_quotes_no_cell():
    new = clients(1, 200)
    new.loc[:49, "job"] = [f"Person {number}" for number in range(50)]
    page = kbshell.report(profiled(clients(0, 500)), new)
    assert "job has new values in 50 rows (the cells are not shown)." in page
    assert "Person" not in page


def reason_tables(policy):
    base = kbshell.parse(
        f"""ask rich. goal award: one of full, partial, refused {policy}. prior award = refused 0.5.
        if rich then award = refused (ls 9, ln 0.1). if not rich then award = full (0.8)."""
    )
    page = kbshell.report(base, {"rich": [True, False] * 30}, monitor=Monitor())
    return re.findall(r"rows that were (.*?): how often.*?<tr><td>(.*?)<.*?>(\d+%)<", page, re.S)


def test_refusals_have_their_reasons_whether_or_not_a_better_outcome_is_known():
    assert reason_tables("") == [
        ("not decided award = refused", "rich = no", "100%"),
        ("decided award = refused", "rich = yes", "100%"),
    ]
    assert reason_tables("[better full]") == [("not decided award = full", "rich = yes", "100%")]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_sentences_of_the_provenance_stand_apart(tmp_path):
    clients(0, 100).to_csv(path := tmp_path / "clients.csv", index=False)
    page = kbshell.report(profiled(path), path)
    assert re.search(r"the seed 0\.\s+The options were a=1\.\s+The data's SHA-256", page)


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ("decreasing=['income', 'savings'], toward=bad", "decreasing=income, savings; toward=bad"),
        ("class_weights={'bad': np.float64(5.0), 'good': 0.5}", "class_weights=bad (5), good (0.5)"),
        ("weights=[kg], cuts=[1.5, 3]", "weights=[kg]; cuts=1.5, 3"),
        ("by hand, a=1", "by hand, a=1"),
    ],
)
def test_options_are_not_spelt_as_python_does(options, shown):
    base = kbshell.parse(f'if a then b. learned "a.csv" [options "{options}"].')
    assert f"The options were {shown}." in kbshell.report(base)
