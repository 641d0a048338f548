"""The table of examples that every other package reads."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from idiomsearch.config.configuration import FEATURES
from idiomsearch.errors import and_more

IDIOMATIC = 0
LITERAL = 1
NOT_FOUND = "not_found"
"""The usage of an expression that isn't in its sentence. It has no label."""

TRAIN = "train"
DEV = "dev"
HOLDOUT = "holdout"
LABELLED_SPLITS = (TRAIN, DEV, HOLDOUT)
"""The splits of a file whose every row needs a label and a span."""
VALIDATION = "validation"
CROSS_VALIDATION = "cross-validation"

SELECT = "select"
TEST = "test"
PREDICT = "predict"
"""A set's role is `TRAIN` or one of these three."""

EXAMPLE_SCHEMA = pa.schema(
    [
        ("split", pa.string()),  # the name of its set
        ("role", pa.string()),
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
        ("fold", pa.int16()),  # with cross-validation, the fold that scores this row
        ("corpus", pa.string()),  # its corpus's name if there are several, or else empty
        ("weight", pa.float64()),  # its corpus's weight in the loss
        *((feature, pa.bool_()) for feature in FEATURES),  # entity is null until it is tagged
    ]
)

Example = dict[str, Any]
"""One row of the table, while it is being made."""

ONE_CORPUS: Example = {"corpus": "", "weight": 1.0}

TRAINED_ON = (pc.field("role") == TRAIN) | pc.field("fold").is_valid()
"""A filter. With cross-validation, each fold's rows train the other folds' models."""
CHOSEN_ON = pc.field("role") == SELECT

EXPOSURE_FILE = "trained-on.parquet"
"""Beside a trained model, it lists the rows that the model was trained and chosen on."""

_CONTENT = ["id", "language", "mwe", "previous", "target", "next", "label", "spans", "fold"]


def says_idiomatic(probabilities: ArrayLike) -> NDArray[np.bool_]:
    return np.asarray(probabilities) >= 0.5


def labels_of(probabilities: ArrayLike) -> NDArray[np.int8]:
    return np.where(says_idiomatic(probabilities), IDIOMATIC, LITERAL).astype(np.int8)


def rows_of(examples: list[Example], *splits: str) -> list[Example]:
    return [example for example in examples if example["split"] in splits]


def name_rows(examples: Sequence[Example], limit: int = 10) -> str:
    """Such as "train.csv, rows 4, 9 and 3 more", for a message."""
    by_file: dict[str, list[str]] = {}
    for example in examples[:limit]:
        by_file.setdefault(example["file"], []).append(str(example["row"]))
    listed = "; ".join(
        f"{file}, row{'s' * (len(rows) > 1)} {', '.join(rows)}" for file, rows in by_file.items()
    )
    return listed + and_more(len(examples) - limit)


def checksums(examples: pa.Table) -> dict[str, str]:
    """A SHA-256 for each split, of its rows in order. The locality features take no part.

    It covers the examples as they were understood, so saving a file in another format keeps it.
    """
    digests: dict[str, Any] = {}
    for batch in examples.select(["split", *_CONTENT]).to_batches(max_chunksize=4096):
        for split, *content in zip(*batch.to_pydict().values(), strict=True):
            digests.setdefault(split, hashlib.sha256()).update(json.dumps(content).encode())
    return {split: digest.hexdigest() for split, digest in digests.items()}
