"""What a trained backbone has seen, and how that overlaps with other data."""

import hashlib
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.data import Setting
from idiomsearch.data.examples import TRAIN
from idiomsearch.data.splits.groups import spelling_families
from idiomsearch.data.words import text_key
from idiomsearch.errors import some
from idiomsearch.experiment.manifest import Manifest, Overlap, TrainedBackbone
from idiomsearch.experiment.records import Trial
from idiomsearch.storage import Location

SEEN_FILE = "trained-on.parquet"
"""In an export, and in a trained backbone's folder. It has a row for each training row."""

SEEN_SCHEMA = pa.schema(
    [("mwe", pa.string()), ("language", pa.string()), ("sentence", pa.string())]  # a digest
)

Spelling = tuple[str, str]
"""An expression as it was written, and its language."""


def seen_rows(examples: pa.Table) -> pa.Table:
    sentences = [text_key(target).encode() for target in examples["target"].to_pylist()]
    digests = [hashlib.sha256(sentence).hexdigest()[:16] for sentence in sentences]
    return pa.table([examples["mwe"], examples["language"], digests], schema=SEEN_SCHEMA)


def read_seen(folder: str | Location) -> pa.Table:
    """No rows if the model in this folder is not one that idiomsearch trained."""
    file = Location(folder) / SEEN_FILE
    return file.read_table() if file.exists() else SEEN_SCHEMA.empty_table()


def trained_models(manifest: Manifest, trials: Iterable[Trial]) -> dict[str, TrainedBackbone]:
    """The trained models that these trials began with, by name."""
    names = {n for t in trials for n in (t.configuration.backbone, t.configuration.relatedness)}
    return {name: model for name, model in manifest.trained.items() if name in names}


def seen_before(manifest: Manifest, root: Location, trials: Iterable[Trial]) -> pa.Table:
    """The rows that those models had been trained on."""
    folders = [root / model.folder for model in trained_models(manifest, trials).values()]
    return pa.concat_tables([SEEN_SCHEMA.empty_table(), *map(read_seen, folders)])


def spellings(rows: pa.Table) -> set[Spelling]:
    return set(zip(rows["mwe"].to_pylist(), rows["language"].to_pylist(), strict=True))


def count_expressions(seen: Iterable[Spelling]) -> int:
    return len({text_key(mwe) for mwe, _ in seen})


def shared_expressions(seen: Iterable[Spelling], examples: pa.Table) -> set[str]:
    """The examples' expressions that were seen, in any spelling."""
    seen = set(seen)
    if not seen:
        return set()
    rows = [{"expression": text_key(mwe), "mwe": mwe, "language": code} for mwe, code in seen]
    ours = examples.group_by(["expression", "mwe", "language"]).aggregate([]).to_pylist()
    family = spelling_families(rows + ours)
    known = {family[row["expression"]] for row in rows}
    return {row["expression"] for row in ours if family[row["expression"]] in known}


def overlap_by_split(seen: pa.Table, examples: pa.Table) -> dict[str, Overlap]:
    shared, found = shared_expressions(spellings(seen), examples), {}
    for split in examples["split"].unique().to_pylist():
        rows = examples.filter(pc.field("split") == split)
        expressions = rows["expression"].to_pylist()
        sentences = pc.is_in(seen_rows(rows)["sentence"], seen["sentence"].combine_chunks())
        found[split] = Overlap(
            expressions=len(set(expressions)),
            rows=len(rows),
            seen_expressions=tuple(sorted(shared.intersection(expressions))),
            rows_of_seen_expressions=sum(expression in shared for expression in expressions),
            seen_sentences=int(sentences.to_numpy().sum()),
        )
    return found


def overlap_notes(name: str, backbone: TrainedBackbone, setting: Setting) -> Iterator[str]:
    """Sentences for the user: the overlap, and what it means for each split that is scored."""
    counts = ", ".join(
        f"{len(found.seen_expressions):,} of {found.expressions:,} in {split}"
        for split, found in backbone.overlap.items()
    )
    yield (
        f"The backbone {name} was trained on {backbone.expressions:,} expressions. "
        f"Of this data's expressions it has seen {counts}."
    )
    for split, found in backbone.overlap.items():
        rows = f"of the {found.rows:,} {split} rows"
        if split != TRAIN and found.seen_expressions and setting == "zero_shot":
            yield (
                f"It has seen the expression of {found.rows_of_seen_expressions:,} {rows} "
                f"({some(found.seen_expressions)}), so a score on them is not zero-shot."
            )
        if split != TRAIN and found.seen_sentences:
            yield f"Its training data has the same sentence as {found.seen_sentences:,} {rows}."
