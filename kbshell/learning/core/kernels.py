"""The one way in which the learners compile a loop."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F, *, internal: bool = False) -> F:
    """A loop that is compiled once for each machine, or for each run if there is nowhere to keep it.

    It must allocate nothing: without reference counts it compiles and runs faster.
    """
    from numba import njit

    # numba notices changes in a kernel's own file only, though it may call kernels of the files beside it.
    function.__qualname__ += _checksum(Path(function.__code__.co_filename).parent)
    options: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": internal}
    try:
        return cast(F, njit(cache=not internal, error_model="numpy", **options)(function))
    except RuntimeError:  # neither the source's folder nor the user's cache can be written
        return cast(F, njit(error_model="numpy", **options)(function))


def lazy_kernel(function: F) -> F:
    """A kernel that only Python may call. It spares those who never do the half second that numba takes."""
    compiled = cache(lambda: kernel(function))
    return cast(F, lambda *arguments: compiled()(*arguments))


def subkernel(function: F) -> F:
    """A kernel that only kernels may call, which saves compiling its interface to Python."""
    return kernel(function, internal=True)


@cache
def _checksum(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    compiled = b"".join(source for source in sources if b"kernel\ndef " in source.replace(b"\r", b""))
    return f"_{zlib.crc32(compiled):08x}"
