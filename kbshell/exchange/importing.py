"""`import`: another system's rules, or kbshell's own JSON, as a knowledge base, and answers from a file."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from kbshell.base import KnowledgeBase
from kbshell.consultation.source import Base
from kbshell.errors import KbshellError, listing
from kbshell.exchange.formats import IMPORTERS, function_of
from kbshell.exchange.json_format import from_json
from kbshell.exchange.translation import Omission
from kbshell.exchange.workbook import from_xlsx
from kbshell.exchange.xml import Element, is_xml, parse_xml
from kbshell.files import PathLike, decoded, read_bytes
from kbshell.language.loading import Loader
from kbshell.language.parser import collector_paused
from kbshell.model.source import SourceFile
from kbshell.progress import Monitor, Warner
from kbshell.workbench.editing.document import checked


class Imported(NamedTuple):
    base: KnowledgeBase
    format: str
    omissions: Sequence[Omission]

    def to_json(self) -> dict[str, Any]:
        omitted = [each._asdict() for each in self.omissions]
        return {
            "format": self.format,
            **self.base.size._asdict(),
            "goals": self.base.goals,
            "omitted": omitted,
        }


def import_base(path: PathLike, monitor: Monitor | None = None) -> KnowledgeBase:
    """The base in a NEST file, or in the JSON or the workbook that `export` writes.

    The monitor hears of all that is not carried over. With none, that becomes warnings.

    >>> import_base("plant.xml", Monitor()).goals
    ['cause']
    """
    base, _, omissions = import_and_list(path)
    for omission in omissions:
        (monitor or Warner()).note(str(omission))
    return base


def import_and_list(path: PathLike) -> Imported:
    """`import_base`, with a list of what is not carried over."""
    content = read_bytes(path)
    with collector_paused():
        if content.startswith(b"PK"):
            format_, text, omissions = "xlsx", from_xlsx(path), ()
        elif is_xml(content):
            format_ = _format_of(root := parse_xml(content, str(path)))
            text, omissions = function_of(IMPORTERS[format_])(root)
        else:
            format_, text, omissions = "json", from_json(_json_in(content, path), str(path)), ()
    loader = Loader()
    loader.add(SourceFile(text, f"<imported from {path}>", Path(path)))
    return Imported(KnowledgeBase(checked(loader.theory())), format_, omissions)


def _format_of(root: Element) -> str:
    for name, importer in IMPORTERS.items():
        if root.tag.rpartition(":")[2] in importer.roots:
            return name
    known = listing(f"<{each.roots[0]}> for {each.title}" for each in IMPORTERS.values())
    raise root.fault(f"No format that can be imported begins with <{root.tag}>.", f"Expected {known}.")


def read_answers(path: PathLike, base: Base | None = None) -> dict[str, Any]:
    """The answers in a JSON file or, for a base, in a NEST file. The path `-` is standard input.

    >>> read_answers("plant-answers.xml", import_base("plant.xml", Monitor()))["pot"]
    2.0
    """
    content, path = (sys.stdin.buffer.read(), "standard input") if path == "-" else (read_bytes(path), path)
    if base is not None and is_xml(content):
        from kbshell.exchange.nest.answers import answers_in

        return answers_in(parse_xml(content, str(path)), base.theory)
    answers = _json_in(content, path)
    if not isinstance(answers, dict):
        raise KbshellError(f'{path} must hold one object of answers, such as {{"income": 80000}}.')
    return answers


def _json_in(content: bytes, path: PathLike) -> Any:
    try:
        return json.loads(decoded(content, path).removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise KbshellError(f"{path} is empty.") from None
        place = f"{path}:{error.lineno}:{error.colno}"
        raise KbshellError(f"{place}: this is not JSON, nor XML. {error.msg}.") from None
    except (RecursionError, ValueError):
        raise KbshellError(f"{path} holds a number too long, or brackets too deep, to be read.") from None
