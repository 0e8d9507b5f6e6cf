"""Running a model's stages over whole examples, as training does."""

from contextlib import AbstractContextManager

import torch
from torch import Tensor

from dsp.grid import LOOK_FRAMES
from nets.inference.features import FeatureExtractor
from nets.model.stages import Stages
from nets.networks.second_stage import SecondStage


def embeddings_of(stages: Stages, extractor: FeatureExtractor, features: Tensor) -> list[Tensor]:
    """Each stage's `[example, window, embedding]`, from `features[example, layer, bin, frame]`."""
    if stages.second is None:
        return [first_embeddings(stages, extractor, features)]
    features = features.to(torch.float32, memory_format=torch.channels_last)
    return [
        first_embeddings(stages, extractor, features),
        _second_embeddings(stages.second, features),
    ]


def first_embeddings(stages: Stages, extractor: FeatureExtractor, features: Tensor) -> Tensor:
    """The first stage's part of `embeddings_of`, for features of any length."""
    with _low_precision(features.device):
        steps = stages.first.encode(features.float())
    windows = extractor.windows(steps.float())
    embeddings = extractor.run_batched(stages.first.embed, windows.flatten(0, 1))
    return embeddings.view(*windows.shape[:2], -1)


def _second_embeddings(second: SecondStage, features: Tensor) -> Tensor:
    """The second stage's part of `embeddings_of`."""
    with _low_precision(features.device):
        return second.embed(features[..., -LOOK_FRAMES:].float())


def _low_precision(device: torch.device) -> AbstractContextManager[object]:
    """bfloat16 halves the time of training, but only where the hardware has it."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
