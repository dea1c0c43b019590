"""A stream that is resumed on a grown log ends as one that read the whole log at once."""

import random
from pathlib import Path

import pytest

import kbshell

LOG = "x,colour,y\n" + "".join(
    f"{1000 + row},{('red', 'green', 'blue')[row % 3]},{('yes', 'no')[row % 2]}\n" for row in range(120)
)


def online(stream):
    return stream.rows, stream.accuracy, stream.predict_proba_one({"x": 1050, "colour": "red"})


@pytest.mark.parametrize("seed", range(20))
def test_a_log_may_be_cut_at_any_byte(cli, tmp_path, seed):
    log, state = tmp_path / "log.csv", tmp_path / "state.json"
    kbshell.Stream("bayes").save(state)
    for end in [*sorted(random.Random(seed).sample(range(100, len(LOG)), 4)), len(LOG)]:
        log.write_text(LOG[:end])
        done = cli("stream", log.name, "--resume", state.name, "--save", state.name)
        assert done.status == 0 or "where the header has 3" in done.err
    assert online(kbshell.Stream.load(state)) == online(kbshell.stream(log, method="bayes"))


def test_a_log_is_known_after_another_file_and_through_a_pipe(cli):
    Path("log.csv").write_text(LOG[: LOG.index("1070")])
    Path("other.csv").write_text("x,colour,y\n1,red,no\n2,red,yes")
    resume = "--resume", "s.json", "--save", "s.json", "--json"
    cli("stream", "log.csv", "--method", "bayes", "--save", "s.json")
    assert cli("stream", "other.csv", *resume).json["rows"] == 72
    assert cli("stream", "-", *resume, stdin=LOG).json["rows"] == 122


def test_a_log_that_was_rewritten_is_not_learned_twice(cli):
    Path("log.csv").write_text(LOG)
    cli("stream", "log.csv", "--method", "bayes", "--save", "s.json")
    Path("log.csv").write_text(LOG.replace("1100,green,yes\n", ""))
    assert "how many to skip" in cli("stream", "log.csv", "--resume", "s.json").err
    assert cli("stream", "log.csv", "--resume", "s.json", "--skip", "119", "--json").json["rows"] == 120


HEADER, *LINES = LOG.splitlines(keepends=True)


@pytest.mark.parametrize(
    ("before", "grown", "after"),
    [
        ("--ignore colour", LOG, ""),
        ("", LOG, "--ignore colour"),
        ("", "".join(f"a,{line}" for line in (HEADER, *LINES)), ""),
        ("", LOG.replace("1003,red", "1003,blue"), ""),
        ("", LOG.replace(LINES[4], ""), ""),
        ("", "".join([HEADER, *LINES[30:]]), ""),
        ("", "".join([HEADER, *LINES[60:]]), ""),
        ("", "".join([HEADER, *LINES[70:]]), ""),
    ],
    ids=["read", "ignored", "widened", "corrected", "deleted", "trimmed", "nearly rotated", "rotated"],
)
def test_each_row_is_learned_once_whatever_else_changed(cli, before, grown, after):
    Path("log.csv").write_text("".join([HEADER, *LINES[:70]]))
    cli("stream", "log.csv", "--method", "bayes", "--save", "s.json", *before.split())
    Path("log.csv").write_text(grown)
    for _ in range(2):
        done = cli("stream", "log.csv", "--resume", "s.json", "--save", "s.json", "--json", *after.split())
        assert done.json["rows"] == 120


def test_a_resumed_stream_reads_as_it_began(cli, tmp_path):
    text = "Orders\n" + LOG.replace("1100,", "-999,").replace("1010,", "-999,")
    (tmp_path / "log.csv").write_text(text[: text.index("1060")])
    options = "--method", "bayes", "--missing", "-999", "--header-row", "2"
    assert cli("stream", "log.csv", *options, "--save", "state.json").status == 0
    (tmp_path / "log.csv").write_text(text)
    assert cli("stream", "log.csv", "--resume", "state.json", "--save", "state.json").status == 0
    whole = kbshell.stream(tmp_path / "log.csv", method="bayes", missing=["-999"], header_row=2)
    resumed = kbshell.Stream.load(tmp_path / "state.json")
    assert online(resumed) == online(whole)
    (tmp_path / "next.csv").write_text("x,colour,y\n-999,red,no\n")
    whole.learn_one({"x": None, "colour": "red"}, "no")
    assert online(resumed.follow(tmp_path / "next.csv")) == online(whole)
