"""A fitted ensemble's predictions on an experiment's splits, scored and stored."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from idiomsearch.data.examples import DEV
from idiomsearch.ensemble.apply import combine
from idiomsearch.ensemble.candidates import Candidate, scored_splits
from idiomsearch.ensemble.caveats import caveats
from idiomsearch.ensemble.judge import assess
from idiomsearch.ensemble.rules import decide
from idiomsearch.experiment.ensembles import (
    ENSEMBLE_PREDICTION_SCHEMA,
    EnsembleRecord,
    write_ensemble,
)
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
    rules, seed = draft.rules, draft.settings.ensemble_seed
    scores = assess(
        examples, splits, combined, estimate, rules=rules, setting=draft.setting, seed=seed
    )
    record = EnsembleRecord.model_validate(dict(draft) | scores | {"splits": tuple(combined)})
    missing = [split for split in splits if split not in combined]
    notes = caveats(record, examples, missing, [t for member in members for t in member.trials])
    record = record.model_copy(update={"caveats": (*draft.caveats, *notes)})

    tables = [ENSEMBLE_PREDICTION_SCHEMA.empty_table()]
    for split, probability in combined.items():
        rows, estimated = splits[split], pa.nulls(len(probability), pa.int8())
        if split == DEV and estimate is not None:
            estimated = decide(rules, rows, estimate)["label"]
        columns = [rows["split"], rows["id"], *decide(rules, rows, probability).columns, estimated]
        tables.append(pa.table(columns, schema=ENSEMBLE_PREDICTION_SCHEMA))
    write_ensemble(home, record, pa.concat_tables(tables))
    return record
