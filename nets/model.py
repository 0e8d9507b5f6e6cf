"""The model file, and every call to `torch.jit`.

It is a TorchScript archive with two extra files: `card.json`, and `weights.npz` so that the
network can be refitted, or rebuilt without TorchScript.
"""

import copy
import hashlib
import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dsp.frontend import FRONT_ENDS
from nets.atomic import replacing
from nets.card import FORMAT, Card, transform_settings
from nets.errors import UserError
from nets.network import CnnLstm

SHIPPED = Path(__file__).with_name("whales.pt")


@dataclass(frozen=True)
class Model:
    name: str  # the file's stem and the start of its SHA-256
    card: Card
    network: Any  # with `CnnLstm`'s methods


def save_model(path: Path, network: CnnLstm, card: Card) -> None:
    network = copy.deepcopy(network).cpu().eval()
    weights = io.BytesIO()
    np.savez(weights, **{name: value.numpy() for name, value in network.state_dict().items()})
    network.fold_batch_norms()
    network.requires_grad_(False)
    extras = {"card.json": card.model_dump_json(indent=1), "weights.npz": weights.getvalue()}
    with _quiet_deprecation(), replacing(path) as file:
        scripted = torch.jit.script(network)
        torch.jit.save(scripted, file, _extra_files=extras)


def load_model(path: Path | str | None = None) -> Model:
    """Load the shipped model, or the one at `path`. Loading can run code: trust the file."""
    path = SHIPPED if path is None else Path(path)
    try:
        card = _read_card(path)
        content = path.read_bytes()
        with _quiet_deprecation():
            network = torch.jit.load(io.BytesIO(content), map_location="cpu")
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"Cannot read the model {path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, StopIteration, ValueError, KeyError, TypeError, RuntimeError):
        raise UserError(
            f"{path} is not a whale-stream model, or is damaged. "
            "Give a file written by `whale-stream train`, or leave --model out."
        ) from None
    return Model(f"{path.stem}-{hashlib.sha256(content).hexdigest()[:8]}", card, network.eval())


@contextmanager
def scoring() -> Iterator[None]:
    """Run networks as they are: TorchScript's optimiser stalls on each new batch size."""
    with torch.inference_mode(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
        yield


def _read_card(path: Path) -> Card:
    with zipfile.ZipFile(path) as archive:
        name = next(name for name in archive.namelist() if name.endswith("/extra/card.json"))
        fields = json.loads(archive.read(name))
        if archive.testzip():  # torch would load flipped bits without a word
            raise zipfile.BadZipFile
    if fields["format"] > FORMAT:
        raise UserError(f"{path} has model format {fields['format']}. Upgrade whale-stream.")
    card = Card.model_validate(fields)
    if card.transform != transform_settings() or card.features not in FRONT_ENDS:
        raise UserError(f"{path} was trained on a transform that this version lacks. Retrain it.")
    return card


@contextmanager
def _quiet_deprecation() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*torch.jit", category=DeprecationWarning)
        yield
