"""Copies a pretrained model into an export."""

import tempfile
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save_file

from idiomsearch.data.examples import EXPOSURE_FILE
from idiomsearch.models.backbone import Backbone, small_files
from idiomsearch.models.encoders.encoder import cut_config, layer_names
from idiomsearch.storage import Location


def copy_pretrained(backbone: Backbone, out: Location, is_tagger: bool, layers: int | None) -> bool:
    """Copy a model's configuration, tokenizer and weights. Returns whether it has own code."""
    folder = backbone.folder()
    files = [
        file
        for pattern in [*small_files(backbone.trust_remote_code), EXPOSURE_FILE]
        for file in folder.glob(pattern)
        if file.is_file() and not file.name.startswith(".")
        if not file.name.endswith(".bin.index.json")
    ]
    with tempfile.TemporaryDirectory() as converted:
        if not any(folder.glob("model*.safetensors")):  # it has only PyTorch's pickles
            model = backbone.token_classifier() if is_tagger else backbone.model()
            model.save_pretrained(converted)
            folder = Path(converted)
        copied = {*files, *folder.glob("model*.safetensors*")}
        if layers and (
            cut := _without_upper_layers(backbone, folder, layers, Path(converted, "cut"))
        ):
            copied = {f for f in copied if f.name != "config.json" and ".safetensors" not in f.name}
            copied.update(cut)
        for file in copied:
            Location(file).copy_to(out / file.name)
    return any(file.suffix == ".py" for file in files)


def _without_upper_layers(backbone: Backbone, folder: Path, layers: int, out: Path) -> list[Path]:
    """Write the configuration and weights of the cut model, if any are cut, and return the files.

    The weights are copied from the files, and not loaded, so that they keep their precision.
    """
    if not (dropped := [f".{name}" for name in layer_names(backbone.skeleton())[layers:]]):
        return []
    kept: dict[str, Any] = {}
    for file in folder.glob("model*.safetensors"):
        with safe_open(file, "pt") as opened:
            names = opened.keys()
            kept |= {
                n: opened.get_tensor(n) for n in names if not any(d in f".{n}" for d in dropped)
            }
    cut_config(config := backbone.config(), layers)
    config.save_pretrained(out)
    save_file(kept, out / "model.safetensors", {"format": "pt"})
    return list(out.iterdir())
