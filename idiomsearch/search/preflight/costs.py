"""Rough costs of a trial in arithmetic, memory and disk, from its backbone's `config.json`."""

import json
import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.heads import ANY
from idiomsearch.data.examples import SELECT, TRAIN
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.models.backbone import Backbone, is_folder
from idiomsearch.storage import Location

_CHARACTERS_PER_TOKEN = 3.7
_TRAINED_VOCABULARY = 20_000
_PROCESS_BYTES = 10**9  # PyTorch, transformers and a tokenizer, before any model
_CUDA_BYTES = 600 * 10**6
_ACTIVATIONS = 24  # numbers that a layer keeps for a token's backward pass, in hidden sizes
_SCORED_TOKENS = 8192  # at a time, at most


class TrialCost:
    """Arithmetic is counted as the matrix products of the layers alone."""

    def __init__(
        self,
        configuration: Configuration,
        shape: dict[str, Any],
        examples: pa.Table,
        folds: int,
        shares: ArrayLike = 1,
        characters_per_token: float | None = None,
    ) -> None:
        """`shares` has each row's chance of being in the sample."""
        hidden = shape.get("hidden_size") or shape.get("dim") or shape.get("d_model") or 768
        self.hidden, layers = hidden, layer_count(shape)
        inner, heads = shape.get("intermediate_size", 4 * hidden), shape.get("num_key_value_heads")
        keys = hidden * heads // shape["num_attention_heads"] if heads else hidden
        is_gated = bool(heads) or shape.get("model_type") == "modernbert"
        maps = [hidden, hidden, keys, keys, *[inner] * (2 + is_gated)]  # each from or to `hidden`
        per_layer = hidden * sum(maps)
        kept = configuration.keep_layers or layers
        trained = kept if configuration.train_layers is None else configuration.train_layers
        has_context = configuration.input_form in ("context", "both")
        columns = ["target", *["previous", "next"] * has_context]
        characters = sum(pc.utf8_length(examples[name]).to_numpy() for name in columns)
        tokens = characters / (characters_per_token or _CHARACTERS_PER_TOKEN) + 2
        tokens = np.minimum(tokens, configuration.max_length)
        counted, roles = tokens * shares, examples["role"]
        train, dev = (float(counted[pc.equal(roles, role)].sum()) for role in (TRAIN, SELECT))
        others = float(counted.sum()) - train - dev
        train, dev = train + dev * (1 - 1 / folds), dev / folds

        evaluations = configuration.evaluations_per_epoch
        steps = (
            0 if configuration.needs.solved else train / tokens.mean() / configuration.batch_size
        )
        self.steps, self.trained_layers = configuration.epochs * float(steps), trained
        if configuration.evaluation_steps:
            evaluations = math.ceil(steps / configuration.evaluation_steps)
        passes = 1 + bool(configuration.rdrop) + bool(configuration.adversarial)
        passes += configuration.needs.exemplars  # a row has about one exemplar of its own
        computed: float = kept if configuration.adversarial else trained
        if computed and ANY not in configuration.reads:
            computed -= 0.75  # the last layer is computed at a few tokens only
        forward = configuration.epochs * (3 * passes * train + evaluations * dev) + others
        self.flops = 2 * per_layer * computed * forward
        self.frozen_flops = 2 * per_layer * (kept - trained) * (train + dev + others)
        self.cache_bytes = int(4 * hidden * tokens.sum()) if kept > trained else 0
        checkpoints = 3 if configuration.checkpoint_per_language else 1
        learned = per_layer * trained
        if configuration.lora_rank:
            learned = configuration.lora_rank * sum(hidden + width for width in maps) * trained
        elif configuration.train_layers is None:
            learned += _TRAINED_VOCABULARY * hidden
        self.weights_bytes = 4 * learned * checkpoints

        self.backbone_bytes = int(4 * (per_layer * layers + shape.get("vocab_size", 0) * hidden))
        # Beside checkpoints: the weights, gradients, AdamW's two moments, an average, and a spare.
        copies = 6 + checkpoints
        batch = 1.5 * configuration.batch_size * float(tokens.mean())  # some batches are longer
        activations = _ACTIVATIONS * hidden * max(passes * batch * (computed + 1), _SCORED_TOKENS)
        training = 4 * int(copies * learned + activations)
        self.memory_bytes = _PROCESS_BYTES + self.backbone_bytes + training

        is_half = configuration.precision not in ("fp32", "fp64")
        held = per_layer * kept + shape.get("vocab_size", 0) * hidden
        frozen_bytes = 2 if is_half and configuration.lora_rank else 4
        # For a trained weight: its gradient, AdamW's two moments, and an average or a half copy.
        self.card_bytes = int(_CUDA_BYTES + frozen_bytes * held + 16 * learned + 4 * activations)


def layer_count(shape: dict[str, Any]) -> int:
    return int(shape.get("num_hidden_layers") or shape.get("n_layers") or 12)


def shape_of(model: Backbone) -> dict[str, Any]:
    """The model's `config.json`. Reading it through transformers would take seconds of imports."""
    folder = Location(model.source if is_folder(model.source) else model.folder())
    return dict(json.loads((folder / "config.json").read_bytes()))


def peak_memory(wanted: list[Configuration], manifest: Manifest, home: ExperimentFolder) -> int:
    """The bytes that a worker needs to train any of these configurations."""
    examples, shapes = home.examples(), {}
    for name in {configuration.backbone for configuration in wanted}:
        stage = manifest.ner_stages.get(name)  # a refit may have only this form of the model
        source = str(home.root / stage.folder) if stage else manifest.model(name, home.root)[0]
        shapes[name] = shape_of(Backbone(source, manifest.revisions[name], with_weights=False))
    costs = [TrialCost(c, shapes[c.backbone], examples, 1) for c in set(wanted)]
    peak = max((cost.memory_bytes for cost in costs), default=_PROCESS_BYTES)
    # A warm worker also keeps the backbone of its previous trial.
    return peak + (max(cost.backbone_bytes for cost in costs) if len(shapes) > 1 else 0)
