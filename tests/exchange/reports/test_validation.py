"""The validation pack of a report."""

import re

import pytest

import kbshell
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
