"""From a model file and a choice of back end to a scorer."""

from pathlib import Path

import torch

from dsp.backend import Backend, BackendError, choose_kernels
from dsp.backends.cuda import load as load_cuda
from dsp.backends.kernels import Kernels
from dsp.bands import Band
from nets.errors import UserError
from nets.inference.scorer import Scorer
from nets.model.file import load_detector, load_model


def load_scorer(
    model_path: Path | str | None = None,
    backend: Backend = "auto",
    *,
    band: Band | None = None,
    threads: int = 1,
    must_detect: bool = True,
) -> Scorer:
    """The scorer of the model at `model_path`, or of the shipped one. It must be of any `band`.

    On the CPU, up to `threads` batches are scored side by side. `must_detect` refuses a model that
    can only classify.
    """
    model = load_detector(model_path, band) if must_detect else load_model(model_path)
    use_one_thread()
    kernels = usable_kernels(backend)
    return Scorer(model, kernels, threads if kernels.name == "cpu" else 1)


def usable_kernels(backend: Backend) -> Kernels:
    """The transform's kernels, on a GPU only if PyTorch can use it too."""

    def load_gpu() -> Kernels:
        kernels = load_cuda()
        if not torch.cuda.is_available():
            raise RuntimeError("PyTorch sees none; it may be the CPU build")
        torch.backends.cudnn.allow_tf32 = False  # scores must equal the CPU's
        return kernels

    try:
        return choose_kernels(backend, load_gpu)
    except BackendError as error:
        raise UserError(str(error)) from None


def use_one_thread() -> None:
    """Batches are small, and PyTorch's idle threads spin: beside other work, many times slower."""
    torch.set_num_threads(1)
