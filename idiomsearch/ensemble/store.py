"""Predicts an experiment's splits with a fitted ensemble, and stores the scored result."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from idiomsearch.data.examples import DEV
from idiomsearch.ensemble.candidates import Candidate, scored_splits
from idiomsearch.ensemble.caveats import caveats
from idiomsearch.ensemble.combiners import combine
from idiomsearch.ensemble.judge import with_scores
from idiomsearch.ensemble.outside import FileCandidate
from idiomsearch.ensemble.rules import decide
from idiomsearch.experiment.ensembles import (
    ENSEMBLE_PREDICTION_SCHEMA,
    EnsembleRecord,
    write_ensemble,
)
from idiomsearch.experiment.exposure import overlap_notes, trained_models
from idiomsearch.experiment.folder import ExperimentFolder


def score_and_store(
    home: ExperimentFolder,
    examples: pa.Table,
    draft: EnsembleRecord,
    members: Sequence[Candidate],
    estimate: NDArray[np.float32] | None,
) -> EnsembleRecord:
    """Fill in a record's splits, scores and caveats, and store it with its predictions."""
    splits, ours = scored_splits(examples), home.manifest().checksums
    probabilities = {}
    for member in members:
        # Another experiment may have other sentences under the same split's name and IDs.
        theirs = member.experiment.manifest().checksums
        same = {name: rows for name, rows in splits.items() if ours.get(name) == theirs.get(name)}
        probabilities[member.name] = member.probabilities(same)
    combined = {
        split: combine(
            draft.combiners,
            rows["language"].to_numpy(),
            {name: covered[split] for name, covered in probabilities.items()},
        )
        for split, rows in splits.items()
        if all(split in covered for covered in probabilities.values())
    }
    record = with_scores(draft, examples, combined, estimate)
    missing = [split for split in splits if split not in combined]
    notes = caveats(record, examples, missing, [t for member in members for t in member.trials])
    record = record.model_copy(
        update={
            "splits": tuple(combined),
            "caveats": (*draft.caveats, *_about_backbones(members), *notes),
        }
    )

    tables = [ENSEMBLE_PREDICTION_SCHEMA.empty_table()]
    for split, probability in combined.items():
        rows, estimated = splits[split], pa.nulls(len(probability), pa.int8())
        if split == DEV and estimate is not None:
            estimated = decide(draft.rules, rows, estimate)["label"]
        columns = [
            rows["split"],
            rows["id"],
            *decide(draft.rules, rows, probability).columns,
            estimated,
        ]
        tables.append(pa.table(columns, schema=ENSEMBLE_PREDICTION_SCHEMA))
    for member in members:
        if isinstance(member, FileCandidate):
            member.store()
    write_ensemble(home, record, pa.concat_tables(tables))
    return record


def _about_backbones(members: Sequence[Candidate]) -> list[str]:
    """What each trained model that a member began with has seen of this data."""
    notes = {}
    for member in members:
        manifest = member.experiment.manifest()
        for name, model in trained_models(manifest, member.trials).items():
            notes[name] = " ".join(overlap_notes(name, model, manifest.space.data.setting))
    return list(notes.values())
