"""How every CPU kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """One that Python may call."""
    compiled = njit(**_OPTIONS, nogil=True)(function)
    with suppress(RuntimeError):  # no folder is writable, so each start compiles anew
        compiled.enable_caching()
    return cast(Function, compiled)


def inner(function: Function) -> Function:
    """A part of a kernel. It compiles faster, having no way in from Python and no cache."""
    return cast(Function, register_jitable(**_OPTIONS)(function))
