"""`import`: a NEST base or kbshell's own JSON as a knowledge base, and answers from a file."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from kbshell.base import KnowledgeBase
from kbshell.consultation.source import Base
from kbshell.errors import KbshellError
from kbshell.exchange.nest.elements import is_xml, parse_xml
from kbshell.files import PathLike, decoded, read_bytes
from kbshell.language.loading import Loader
from kbshell.language.parser import collector_paused
from kbshell.model.source import SourceFile
from kbshell.progress import Monitor, Warner
from kbshell.workbench.editing.document import checked

if TYPE_CHECKING:
    from kbshell.exchange.nest.draft import Omission


class Imported(NamedTuple):
    base: KnowledgeBase
    format: str
    omissions: "list[Omission]"

    def to_json(self) -> dict[str, Any]:
        omitted = [each._asdict() for each in self.omissions]
        return {
            "format": self.format,
            **self.base.size._asdict(),
            "goals": self.base.goals,
            "omitted": omitted,
        }


def import_base(path: PathLike, monitor: Monitor | None = None) -> KnowledgeBase:
    """The base in a NEST file, or in the JSON that `export` writes.

    The monitor hears of all that is not carried over. With none, that becomes warnings.
    """
    base, _, omissions = import_and_list(path)
    for omission in omissions:
        (monitor or Warner()).note(str(omission))
    return base


def import_and_list(path: PathLike) -> Imported:
    """`import_base`, with a list of what is not carried over."""
    from kbshell.exchange.json_format import from_json
    from kbshell.exchange.nest.base import translate

    content, omissions = read_bytes(path), list["Omission"]()
    if is_xml(content):
        with collector_paused():
            text, omissions = translate(parse_xml(content, str(path)))
    else:
        text = from_json(_json_in(content, path), str(path))
    loader = Loader()
    loader.add(SourceFile(text, f"<imported from {path}>", Path(path)))
    return Imported(KnowledgeBase(checked(loader.theory())), "nest" if is_xml(content) else "json", omissions)


def read_answers(path: PathLike, base: Base | None = None) -> dict[str, Any]:
    """The answers in a JSON file or, for a base, in a NEST file."""
    content = read_bytes(path)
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
        place = f"{path}:{error.lineno}:{error.colno}"
        raise KbshellError(f"{place}: this is not JSON, nor NEST's XML. {error.msg}.") from None
    except (RecursionError, ValueError):
        raise KbshellError(f"{path} holds a number too long, or brackets too deep, to be read.") from None
