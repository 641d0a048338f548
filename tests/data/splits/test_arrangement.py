from collections import Counter, defaultdict

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from idiomsearch.config.data import DataSettings
from idiomsearch.data.builder import make_examples
from idiomsearch.data.splits.groups import expression_groups
from idiomsearch.errors import InputError
from tests.data.helpers import corpus, load_data, write


@pytest.fixture
def split(tmp_path):
    def load(rows, **options):
        return load_data(write(tmp_path / "a.csv", rows), DataSettings(**options)).to_pylist()

    return load


def places(rows, column):
    """The splits and folds that each value of a column is in."""
    found = defaultdict(set)
    for row in rows:
        found[row[column]].add((row["split"], row["fold"]))
    return found


def test_lone_file_is_split_by_expression_as_the_seed_says(split):
    rows = split(corpus())
    assert Counter(row["split"] for row in rows) == {"train": 96, "dev": 24}
    assert all(len(found) == 1 for found in places(rows, "mwe").values())
    header, *body = corpus()
    assert places(split([header, *body[::-1]]), "mwe") == places(rows, "mwe")
    assert places(split(corpus(), split_seed=1), "mwe") != places(rows, "mwe")


@pytest.mark.parametrize("seed", range(5))
def test_spelling_variants_and_shared_sentences_stay_together(split, seed):
    spellings = ["night owl", "Night-Owl", "nightowl", "night owls"]
    extra = [[mwe, f"Case {i}: {mwe}", "literal"] for i, mwe in enumerate(spellings)]
    extra += [[f"term{e} x", "Both term1 x and term2 x.", "literal"] for e in (1, 2)]
    found = places(split(corpus(8) + extra, folds=3, split_seed=seed), "mwe")
    assert len(set.union(*(found[mwe] for mwe in spellings))) == 1
    assert found["term1 x"] == found["term2 x"]


def test_chain_of_shared_sentences_is_cut_and_the_lost_rows_are_reported(split, caplog):
    chain = [
        [f"term{e + k} x", f"Both term{e} x and term{e + 1} x.", "literal"]
        for e in range(9)
        for k in (0, 1)
    ]
    rows = split(corpus(10) + chain)
    assert {row["split"] for row in rows} == {"train", "dev"}
    assert all(len(found) == 1 for found in places(rows, "target").values())
    assert "skipped, as the same sentence" in caplog.text


def test_one_shot_leaves_one_example_a_label_of_each_dev_expression_in_training(split):
    header, *body = corpus()
    rows = split([header, *body, *body[::6]], setting="one_shot")
    dev = {row["mwe"] for row in rows if row["split"] == "dev"}
    seen = [row for row in rows if row["split"] == "train" and row["mwe"] in dev]
    assert Counter((r["mwe"], r["label"]) for r in seen) == {(m, k): 1 for m in dev for k in (0, 1)}
    assert seen == [row for row in rows if row["one_shot"]]
    assert all(len(found) == 1 for found in places(rows, "target").values())


def test_folds_and_holdout_take_whole_expressions_in_equal_parts(split):
    rows = split(corpus(), folds=4, holdout=0.2)
    assert Counter((row["split"], row["fold"]) for row in rows) == {
        ("holdout", None): 24,
        **{("cross-validation", fold): 24 for fold in range(4)},
    }
    assert all(len(found) == 1 for found in places(rows, "mwe").values())


def test_folds_pool_train_and_dev_and_keep_ids_unique(tmp_path):
    write(tmp_path / "train.csv", corpus(4))
    write(tmp_path / "dev.csv", corpus(2, first=4))
    rows = load_data(str(tmp_path), DataSettings(folds=2)).to_pylist()
    assert {row["split"] for row in rows} == {"cross-validation"}
    assert len({row["id"] for row in rows}) == 36


def test_one_shot_folds_have_a_training_example_of_every_expression():
    rows = load_data("sample", DataSettings(folds=2, setting="one_shot")).to_pylist()
    train = [row for row in rows if row["split"] == "train"]
    assert len(train) == 32 + 2 * 24
    assert all(row["one_shot"] for row in train)
    assert {row["mwe"] for row in rows} == {row["mwe"] for row in train}


def test_each_language_gets_its_share_of_dev(split):
    header, *body = corpus()
    rows = [[*row, "en" if i < 90 else "xx"] for i, row in enumerate(body)]
    dev = [row for row in split([[*header, "lang"], *rows]) if row["split"] == "dev"]
    assert Counter(row["language"] for row in dev) == {"EN": 18, "XX": 6}


def test_rare_expressions_are_no_likelier_in_dev_than_common_ones(split):
    rows = split(corpus(100, rows_each=2) + corpus(20, rows_each=40, first=100)[1:])
    rare_in_dev = {row["mwe"] for row in rows if row["split"] == "dev" and int(row["id"]) <= 200}
    assert 5 <= len(rare_in_dev) <= 35


@pytest.mark.parametrize(
    "spellings",
    [
        ["spill the beans", "to spill the beans", "spill beans"],
        ["pull someone's leg", "pull one's leg", "pull [sb] leg", "pull your leg"],
    ],
)
def test_citation_forms_of_an_expression_stay_together(split, spellings):
    extra = [
        [mwe, f"Case {i}: they spill the beans and pull my leg", "literal"]
        for i, mwe in enumerate(spellings)
    ]
    for seed in range(5):
        found = places(split(corpus(8) + extra, folds=4, split_seed=seed), "mwe")
        assert len(set.union(*(found[mwe] for mwe in spellings))) == 1


def given_splits(folder, train, dev, **options):
    write(folder / "train.csv", train)
    write(folder / "dev.csv", dev)
    return load_data(str(folder), DataSettings(**options)).to_pylist()


def test_no_fold_scores_the_sentence_of_a_one_shot_example(tmp_path):
    shared = [[f"term{e} x", "Both term0 x and term5 x.", "literal"] for e in (0, 5)]
    train, dev = corpus(4) + shared, corpus(2, first=4)
    rows = given_splits(tmp_path, train, dev, folds=2, setting="one_shot")
    assert places(rows, "target")["Both term0 x and term5 x."] == {("train", None)}


def test_given_holdout_is_not_added_to(tmp_path):
    write(tmp_path / "holdout.csv", corpus(1, first=9))
    rows = given_splits(tmp_path, corpus(2), corpus(4, first=2), holdout=0.5)
    assert Counter(row["split"] for row in rows) == {"train": 12, "dev": 24, "holdout": 6}


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    pairs=st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7), st.booleans()), max_size=25),
    setting=st.sampled_from(["zero_shot", "one_shot"]),
    folds=st.sampled_from([None, 2, 3]),
    holdout=st.sampled_from([0, 0.3]),
)
def test_made_splits_never_leak_and_lose_only_shared_sentences(
    tmp_path_factory, pairs, setting, folds, holdout
):
    table = corpus(8, rows_each=4) + [
        [f"term{a} x", f"Both term{min(a, b)} x and term{max(a, b)} x.", ("idiom", "lit")[label]]
        for a, b, label in pairs
    ]
    path = write(tmp_path_factory.getbasetemp() / "made.csv", table)
    options = DataSettings(setting=setting, folds=folds, holdout=holdout, dev_share=0.4)
    try:
        rows = load_data(path, options).to_pylist()
    except InputError:  # shared sentences left too few groups
        reject()
    assert all(len(found) == 1 for found in places(rows, "target").values())
    apart = places([row for row in rows if not row["one_shot"]], "mwe")
    assert all(len(found) == 1 for found in apart.values())
    assert len({row["id"] for row in rows}) == len(rows)
    assert {row["target"] for row in rows} == {row[1] for row in table[1:]}


def test_spellings_of_an_expression_share_a_group():
    names = ["to spill the beans", "red tape", "Spilled beans", "red-tape", "red carpet"]
    groups = expression_groups(make_examples({"mwe": name, "target": name} for name in names))
    assert [list(groups).index(group) for group in groups] == [0, 1, 0, 1, 4]


@pytest.mark.parametrize("setting", ["zero_shot", "one_shot"])
@pytest.mark.parametrize("folds", [None, 3])
def test_hold_out_dev_keeps_dev_whole_and_chooses_on_training(split, setting, folds):
    header, *body = corpus()
    rows = [[*header, "split"], *([*r, "dev" if i < 24 else "train"] for i, r in enumerate(body))]
    found = split(rows, hold_out_dev=True, folds=folds, setting=setting)
    assert [row["target"] for row in found if row["split"] == "dev"] == [r[1] for r in body[:24]]
    assert {row["fold"] for row in found if row["role"] == "select"} == (
        {0, 1, 2} if folds else {None}
    )


def test_hold_out_dev_draws_dev_if_the_data_has_none(split):
    dev = {row["id"] for row in split(corpus()) if row["split"] == "dev"}
    found = split(corpus(), hold_out_dev=True, folds=3)
    assert {row["id"] for row in found if row["split"] == "dev"} == dev


@pytest.mark.parametrize("seed", range(6))
def test_a_rare_label_is_dealt_out_in_proportion(split, seed):
    header, *rows = corpus(50, rows_each=10)
    literal = [0, 1, 2, 3, 4, 10, 11, 12, 20, 21, 30, 31, 40, 50, 60]
    rows = [[*row[:2], "literal" if n in literal else "idiomatic"] for n, row in enumerate(rows)]
    found = split([header, *rows], split_seed=seed)
    assert sum(row["label"] for row in found if row["split"] == "dev") == 3
    found = split([header, *rows], split_seed=seed, folds=3)
    assert set(Counter(row["fold"] for row in found if row["label"]).values()) <= {4, 5, 6}
