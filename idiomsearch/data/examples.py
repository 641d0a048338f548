"""The table of examples that every other package reads."""

import hashlib
import json
from typing import Any

import pyarrow as pa

IDIOMATIC = 0
LITERAL = 1

TRAIN = "train"
DEV = "dev"
HOLDOUT = "holdout"

FEATURES = ("entity", "capitalised", "be_a", "the", "quotation", "parenthesis")
"""NEAMER's locality features. Each is a boolean column of the examples."""

EXAMPLE_SCHEMA = pa.schema(
    [
        ("split", pa.string()),  # train, dev, holdout, or the name of a split to predict
        ("id", pa.string()),  # unique within a split only
        ("language", pa.string()),  # upper case; empty if unknown
        ("mwe", pa.string()),
        ("expression", pa.string()),  # one key for all spellings of the mwe: the unit of chance
        ("previous", pa.string()),
        ("target", pa.string()),
        ("next", pa.string()),
        ("label", pa.int8()),  # null if unlabelled
        ("spans", pa.list_(pa.list_(pa.int32()))),  # [start, end) in target; empty if not found
        ("one_shot", pa.bool_()),  # a training example of an expression that is scored
        ("fold", pa.int16()),  # with cross-validation, the fold that scores this dev row
        *((feature, pa.bool_()) for feature in FEATURES),  # entity is null until it is tagged
    ]
)

Example = dict[str, Any]
"""One row of the table, while it is being made."""

_CONTENT = ["id", "language", "mwe", "previous", "target", "next", "label", "spans", "fold"]


def checksums(examples: pa.Table) -> dict[str, str]:
    """A SHA-256 for each split, of its rows in order. The locality features take no part.

    It covers the examples as they were understood, so saving a file in another format keeps it.
    """
    digests: dict[str, Any] = {}
    for batch in examples.select(["split", *_CONTENT]).to_batches(max_chunksize=4096):
        for split, *content in zip(*batch.to_pydict().values(), strict=True):
            digests.setdefault(split, hashlib.sha256()).update(json.dumps(content).encode())
    return {split: digest.hexdigest() for split, digest in digests.items()}
