"""An expert-system shell that learns. `kbshell.api` lists the public names."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kbshell.api import *  # noqa: F403
else:
    from kbshell.api import __all__, __dir__, __getattr__  # noqa: F401
