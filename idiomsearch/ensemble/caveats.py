"""What a reader of an ensemble's scores has to know."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.data.examples import DEV, HOLDOUT, TRAIN, TRAINED_ON
from idiomsearch.ensemble.combiners import COMBINERS
from idiomsearch.ensemble.judge import MIN_EXPRESSIONS
from idiomsearch.experiment.ensembles import EnsembleRecord
from idiomsearch.experiment.records import Trial


def caveats(
    record: EnsembleRecord,
    examples: pa.Table,
    missing_splits: Sequence[str],
    trials: Sequence[Trial],
) -> Iterator[str]:
    """The sentences to show beside the scores. `trials` are the members' trials."""
    scores = record.scores
    refitted = any(trial.purpose == "refit" for trial in trials)  # chosen in an earlier experiment
    held_out_dev = record.hold_out_dev and scores.holdout and not refitted
    if held_out_dev:
        yield (
            "Quote the score on held-out dev. Folds of the training expressions chose the "
            "checkpoints, configurations, members and combiner, and dev's labels chose nothing. "
            "That holds only as long as you don't choose by that score yourself."
        )
    if not record.retrained:
        yield from _about_selection(record)
        if refitted:
            yield (
                "The candidates are a refit's, so they were already chosen in the original "
                "experiment. The estimate can't redo that choice: as far as this dev made it, the "
                "estimate flatters like the fitted score. Quote the original's."
            )
    yield from _about_overlap(examples, record)
    if scores.fitted and 1 < scores.fitted.expressions < MIN_EXPRESSIONS:
        yield (
            f"{'Training' if record.hold_out_dev else 'Dev'} has only {scores.fitted.expressions} "
            "expressions to choose on, too few for the intervals to be trusted or for combiners "
            "to be told apart."
        )
    if scores.holdout and refitted:
        yield (
            "The hold-out is that of the refit's data. It is untouched only if none of its "
            "expressions was in the dev of the original experiment, which chose the members."
        )
    elif scores.holdout and not held_out_dev:
        yield (
            "The hold-out took no part in any selection. That holds only as long as you don't "
            "choose between ensembles by it."
        )
    if any(len(member.trial_ids) > 1 for member in record.members):
        yield (
            "A row in a fold is predicted by that fold's model, and any other row by the mean of "
            "all the folds' models."
        )
    if files := [member.name for member in record.members if member.file]:
        yield (
            f"{', '.join(files)}: a file of predictions has no model, so this ensemble can't be "
            "exported or predict new rows. If that system was tuned on the rows that are scored "
            "here, every score flatters."
        )
    if record.rules.applied:
        yield (
            "The rules exploit how the SemEval-2022 data was built, and may not carry over to "
            "other text. Report the score without them too."
        )
    if record.setting == "one_shot":
        yield from sorted({trial.configuration.needs.one_shot_caveat for trial in trials} - {""})
    if "pool" in record.rules.applied:
        yield (
            "The pool rule looks at other test rows: a sentence's label depends on what else is "
            "predicted with it."
        )
    if missing_splits:
        yield (
            f"No predictions are stored for {', '.join(missing_splits)}, which not every member "
            "has predicted." + ' "idiomsearch predict" makes them from the weights.' * (not files)
        )


def _about_overlap(examples: pa.Table, record: EnsembleRecord) -> Iterator[str]:
    """Warn where the user's own splits share sentences or expressions with training."""
    for split, name in ((DEV, "dev"), (HOLDOUT, "hold-out")):
        train = examples.filter(pc.field("split") == TRAIN if split == DEV else TRAINED_ON)
        rows = examples.filter(pc.field("split") == split)
        if seen := len(rows.filter(pc.field("target").isin(train["target"].unique()))):
            yield f"Training has the very sentence of {seen:,} of the {len(rows):,} {name} rows."
        known = len(rows.filter(pc.field("expression").isin(train["expression"].unique())))
        if known and record.setting == "zero_shot":
            yield (
                f"Training has the expression of {known:,} of the {len(rows):,} {name} rows, so "
                "a score on them is not zero-shot."
            )


def _about_selection(record: EnsembleRecord) -> Iterator[str]:
    settings = record.settings
    if record.hold_out_dev:
        yield (
            "Scores on the training folds are for choosing, and they flatter. In the experiment's "
            'files, those folds are called "dev", and the data\'s own dev is called "holdout".'
        )
    elif record.scores.estimated is None:
        yield "Dev has one expression, so there is no estimate, and the fitted score flatters."
    else:
        yield (
            "The fitted score flatters: the same rows chose the members. The estimate redoes that "
            "choice without each fold of expressions, but the search, the checkpoints and the "
            "choice of combiner saw all of dev, so it is still somewhat high."
        )
    if settings.members:
        yield "The members were named. If dev scores guided that, the estimate can't correct it."
    threshold = settings.member_threshold
    if threshold is not None and all((member.dev_f1 or 0) < threshold for member in record.members):
        yield f"No trial reaches the threshold of {threshold:g}, so the best one stands alone."
    if caveat := COMBINERS[record.method].caveats.get(record.combiner_for("").kind):
        yield caveat
