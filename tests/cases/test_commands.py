"""The whole loop on the command line, and case bases beside rules."""

import json
import shutil
from pathlib import Path

import pytest

import kbshell

RULES = """ask income: one of low, high.  ask job.  goal loan: one of yes, no.
column job = "employed".  column loan = "loan": yes = grant, no = refuse.
if income = low and job then loan = yes (0.9).
if income = high then loan = yes (0.9).
"""


@pytest.fixture
def loans(cli, examples):
    Path("lending.kb").write_text(RULES)
    assert cli("cases", "import", examples / "loans.csv", "-o", "past", "--json").json["cases"] == 16


def test_a_correction_is_recorded_and_used(cli, examples):
    cli("cases", "import", examples / "bikes.csv", "--rules", examples / "bikes.kb", "-o", "b")
    query = ["cases", "solve", "b", "--set", "kind=road", "--set", "year=2031", "--set", "brand=Corvo"]
    proposed = cli(*query, "--json").json
    assert proposed["solution"] > proposed["neighbours"][0]["solution"]
    assert "Kept" not in cli(*query, "--revise", stdin="\n").err
    assert "Kept as case 81" in cli(*query, "--revise", stdin="1900\n").err
    [kept] = cli("cases", "list", "b", "--last", 1, "--json").json["cases"]
    assert (kept["solution"], kept["proposed"], kept["origin"]) == (1900, proposed["solution"], "corrected")
    assert cli(*query, "--confirm", "--json").json["solution"] == 1900
    audit = cli("cases", "audit", "b", "--json").json
    assert audit["duplicates"] == [[81, 82]]
    assert 7 in [each["id"] for each in audit["noisy"]]
    assert audit["mean_absolute_error"] < audit["unadapted"]
    assert cli("evaluate", "b", examples / "bikes.csv", "--json").json["mean_absolute_error"] < 1


def test_an_export_reads_back_as_it_was_and_is_safe_to_open(cli, examples):
    cli("cases", "import", examples / "penguins.csv", "-o", "p", "--no-learn")
    assert cli("cases", "export", "p", "-o", "p").status == 2
    cli("cases", "export", "p", "-o", "p.csv")
    assert (
        cli("cases", "import", "-", "-o", "q", stdin=cli("cases", "export", "p", "--history").out).status == 0
    )
    assert cli("cases", "export", "q").out == Path("p.csv").read_text()
    out, original = kbshell.read_table("p.csv"), kbshell.read_table(examples / "penguins.csv")
    assert [*map(out.row, range(len(out)))] == [*map(original.row, range(344))]
    cli("cases", "retain", "p", "--set", "island==1+1", "--set", "species=\x1b[2J", "--origin", "@me")
    last = cli("cases", "export", "p", "--history").out.splitlines()[-1]
    assert last.startswith("345,") and ",'@me," in last and ",'=1+1," in last
    assert "\x1b" not in cli("cases", "list", "p").out


def test_a_case_base_is_a_model_and_data_whatever_its_name(cli, loans, examples):
    shutil.copy("past", "past.csv")
    assert cli("evaluate", "past.csv", examples / "loans.csv", "--json").json["accuracy"] == 1
    assert "belief_grant" in cli("predict", "past", examples / "loans.csv").out
    with kbshell.CaseBase("past") as base:
        one, other = (kbshell.learn(data, method="kex") for data in (base, examples / "loans.csv"))
        assert one.theory.rules == other.theory.rules
    assert cli("revise", "lending.kb", "past.csv", "-o", "revised.kb").status == 0


@pytest.mark.parametrize(
    ("answers", "verdict", "decision"),
    [
        (["income=high"], "agree", "yes"),
        (["income=low", "job=no"], "fallback", "no"),
        (["income=low", "job=yes", "account=low"], "disagree", "yes"),
        ([], "aside", None),
    ],
)
def test_cases_stand_beside_the_rules(cli, loans, answers, verdict, decision):
    Path("lending.kb").write_text(RULES + "ask account: one of low, medium, high.")
    command = ["run", "lending.kb", "--cases", "past", *(f"--set={each}" for each in answers)]
    result = cli(*command, "--json").json
    assert (result["cases"]["verdict"], result["decisions"]["loan"]) == (verdict, decision)
    assert {"fallback": "so the cases do", "aside": "none can be"}.get(verdict, f"They {verdict}") in cli(
        *command
    ).out


def test_an_even_vote_does_not_dispute_the_rules(tmp_path):
    case = kbshell.parse("goal s: one of a, b. if x > 0 then s = a.").run({"x": 1})
    for solutions in ("abab", "baba"):
        with kbshell.import_cases(
            {"x": [1, 1, 1, 1, 9], "s": [*solutions, "b"]}, tmp_path / solutions
        ) as cases:
            assert kbshell.precedents(case, cases).verdict == "split"


def test_a_consultation_shows_cases_and_retains_its_own(cli, loans):
    result = cli(
        "consult", "lending.kb", "--cases", "past", "--set", "income=low", stdin="no\nsimilar\nretain yes\n"
    )
    assert "so the cases do: loan = no" in result.out
    assert "weight" in result.out
    with kbshell.CaseBase("past") as base:
        kept = base[17]
    assert (kept.values["employed"], kept.solution, kept.proposed) == ("no", "grant", "refuse")


def test_the_shell_has_it_all(cli, loans):
    lines = "cases solve past --set income=high\nrun --set income=high\nsimilar past\nretain\n"
    result = cli("lending.kb", stdin=lines)
    assert (result.status, result.out.count("loan = grant"), "Kept as case 17" in result.err) == (0, 2, True)


def test_a_slip_in_a_retained_case_is_pointed_out(cli, loans):
    kept = cli("cases", "retain", "past", "--set", "income=hihg", "--set", "loan=grnat")
    assert "Did you mean `high`?" in kept.err
    assert "Did you mean `grant`?" in kept.err
    assert "No past" not in cli("cases", "retain", "past", "--set", "income=low", "--set", "loan=GRANT").err


def test_a_terminal_asks_again_after_a_slip(loans, terminal):
    child = terminal("cases", "solve", "past", "--set", "income=low", "--revise")
    for prompt, reply in (("keep nothing", "grnat"), ("as typed", "n"), ("> |>\x1b", "grant")):
        child.expect(prompt)
        child.sendline(reply)
    child.expect("Kept as case 17")
    with kbshell.CaseBase("past") as base:
        assert base[17].solution == "grant"


@pytest.mark.parametrize(
    ("prices", "mean", "shown"),
    [([1234.56], 1234.56, "1234.56"), ([0.1, 0.2, -0.3], 0, "0"), ([1.002, 1.003], 1.0025, "1.003")],
)
def test_an_averaged_solution_is_a_decimal(cli, tmp_path, prices, mean, shown):
    rows = [(1, price) for price in prices] + [(size, size * 100.5) for size in range(10, 40)]
    (tmp_path / "t.csv").write_text("size,price\n" + "".join(f"{size},{price}\n" for size, price in rows))
    assert cli("cases", "import", "t.csv", "-o", "t.cases").status == 0
    command = "cases", "solve", "t.cases", "--set", "size=1"
    assert json.loads(cli(*command, "--json").out)["solution"] == mean
    assert cli(*command).out.split()[:3] == ["price", "=", shown]
