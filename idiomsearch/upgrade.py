"""Brings what an earlier release stored up to date, as it is read. No stored file is changed.

A field that a record lacks, such as a trial's `gflops`, needs nothing here: it is None.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from idiomsearch.config.configuration import FEATURES
from idiomsearch.data.examples import EXAMPLE_SCHEMA, ONE_CORPUS
from idiomsearch.data.features import locality_features

OLD_DIGESTS = (["*"], ["*[!d]", "*[!m]d", "*[!.]md"])
"""What 0.1.0 took into a model folder's digest: every file, less a README that came later."""

TYPES_MARK = "saw_token_types"
"""A tensor that weights hold from format 2 on."""


def examples(stored: pa.Table) -> pa.Table:
    """With the corpus and weight that format 1 lacks, and any feature that didn't exist yet."""
    for name, value in ONE_CORPUS.items():
        filler = pa.scalar(value, EXAMPLE_SCHEMA.field(name).type)
        if name not in stored.column_names:
            stored = stored.append_column(name, pa.repeat(filler, len(stored)))
        elif stored[name].null_count:  # 0.2.0 added a split to such examples
            place = stored.schema.get_field_index(name)
            stored = stored.set_column(place, name, stored[name].fill_null(filler))
    for name in (name for name in FEATURES if name not in stored.column_names):
        rows = stored.select(["target", "spans", "language"]).to_pylist()
        stored = stored.append_column(name, [[locality_features(**row)[name] for row in rows]])
    return stored


def trained_on(expressions: Iterable[str], languages: list[str]) -> list[dict[str, str]]:
    """The training rows of an export of format 1, which lists only their expressions."""
    language = languages[0] if len(languages) == 1 else ""
    return [{"mwe": mwe, "language": language} for mwe in expressions]


def learnt_without_token_types(weights: Mapping[str, Any], backbone: Any) -> bool:
    """Format 1 gave token types only if the tokenizer lists them. RemBERT's and ALBERT's don't."""
    if TYPES_MARK in weights or not backbone.has_token_types:
        return False
    tokenizer = backbone.tokenizer()
    makes_types = any(tokenizer.backend_tokenizer.encode("a", "a").type_ids)
    return makes_types and "token_type_ids" not in tokenizer.model_input_names
