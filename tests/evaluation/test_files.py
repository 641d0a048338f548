import json
import zipfile

import pytest
from sklearn.metrics import f1_score
from typer.testing import CliRunner

from idiomsearch.cli import app
from idiomsearch.config.data import DataSettings
from idiomsearch.errors import InputError
from idiomsearch.evaluation.files import score_file
from idiomsearch.report.comparison import compare

LANGUAGES = ["EN", "EN", "EN", "PT", "PT", "GL", "GL", "GL"]
GOLD = [0, 1, 1, 0, 1, 0, 0, 1]
ZERO_SHOT = [0, 0, 1, 1, 1, 0, 1, 1]
ONE_SHOT = [0, 1, 1, 0, 1, 0, 0, 0]


@pytest.fixture
def gold(tmp_path):
    rows = [f"{i},d{i},{LANGUAGES[i]},{label}" for i, label in enumerate(GOLD)]
    return write(tmp_path / "gold.csv", "ID,DataID,Language,Label", *rows)


def write(file, *lines):
    file.write_text("\n".join(lines) + "\n")
    return file


def submission(folder, zero_shot=ZERO_SHOT, one_shot=ONE_SHOT):
    rows = [
        f"{i},{LANGUAGES[i % 8]},{setting},{label}"
        for setting, labels in (("zero_shot", zero_shot), ("one_shot", one_shot))
        for i, label in reversed(list(enumerate(labels)))
    ]
    with zipfile.ZipFile(folder / "entry.zip", "w") as archive:
        content = "\n".join(["ID,Language,Setting,Label", *rows])
        archive.writestr("submission/task2_subtaska.csv", content)
    return folder / "entry.zip"


def test_submission_is_scored_by_setting_and_language_as_scikit_learn_does(tmp_path, gold):
    result = CliRunner().invoke(app, ["score", str(submission(tmp_path)), str(gold), "--json"])
    scores = {score["setting"]: score for score in json.loads(result.stdout)["scores"]}
    for setting, labels in (("zero_shot", ZERO_SHOT), ("one_shot", ONE_SHOT)):
        assert scores[setting]["f1"] == pytest.approx(f1_score(GOLD, labels, average="macro"))
        galician = f1_score(GOLD[5:], labels[5:], average="macro")
        assert scores[setting]["by_language"]["GL"] == pytest.approx(galician)


def test_table_shows_only_the_settings_that_were_entered(tmp_path, gold):
    entry = submission(tmp_path, one_shot=[""] * 8)
    shown = CliRunner().invoke(app, ["score", str(entry), str(gold)]).stdout
    assert f"{f1_score(GOLD, ZERO_SHOT, average='macro'):.4f}" in shown
    assert "zero_shot" in shown
    assert "one_shot" not in shown


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (ZERO_SHOT[:6], 'no prediction for the IDs "6", "7"'),
        ([*ZERO_SHOT, 1], 'no gold label for the IDs "8"'),
        ([*ZERO_SHOT[:7], ""], r'entry.zip/submission/task2_subtaska.csv, row 2: ID "7" has no'),
        ([*ZERO_SHOT[:7], 2], 'neither idiomatic nor literal .* "2"'),
    ],
)
def test_incomplete_or_wrong_submission_is_refused(tmp_path, gold, labels, message):
    with pytest.raises(InputError, match=message):
        score_file(submission(tmp_path, labels), gold)


def test_repeated_id_is_refused(tmp_path, gold):
    twice = write(tmp_path / "p.csv", "id,label", "1,literal", "1,literal")
    with pytest.raises(InputError, match='row 3: ID "1" is also in row 2'):
        score_file(twice, gold)


def test_same_ids_on_other_expressions_are_refused(tmp_path):
    ours = write(tmp_path / "p.csv", "id,mwe,label", "1,red lamp,literal")
    theirs = write(tmp_path / "g.csv", "id,mwe,label", "1,cold moon,literal")
    with pytest.raises(InputError, match="another expression"):
        score_file(ours, theirs)


def test_label_options_describe_the_gold_file_and_never_invert_our_own_output(tmp_path):
    header = "ID,Label,Usage,IdiomaticProbability,truth"
    ours = write(tmp_path / "p.csv", header, "1,0,idiomatic,0.9,1", "2,0,idiomatic,0.6,0")
    theirs = write(tmp_path / "g.csv", "id,truth", "1,1", "2,1")
    settings = DataSettings(columns={"label": "truth"}, labels={"1": "idiomatic", "0": "literal"})
    assert score_file(ours, theirs, settings)[0]["accuracy"] == 1


def test_damaged_zip_is_explained(tmp_path, gold):
    with pytest.raises(InputError, match="the zip can't be read"):
        score_file(write(tmp_path / "entry.zip", "not a zip"), gold)


def test_ids_that_a_spreadsheet_gave_a_decimal_point_still_match(tmp_path):
    ours = write(tmp_path / "p.csv", "id,label", "11,literal", "12,literal")
    theirs = write(tmp_path / "g.csv", "id,label", "12.0,literal", "11.0,idiomatic")
    assert score_file(ours, theirs)[0]["accuracy"] == 0.5


WORDS = ("idiomatic", "literal")


def wrong_on_every_row(file, header, cells):
    rows = (
        f"{n},{cells.format(true=WORDS[n % 2], false=WORDS[1 - n % 2], p=n % 2)}" for n in range(8)
    )
    return write(file, header, *rows)


@pytest.mark.parametrize(
    ("header", "cells", "columns"),
    [
        ("id,label,prediction", "{true},{false}", {}),
        ("id,truth,prediction", "{true},{false}", {"label": "truth"}),
        ("id,label,p_idiomatic", "{true},{p}", {}),
        ("id,gold,label", "{true},{false}", {"label": "gold", "prediction": "label"}),
        ("id,label,answer", "{true},{false}", {"prediction": "answer"}),
    ],
)
def test_a_file_with_both_is_scored_on_its_predictions(tmp_path, header, cells, columns):
    both, settings = (
        wrong_on_every_row(tmp_path / "a.csv", header, cells),
        DataSettings(columns=columns),
    )
    assert score_file(both, both, settings)[0]["f1"] == 0
    other = wrong_on_every_row(tmp_path / "b.csv", "id,usage", "{true}")
    (pair,) = compare([both, other], gold=both, reading=settings).pairs
    assert (pair.first_f1, pair.second_f1) == (0, 1)


@pytest.mark.parametrize("same_file", [True, False])
@pytest.mark.parametrize(
    ("header", "cells", "columns"),
    [
        ("id,label,answer", "{true},{false}", {}),
        ("id,truth,label", "{true},{false}", {"label": "truth"}),
        ("id,gold,answer", "{true},{false}", {}),
        ("id,label,pred,prediction", "{true},{false},{true}", {}),
        ("id,label,answer", "{true},{false}", {"prediction": "anwser"}),
    ],
)
def test_true_labels_are_never_taken_for_predictions(tmp_path, header, cells, columns, same_file):
    ours = wrong_on_every_row(tmp_path / "a.csv", header, cells)
    gold = ours if same_file else wrong_on_every_row(tmp_path / "b.csv", header, cells)
    with pytest.raises(InputError, match=r'--column prediction=|Did you mean "answer"'):
        score_file(ours, gold, DataSettings(columns=columns))


def test_a_label_that_the_probability_contradicts_is_ambiguous(tmp_path):
    ours = wrong_on_every_row(tmp_path / "a.csv", "id,label,p_idiomatic", "{true},{p}")
    gold = wrong_on_every_row(tmp_path / "b.csv", "id,label", "{true}")
    with pytest.raises(InputError, match="row 2: the label and the probability disagree"):
        score_file(ours, gold)
    assert score_file(ours, gold, DataSettings(columns={"prediction": "p_idiomatic"}))[0]["f1"] == 0


def test_the_two_files_in_the_wrong_order_are_noticed(tmp_path, gold):
    ours = write(tmp_path / "p.csv", "ID,Label,Usage,IdiomaticProbability", "1,0,idiomatic,0.9")
    with pytest.raises(InputError, match='is what "idiomsearch predict" wrote'):
        score_file(gold, ours)


def test_the_file_of_the_how_to_is_scored(tmp_path, gold):
    rows = (f"{i},red lamp {i},{WORDS[label]}" for i, label in enumerate(ZERO_SHOT))
    llm = write(tmp_path / "llm.csv", "ID,MWE,Prediction", *rows)
    assert score_file(llm, gold)[0]["f1"] == pytest.approx(
        f1_score(GOLD, ZERO_SHOT, average="macro")
    )


def test_rows_without_ids_are_joined_by_their_sentences_and_never_by_their_order(tmp_path):
    ours = write(tmp_path / "p.csv", "text,pred", "I don't.,literal", "A big fish,idiomatic")
    theirs = write(
        tmp_path / "g.csv", "sentence,label", "a  big fish.,idiomatic", "I do n't .,literal"
    )
    assert score_file(ours, theirs)[0]["f1"] == 1
    numbered = write(tmp_path / "n.csv", "id,prediction", "1,idiomatic", "2,literal")
    with pytest.raises(InputError, match="neither IDs nor sentences in common"):
        score_file(numbered, theirs)


def test_copies_of_a_sentence_are_refused_only_if_their_order_would_matter(tmp_path):
    theirs = write(tmp_path / "g.csv", "sentence,label", "A fish.,idiomatic", "A fish.,literal")
    alike = write(tmp_path / "a.csv", "sentence,pred", "A fish.,literal", "A fish.,literal")
    assert score_file(alike, theirs)[0]["accuracy"] == 0.5
    unlike = write(tmp_path / "b.csv", "sentence,pred", "A fish.,literal", "A fish.,idiomatic")
    with pytest.raises(InputError, match="several times with different predictions"):
        score_file(unlike, theirs)


@pytest.mark.parametrize("answer", ["literal", "It is literal, I think."])
def test_true_labels_are_not_scored_against_a_corrected_copy_of_them(tmp_path, answer):
    words = ["idiomatic", "literal"] * 30
    lines = [f'{n},{word},"{answer}"' for n, word in enumerate(words)]
    (ours := tmp_path / "ours.csv").write_text("\n".join(["id,label,output", *lines]))
    lines = [f"{n},{word}" for n, word in enumerate(["literal", *words[1:]])]
    (gold := tmp_path / "gold.csv").write_text("\n".join(["id,label", *lines]))
    with pytest.raises(InputError, match="--column prediction=NAME"):
        score_file(ours, gold)
    ours.write_text(ours.read_text().replace(",idiomatic,", ",literal,", 20))
    if answer != "literal":  # a column of reasons, beside labels that are plainly a system's
        assert score_file(ours, gold)[0]["accuracy"] == pytest.approx(41 / 60)
