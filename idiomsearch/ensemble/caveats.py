"""What a reader of an ensemble's scores has to know."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.data.examples import DEV, HOLDOUT, TRAIN, TRAINED_ON
from idiomsearch.ensemble.combiners import COMBINERS
from idiomsearch.ensemble.judge import MIN_EXPRESSIONS
from idiomsearch.experiment.ensembles import EnsembleRecord
from idiomsearch.experiment.records import Trial

_ROUTINE = (
    "The fitted score",
    "Quote the score on held-out dev",
    "Scores on the training",
    "The hold-out took no part",
    "A row in a fold",
)
"""How the caveats begin that explain a kind of score. Older records word the rest differently."""


def is_warning(caveat: str) -> bool:
    """Whether it is about this ensemble or its data, and not true of every search of its kind."""
    return not caveat.startswith(_ROUTINE)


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
            "Quote the score on held-out dev. Checkpoints, configurations, members and method were "
            "all chosen on the training data, so it is a fair test. It stays fair only if you "
            "don't use it to choose between systems yourself."
        )
    if not record.retrained:
        yield from _about_selection(record)
        if refitted:
            yield (
                "These trials come from a refit, so they were already chosen in the original "
                "experiment. If that used the same dev rows, the estimate here is too high. "
                "Quote the original experiment's estimate."
            )
    yield from _about_overlap(examples, record)
    if scores.fitted and 1 < scores.fitted.expressions < MIN_EXPRESSIONS:
        yield (
            f"{'Training' if record.hold_out_dev else 'Dev'} has only {scores.fitted.expressions} "
            "expressions: too few to trust the intervals, or to compare ensemble methods."
        )
    if scores.holdout and 1 < scores.holdout.expressions < MIN_EXPRESSIONS:
        yield (
            f"{'Held-out dev' if record.hold_out_dev else 'The hold-out'} has only "
            f"{scores.holdout.expressions} expressions: too few to trust its interval."
        )
    if scores.holdout and refitted:
        yield (
            "The hold-out comes from the data of the refit. It is a fair test only if none of its "
            "expressions was in the original experiment's dev, on which the members were chosen."
        )
    elif scores.holdout and not held_out_dev:
        yield (
            "The hold-out took no part in any choice, so it is a fair test. It stays fair only if "
            "you don't use it to choose between ensembles yourself."
        )
    if any(len(member.trial_ids) > 1 for member in record.members):
        yield (
            "A row in a fold is predicted by the model that was trained without that fold. Other "
            "rows, such as test rows, are predicted by the mean of all the folds' models."
        )
    if files := [member.name for member in record.members if member.file]:
        yield (
            f"{', '.join(files)}: a file of predictions has no model, so this ensemble can't be "
            "exported or predict new rows. If that system was tuned on the rows that are scored "
            "here, every score is too high."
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
            f"No predictions are stored for {', '.join(missing_splits)}, as some member has "
            "none." + ' "idiomsearch predict" makes them from the weights.' * (not files)
        )


def _about_overlap(examples: pa.Table, record: EnsembleRecord) -> Iterator[str]:
    """Warn where the user's own splits share sentences or expressions with training."""
    for split, name in ((DEV, "dev"), (HOLDOUT, "hold-out")):
        train = examples.filter(pc.field("split") == TRAIN if split == DEV else TRAINED_ON)
        rows = examples.filter(pc.field("split") == split)
        if seen := len(rows.filter(pc.field("target").isin(train["target"].unique()))):
            yield (
                f"{seen:,} of the {len(rows):,} {name} rows have a sentence that is also in the "
                "training data."
            )
        known = len(rows.filter(pc.field("expression").isin(train["expression"].unique())))
        if known and record.setting == "zero_shot":
            yield (
                f"{known:,} of the {len(rows):,} {name} rows have an expression that is also in "
                "the training data, so a score on them is not zero-shot."
            )


def _about_selection(record: EnsembleRecord) -> Iterator[str]:
    settings = record.settings
    if record.hold_out_dev:
        yield (
            "Scores on the training data were used for choosing, so they are too high. In the "
            'experiment\'s files, those rows are called "dev", and your dev is called "holdout".'
        )
    elif record.scores.estimated is None:
        yield "Dev has one expression, so there is no estimate. The fitted score is too high."
    else:
        yield (
            "The fitted score is too high, because the members were chosen on the same rows. The "
            "estimate cross-validates that choice. It is still somewhat high, because the "
            "configurations, checkpoints and method were chosen on all of those rows."
        )
    if settings.members:
        yield "You named the members. If you went by their dev scores, the estimate is too high."
    threshold = settings.member_threshold
    if threshold is not None and all((member.dev_f1 or 0) < threshold for member in record.members):
        yield f"No trial reaches the threshold of {threshold:g}, so only the best one is used."
    if caveat := COMBINERS[record.method].caveats.get(record.combiner_for("").kind):
        yield caveat
