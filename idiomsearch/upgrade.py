"""Brings what an earlier release stored up to date, as it is read. No stored file is changed.

A field that a record lacks, such as a trial's `gflops`, needs nothing here: it is None.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.configuration import FEATURES
from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import DEV, EXAMPLE_SCHEMA, HOLDOUT, ONE_CORPUS, SELECT, TEST, TRAIN
from idiomsearch.data.features import locality_features
from idiomsearch.data.splits.roles import give_roles
from idiomsearch.data.words import text_key

OLD_DIGESTS = (["*"], ["*[!d]", "*[!m]d", "*[!.]md"])
"""What 0.1.0 took into a model folder's digest: every file, less a README that came later."""

MODEL_FORMAT = 3
"""What a model's weights and statistics say under `format`. It tells how its backbone was run."""

NAMED_SETS = {b"format": b"3"}
"""The metadata of predictions that call each set by its own name."""


def examples(stored: pa.Table, settings: Callable[[], DataSettings]) -> pa.Table:
    """With the sets' names and roles, the corpus and weight, and any feature that came later."""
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
    if "role" not in stored.column_names:
        give_roles(rows := stored.select(["split", "corpus", "label"]).to_pylist(), settings())
        stored = stored.set_column(0, "split", [[row["split"] for row in rows]])
        stored = stored.add_column(1, "role", [[row["role"] for row in rows]])
    return stored


def predictions(stored: pa.Table, examples: Callable[[], pa.Table]) -> pa.Table:
    """Formats 1 and 2 call what chooses `dev`, and put all that is only scored in `holdout`."""
    if (stored.schema.metadata or {}).get(b"format"):
        return stored
    rows, names = examples(), stored["split"]
    for old, role in ((DEV, SELECT), (HOLDOUT, TEST)):
        # Of tests that share an ID, the old hold-out comes first.
        own = rows.filter(pc.field("role") == role)
        new = own["split"].take(pc.index_in(stored["id"], own["id"].combine_chunks()))
        names = pc.if_else(pc.equal(stored["split"], old), pc.coalesce(new, names), names)
    stored = stored.set_column(stored.schema.get_field_index("split"), "split", names)
    return stored.replace_schema_metadata(NAMED_SETS)


def content(stored: dict[str, Any]) -> dict[str, Any]:
    """A manifest, an ensemble's record or an export's, as JSON. An old ensemble's own scores
    need its predictions, so `ensemble.judging.open_ensemble` works those out again."""
    if stored["format_version"] < 3:
        if "space" in stored:
            stored["space"]["data"]["balance_labels"] = False
        elif "ensemble" in stored:
            content(stored["ensemble"])
        else:
            kept = [stored.get("warning"), *stored["caveats"][: stored["retrained"]]]
            notes = [{"kind": "warning", "facts": {"text": text}} for text in kept if text]
            stored["notes"] = [*notes, {"kind": "earlier_version"}]
            for member in () if stored["retrained"] else stored["members"]:
                member["begun_before"] = stored["created_at"]
    return stored


def exposure(stored: pa.Table) -> pa.Table:
    """Format 2 lists only the rows that were trained on."""
    if "role" in stored.column_names:
        return stored
    return stored.append_column("role", pa.repeat(TRAIN, len(stored)))


def sentence_digest(sentence: str) -> str:
    """As format 2 lists the sentences that were trained on."""
    return hashlib.sha256(text_key(sentence).encode()).hexdigest()[:16]


def trained_on(expressions: Iterable[str], languages: list[str]) -> list[dict[str, str]]:
    """The training rows of an export of format 1, which lists only their expressions."""
    language = languages[0] if len(languages) == 1 else ""
    return [{"mwe": mwe, "language": language, "role": TRAIN} for mwe in expressions]


def weights_format(weights: Mapping[str, Any]) -> int:
    return int(weights.get("format", 2 if "saw_token_types" in weights else 1))


def as_it_was_run(backbone: Any, stored_format: int) -> Any:
    """The backbone of stored weights or statistics. It is equal to today's for most models.

    Formats 1 and 2 gave type 0 to models that need no token types, and left an adapter unmerged.
    Format 1 gave true types only if the tokenizer lists them. RemBERT's and ALBERT's don't.
    """
    if stored_format >= MODEL_FORMAT:
        return backbone
    zeros = backbone.misreads_token_types
    if stored_format == 1 and backbone.has_token_types and not backbone.lists_token_types:
        zeros = any(backbone.tokenizer().backend_tokenizer.encode("a", "a").type_ids)
    return replace(backbone, zero_types=zeros, unmerged=backbone.has_adapter)


def languages_as_trained(rows: pa.Table, trained: Iterable[str]) -> pa.Table:
    """Formats 1 and 2 stored the language 中文 as 中-文, and their models know it by that name."""
    names = {code.replace("-", ""): code for code in trained if not code.isascii()}
    codes = pa.array([names.get(code, code) for code in rows["language"].to_pylist()], pa.string())
    return rows.set_column(rows.schema.get_field_index("language"), "language", codes)
