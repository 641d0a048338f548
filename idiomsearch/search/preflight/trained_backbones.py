"""Trained models as backbones. An experiment keeps its own copy, so the original may go."""

import functools
import logging
import tempfile
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from idiomsearch.config.data import Setting
from idiomsearch.errors import InputError
from idiomsearch.experiment.exposure import (
    count_expressions,
    overlap_by_split,
    overlap_notes,
    read_seen,
    spellings,
)
from idiomsearch.experiment.manifest import Manifest, TrainedBackbone
from idiomsearch.inference.spec import EXPORT_FILE
from idiomsearch.inference.trained_backbone import holds_trials, save_encoder
from idiomsearch.models.backbone import Backbone, is_folder
from idiomsearch.storage import Location

logger = logging.getLogger("idiomsearch")


def refuse_whole_folder(folder: Location) -> None:
    """An experiment, an export or its `pretrained/` is not one model."""
    if _is_exports_pretrained(folder):
        raise InputError(_untrained(folder, folder.parent))
    if holds_trials(folder) and not (folder / "config.json").exists():
        raise InputError(
            f"{folder}: a backbone is one trial of an experiment, or one member of an export. "
            f"Name it, as in {folder}:t0001."
        )


def save_for_now(name: str, trusted: bool) -> str:
    """A temporary folder with this trial's encoder, since a search checks before it writes."""
    folder = tempfile.mkdtemp(dir=_scratch().name)
    save_encoder(name, Path(folder), trust_remote_code=trusted)
    return folder


def report_training(name: str, model: Backbone, examples: pa.Table, setting: Setting) -> None:
    """Say what this backbone has been trained on, where that isn't plain from its name."""
    if is_folder(name) and _is_exports_pretrained(Location(name).parent):
        logger.warning(_untrained(Location(name), Location(name).parent.parent))
    if trained := _as_trained(model, examples):
        logger.warning(" ".join(overlap_notes(name, trained, setting)))


def with_own_copies(
    manifest: Manifest, root: Location, models: Mapping[str, Backbone], examples: pa.Table
) -> Manifest:
    """Copy the trained ones of these models into the experiment, and record their overlap."""
    kept = dict(manifest.trained)
    for name, model in models.items():
        if trained := _as_trained(model, examples):
            source = Location(model.source)
            if name not in kept:
                source.copy_to(root / trained.folder)
            if source.parent == Location(_scratch().name):
                source.delete()
            kept[name] = trained
    moved = {name: source for name, source in manifest.moved.items() if name not in kept}
    return manifest.model_copy(update={"trained": kept, "moved": moved})


def _as_trained(model: Backbone, examples: pa.Table) -> TrainedBackbone | None:
    if not is_folder(model.source) or not len(seen := read_seen(model.source)):
        return None
    return TrainedBackbone(
        folder=f"backbones/trained-{model.revision[:12]}",
        expressions=count_expressions(spellings(seen)),
        overlap=overlap_by_split(seen, examples),
    )


def _is_exports_pretrained(folder: Location) -> bool:
    return folder.name == "pretrained" and (folder.parent / EXPORT_FILE).exists()


def _untrained(folder: Location, export: Location) -> str:
    return (
        f"{folder}: this is untrained. An export's pretrained/ folder holds the models as they "
        f"were before its training. For a trained one, name a member, as in {export}:t0001."
    )


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """Deleted when the process ends."""
    return tempfile.TemporaryDirectory(prefix="idiomsearch-")
