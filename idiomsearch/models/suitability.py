"""Whether a backbone can serve a configuration. It needs no weights, so a dry run can ask too."""

from collections.abc import Iterable
from typing import Any

import transformers

from idiomsearch.config.checks import check_layer_counts
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.heads import FIRST
from idiomsearch.errors import InputError, logger
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.encoders.encoder import layer_names
from idiomsearch.models.encoders.lora import require_peft


def check_backbone(backbone: Backbone, configuration: Configuration) -> None:
    """Raise an InputError if it can't. The backbone may be pinned `with_weights=False`."""
    model = backbone.skeleton()
    check_layer_counts(configuration, len(layer_names(model)))
    if configuration.reads == (FIRST,) and _is_causal(model):
        raise InputError(
            f'The {configuration.head} head reads the first token, and in "{backbone.source}" a '
            "token sees only those before it, so the head would see nothing of the sentence. "
            "Use --set head=span, or an encoder such as XLM-R."
        )
    if configuration.lora_rank:
        require_peft()
    embeddings = getattr(model.config, "vocab_size", None)
    if embeddings and (tokens := _largest_id(backbone.tokenizer()) + 1) > embeddings:
        raise InputError(
            f'Model "{backbone.source}" has {tokens:,} tokens but only {embeddings:,} embeddings. '
            "Save it with its own tokenizer, or call resize_token_embeddings before saving it."
        )


def warn_if_half_blind(backbone: Backbone, uses: Iterable[Configuration]) -> None:
    if any(use.input_form != "repeat" for use in uses) and _is_causal(backbone.skeleton()):
        logger.warning(
            f'In "{backbone.source}" a token sees only those before it, so the expression won\'t '
            "see the rest of its sentence. To show it all, use --set input_form=repeat."
        )


def mask_id(encoder: Backbone) -> int:
    """The token that hides the expression from a sentence encoder."""
    tokenizer = encoder.tokenizer()
    for token in (tokenizer.mask_token_id, tokenizer.unk_token_id):
        if token is not None:
            return int(token)
    raise InputError(
        f'Model "{encoder.source}" has no mask or unknown token, so relatedness can\'t hide the '
        "expression from it. Name another sentence encoder, or use --set relatedness=true."
    )


def _is_causal(model: Any) -> bool:
    if marks := [module.is_causal for module in model.modules() if hasattr(module, "is_causal")]:
        return any(marks)
    kind = type(model.config)
    return (
        kind in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        and kind not in transformers.MODEL_FOR_MASKED_LM_MAPPING
    )


def _largest_id(tokenizer: Any) -> int:
    """Of the tokens that can reach the model. Special ones that no input gets don't count."""
    backend = tokenizer.backend_tokenizer
    added = backend.get_added_tokens_decoder()
    ids = [number for number, token in added.items() if not token.special]
    ids += [backend.get_vocab_size(with_added_tokens=False) - 1, *backend.encode("a", "a").ids]
    return int(max(ids))
