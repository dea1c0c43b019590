"""The language server, through a client on its standard input and output."""

import random

import pytest

from tests.language.test_policy import POLICY
from tests.lsp.client import Client, Refused, edited, offset, position, within

WEATHER = """\
# 🌧\x0c Počasí\u2028
ask sky: one of clear, grey "Is the sky *grey*?".
goal wet.
dull: if sky = grey then rain (0.8).
if '🌧 příjem' > 1 and rain then wet (ls 9, ln 0.5).
test "grey": given sky = grey, '🌧 příjem' = 2 expect wet.
test "clear": given sky = clear expect wet.
""".replace("\n", "\r\n")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    client = Client(tmp_path_factory.mktemp("workspace"))
    yield client
    assert client.leave() == 0


@pytest.fixture
def client(server):
    server.shown.clear()
    yield server
    for path in list(server.texts):
        server.close(path)


@pytest.fixture
def weather(client, tmp_path):
    client.type(path := tmp_path / "počasí.kb", WEATHER)
    return path


def everything(text):
    return {"start": position(text, 0), "end": position(text, len(text))}


@pytest.mark.parametrize(
    ("right", "wrong", "code", "marked"),
    [
        ("and rain then", "and rain thn", "syntax", "thn"),
        ("if sky = grey", "if sky = gray", "undeclared-value", "gray"),
        ("if sky = grey", "if sky == grey", "syntax", "=="),
        ("if sky = grey", 'if sky = "grey"', "syntax", '"grey"'),
        ("goal wet.", "goal wet", "syntax", "\r"),
        ("goal wet.", "gaol wet.", "syntax", "wet"),
    ],
)
def test_a_mistake_is_marked_and_its_quick_fix_mends_it(client, weather, right, wrong, code, marked):
    client.type(weather, text := WEATHER.replace(right, wrong))
    [found] = client.diagnostics(weather, code)
    assert (within(text, found["range"]), found["severity"]) == (marked, 1)
    [fix] = client.ask("codeAction", weather, range=found["range"], context={"diagnostics": [found]})
    assert edited(text, fix["edit"]["changes"][weather.as_uri()]).replace("'grey'", "grey") == WEATHER


def test_the_findings_of_check_follow_move_with_their_lines_and_can_be_accepted(client, weather):
    client.type(weather, text := WEATHER + "ask umbrella.\r\n")
    client.diagnostics(weather, "unused-question")
    client.type(weather, text := "\r\n\r\n" + text)
    [found] = client.diagnostics(weather, "unused-question")
    assert (within(text, found["range"]), found["severity"]) == ("umbrella", 2)
    [fix] = client.ask("codeAction", weather, range=found["range"], context={"diagnostics": []})
    client.type(weather, edited(text, fix["edit"]["changes"][weather.as_uri()]))
    assert client.texts[weather].endswith("ask umbrella.  # check: skip unused-question\r\n")
    client.diagnostics(weather)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("if sky = ", ["clear", "grey"]),
        ("if '🌧", ["'🌧 příjem'"]),
        ('if rain then say "{s', ["sky"]),
        ("# if s", []),
    ],
)
def test_completion_in_a_half_typed_statement(client, weather, typed, expected):
    client.diagnostics(weather)
    client.type(weather, text := WEATHER.replace("goal", f"{typed}\r\ngoal"))
    items = client.ask("completion", weather, text.index("\r\ngoal"))["items"]
    assert [each["label"] for each in items] == expected
    assert all(f"{each['label']}\r\ngoal" in edited(text, [each["textEdit"]]) for each in items)


def test_hover_tells_of_names_and_weights(client, weather):
    def hover(at):
        return client.ask("hover", weather, at)["contents"]["value"]

    assert "sky: one of clear, grey" in (sky := hover("if s|ky")) and r"Is the sky \*grey\*?" in sky
    concluded, used = hover("and ra|in").split("Used by")
    assert "dull: if sky = grey then rain (0.8).  # počasí.kb:4" in concluded and "then wet" in used
    assert "multiplied by 4: a belief of 10% becomes 30.8% and 50% becomes 80.0%" in hover("(0.|8)")
    assert "multiplied by 9" in (pair := hover("ls |9")) and "divided by 2" in pair
    assert client.ask("hover", weather, "d|ull: ") is None


def test_a_rule_that_concludes_an_attribute_is_not_listed_as_using_it(client, tmp_path):
    text = "ask child: list. ask age(C): number.\nif child(C) and age(C) < 5 then band(C) = low.\n"
    client.type(path := tmp_path / "bands.kb", text)
    band, age = (client.ask("hover", path, at)["contents"]["value"] for at in ("ba|nd", "and a|ge"))
    assert "Concluded by 1" in band and "Used by" not in band and "Used by 1" in age


def test_words_are_coloured_by_what_they_are(client, weather):
    kinds, numbers = (
        client.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"],
        client.ask("semanticTokens/full", weather)["data"],
    )
    line, column, found = 0, 0, {}
    for down, right, width, kind, _ in zip(*[iter(numbers)] * 5):
        line, column = line + down, right if down else column + right
        ends = {
            end: {"line": line, "character": at} for end, at in (("start", column), ("end", column + width))
        }
        found[within(WEATHER, ends)] = kinds[kind]
    expected = {
        "# 🌧\x0c Počasí\u2028": "comment",
        "'🌧 příjem'": "property",
        "rain": "property",
        "grey": "enumMember",
    }
    assert found.items() >= (expected | {"one of": "keyword", "0.8": "number", "dull": "namespace"}).items()


def test_the_outline_and_formatting(client, weather):
    assert [each["name"] for each in client.ask("documentSymbol", weather)] == [
        "sky",
        "wet",
        "dull",
        "grey",
        "clear",
    ]
    client.type(weather, text := "if  '🌧'   then b .\r\n")
    options = {"tabSize": 4, "insertSpaces": True}
    assert edited(text, client.ask("formatting", weather, options=options)) == "if '🌧' then b.\r\n"
    client.type(weather, "if  a thn b.")
    assert client.ask("formatting", weather, options=options) == []


def test_a_lens_runs_its_test_and_marks_the_rules(client, weather):
    def run(number):
        lens = client.ask("codeLens", weather)[number]["command"]
        client.call("workspace/executeCommand", {"command": lens["command"], "arguments": lens["arguments"]})
        hints = client.ask("inlayHint", weather, range=everything(WEATHER))
        assert all(WEATHER[offset(WEATHER, each["position"]) :].startswith("\r\n") for each in hints)
        return [(each["position"]["line"], each["label"]) for each in hints]

    assert run(0) == [(3, "✓ fired"), (4, "✓ fired")] and client.shown == ['"grey" passed.']
    assert run(1) == [(3, "did not fire"), (4, "did not fire")]
    [failure] = client.diagnostics(weather, "test")
    assert (
        failure["range"]["start"]["line"] == 6
        and "expected wet" in failure["message"]
        and "\nwet" in failure["message"]
    )
    assert [each["command"]["title"][0] for each in client.ask("codeLens", weather)] == ["✓", "✗"]
    client.type(weather, WEATHER + " ")
    assert client.ask("inlayHint", weather, range=everything(WEATHER)) == [] == client.diagnostics(weather)


@pytest.fixture
def split(tmp_path):
    (tmp_path / "parts").mkdir()
    main, part = tmp_path / "main.kb", tmp_path / "parts" / "more.kb"
    main.write_text(
        '\ufeffask region: one of north, south.\ninclude "parts/more.kb".\ntable fee from "fees.csv".\n'
    )
    part.write_text("if region = north and fee > 1 then dear.\n")
    (tmp_path / "fees.csv").write_text("Region,fee\nnorth,2\nsouth,1\n")
    return main, part


def test_a_part_is_read_with_its_main_file_and_buffers_win_over_the_disk(client, split):
    main, part = split
    client.type(part, part.read_text().replace("north", "nroth"))
    client.diagnostics(part, "undeclared-value")
    [declaration] = client.ask("definition", part, "reg|ion")
    assert (declaration["uri"], within(main.read_text()[1:], declaration["range"])) == (
        main.as_uri(),
        "region",
    )
    client.type(main, main.read_text()[1:].replace("south", "south, nroth").replace("table", "# table"))
    client.diagnostics(part)
    assert client.ask("definition", main, "parts/|more")[0]["uri"] == part.as_uri()
    client.close(main)
    client.diagnostics(part, "undeclared-value")


def test_a_bad_cell_is_shown_at_its_table(client, split):
    main, _ = split
    client.type(main, text := main.read_text()[1:])
    client.diagnostics(main)
    (table := main.with_name("fees.csv")).write_text("Region,fee\nnorth,2\nsuoth,1\n")
    client.send(
        method="workspace/didChangeWatchedFiles", params={"changes": [{"uri": table.as_uri(), "type": 2}]}
    )
    client.until(lambda: client.published[main.as_uri()]["diagnostics"])
    [found] = client.published[main.as_uri()]["diagnostics"]
    assert within(text, found["range"]).startswith("table fee") and found["message"].startswith(
        "fees.csv, A3"
    )


def test_references_and_rename_reach_other_files_and_statements_with_mistakes(client, split):
    main, part = split
    client.type(part, text := part.read_text() + "if region = south thn cheap. # region\n")
    assert len(client.ask("references", part, "reg|ion", context={"includeDeclaration": False})) == 2
    changes = client.ask("rename", part, "reg|ion", newName="my area")["changes"]
    assert edited(text, changes[part.as_uri()]) == text.replace("if region", "if 'my area'")
    renamed = edited(main.read_text()[1:], changes[main.as_uri()])
    assert renamed.startswith("ask 'my area':") and renamed.endswith("[column 'my area' \"region\"].\n")
    for at, new, cause in (("de|ar", "region", "would be a mistake"), ("no|rth", "top", "fees.csv|mistake")):
        with pytest.raises(Refused, match=cause):
            client.ask("rename", part, at, newName=new)


def test_cancelled_and_stale_requests_are_dropped(client, tmp_path):
    client.type(
        path := tmp_path / "large.kb", text := "".join(f"if a{n} then b (0.6).\n" for n in range(1500))
    )
    cancelled, stale = (
        client.begin("textDocument/semanticTokens/full", client.about(path)) for _ in range(2)
    )
    client.send(method="$/cancelRequest", params={"id": cancelled})
    client.type(path, text + "c.")
    for number, code in ((cancelled, -32800), (stale, -32801)):
        with pytest.raises(Refused, match=str(code)):
            client.result(number)
    assert client.shown == []


def test_no_text_makes_a_request_fail(client, tmp_path):
    rng, path = random.Random(0), tmp_path / "any.kb"
    lines = [
        *POLICY.splitlines(),
        "table x:",
        "| a | x |",
        "| 1 | b * 2 |.",
        'include "\0".',
        'include "any.kb".',
        "a :- b.",
    ]
    junk = [*"()[]{}'\"\\.,:-|#%\0\r\ud83d😀", "/*", "1e999", "(" * 300]
    for _ in range(25):
        text = "\n".join(rng.sample(lines, 6))
        for at in (rng.randrange(len(text)) for _ in range(rng.randrange(3))):
            text = text[:at] + rng.choice(junk) + text[at + rng.randrange(3) :]
        client.type(path, text)
        for feature in ("hover", "completion", "definition", "prepareRename"):
            client.ask(feature, path, rng.randrange(len(text) + 1))
        for feature in ("semanticTokens/full", "documentSymbol", "codeLens"):
            client.ask(feature, path)
        client.ask("codeAction", path, range=everything(text), context={"diagnostics": []})
    assert client.shown == []
