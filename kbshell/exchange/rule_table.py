"""A base's rules as a table for a spreadsheet, with a row for each conclusion."""

from typing import Any

import polars as pl

from kbshell.data.writing import as_csv
from kbshell.language import format_conclusion, format_condition
from kbshell.model import TRUE, Conclusion, Consequent, Factors, Relation, Rule, Theory, Value, atoms

_COLUMNS = {
    **dict.fromkeys(("rule", "line"), pl.Int64),
    **dict.fromkeys(("label", "kind", "if", "then", "name", "value"), pl.String),
    **dict.fromkeys(("weight", "ls", "ln"), pl.Float64),
    "conditions": pl.Int64,
    "priority": pl.Float64,
    "threshold": pl.Float64,
    **dict.fromkeys(("context", "fixed", "disabled"), pl.Boolean),
    "support": pl.Float64,
    "validity": pl.Float64,
    "source": pl.String,
    **dict.fromkeys(("from", "until"), pl.Date),
    "stop": pl.Boolean,
    **dict.fromkeys(("doubt", "share"), pl.Float64),
}


def to_csv(theory: Theory) -> str:
    """Every rule, the disabled ones too. A byte-order mark tells Excel that names beyond ASCII are UTF-8."""
    rows = [
        {
            "rule": number,
            **_premise(rule),
            **_conclusion(each),
            **rule.notes._asdict(),
            "from": rule.notes.since,
        }
        for number, rule in enumerate(theory.all(Rule), 1)
        for each in (*rule.conclusions, *rule.advice) or [""]
    ]
    text = as_csv(pl.DataFrame(rows, _COLUMNS)).decode()
    return text if text.isascii() else f"\ufeff{text}"


def _premise(rule: Rule) -> dict[str, Any]:
    place, premise = rule.locate(), rule.premise
    text = "otherwise" if premise is None else "always" if premise == TRUE else format_condition(premise)
    return {
        "line": place and place.line,
        "label": rule.label,
        "if": text,
        "conditions": len(atoms(premise or TRUE)),
    }


def _conclusion(conclusion: Consequent | str) -> dict[str, Any]:
    if isinstance(conclusion, str):
        return {"kind": "advice", "then": conclusion}
    if not isinstance(conclusion, Conclusion):
        return {"kind": "numeric", "then": format_conclusion(conclusion), "name": conclusion.name}
    target, weight, value = conclusion.target, conclusion.weight, conclusion.value
    if isinstance(target, Relation) and target.name == "=" and isinstance(target.arguments[1], Value):
        value = target.arguments[1]
    row: dict[str, Any] = {
        "kind": "logical" if weight is None else "weighted",
        "then": format_conclusion(Conclusion(target, negated=conclusion.negated)),
        "name": conclusion.subject[0],
        "value": None if value is None else str(value),
    }
    return row | (weight._asdict() if isinstance(weight, Factors) else {"weight": weight})
