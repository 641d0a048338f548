"""The official test submission, from stored predictions that are made up."""

import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from idiomsearch.config.data import DataSettings
from idiomsearch.experiment.records import PREDICTION_SCHEMA
from idiomsearch.inference.submission import Entry, write_submission
from tests.data.helpers import load_data
from tests.ensemble.helpers import build
from tests.synthetic import make_experiment

pytestmark = pytest.mark.cluster


def test_the_test_submission_has_its_4684_rows_in_the_official_order(tmp_path, public_data):
    data, rng, entries, expected = public_data / "semeval2022", np.random.default_rng(0), {}, {}
    for setting in ("zero_shot", "one_shot"):
        experiment = make_experiment(
            tmp_path / setting, proposals=1, one_shot=setting == "one_shot"
        )
        examples = load_data(str(data), DataSettings(setting=setting))
        experiment.write_examples(examples)
        rows = examples.filter(pc.field("split") != "train").to_pandas().sample(frac=1)
        rows = rows.assign(trial_id="t0000", checkpoint=1, label=rng.integers(2, size=len(rows)))
        rows["idiomatic_probability"] = 1.0 - rows.label
        table = pa.Table.from_pandas(rows, PREDICTION_SCHEMA, preserve_index=False)
        experiment.predictions_file("t0000").write_table(table)
        build(experiment, estimate_folds=2)
        entries[setting] = Entry(experiment.root)
        expected[setting] = rows[rows.split == "test"].set_index("id").label

    write_submission(entries, data, "test", tmp_path / "test.zip")
    with zipfile.ZipFile(tmp_path / "test.zip") as archive:
        found = pd.read_csv(archive.open("submission/task2_subtaska.csv"), dtype=str)
    form = pd.read_csv(data / "TestData" / "test_submission_format.csv", dtype=str)
    assert len(found) == 4684
    assert found.drop(columns="Label").equals(form.drop(columns="Label"))
    assert list(found.Label) == [str(expected[row.Setting][row.ID]) for row in form.itertuples()]
