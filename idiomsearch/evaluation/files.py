"""Scores the predictions in one file against the true labels in another."""

from collections import Counter
from pathlib import Path
from typing import Any

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import TEST
from idiomsearch.data.files.answers import read_gold
from idiomsearch.data.files.predictions import read_predictions
from idiomsearch.errors import InputError
from idiomsearch.evaluation.joined import described_by, file_rows, file_system, join, why_not_joined
from idiomsearch.evaluation.scoring import score
from idiomsearch.evaluation.sets import Set
from idiomsearch.storage import Location


def gold_set(file: Location, settings: DataSettings) -> Set:
    """Rows that `--label` leaves out are there, with no label."""
    return Set(file.name, TEST, read_gold(file, settings))


def score_file(
    predictions: str | Path, gold: str | Path, settings: DataSettings | None = None
) -> list[dict[str, Any]]:
    """A score for each setting that is entered. The two files must have the same rows."""
    settings = settings or DataSettings()
    truth = gold_set(Location(gold), settings)
    read, scores = read_predictions(Location(predictions), settings, Location(gold)), []
    for setting in read.by_setting:
        rows, on = file_rows(read, setting), truth.labelled
        causes = [
            why_not_joined(on, rows, join(on, rows), "prediction"),
            why_not_joined(rows, truth, join(rows, truth), "gold label"),
        ]
        if any(causes):
            raise InputError(
                f"{predictions}{f', {setting}' if setting else ''}: its rows are not those of "
                f"{gold} ({'; '.join(dict.fromkeys(filter(None, causes)))}). Check that both files "
                "are of the same split, and whole."
            )
        on = described_by(on, [rows])
        found = score(file_system(rows.name, read, {on.name: on}, setting), on)
        assert found is not None
        counts = {name: n for name, n in sorted(Counter(on.languages.tolist()).items()) if name}
        lost = next((c.facts["count"] for c in found.caveats if c.kind == "not_found"), 0)
        caveats = list(map(str, found.caveats))
        more = {"rows_by_language": counts, "not_found": lost, "caveats": caveats}
        scores.append({"setting": setting, **found.model_dump(), **more})
    return scores
