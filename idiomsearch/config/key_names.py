"""Which section each key is in, and what to say about a key that is unknown."""

from collections.abc import Collection

from idiomsearch.config.section import Section
from idiomsearch.config.space import PARAMETER_TYPES, SearchSpace
from idiomsearch.errors import MAX_LISTED, did_you_mean, nearest

SECTIONS: dict[str, type[Section]] = {
    name: field.annotation
    for name, field in SearchSpace.model_fields.items()
    if isinstance(field.annotation, type) and issubclass(field.annotation, Section)
}
SECTION_OF = {key: name for name, section in SECTIONS.items() for key in section.model_fields}
SECTION_OF |= dict.fromkeys(PARAMETER_TYPES, "parameters")

_ELSEWHERE = {  # what transformers' Trainer, PEFT, Optuna, Tune and common scripts call our keys
    "learning_rate": "lr",
    "epochs": "num_train_epochs num_epochs n_epochs max_epochs",
    "batch_size": "per_device_train_batch_size train_batch_size bs bsz batch",
    "weight_decay": "wd",
    "warmup": "warmup_ratio warmup_proportion warmup_steps num_warmup_steps",
    "schedule": "lr_scheduler_type lr_scheduler lr_schedule",
    "layer_decay": "llrd layerwise_lr_decay",
    "max_grad_norm": "gradient_clip_val grad_clip clip_grad_norm",
    "label_smoothing": "label_smoothing_factor",
    "dropout": "hidden_dropout_prob classifier_dropout dropout_rate",
    "precision": "fp16 bf16 dtype torch_dtype",
    "evaluation_steps": "eval_steps",
    "backbone": "model model_name model_name_or_path encoder",
    "max_length": "max_seq_length max_seq_len max_len seq_len",
    "lora_rank": "lora_r lora r",
    "seed": "random_seed random_state",
    "trials": "n_trials num_trials num_samples",
    "objective": "metric metric_for_best_model",
    "folds": "n_splits n_folds num_folds cv",
    "gpus": "n_gpu num_gpus",
    "cpus": "num_cpus",
    "compile": "torch_compile",
}
_OUR_NAME = {theirs: ours for ours, names in _ELSEWHERE.items() for theirs in names.split()}
_UNITS = {"warmup": " It is a share of the steps, such as 0.1."}


def key_hint(written: str, allowed: Collection[str], *, in_file: bool = False) -> str:
    """The sentence that follows an unknown key, where only those of `allowed` may stand.

    `in_file`: another section's key may be meant, and the sentence then says where it belongs.
    """
    names = {*allowed, *(SECTION_OF if in_file else ())}
    meanings = {theirs: ours for theirs, ours in _OUR_NAME.items() if ours in names}
    meanings |= {name: name for name in names}
    word = written.rpartition(".")[2].replace("-", "_")  # as in `search.trials`
    if (found := nearest(word, meanings)) is None:
        if len(allowed) <= MAX_LISTED:
            return did_you_mean(written, allowed)
        return "The manual lists every key, in docs/search-spaces.md."
    meant = meanings[found]
    place = "" if meant in allowed else f', under "{SECTION_OF[meant]}"'
    return f'Did you mean "{meant}"{place}?{_UNITS.get(meant, "")}'


def misplaced(key: str) -> str:
    return f'"{key}" is in the wrong place. Move it under "{SECTION_OF[key]}".'
