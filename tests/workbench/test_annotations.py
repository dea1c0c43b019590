"""What `check` and `test` give to pull requests and to pre-commit."""

import re
import shlex
from pathlib import Path

import pytest

HOOKS = re.findall(r"entry: kbshell (.*)", (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())


@pytest.fixture
def files(tmp_path):
    (tmp_path / "my rules").mkdir()
    (tmp_path / "main.kb").write_text('ask c: one of u, v.\ngoal p.\ninclude "my rules/a,b.kb".\n')
    (tmp_path / "my rules/a,b.kb").write_text("if c = u then p.\n")
    return tmp_path


def test_findings_are_placed_for_github_and_in_sarif(cli, files):
    (files / "my rules/a,b.kb").write_text("\nif c = 'é 5%' then p.\n")
    status, out, _ = cli("check", "main.kb", "--format", "github")
    assert (status, out) == (
        1,
        "::error title=undeclared-value,file=my rules/a%2Cb.kb,line=2,endLine=2,col=9,endColumn=13"
        "::`é 5%25` is not a value of `c`.%0AIts values are u, v.\n",
    )
    [run] = cli("check", "main.kb", "--format", "sarif").json["runs"]
    [result] = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "undeclared-value"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20rules/a%2Cb.kb"},
        "region": {"startLine": 2, "startColumn": 9, "endColumn": 13},
    }


@pytest.mark.parametrize(
    ("hook", "fault"),
    [
        *zip(
            HOOKS,
            [
                "if c = w then p.\n",
                "if  c = u then p.\n",
                'if c = u then p.\ntest "t": given c = v expect p.\n',
            ],
            strict=True,
        )
    ],
)
def test_a_hook_passes_a_sound_part_and_catches_its_fault(cli, files, hook, fault):
    part = files / "my rules/a,b.kb"
    assert cli(*shlex.split(hook), "my rules/a,b.kb").status == 0
    part.write_text(fault)
    assert cli(*shlex.split(hook), "my rules/a,b.kb").status == 1 or part.read_text() != fault
