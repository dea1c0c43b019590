"""The findings of `check` for machines that show them on a pull request: GitHub's annotations, and SARIF."""

import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kbshell.errors import Diagnostic, Location, harmless

SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def github_annotation(finding: Diagnostic) -> str:
    """A workflow command. Every finding makes `check` fail, so each is an error.

    >>> github_annotation(Diagnostic("typo", "It is 5% off.", Location("a,b.kb", 3, 4, 2, "if ab then c.")))
    '::error title=typo,file=a%2Cb.kb,line=3,endLine=3,col=4,endColumn=6::It is 5%25 off.'
    """
    properties: dict[str, object] = {"title": finding.code}
    if place := finding.location:
        properties["file"] = _relative(place.file)
    if place and not place.cell:
        properties |= {
            "line": place.line,
            "endLine": place.line,
            "col": place.column,
            "endColumn": _end(place),
        }
    listed = ",".join(f"{key}={harmless(value).translate(_IN_PROPERTY)}" for key, value in properties.items())
    return f"::error {listed}::{harmless(_message(finding)).translate(_IN_MESSAGE)}"


def sarif(findings: Sequence[Diagnostic]) -> dict[str, Any]:
    """A log in SARIF 2.1.0, with a rule for each code."""
    codes = list(dict.fromkeys(each.code for each in findings))
    driver = {"name": "kbshell", "version": version("kbshell"), "rules": [{"id": code} for code in codes]}
    results = [
        {
            "ruleId": each.code,
            "ruleIndex": codes.index(each.code),
            "level": "error",
            "message": {"text": _message(each)},
            "locations": [{"physicalLocation": _physical(each.location)}] if each.location else [],
        }
        for each in findings
    ]
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    return {"$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}


def _physical(place: Location) -> dict[str, Any]:
    path = _relative(place.file)
    columns = {} if place.cell else {"startColumn": place.column, "endColumn": _end(place)}
    uri = Path(path).as_uri() if os.path.isabs(path) else quote(path)
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": place.line, **columns}}


def _message(finding: Diagnostic) -> str:
    cell = f"{finding.location.cell}: " if finding.location and finding.location.cell else ""
    return f"{cell}{finding.message}\n{finding.hint}".strip()


def _end(place: Location) -> int:
    """The column after a finding's last, within its first line."""
    return max(place.column + 1, min(place.column + place.width, len(place.text) + 1))


def _relative(file: str) -> str:
    """From the current folder, which in a workflow is the repository's."""
    path = Path(os.path.abspath(file))
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()
