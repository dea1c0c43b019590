"""Runs the DMN Technology Compatibility Kit through `import`.

Usage: python benchmarks/dmn_tck.py TestCases/compliance-level-2 [more folders] [--show]

The folders are those of github.com/dmn-tck/tck. A case passes if all its results do. It is refused if
a decision that it needs is left out, and wrong if a result differs. Lists are compared as sets.
"""

import math
import sys
import warnings
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from kbshell import KbshellError
from kbshell.exchange.importing import import_and_list

XSI = "{http://www.w3.org/2001/XMLSchema-instance}"


def value_of(node):
    if parts := node.findall("{*}component"):
        return {part.get("name"): value_of(part) for part in parts}
    if (items := node.find("{*}list")) is not None and items.get(f"{XSI}nil") != "true":
        return [*map(value_of, items)]
    if (value := node.find("{*}value")) is None or value.get(f"{XSI}nil") == "true":
        return None
    type_, text = value.get(f"{XSI}type", "").rpartition(":")[2], value.text or ""
    if type_ in ("decimal", "double", "integer", "long"):
        return float(text)
    return text == "true" if type_ == "boolean" else text


def flat(name, value):
    """A structure's fields under dotted names. A list of structures becomes a list for each field."""
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        value = {key: [each.get(key) for each in value] for key in value[0]}
    if not isinstance(value, dict):
        return {name: value}
    return {path: part for key, each in value.items() for path, part in flat(f"{name}.{key}", each).items()}


def agree(found, expected):
    if isinstance(expected, list):
        return isinstance(found, list) and set(found) == set(expected)
    if isinstance(expected, float) and type(found) in (int, float):
        return math.isclose(found, expected, rel_tol=1e-9, abs_tol=1e-8)
    if isinstance(expected, str) and found is not None:
        return str(found) == expected
    return found is expected or (expected is None and found == [])


def outcome(kb, case):
    vocabulary, answers, expected = kb.theory.vocabulary, {}, {}
    for node in case.findall("{*}inputNode"):
        answers |= flat(node.get("name"), value_of(node))
    for node in case.findall("{*}resultNode"):
        expected |= flat(node.get("name"), value_of(node.find("{*}expected")))
    if case.get("type") in ("decisionService", "bkm") or not expected.keys() <= set(kb.goals):
        return "refused", ""
    try:
        decisions = kb.run({name: each for name, each in answers.items() if name in vocabulary}).decisions
    except KbshellError as error:
        return "refused", error
    wrong = {
        name: (decisions[name], each) for name, each in expected.items() if not agree(decisions[name], each)
    }
    return ("wrong", wrong) if wrong else ("passed", "")


def run(folder, show):
    counts = Counter()
    for tests in sorted(folder.glob("*-test-*.xml")):
        root = ElementTree.parse(tests).getroot()
        try:
            kb = import_and_list(folder / root.findtext("{*}modelName")).base
        except KbshellError as error:
            counts["refused"] += len(root.findall("{*}testCase"))
            print(f"  {str(error).splitlines()[0]}\n" * show, end="")
            continue
        for case in root.findall("{*}testCase"):
            verdict, detail = outcome(kb, case)
            counts[verdict] += 1
            if detail and show:
                print(f"  {case.get('id')}: {verdict} {str(detail)[:200]}")
    return counts


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for level in (Path(each) for each in sys.argv[1:] if each != "--show"):
        total = Counter()
        for folder in sorted(each for each in level.iterdir() if each.is_dir()) or [level]:
            total += (counts := run(folder, "--show" in sys.argv))
            if counts.keys() != {"passed"}:
                print(folder.name, dict(counts))
        print(level.name, dict(total))
