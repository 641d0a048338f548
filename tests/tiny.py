"""Tiny random models, and a task that they can learn in a second."""

import csv
import random
import string

from idiomsearch.config.space import SearchSpace
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Trial

NOUNS = ["stone", "river", "lamp", "bridge", "apple", "horse", "cloud", "door", "salt", "moon"]
ADJECTIVES = ["red", "cold", "deep", "thin", "wild"]
FILLERS = ["we", "saw", "it", "there", "today", "and", "then", "left", "the", "a", "is"]
CUES = ["truly", "plainly"]  # by label: the first makes a use idiomatic
DEV_ONLY = ["yonder", "quietly"]
WORDS = [*NOUNS, *ADJECTIVES, *FILLERS, *CUES, *DEV_ONLY, "[", "]", ".", "(", ")", "unused"]

_SHAPE = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
_EXTRA = {
    "distilbert": {"hidden_dim": 48},
    "rembert": {"input_embedding_size": 16, "output_embedding_size": 16},
    "albert": {"embedding_size": 16},
    "deberta-v2": {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
    "modernbert": {"global_attn_every_n_layers": 2, "local_attention": 4},
    "llama": {"num_key_value_heads": 1},
    "qwen2": {"num_key_value_heads": 1, "max_position_embeddings": 256},
    "qwen3": {"num_key_value_heads": 1, "head_dim": 16},
}
_UNIGRAM = {
    "xlm-roberta": "XLMRobertaTokenizer",
    "camembert": "CamembertTokenizer",
    "deberta-v2": "DebertaV2Tokenizer",
    "rembert": "RemBertTokenizer",
}


def make_backbone(folder, family="xlm-roberta", *, tags=None, words=WORDS, own=False, **changes):
    """Save a random model with a word-level tokenizer, or with its family's `own` kind.

    With `tags` it is a token classifier.
    """
    import tokenizers
    import torch
    import transformers

    vocabulary = {word: i for i, word in enumerate(["<s>", "<pad>", "</s>", "<unk>", *words])}
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    backend.normalizer = tokenizers.normalizers.Lowercase()
    backend.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    has_types = family in ("bert", "rembert", "albert")
    backend.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A </s>",
        pair="<s> $A </s> $B:1 </s>:1" if has_types else "<s> $A </s> </s> $B </s>",
        special_tokens=[("<s>", 0), ("</s>", 2)],
    )
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token="<pad>",
        unk_token="<unk>",
        model_input_names=["input_ids", *["token_type_ids"] * has_types, "attention_mask"],
    ).save_pretrained(folder)

    settings = {"vocab_size": len(vocabulary), "pad_token_id": 1, "initializer_range": 0.1}
    if own or family == "qwen2":  # transformers gives Qwen its own, whatever was saved
        (tokenizer := _own_tokenizer(family, words if own else [])).save_pretrained(folder)
        settings |= {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
    settings |= {"max_position_embeddings": 66, "intermediate_size": 48}
    settings |= _SHAPE | _EXTRA.get(family, {}) | changes
    if tags:
        settings["id2label"] = dict(enumerate(tags))
    torch.manual_seed(0)
    auto = transformers.AutoModelForTokenClassification if tags else transformers.AutoModel
    transformers.logging.disable_progress_bar()
    auto.from_config(transformers.AutoConfig.for_model(family, **settings)).save_pretrained(folder)
    return str(folder)


def _own_tokenizer(family, words):
    """Of the class that the family's published models have. It spells out what isn't in `words`."""
    import tokenizers
    import transformers

    def numbered(*tokens):
        return {token: i for i, token in enumerate(dict.fromkeys(tokens))}

    letters = [*string.ascii_letters, *string.punctuation, *"éçã\u0301\u0327\u0303魚"]
    if family == "bert":
        pieces = [*words, *letters, *(f"##{letter}" for letter in letters)]
        vocabulary = numbered("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces)
        return transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False)
    if name := _UNIGRAM.get(family):
        special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        if family in ("deberta-v2", "rembert"):
            special = ["[PAD]", "[CLS]", "[UNK]", "[SEP]", "[MASK]", "<pad>", "<unk>"]
        pieces = numbered(*special, "▁", *(f"▁{word}" for word in words), *letters)
        return getattr(transformers, name)(vocab=[(piece, -1.0) for piece in pieces])
    merges = list(numbered(*(("Ġ" + w[:n], w[n]) for w in words for n in range(len(w)))))
    special = ["<unk>", "<|endoftext|>"]
    name = {"qwen2": "Qwen2", "qwen3": "Qwen2", "gpt2": "GPT2", "llama": "GPT2"}.get(family)
    special = special if name else ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = numbered(*special, *alphabet, *map("".join, merges))
    return getattr(transformers, f"{name or 'Roberta'}Tokenizer")(vocab=vocabulary, merges=merges)


def make_rows(split, count, nouns, seed=0):
    """Examples as dicts. The label follows a cue word, but for one row in ten."""
    rng = random.Random(f"{split}{seed}")
    fillers = FILLERS if split == "train" else FILLERS + DEV_ONLY

    def words(most):
        return rng.choices(fillers, k=rng.randint(1, most))

    rows = []
    for index in range(count):
        mwe, cue = f"{rng.choice(ADJECTIVES)} {rng.choice(nouns)}", rng.randrange(2)
        rows.append(
            {
                "split": split,
                "role": {"train": "train", "dev": "select"}.get(split, "predict"),
                "id": str(index + 1),
                "language": "PT" if index % 3 == 0 else "EN",
                "mwe": mwe,
                "previous": " ".join([*words(5), "."]),
                "target": " ".join([*words(4), CUES[cue], mwe, CUES[cue], *words(3), "."]),
                "next": " ".join([*words(5), "."]),
                "label": 1 - cue if rng.random() < 0.1 else cue,
            }
        )
    return rows


def task_rows(train=96, dev=40, seed=0):
    test = [
        row | {"label": None, "language": "GL" if i % 4 == 0 else row["language"]}
        for i, row in enumerate(make_rows("test", 12, NOUNS[8:], seed))
    ]
    return (
        make_rows("train", train, NOUNS[:5], seed) + make_rows("dev", dev, NOUNS[5:8], seed) + test
    )


def write_task(folder, **sizes):
    """The task as train.csv, dev.csv and test.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = task_rows(**sizes)
    for split in ("train", "dev", "test"):
        names = [
            "id",
            "language",
            "mwe",
            "previous",
            "target",
            "next",
            *["label"] * (split != "test"),
        ]
        with (folder / f"{split}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, names, extrasaction="ignore")
            writer.writeheader()
            for row in rows:
                if row["split"] == split:
                    writer.writerow(row | {"label": "literal" if row["label"] else "idiomatic"})
    return folder


def make_job(root, backbone, *, trial_id="t0001", seed=0, space=None, trial=None, **parameters):
    """A job for `training.loop.train`, with parameters that learn the task."""
    from idiomsearch.config.configuration import Configuration
    from idiomsearch.models.backbone import Backbone
    from idiomsearch.training.job import Job

    parameters = {"learning_rate": 3e-3, "epochs": 3, "batch_size": 8} | parameters
    fields = {"trial_id": trial_id, "proposal": 0, "attempt": "001-a", "planned_seed": seed}
    record = Trial(
        configuration=Configuration(backbone=backbone, **parameters),
        seed=seed,
        **fields | (trial or {}),
    )
    space = SearchSpace.model_validate(space or {})
    return Job(record, space, Backbone.pin(backbone), ExperimentFolder(root).root)


def write_entities(file, sentences=120):
    """A CoNLL file in which an adjective and a noun make a place."""
    rng = random.Random(0)
    lines = []
    for _ in range(sentences):
        lines += [f"{word} O" for word in rng.choices(FILLERS, k=rng.randint(1, 4))]
        lines += [f"{rng.choice(ADJECTIVES)} B-LOC", f"{rng.choice(NOUNS)} I-LOC", ". O", ""]
    file.write_text("\n".join(lines))
    return str(file)
