"""`export --format transformers`: each member as a folder that transformers loads by itself."""

import re
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
import transformers
from torch import Tensor, nn

from idiomsearch import upgrade
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.heads import HEADS
from idiomsearch.data.examples import EXPOSURE_FILE
from idiomsearch.errors import logger
from idiomsearch.inference.model_card import index_card, member_card
from idiomsearch.inference.spec import Spec, TrialModel
from idiomsearch.models.classifier import Classifier
from idiomsearch.storage import Location

_LABELS = {0: "idiomatic", 1: "literal"}
_ROBERTAS = ("xlm-roberta", "roberta", "camembert")


def write_members(
    spec: Spec, out: Location, progress: Callable[[str], None], exposure: pa.Table
) -> None:
    """A member with several folds, or a checkpoint for each language, has a folder for each."""
    written = []
    for trial in spec.trials:
        for step in trial.weights:
            name = re.sub(r"[^\w.-]+", "-", trial.member).lstrip(".")
            name += f"-fold{trial.fold}" * (trial.fold is not None)
            name += f"-step{step}" * (len(trial.weights) > 1)
            progress(f"Writing {name}")
            with tempfile.TemporaryDirectory() as scratch:
                auto = _write(spec, trial, step, Path(scratch))
                (Location(scratch) / EXPOSURE_FILE).write_table(exposure)
                Location(scratch).copy_to(out / name)
            written.append((name, trial.member, auto))
            if auto == "AutoModel":
                logger.warning(
                    f"{name}: transformers has no class for its head, so only its encoder is "
                    "written. To predict with it, export without --format."
                )
    (out / "README.md").write_bytes(index_card(spec, written).encode())


def _write(spec: Spec, trial: TrialModel, step: int, folder: Path) -> str:
    """Returns the name of the class that loads it."""
    backbone, configuration = trial.backbone.pin(), trial.configuration
    weights = spec.read_weights(trial, step)
    backbone = upgrade.as_it_was_run(backbone, upgrade.weights_format(weights))
    # LoRA's models are large, so weights that it leaves alone keep the precision of their files.
    as_stored = configuration.lora_rank and not (backbone.has_adapter or backbone.zero_types)
    dtype = "auto" if as_stored else "float32"
    encoder = Classifier.load_encoder(backbone, configuration, weights, dtype)
    auto, model = _with_head(encoder, configuration, weights) or ("AutoModel", encoder)
    backbone.save(model, folder)
    model.config.dtype = torch.float32  # or it would be loaded in that of its first weight
    model.config.save_pretrained(folder)
    (folder / "README.md").write_text(member_card(spec, trial, step, auto, backbone), "utf-8")
    return auto


def _with_head(
    encoder: Any, configuration: Configuration, weights: Mapping[str, Tensor]
) -> tuple[str, Any] | None:
    """The stock classifier that computes what this head does, if there is one."""
    if configuration.features or configuration.numbers:
        return None
    head = {name.removeprefix("head.output."): tensor for name, tensor in weights.items()}
    if configuration.needs == HEADS["span"] and configuration.pooling == "span":
        auto = "AutoModelForTokenClassification"
        # The logit of "literal" is 0, so that of "idiomatic" is the log-odds.
        own = {
            f"{last}.{name}": torch.cat([head[name], torch.zeros_like(head[name])])
            for last in ("classifier", "score")  # an encoder's name for it, and a decoder's
            for name in ("weight", "bias")
        }
        own |= _undoing_its_extra_layer(encoder)
    elif configuration.needs.code == HEADS["first_token"].code:
        if encoder.config.model_type not in _ROBERTAS:
            return None
        auto = "AutoModelForSequenceClassification"
        own = {
            f"classifier.{theirs}.{name}": head[f"{ours}.{name}"]
            for ours, theirs in ((1, "dense"), (4, "out_proj"))
            for name in ("weight", "bias")
        }
    else:
        return None
    config = encoder.config
    config.id2label, config.label2id = _LABELS, {name: n for n, name in _LABELS.items()}
    try:
        with torch.device("meta"):
            model = getattr(transformers, auto).from_config(config, trust_remote_code=False)
    except ValueError:  # this architecture has no such class
        return None
    setattr(model, model.base_model_prefix, encoder)
    lacking = [name for name, parameter in model.named_parameters() if parameter.is_meta]
    if len(lacking) < 2 or set(lacking) - own.keys():  # its head has no bias, or more layers
        return None
    model.load_state_dict({name: own[name].float() for name in lacking}, strict=False, assign=True)
    return auto, model


def _undoing_its_extra_layer(encoder: Any) -> dict[str, Tensor]:
    """ModernBERT's token classifier has a dense layer and a norm before its last layer.

    With these weights the first undoes the encoder's final norm, and the second does it again.
    """
    if encoder.config.model_type != "modernbert":
        return {}
    norm: nn.LayerNorm = encoder.final_norm
    if norm.bias is not None or not norm.weight.all():
        return {}
    encoder.config.classifier_activation, encoder.config.classifier_bias = "linear", False
    scale = 1024  # the norm takes it out again, and its epsilon no longer counts
    return {
        "head.dense.weight": torch.diag(scale / norm.weight.detach()),
        "head.norm.weight": norm.weight.detach().clone(),
    }
