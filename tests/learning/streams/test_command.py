import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import kbshell
from kbshell.learning.streams.streaming import StreamListener
from kbshell.progress import Monitor

# Saved by the first version of the format, after 520 rows of orders.csv with window=60. Never rewrite it.
VERSION_1 = Path(__file__).with_name("stream-1.json")


@pytest.fixture
def lines(examples):
    return (examples / "orders.csv").read_text().splitlines(keepends=True)


@pytest.fixture
def whole(cli, examples):
    return cli("stream", examples / "orders.csv", "--json", "-o", "whole.kb").json


def test_it_reports_accuracy_drifts_and_context(whole):
    assert whole["accuracy"] > 0.93
    assert [drift["row"] for drift in whole["drifts"]] == pytest.approx([501, 1001], abs=10)
    assert whole["drifts"][1]["returned"] and whole["context_attributes"] == ["season"]
    case = {"season": "summer", "carrier": "post", "weight": 30, "distance": 20}
    assert kbshell.load("whole.kb").run(
        {name: case[name] for name in case if name in kbshell.load("whole.kb").theory.vocabulary}
    ).decisions == {"late": "yes"}


def test_resuming_with_the_rest_is_like_not_stopping_however_it_is_spelt(cli, lines, whole):
    cli("stream", "-", "--save", "state", stdin="".join(lines[:530]))
    rest = cli(
        "stream",
        "-",
        "--resume",
        "state",
        "--json",
        "-o",
        "rest.kb",
        stdin="".join(lines[:1] + lines[530:]).upper(),
    )
    assert rest.json == whole
    assert Path("rest.kb").read_text() == Path("whole.kb").read_text()


def test_a_file_is_resumed_where_it_was_stopped(cli, examples, whole):
    monitor = Monitor()

    class Impatient(StreamListener):
        def predicted(self, row, guess, belief):
            monitor.interrupted = row == 700

    kbshell.Stream().follow(examples / "orders.csv", monitor=monitor, listener=Impatient()).save("state")
    resumed = cli("stream", examples / "orders.csv", "--resume", "state", "--json")
    assert "after the 700 rows" in resumed.err and resumed.json == whole
    assert (
        cli("stream", examples / "orders.csv", "--resume", "state", "--skip", 0, "--json").json["rows"]
        == 2200
    )


def test_a_live_pipe_is_answered_row_by_row_and_ctrl_c_loses_nothing(cli, lines, whole):
    command = [sys.executable, "-m", "kbshell", "stream", "-", "--predict", "--save", "state", "-o", "now.kb"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as child:
        child.stdin.write(lines[0])
        for row in range(1, 30):
            child.stdin.write(lines[row])
            assert json.loads(child.stdout.readline())["row"] == row
        deadline = time.monotonic() + 60
        while not Path("now.kb").exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert kbshell.load("now.kb").goals == ["late"]
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 0
        assert "Stopped after 29 rows" in child.stderr.read()
    assert (
        cli("stream", "-", "--resume", "state", "--json", stdin="".join(lines[:1] + lines[30:])).json == whole
    )


def test_the_first_format_keeps_opening(cli, examples):
    resumed = cli("stream", examples / "orders.csv", "--resume", VERSION_1, "--json").json
    assert resumed["rows"] == 1500 and resumed["accuracy"] > 0.85
    assert resumed["drifts"][0]["row"] == pytest.approx(501, abs=10)


def test_categories_that_start_with_a_number_stay_categories(cli):
    rows = "doors,large\n" + "2,no\n5more,yes\n3,no\n4,yes\n" * 20
    cli("stream", "-", "--save", "state", stdin=rows)
    assert cli("stream", "-", "--resume", "state", "-o", "doors.kb", stdin=rows).status == 0
    assert "ask doors: one of 2, '5more', 3, 4" in Path("doors.kb").read_text()


def test_a_row_with_no_class_is_only_predicted(cli, lines):
    result = cli("stream", "-", "--predict", stdin="".join([*lines[:200], "summer,post,20,35,\n"]))
    assert json.loads(result.out.splitlines()[-1])["prediction"] == "yes"
    assert "over 199 rows" in result.err


def test_it_obeys_a_base_and_goes_on_obeying_when_resumed(cli, lines):
    Path("policy.kb").write_text(
        "ask carrier: one of van, post, courier. ask weight: number. goal late. exclude season.\n"
        "decreasing weight toward late. increasing carrier toward late. if weight > 5 then not late (0.6)."
    )
    Path("log.csv").write_text("".join(lines[:300]))
    assert cli("stream", "log.csv", "--obey", "policy.kb", "--save", "state").status == 0
    Path("log.csv").write_text("".join(lines[:800]))
    more = "--increasing", "distance", "--toward", "yes"
    assert cli("stream", "log.csv", "--resume", "state", *more, "-o", "now.kb").status == 0
    text = Path("now.kb").read_text()
    assert "exclude season." in text and "decreasing weight toward late = yes." in text
    assert text.count("increasing ") == 2 and "not-monotone" not in cli("check", "now.kb").out


def test_the_weights_of_a_base_that_it_obeys_are_no_input(cli):
    Path("policy.kb").write_text('goal late. if far then late (0.6). learned "a.csv" [options "weights=wt"].')
    rows = (f"{row % 3 == 0},{200 + 900 * (row % 2)},{row % 2 == 0}\n" for row in range(200))
    Path("log.csv").write_text("far,wt,late\n" + "".join(rows))
    assert cli("stream", "log.csv", "--json").json["accuracy"] > 0.9
    assert cli("stream", "log.csv", "--obey", "policy.kb", "--json", "-o", "now.kb").json["accuracy"] < 0.6
    assert "exclude wt." in Path("now.kb").read_text()


def test_a_method_with_no_alarm_of_its_own_reports_drift_too(cli, examples):
    found = cli("stream", examples / "orders.csv", "--method", "bayes", "--ignore", "season", "--json").json
    assert found["drifts"][0]["row"] == pytest.approx(501, abs=30)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--save", "state"], "Add --resume state"),
        (["--save", "other"], "not a saved stream"),
        (["--resume", "other"], "not a stream"),
        (["--resume", "edited"], "damaged or edited"),
        (["--resume", "state", "--method", "bayes"], "cannot change"),
        (["--resume", "state", "--option", "window=70"], "keeps its settings"),
        (["--increasing", "wieght", "--toward", "yes"], "Did you mean `weight`"),
        (["--increasing", "late", "--toward", "yes"], "no input `late`"),
        (["--increasing", "weight"], "--toward"),
        (["--target", "lat"], "Did you mean `late`"),
    ],
)
def test_misuse_is_refused_and_harms_no_file(cli, lines, arguments, message):
    files = {
        "state": VERSION_1.read_text(),
        "other": "{}",
        "edited": VERSION_1.read_text().replace("520", "52"),
    }
    for name, text in files.items():
        Path(name).write_text(text)
    result = cli("stream", "-", *arguments, stdin="".join(lines[:9]))
    assert result.status == 2 and message in result.err
    assert {name: Path(name).read_text() for name in files} == files
