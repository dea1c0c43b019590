"""Feedback is kept beside the base, and `revise` learns from it."""

BASE = """\
ask owner.
ask assets: any of house, car.
goal loan: one of grant, refuse.
if owner then loan = grant (0.9).
if assets = house then loan = grant (0.6).
"""


def test_feedback_gathers_over_sessions_and_revises_the_base(cli, tmp_path):
    (tmp_path / "bank.kb").write_text(BASE)
    told = cli("bank.kb", stdin="tell owner\ntell assets = house, car\nfeedback loan = refuse\n")
    assert "bank.feedback.csv now holds 1 case" in told.err
    assert (tmp_path / "bank.feedback.csv").read_text() == "owner,assets,loan\nyes,house; car,refuse\n"

    (tmp_path / "bank.kb").write_text(BASE + "if moved then loan = refuse (0.6).\n")
    result = cli(
        "bank.kb", stdin="restart\ntell owner\nfeedback refuse\n" * 15 + "revise\nrun --set owner --json\n"
    )
    assert "now holds 16 cases" in result.err
    assert '"loan": "refuse"' in result.out


def test_feedback_after_a_consultation(cli, tmp_path):
    (tmp_path / "flu.kb").write_text("ask fever.\nif fever then flu (0.8).\n")
    cli("consult", "flu.kb", stdin="yes\nfeedback no\n")
    assert (tmp_path / "flu.feedback.csv").read_text() == "fever,flu\nyes,no\n"


def test_bad_feedback_is_refused_and_keeps_nothing(cli, tmp_path):
    (tmp_path / "bank.kb").write_text(BASE)
    lines = "feedback refuse\ntell owner\nfeedback loan = maybe\n"
    lines += "feedback owner\nfeedback loan = unknown\nrevise\n"
    errors = cli("bank.kb", stdin=lines).err
    assert errors.count("error:") == 5
    assert "no answers yet" in errors and "about a goal: loan" in errors and "no feedback in" in errors
    assert not (tmp_path / "bank.feedback.csv").exists()
