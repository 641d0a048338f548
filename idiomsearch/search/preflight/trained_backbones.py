"""Trained models as backbones. An experiment keeps its own copy, so the original may go."""

import functools
import logging
import tempfile
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from idiomsearch.config.data import Setting
from idiomsearch.data.examples import EXPOSURE_FILE
from idiomsearch.errors import InputError
from idiomsearch.evaluation.exposure import Exposure
from idiomsearch.evaluation.sets import sets_of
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


def report_exposure(
    examples: pa.Table, setting: Setting, models: Mapping[str, Backbone], inherited: Exposure
) -> None:
    """Warn, before any training, of what would make a set's scores too high."""
    for folder in (Location(name) for name in models if is_folder(name)):
        if _is_exports_pretrained(folder.parent):
            logger.warning(_untrained(folder, folder.parent.parent))
    earlier = [inherited, *map(exposure_of_model, models.values())]
    exposure = Exposure.joined([Exposure.of_examples(examples), *earlier])
    for on in sets_of(examples).values():
        for caveat in exposure.caveats(on, setting):
            if caveat.is_warning and (caveat.kind != "no_shots" or len(on.labelled)):
                logger.warning(str(caveat))


def exposure_of_model(model: Backbone) -> Exposure:
    folder = model.source if is_folder(model.source) else model.folder()
    return Exposure.read(Location(folder)).passed_on()


def with_own_copies(manifest: Manifest, root: Location, models: Mapping[str, Backbone]) -> Manifest:
    """Copy into the experiment those of these folders that hold a trained model."""
    kept = dict(manifest.trained)
    for name, model in models.items():
        source = Location(model.source)
        if is_folder(model.source) and (source / EXPOSURE_FILE).exists():
            if name not in kept:
                kept[name] = TrainedBackbone(folder=f"backbones/trained-{model.revision[:12]}")
                source.copy_to(root / kept[name].folder)
            if source.parent == Location(_scratch().name):
                source.delete()
    moved = {name: source for name, source in manifest.moved.items() if name not in kept}
    return manifest.model_copy(update={"trained": kept, "moved": moved})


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
