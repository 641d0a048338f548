import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import torch
from scipy.special import logit

from idiomsearch.config.configuration import Configuration
from idiomsearch.data.numbers import own_column, with_column
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.standardising import language_groups
from idiomsearch.training.loop import train
from tests import tiny

RIDGE = {"head": "ridge", "input_form": "plain", "precision": "fp64"}


def stock_span_means(backbone, rows):
    model, tokenizer = Backbone.pin(backbone).model(), Backbone.pin(backbone).tokenizer()
    for row in rows:
        encoded = tokenizer(row["target"], return_tensors="pt")
        [[start, end]] = row["spans"]
        span = slice(encoded.char_to_token(start), encoded.char_to_token(end - 1) + 1)
        with torch.no_grad():
            yield model(**encoded).last_hidden_state[0, span].mean(0).double().numpy()


def test_its_log_odds_follow_the_textbook_solution(backbone, tiny_examples, tmp_path):
    random = np.random.default_rng(0)
    ratings = 100 + 10 * (tiny_examples["label"].fill_null(0).to_numpy() + random.normal(size=148))
    examples = with_column(tiny_examples, own_column("rating"), pa.array(ratings))
    penalties = {"ridge_penalty": 200, "ridge_feature_penalty": 30}
    job = tiny.make_job(tmp_path, backbone, feature_columns="rating", **RIDGE, **penalties)
    (outcome,) = train(job, examples)
    assert (outcome.status, len(outcome.curve)) == ("complete", 1)

    means = np.array(list(stock_span_means(backbone, examples.to_pylist())))
    languages = np.array([code.replace("GL", "PT") for code in examples["language"].to_pylist()])
    for code in ("EN", "PT"):  # Galician has no training rows, and takes its neighbour's
        known = means[:96][languages[:96] == code]
        means[languages == code] = (means[languages == code] - known.mean(0)) / known.std(0)
    columns = np.column_stack([means, ratings / ratings[:96].std(), np.ones(148)])
    targets = 1 - 2.0 * examples["label"][:96].to_numpy()
    penalty = np.diag([200] * 32 + [30, 0])
    slopes = np.linalg.solve(columns[:96].T @ columns[:96] + penalty, columns[:96].T @ targets)

    found = logit(job.predictions_file.read_table()["idiomatic_probability"].to_numpy())
    assert np.corrcoef(found, columns[96:] @ slopes)[0, 1] == pytest.approx(1, abs=1e-7)


def test_a_penalty_that_is_huge_for_the_data_still_predicts_both_labels(
    backbone, tiny_examples, tmp_path
):
    job = tiny.make_job(tmp_path, backbone, ridge_penalty=1e9, **RIDGE)
    (outcome,) = train(job, tiny_examples)
    assert not outcome.curve[0].one_class


def test_it_ignores_the_parameters_of_gradient_descent_and_others_ignore_its_own():
    ridge = Configuration(head="ridge", train_layers=2, learning_rate=1, epochs=9)
    assert ridge == Configuration(head="ridge")
    assert (ridge.train_layers, ridge.epochs) == (0, 1)
    assert Configuration(ridge_penalty=5) == Configuration()


def test_a_language_with_few_expressions_has_no_statistics_of_its_own(tiny_examples):
    training = tiny_examples.filter(pc.field("split") == "train")
    languages = ["ES" if i < 5 else code for i, code in enumerate(training["language"].to_pylist())]
    groups = language_groups(with_column(training, "language", pa.array(languages)), {"GL": "PT"})
    assert sorted(groups) == ["EN", "GL", "PT"]
    assert groups["GL"].tolist() == [code == "PT" for code in languages]
