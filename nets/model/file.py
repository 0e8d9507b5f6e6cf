"""The model file, and every call to `torch.jit`.

It is the first stage as a TorchScript archive, with extra files: `card.json`; `weights.npz`, so
that this network can be refitted, or rebuilt without TorchScript; `second_stage.npz`, the larger
network's weights in half precision; and `rehearsal.npz`, for `adapt`.
"""

import copy
import hashlib
import io
import json
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from dsp.bands import LOW, MAIN, Band
from nets.atomic import replacing
from nets.bands import check_model_band
from nets.errors import UserError
from nets.model.card import FORMAT, Card, transform_settings
from nets.model.registry import ARCHITECTURES
from nets.model.stages import Rehearsal, Stages
from nets.networks.cpu import cpu_twin
from nets.networks.second_stage import SecondStage
from nets.networks.site import SiteHead

SHIPPED = Path(__file__).parents[1] / "whales.pt"
SHIPPED_BY_BAND = {MAIN: SHIPPED, LOW: SHIPPED.with_name("low_whales.pt")}

Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True)
class Model:
    """A model that is ready to score."""

    name: str  # the file's stem and the start of its SHA-256
    card: Card
    network: Any = field(repr=False)  # the first stage, with the methods of a `Classifier`
    second_stage: SecondStage | None = field(default=None, repr=False)

    def second_stage_on(self, device: torch.device) -> SecondStage | None:
        """The second stage, if there is one, in the form that scores fastest there."""
        if self.second_stage is None:
            return None
        return self._cpu_twin if device.type == "cpu" else self.second_stage.to(device)

    @cached_property
    def _cpu_twin(self) -> SecondStage:
        assert self.second_stage is not None
        return frozen_cpu_twin(self.second_stage)


def frozen_cpu_twin(second_stage: SecondStage) -> SecondStage:
    """The fastest form for the CPU, of a second stage that may still be learning."""
    return cpu_twin(_frozen(copy.deepcopy(second_stage)))


def save_model(path: Path, stages: Stages, card: Card, rehearsal: Rehearsal | None = None) -> None:
    """Write a model file, which replaces an older one only when it is whole."""
    first = copy.deepcopy(stages.first).cpu()
    extras = {"card.json": card.model_dump_json(indent=1).encode()}
    extras["weights.npz"] = _packed(first.state_dict())
    if stages.second is not None:
        extras["second_stage.npz"] = _packed(_halved(stages.second.state_dict()))
    if rehearsal is not None:
        extras["rehearsal.npz"] = _packed(rehearsal._asdict())
    with _quiet_deprecation(), replacing(path) as file:
        torch.jit.export(type(first).encode)
        torch.jit.save(torch.jit.script(_frozen(first)), file, _extra_files=extras)


def load_model(path: Path | str | None = None, *, plain: bool = False) -> Model:
    """Load the shipped model, or the one at `path`. Loading can run code: trust the file.

    With `plain`, and for an adapted model, the networks are rebuilt from weights, which runs none.
    """
    path = SHIPPED if path is None else Path(path)
    with _opened(path) as (content, archive):
        card = _read_card(path, archive)
        if plain or card.trained_as:
            if ARCHITECTURES[card.architecture].schedule is None:  # its weights give no shapes
                raise UserError(f"A {card.architecture} model cannot be adapted. Train it again.")
            network = Stages(card.model_copy(update={"second_stage": None})).first
            _restore(network, _extra(archive, "weights.npz"), card)
            _frozen(network)
        else:
            with _quiet_deprecation():
                network = torch.jit.load(io.BytesIO(content), map_location="cpu")
        second_stage = None
        if card.second_stage:
            second_stage = SecondStage(len(card.species), len(card.others))
            _restore(second_stage, _extra(archive, "second_stage.npz"), card)
            _frozen(second_stage)
    name = f"{path.stem}-{hashlib.sha256(content).hexdigest()[:8]}"
    return Model(name, card, network.eval(), second_stage)


def check_runs_no_code(path: Path) -> None:
    """Refuse a file whose own code `load_model` would run."""
    with _opened(path) as (_, archive):
        if not _read_card(path, archive).trained_as:
            raise UserError(f"{path} was not written by `adapt`. Teach the model again.")


def read_card(path: Path) -> Card:
    """A model's card alone, which runs no code."""
    with _opened(path) as (_, archive):
        return _read_card(path, archive)


def load_detector(
    path: Path | str | None = None, band: Band | None = None, *, plain: bool = False
) -> Model:
    """A model that can tell a call from no call. With a `band`, it is one of that band."""
    model = load_model(path or SHIPPED_BY_BAND[band or MAIN], plain=plain)
    check_model_band(path, model.card.band, (band or model.card.band,))
    if not model.card.knows_background:
        raise UserError(
            f"{path} was trained without background, and would take every sound for a call. "
            "Use it with `whale-stream classify`, or train it again with some background."
        )
    return model


def load_for_refitting(path: Path | None, card: Card) -> tuple[Stages, Rehearsal]:
    """The networks of a file that `load_model` has passed, from its plain weights."""
    with _opened(path or SHIPPED) as (_, archive):
        stages = Stages(card)
        _restore(stages.first, _extra(archive, "weights.npz"), card)
        if stages.second is not None:
            _restore(stages.second, _extra(archive, "second_stage.npz"), card)
        return stages.eval(), Rehearsal(**_unpacked(_extra(archive, "rehearsal.npz")))


@contextmanager
def scoring() -> Iterator[None]:
    """Run networks as they are: TorchScript's optimiser stalls on each new batch size."""
    with torch.inference_mode(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
        yield


@contextmanager
def _opened(path: Path) -> Iterator[tuple[bytes, zipfile.ZipFile]]:
    """Read once, so that the card and the network agree even if the file is being replaced."""
    try:
        with zipfile.ZipFile(path) as archive:  # before a wrong file of any size is read
            _extra(archive, "card.json")
        content = path.read_bytes()
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if archive.testzip():  # torch would load flipped bits without a word
                raise zipfile.BadZipFile
            yield content, archive
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"Cannot read the model {path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, LookupError, TypeError, RuntimeError):
        raise UserError(
            f"{path} is not a whale-stream model, or is damaged. "
            "Give a file written by `whale-stream train`, or use the shipped model."
        ) from None


def _extra(archive: zipfile.ZipFile, name: str) -> bytes:
    folder = archive.namelist()[0].partition("/")[0]
    return archive.read(f"{folder}/extra/{name}")


def _read_card(path: Path, archive: zipfile.ZipFile) -> Card:
    fields = json.loads(_extra(archive, "card.json"))
    if fields["format"] > FORMAT:
        raise UserError(f"{path} has model format {fields['format']}. Upgrade whale-stream.")
    card = Card.model_validate(fields)
    is_readable = card.features in ARCHITECTURES[card.architecture].reads
    if card.transform != transform_settings(card.format) or not is_readable:
        raise UserError(f"{path} was trained on a transform that this version lacks. Retrain it.")
    return card


def _restore(network: nn.Module, weights: bytes, card: Card) -> None:
    if card.adapted_from and isinstance(network.head, nn.Linear):
        network.head = SiteHead(network.head)
    network.load_state_dict(_unpacked(weights))


def _halved(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """With the convolutions in half precision, which are nearly all of a network's size."""
    return {name: each.half() if each.ndim == 4 else each for name, each in weights.items()}


def _packed(tensors: Mapping[str, Tensor]) -> bytes:
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **{name: t.cpu().numpy() for name, t in tensors.items()})
    return file.getvalue()


def _unpacked(content: bytes) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in np.load(io.BytesIO(content)).items()}


def _frozen(network: Network) -> Network:
    """Fold batch norms into convolutions, in place: faster, and unfit for further training."""
    network.eval().requires_grad_(False)
    for layers in [each for each in network.modules() if isinstance(each, nn.Sequential)]:
        for i in reversed(range(1, len(layers))):
            convolution, norm = layers[i - 1], layers[i]
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                layers[i - 1] = fuse_conv_bn_eval(convolution, norm)
                del layers[i]
    return network


@contextmanager
def _quiet_deprecation() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*torch.jit", category=DeprecationWarning)
        yield
