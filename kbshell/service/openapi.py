"""Describes the served bases to programs, from their declarations."""

import math
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from kbshell.model import Kind, Subtype, Symbol
from kbshell.service import limits
from kbshell.service.snapshots import BaseSnapshot

Schema = dict[str, Any]

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_OBJECT = {"type": "object"}
_DEGREES = "A `one of` or `any of` also takes an object with the degree of belief in each value."


def describe(snapshot: BaseSnapshot) -> dict[str, Any]:
    theory = snapshot.base.theory
    attributes = (each for each in theory.vocabulary.attributes.values() if each.is_input)
    inputs = [*snapshot.inputs.values(), *attributes]
    return {
        "name": snapshot.name,
        "version": snapshot.version,
        "title": theory.title,
        "currency": theory.currency,
        "languages": [each for each in snapshot.voices if each],
        "inputs": [_declared(each) | _asked(each) for each in inputs],
        "goals": [_declared(each) for each in snapshot.goals.values()],
    }


def _declared(symbol: Symbol) -> dict[str, Any]:
    bounds = symbol.domain and symbol.domain.bounds
    kind = (symbol.subtype or symbol.kind).value
    return {
        "name": symbol.name,
        "label": symbol.label(),
        "type": kind,
        "values": symbol.values,
        "bounds": bounds,
    }


def _asked(symbol: Symbol) -> dict[str, Any]:
    arity = len((symbol.ask and symbol.ask.arguments) or ())
    return {
        "question": symbol.question,
        "arity": arity,
        "required": symbol.required,
        "default": symbol.default,
    }


def document(snapshots: Sequence[BaseSnapshot]) -> Schema:
    """An OpenAPI 3.1 document, with each base's own paths."""
    paths: Schema = {
        "/health": {
            "get": _operation("health", "Whether decisions can be stored", _OBJECT) | {"security": []}
        },
        "/api/bases": {"get": _operation("bases", "The names and versions of the bases", _OBJECT)},
    }
    schemas: Schema = {"Problem": _record({"title": _TEXT, "status": {"type": "integer"}, "detail": _TEXT})}
    for snapshot in snapshots:
        key = re.sub(r"[^A-Za-z0-9_-]", lambda letter: f".{ord(letter[0]):x}", snapshot.name)
        schemas |= {f"{key}.Answers": _answers(snapshot), f"{key}.Result": _result(snapshot)}
        paths |= _paths_of(snapshot, key)
    return {
        "openapi": "3.1.0",
        "info": {"title": "kbshell", "version": version("kbshell")},
        "paths": paths | _record_paths(snapshots),
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}, {}],
    }


def _paths_of(snapshot: BaseSnapshot, key: str) -> Schema:
    answers, result = ({"$ref": f"#/components/schemas/{key}.{part}"} for part in ("Answers", "Result"))
    recorded = {"allOf": [result, _record({"id": _TEXT})]}
    question = {"anyOf": [{"type": "null"}, _record({"name": _TEXT, "text": _TEXT, "type": _TEXT})]}
    lang = {"lang": {"enum": list(snapshot.voices), "description": "The language of questions and advice."}}
    cases = {"type": "array", "items": answers, "maxItems": limits.BATCH_CASES}
    home = f"/api/bases/{quote(snapshot.name)}"
    steps: dict[str, tuple[str, Schema, Schema]] = {
        "decide": (
            "Decide one case, and record it",
            recorded,
            {"answers": answers, "explain": {"type": "boolean"}},
        ),
        "next": (
            "The next question, and the result so far",
            {"allOf": [result, _record({"question": question})]},
            {"answers": answers},
        ),
        "batch": (
            "Decide many cases, and record them",
            _record({"results": {"type": "array", "items": recorded}}),
            {"cases": cases},
        ),
    }
    paths = {home: {"get": _operation(key, "The inputs and goals", _OBJECT)}}
    for step, (summary, reply, fields) in steps.items():
        body = _closed(fields | lang) | {"required": list(fields)[:1]}
        paths[f"{home}/{step}"] = {"post": _operation(f"{key}.{step}", summary, reply, body)}
    return paths


def _record_paths(snapshots: Sequence[BaseSnapshot]) -> Schema:
    guarded: Schema = {"security": [{"token": []}]}
    of_one = guarded | {"parameters": [{"name": "id", "in": "path", "required": True, "schema": _TEXT}]}
    age = {
        "name": "older_than_days",
        "in": "query",
        "required": True,
        "schema": {"type": "integer", "minimum": 0, "maximum": 99999},
    }
    record = _record({"id": _TEXT, "time": _TEXT, "version": _TEXT, "answers": _OBJECT, "decisions": _OBJECT})
    outcomes = [
        _OBJECT  # its goals depend on the entities of the case
        if each.base.theory.is_relational
        else _closed({name: _decision(goal) for name, goal in each.goals.items()})
        for each in snapshots
    ]
    outcome = {"anyOf": outcomes, "minProperties": 1}
    verdict = _closed({"solution": {"type": ["string", "number", "null"]}})
    keeping = {
        "post": _operation("keepCase", "Keep its case, confirmed or corrected", record, verdict) | of_one
    }
    return {
        **({} if all(each.has_rules for each in snapshots) else {"/api/decisions/{id}/case": keeping}),
        "/api/decisions": {
            "delete": _operation("deleteOlder", "Delete the older decisions", _OBJECT)
            | guarded
            | {"parameters": [age]}
        },
        "/api/decisions/{id}": {
            "get": _operation("decision", "A recorded decision", record) | of_one,
            "delete": _operation("delete", "Delete a decision", None) | of_one,
        },
        "/api/decisions/{id}/outcome": {
            "post": _operation("outcome", "Say how it turned out", record, outcome) | of_one
        },
        "/api/decisions/{id}/replay": {
            "get": _operation("replay", "Decide it again on its version", _OBJECT) | of_one
        },
    }


def _operation(name: str, summary: str, reply: Schema | None, body: Schema | None = None) -> Schema:
    problem = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    responses: Schema = {"200": {"description": summary, "content": {"application/json": {"schema": reply}}}}
    responses = responses if reply else {"204": {"description": "Done"}}
    responses |= {"4XX": {"description": "Refused", "content": problem}}
    responses |= {"503": {"description": "The store cannot be used just now", "content": problem}}
    request = (
        {"requestBody": {"required": True, "content": {"application/json": {"schema": body}}}} if body else {}
    )
    return {"operationId": name, "summary": summary, "responses": responses, **request}


def _record(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _closed(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _answers(snapshot: BaseSnapshot) -> Schema:
    theory = snapshot.base.theory
    schema = _closed({name: _answer(symbol) for name, symbol in snapshot.inputs.items()})
    attributes = {
        rf"^{re.escape(name)}\({', '.join(['[a-z][a-z0-9_]{0,99}'] * arity)}\)$": _answer(symbol)
        for (name, arity), symbol in theory.vocabulary.attributes.items()
        if symbol.is_input
    }
    others = (
        " A fact, or any entity's answer, is named with its arguments: `birthday('Mary Jane')`."
        * theory.is_relational
    )
    return schema | {"patternProperties": attributes, "description": f"null is unknown. {_DEGREES}{others}"}


def _answer(symbol: Symbol) -> Schema:
    forms = [_value(symbol), {"type": "null"}]
    if symbol.kind is Kind.YES_NO:
        forms.append({"type": "number", "minimum": 0, "maximum": 1})
    return {"anyOf": forms, "description": symbol.question}


def _value(symbol: Symbol) -> Schema:
    text = {"type": "string", "minLength": 1, "maxLength": limits.TEXT_LETTERS}
    if symbol.kind is Kind.YES_NO:
        return {"type": "boolean"}
    if symbol.kind is Kind.DATE:
        return {"type": "string", "format": "date"}
    if symbol.kind is Kind.NUMBER:
        ends = zip(("minimum", "maximum"), symbol.plausible.ends if symbol.plausible else ())
        kind = "integer" if symbol.subtype is Subtype.INTEGER else "number"
        return {"type": kind, **{key: end for key, end in ends if math.isfinite(end)}}
    text |= {"pattern": r"^\w"} if symbol.kind is Kind.LIST else {}
    one = {"enum": symbol.values} if symbol.values and symbol.subtype is None else text
    several = {"type": "array", "items": one, "maxItems": limits.ENTITIES, "uniqueItems": True}
    return one if symbol.kind is Kind.ONE_OF else several


def _decision(goal: Symbol) -> Schema:
    """A computed number may lie outside the bounds that were declared for it."""
    return {"anyOf": [{"type": "number"} if goal.kind is Kind.NUMBER else _value(goal), {"type": "null"}]}


def _result(snapshot: BaseSnapshot) -> Schema:
    decisions = {
        "type": "object",
        "properties": {name: _decision(goal) for name, goal in snapshot.goals.items()},
    }
    lists = dict.fromkeys(
        ("goals", "needed", "advice", "defaulted", "referred", "contradictions", "violations"), _TEXTS
    )
    return _record(
        {"version": _TEXT, "decisions": decisions, "beliefs": _OBJECT, "answers": _OBJECT, **lists}
    )
