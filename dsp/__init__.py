"""Arrays in, arrays out: resampling, the adaptive SWT and its kernels, and call synthesis."""

from dsp.frames import Frames, adaptive_swt

__all__ = ["Frames", "adaptive_swt"]
