import csv

import openpyxl
import pandas as pd
import pyarrow.compute as pc
import pytest
from typer.testing import CliRunner

import idiomsearch
from idiomsearch.cli import app
from idiomsearch.config.data import DataSettings
from idiomsearch.errors import InputError
from idiomsearch.evaluation.files import score_file
from idiomsearch.experiment.ensembles import read_ensemble_predictions
from idiomsearch.inference import files
from idiomsearch.inference.files import predict_file
from idiomsearch.inference.loaded_ensemble import LoadedEnsemble
from idiomsearch.inference.predictor import Predictor
from idiomsearch.inference.spec import open_spec
from tests.inference.experiments import add_ensemble

HEADER = ["ID", "Language", "MWE", "Label", "Usage", "IdiomaticProbability", "DecidedBy"]
SENTENCE = "we saw truly red lamp truly there ."


@pytest.fixture(scope="module")
def loaded(trained):
    return LoadedEnsemble(open_spec(trained.root))


def write(file, *rows):
    with file.open("w", newline="") as stream:
        csv.writer(stream).writerows(rows)
    return file


def stored_dev(experiment, name="default"):
    table = read_ensemble_predictions(experiment, name)
    return table.filter(pc.field("split") == "dev").to_pandas()


@pytest.mark.parametrize("rules", [[], ["pool"]])
def test_file_in_many_batches_gets_the_stored_predictions(
    tmp_path, task, trained, monkeypatch, rules
):
    monkeypatch.setattr(files, "BATCH_ROWS", 15)
    add_ensemble(trained, "streamed", rules=rules)
    out = tmp_path / "out.csv"
    command = ["predict", trained.root, task / "dev.csv", "--out", out, "--ensemble", "streamed"]
    CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
    found, expected = pd.read_csv(out, dtype={"ID": str}), stored_dev(trained, "streamed")
    assert list(found) == HEADER
    for ours, theirs in (("ID", "id"), ("Label", "label"), ("DecidedBy", "decided_by")):
        assert list(found[ours]) == list(expected[theirs])
    assert list(found.Usage) == [["idiomatic", "literal"][label] for label in expected.label]
    assert list(found.IdiomaticProbability) == pytest.approx(
        list(expected.idiomatic_probability), abs=1e-5
    )


def test_one_sentence_gets_its_stored_probability(task, trained):
    predictor = Predictor.load(str(trained.root))
    row = pd.read_csv(task / "dev.csv").iloc[0]
    found = predictor.predict(
        row.target, row.mwe, language=row.language, previous=row.previous, next=row["next"]
    )
    expected = stored_dev(trained).idiomatic_probability[0]
    assert found.idiomatic_probability == pytest.approx(expected, abs=1e-5)
    assert [found.sentence[start:end] for start, end in found.spans] == [row.mwe]
    assert predictor.predict_many([]) == []
    with pytest.raises(InputError, match="the expression is ''"):
        predictor.predict(SENTENCE, "")


def test_other_keys_of_a_row_change_nothing(trained):
    row = {"sentence": SENTENCE, "expression": "red lamp"}
    noisy = row | {"label": "idiomatic", "fold": 7, "capitalised": True}
    plain, other = Predictor.load(str(trained.root)).predict_many([row, noisy])
    assert other.idiomatic_probability == pytest.approx(plain.idiomatic_probability, abs=1e-6)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_an_expression_that_is_not_there_has_no_usage(tmp_path, loaded, caplog, suffix):
    rows = [["red lamp", SENTENCE], ["cold moon", "we saw it"], ["red lamp", ""], ["", "we saw"]]
    file, out = write(tmp_path / "in.csv", ["mwe", "text"], *rows), tmp_path / f"out.{suffix}"
    result = predict_file(loaded, file, out)
    read = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}.get(suffix)
    found = read(out) if read else pd.read_json(out, lines=True)
    assert found.Usage[0] in ("idiomatic", "literal") and list(found.Usage[1:]) == ["not_found"] * 3
    empty = found[["Label", "IdiomaticProbability", "DecidedBy"]].isna()
    assert not empty[:1].any(axis=None) and empty[1:].all(axis=None)
    assert (result.idiomatic + result.literal, result.not_found) == (1, 3)
    assert "rows 3, 4, 5: the expression is not in the sentence" in caplog.text

    said = Predictor(loaded).predict_many(pd.read_csv(file))
    assert [each.usage for each in said] == list(found.Usage)
    lost = Predictor(loaded).predict("", "red lamp")
    assert (lost.usage, lost.label, lost.idiomatic_probability) == ("not_found", None, None)

    labels = [found.Usage[0], "idiomatic", "literal", "literal"]
    gold = [[*row, label] for row, label in zip(rows, labels, strict=True)]
    (scored,) = score_file(out, write(tmp_path / "gold.csv", ["mwe", "text", "label"], *gold))
    assert (scored["rows"], scored["not_found"], scored["accuracy"]) == (4, 3, 0.25)
    assert scored["calibration_error"] is None
    assert any("3 of the 4 rows have no prediction" in text for text in scored["caveats"])


def test_a_file_with_rows_that_are_not_found_is_compared_but_is_no_member(tmp_path, task, trained):
    rows = pd.read_csv(task / "dev.csv")
    said = rows[["id", "mwe"]].assign(prediction=[*["not_found"] * 2, *rows.label[2:]])
    said.to_csv(file := tmp_path / "theirs.csv", index=False)
    compared = idiomsearch.compare(str(trained.root), file, split="dev")
    assert f"2 of the {len(rows)} rows have no prediction" in str(compared)
    with pytest.raises(InputError, match="2 rows of dev are not_found"):
        idiomsearch.build_ensemble([str(trained.root), file], name="never")


def test_rows_in_a_language_that_it_never_trained_on_are_counted(tmp_path, loaded, caplog):
    rows = [[language, "red lamp", SENTENCE] for language in ("en-GB", "German", "de", "PT", "")]
    file = write(tmp_path / "in.csv", ["language", "mwe", "text"], *rows)
    assert predict_file(loaded, file, tmp_path / "out.csv").untrained_languages == {"DE": 2}
    assert "never trained on DE, the language of 2 rows" in caplog.text
    Predictor(loaded).predict(SENTENCE, "red lamp", language="TR")
    assert "never trained on TR, the language of 1 row here" in caplog.text


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"])
def test_formulas_stay_text_and_ids_still_score(tmp_path, loaded, suffix):
    ids = ["=1+1", "'=1+1", "-5", "007", '@a,"b"']
    rows = [[name, "red lamp", SENTENCE, "idiomatic", "=A1"] for name in ids]
    file = write(tmp_path / "in.csv", ["id", "mwe", "sentence", "label", "Setting"], *rows)
    out = tmp_path / f"out.{suffix}"
    result = predict_file(loaded, file, out, keep_columns=True)
    assert score_file(out, file)[0]["accuracy"] == result.idiomatic / 5
    if suffix == "csv":
        found = pd.read_csv(out, dtype=str)
        assert list(found) == [*HEADER, "sentence", "Input_label", "Setting"]
        assert list(found.ID) == ["'=1+1", "''=1+1", "-5", "007", '\'@a,"b"']
        assert set(found.Setting) == {"'=A1"}
    if suffix == "xlsx":
        cell = openpyxl.load_workbook(out).active["A2"]
        assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_header_alone_gives_a_header_alone(tmp_path, loaded):
    predict_file(loaded, write(tmp_path / "in.csv", ["mwe", "target"]), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == [",".join(HEADER)]


def test_mistakes_leave_the_files_as_they_were(tmp_path, loaded, monkeypatch):
    monkeypatch.setattr(files, "BATCH_ROWS", 1)
    file = write(tmp_path / "in.csv", ["mwe", "target"], ["red lamp", SENTENCE], ["a" * 5000, "a"])
    out = write(tmp_path / "out.csv", ["earlier"])
    with pytest.raises(InputError, match="row 3"):
        predict_file(loaded, file, out)
    with pytest.raises(InputError, match='no column "key"'):
        predict_file(loaded, file, out, DataSettings(columns={"id": "key"}))
    assert out.read_text() == "earlier\n"
