"""Where a label has to be guessed, the score says so."""

import pandas as pd

import idiomsearch


def test_a_score_counts_the_rows_whose_expression_is_not_found(project, train):
    rows = pd.read_csv("data/dev.csv")
    rows.loc[:2, "mwe"] = "purple cow"
    rows.to_csv("data/dev.csv", index=False)
    train("B", "./backbone", "data", "--missing-span", "sentence")
    ensemble = idiomsearch.Experiment("B").ensemble()
    assert f"In 3 of the {len(rows)} rows the expression is not found" in str(ensemble.caveats)
    assert ensemble.predictions["decided_by"].to_pylist().count("fallback:whole_sentence") == 3
