"""The labelled splits, and what each trial and ensemble predicts on them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idiomsearch.data.examples import DEV, TRAIN, labels_of
from idiomsearch.ensemble.judge import Judge
from idiomsearch.experiment.ensembles import Score
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import joined
from idiomsearch.metrics import Difference, f1_by_language, macro_f1
from idiomsearch.report.blocks import Basis, Table

Probabilities = NDArray[np.float64]
"""The probability of idiomatic use for each row of a split. NaN where there is none."""


class Split:
    """The labelled rows of one split."""

    def __init__(self, name: str, rows: pa.Table, seed: int) -> None:
        self.name, self.rows = name, rows.combine_chunks()
        self.judge = Judge(self.rows, seed)
        self.gold = self.judge.gold
        self.languages: list[str] = sorted(filter(None, rows["language"].unique().to_pylist()))
        self.title = "Hold-out" if name == "holdout" else name.capitalize()
        self.basis: Basis = "selected" if name == DEV else "held_out"

    def table(self, name: str, *content: Any, **options: Any) -> Table:
        """A `Table` of scores on this split, which says how far they can be trusted."""
        return replace(Table(f"{name}_{self.name}", *content, **options), basis=[self.basis])

    def feature(self, name: str) -> NDArray[np.bool_] | None:
        """Which rows have this locality feature. None if it was never computed."""
        column = self.rows[name]
        return None if column.null_count == len(column) else column.fill_null(False).to_numpy()

    def only(self, kept: NDArray[np.bool_]) -> "Split":
        return self if kept.all() else Split(self.name, self.rows.filter(kept), self.judge.seed)

    def column(self, predictions: pa.Table, name: str) -> Any:
        """A column of a predictions file, in the order of these rows; null where it has none."""
        return joined(predictions, name, self.name, self.rows)

    def of_trials(self, experiment: ExperimentFolder, trial_ids: Sequence[str]) -> Probabilities:
        """The mean over those of these trials that scored each row."""
        tables = [experiment.predictions([trial_id]) for trial_id in trial_ids]
        columns = [self.column(table, "idiomatic_probability").to_numpy() for table in tables]
        stacked = np.array(columns, dtype=np.float64)
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nansum(stacked, axis=0) / np.isfinite(stacked).sum(axis=0))

    def score(self, probabilities: Probabilities) -> Score | None:
        """Macro F1 with its interval. None unless every row was scored."""
        return self.judge.score(labels_of(probabilities)) if covers(probabilities) else None

    def f1(self, probabilities: Probabilities) -> dict[str, float]:
        """Macro F1 by language, and under "" for all rows. Empty unless every row was scored."""
        if not covers(probabilities):
            return {}
        given = labels_of(probabilities)
        by_language = f1_by_language(self.gold, given, self.judge.languages)
        return {"": macro_f1(self.gold, given)} | by_language

    def difference(self, first: Probabilities, second: Probabilities) -> Difference | None:
        """Either side may be several trials, [trials, rows], and then has their mean F1."""
        if not (covers(first) and covers(second)):
            return None
        return self.judge.difference(labels_of(first), labels_of(second))


def labelled_splits(
    examples: pa.Table, gold: Mapping[str, Mapping[str, int]], seed: int
) -> dict[str, Split]:
    """Dev first, then each other scored split that has labels, its own or from `gold`."""
    splits = {}
    for name in sorted(examples["split"].unique().to_pylist(), key=lambda name: name != DEV):
        rows = examples.filter(pc.field("split") == name)
        if name in gold:
            given = pa.array([gold[name][key] for key in rows["id"].to_pylist()], pa.int8())
            rows = rows.set_column(rows.schema.get_field_index("label"), "label", given)
        rows = rows.filter(pc.field("label").is_valid())
        if name != TRAIN and len(rows):
            splits[name] = Split(name, rows, seed)
    return splits


def covers(probabilities: Probabilities) -> bool:
    return bool(np.isfinite(probabilities).all())
