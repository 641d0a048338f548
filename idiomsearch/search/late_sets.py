"""Predicts the sets that were added to an experiment after its trials had ended."""

import pyarrow as pa

from idiomsearch.config.own_code import Code
from idiomsearch.data.examples import labels_of
from idiomsearch.evaluation.sets import sets_of
from idiomsearch.experiment.ensembles import EnsembleRecord, FittedCombiner
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import ANY_LANGUAGE, PREDICTION_SCHEMA, serving_steps
from idiomsearch.inference.spec import open_spec
from idiomsearch.search.runtime.progress import announce


def predict_late_sets(experiment: ExperimentFolder, record: EnsembleRecord, code: Code) -> bool:
    """Add them to the predictions of the ensemble's members. False if there are none to add."""
    late = [on for name, on in sets_of(experiment.examples()).items() if name not in record.splits]
    trials = experiment.by_id()
    ids = [trial_id for member in record.members for trial_id in member.trial_ids]
    has_models = all(m.trial_ids and not m.experiment for m in record.members)
    if not (late and has_models and all(experiment.has_weights(trials[key]) for key in ids)):
        return False
    from idiomsearch.inference.members import Members  # these import torch
    from idiomsearch.models.device import plain_torch

    announce(f"Predicting {', '.join(on.name for on in late)} with the ensemble's members.")
    spec = open_spec(experiment.root, record.name)
    for key, model in zip(ids, spec.trials, strict=True):
        alone = {ANY_LANGUAGE: FittedCombiner(kind="mean", weights={model.member: 1})}
        own = {"trials": (model,), "ensemble": record.model_copy(update={"combiners": alone})}
        members = Members(spec.model_copy(update=own), code)
        tables = [stored := experiment.predictions([key])]
        for on in (on for on in late if on.stored(stored, "label").null_count):
            with plain_torch(), code.explaining_errors():
                given = members.probabilities(on.rows, lambda rows: None)[model.member]
            steps = serving_steps(model.checkpoints, on.languages)
            columns = [[key] * len(on), steps, on.rows["split"], on.rows["id"]]
            tables.append(pa.table([*columns, given, labels_of(given)], schema=PREDICTION_SCHEMA))
        experiment.predictions_file(key).write_table(pa.concat_tables(tables))
    return True
