"""An expert-system shell that learns.

Each name is imported when it is first used, so that a program pays only for what it calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kbshell.api.base import KnowledgeBase, load, parse
    from kbshell.api.consultation import Consultation
    from kbshell.errors import KbshellError, LanguageError

_HOMES = {
    "api.base": ("KnowledgeBase", "load", "parse"),
    "api.consultation": ("Consultation",),
    "errors": ("KbshellError", "LanguageError"),
}

__all__ = ["Consultation", "KbshellError", "KnowledgeBase", "LanguageError", "load", "parse"]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
