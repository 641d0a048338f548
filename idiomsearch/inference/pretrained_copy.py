"""Copies a pretrained model into an export."""

import tempfile
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save_file

from idiomsearch.data.examples import EXPOSURE_FILE
from idiomsearch.models.backbone import Backbone, small_files
from idiomsearch.models.encoders.encoder import cut_config, layer_names
from idiomsearch.storage import Location


def copy_pretrained(backbone: Backbone, out: Location, is_tagger: bool, layers: int | None) -> bool:
    """Copy a model's configuration, tokenizer and weights. Returns whether it has own code."""
    folder = backbone.folder()
    files = {
        file.name: file
        for pattern in [*small_files(backbone.trust_remote_code), EXPOSURE_FILE]
        for file in folder.glob(pattern)
        if file.is_file() and not file.name.startswith(".")
        if not file.name.endswith(".index.json")  # it goes with the weights
    }
    with tempfile.TemporaryDirectory() as converted:
        if not any(folder.glob("model*.safetensors")):  # it has only PyTorch's pickles
            model = backbone.token_classifier() if is_tagger else backbone.model()
            backbone.save(model, folder := Path(converted))  # with any adapter merged in
            files = {name: file for name, file in files.items() if not name.startswith("adapter_")}
        weights = list(folder.glob("model*.safetensors*"))
        if layers and not backbone.has_adapter:  # which may name the upper layers
            cut = Path(converted, "cut")
            weights = _without_upper_layers(backbone, folder, layers, cut) or weights
        for name, file in (files | {file.name: file for file in weights}).items():
            Location(file).copy_to(out / name)
    return any(name.endswith(".py") for name in files)


def _without_upper_layers(backbone: Backbone, folder: Path, layers: int, out: Path) -> list[Path]:
    """Write the configuration and weights of the cut model, if any are cut, and return the files.

    The weights are copied from the files, and not loaded, so that they keep their precision.
    """
    if not (dropped := [f".{name}" for name in layer_names(backbone.skeleton())[layers:]]):
        return []
    kept = {}
    for file in folder.glob("model*.safetensors"):
        with safe_open(file, "pt") as opened:
            for name in list(opened.keys()):
                if not any(layer in f".{name}" for layer in dropped):
                    kept[name] = opened.get_tensor(name)
    cut_config(config := backbone.config(), layers)
    config.save_pretrained(out)
    save_file(kept, out / "model.safetensors", {"format": "pt"})
    return list(out.iterdir())
