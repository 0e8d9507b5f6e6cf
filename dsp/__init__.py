"""Arrays in, arrays out: resampling, the adaptive SWT and its kernels, and call synthesis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dsp.frames import Frames, adaptive_swt, transform

__all__ = ["Frames", "adaptive_swt", "transform"]


def __getattr__(name: str) -> Any:
    # Imported on demand, so that reading `dsp.grid` does not load Numba.
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("dsp.frames"), name)
