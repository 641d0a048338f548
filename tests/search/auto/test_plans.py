"""What `auto` chooses for a corpus, a machine and a budget."""

import json
import random
import re
from unittest import mock

import pandas as pd
import pytest

from idiomsearch.config.space import SearchSpace
from idiomsearch.errors import InputError
from idiomsearch.search.arguments import open_search
from idiomsearch.search.auto.overrides import load_portfolio
from idiomsearch.search.dry_run import dry_run
from idiomsearch.search.options import RunOptions
from idiomsearch.search.runtime.request import Node
from tests import tiny
from tests.search.auto.conftest import SMALL
from tests.search.helpers import command

pytestmark = pytest.mark.usefixtures("hub", "machine")


def rows(split, expressions, each, language="PT", literal=0.4, words=6, **columns):
    chance = random.Random(f"{split}{expressions}")
    return [
        {"split": split, "language": language, "mwe": mwe, "target": " ".join([mwe, *filler])}
        | {"label": "literal" if chance.random() < literal else "idiomatic"}
        | columns
        for number in expressions
        for mwe in ["red " + "".join(random.Random(number).choices("bcdfgklmnprst", k=6))]
        for filler in (chance.choices(tiny.FILLERS, k=words) for _ in range(each))
    ]


def plan(tmp_path, data, budget="30m", **overrides):
    pd.DataFrame(data).to_csv(file := tmp_path / "corpus.csv", index=False)
    opened = open_search(
        "auto", tmp_path / "out", overrides, RunOptions(began=0), data=file, budget=budget
    )
    with mock.patch("idiomsearch.search.budget.forecast.time", monotonic=lambda: 10):
        result = dry_run(*opened)
    assert not (tmp_path / "out").exists()
    return SearchSpace.model_validate(result.space), "\n".join(result.plan)


def values(space, name):
    return {value for domain in space.domains(name) for value in domain.landmarks}


def order(space):
    return list(dict.fromkeys(entry["variant"] for entry in space.search.try_first))


TRAIN = rows("train", range(40), 40)
UNSEEN = TRAIN + rows("dev", range(40, 50), 5) + rows("test", range(50, 60), 5)
SEEN = TRAIN + rows("dev", range(40), 2) + rows("test", range(1, 40), 2)
LARGE = rows("train", range(100), 50, words=60)


def test_a_small_dev_is_kept_as_a_test_and_folds_of_whole_expressions_choose(tmp_path):
    space, text = plan(tmp_path, UNSEEN)
    assert (space.data.folds, space.data.hold_out_dev, space.data.seen_share) == (3, True, 0)
    assert "exemplar" not in values(space, "head")
    assert order(space)[:3] == ["small_probe", "base_probe", "base_head"]
    assert values(space, "relatedness") == {SMALL, None}
    assert "1,600 training rows of 40 expressions" in text
    assert "Dev has 10 expressions, so it is kept as a test" in text


def test_a_dev_with_many_expressions_is_chosen_on(tmp_path):
    space, text = plan(tmp_path, TRAIN + rows("dev", range(100, 210), 2))
    assert (space.data.folds, space.data.hold_out_dev) == (None, False)
    assert "Dev has 110 expressions, and the search chooses on it" in text


def test_seen_expressions_get_folds_within_them_and_exemplars(tmp_path):
    space, _ = plan(tmp_path, SEEN)
    assert space.data.seen_share == 1
    assert order(space)[:2] == ["small_probe", "small_tuned"]
    assert {"variant": "base_head", "head": "exemplar"}.items() <= next(
        entry for entry in space.search.try_first if entry["variant"] == "base_head"
    ).items()
    assert not values(space, "relatedness")


def test_mixed_rows_to_predict_get_mixed_folds(tmp_path):
    space, text = plan(tmp_path, TRAIN + rows("test", range(12, 52), 2))
    assert space.data.seen_share == 0.7
    assert "70% of the rows have an expression from training" in text


def test_an_example_or_two_of_each_expression_is_the_one_shot_setting(tmp_path):
    data = TRAIN + rows("train", range(50, 60), 2) + rows("test", range(50, 60), 9)
    space, _ = plan(tmp_path, data)
    assert (space.data.setting, space.data.seen_share) == ("one_shot", 0)
    assert "exemplar" in values(space, "head")
    assert plan(tmp_path, data, setting="zero_shot")[0].data.setting == "zero_shot"


def test_the_labels_of_a_test_decide_nothing(tmp_path):
    flipped = [row | {"label": "literal"} if row["split"] != "train" else row for row in UNSEEN]
    assert plan(tmp_path, flipped) == plan(tmp_path, UNSEEN)


@pytest.mark.parametrize(("expressions", "folds", "seen_share"), [(1, 5, 1), (3, 3, 0), (9, 5, 0)])
def test_a_few_expressions_are_enough(tmp_path, expressions, folds, seen_share):
    space, _ = plan(tmp_path, rows("train", range(expressions), 30))
    assert (space.data.folds, space.data.seen_share) == (folds, seen_share)
    assert min(values(space, "epochs")) > 4  # or it would take only a few steps


@pytest.mark.parametrize("language", ["EN", "en-GB", ""])
def test_english_gets_english_models_even_if_no_language_is_named(tmp_path, language):
    data = [row | {"mwe": "red door"} for row in tiny.make_rows("train", 90, ["door"])]
    data = [
        {"language": language, "mwe": row["mwe"], "target": f"{row['target']} red door"}
        | {"label": "literal" if row["label"] else "idiomatic"}
        for row in data
    ]
    assert all("/roberta-" in name for name in values(plan(tmp_path, data)[0], "backbone"))


def test_two_languages_get_multilingual_models(tmp_path):
    space, _ = plan(tmp_path, rows("train", range(9), 9, "EN") + rows("train", range(9, 18), 9))
    assert not any("/roberta-" in name for name in values(space, "backbone"))


def test_only_the_models_at_hand_are_planned(tmp_path, hub):
    for name in [name for name in hub if name != SMALL]:
        del hub[name]
    space, text = plan(tmp_path, rows("train", range(20), 9, "EN"))
    assert values(space, "backbone") == {SMALL}
    assert "FacebookAI/roberta-base" in text.splitlines()[-1]
    hub.clear()
    with pytest.raises(InputError, match="prefetch auto"):
        plan(tmp_path, TRAIN)


def test_a_smaller_budget_or_a_slower_machine_takes_a_smaller_sample(tmp_path, machine):
    whole, part = (plan(tmp_path, LARGE, budget) for budget in ("3h", "6m"))
    assert whole[0].data.max_rows is None and "Sample" not in whole[1]
    assert f"Sample: {part[0].data.max_rows:,} of the 5,000 rows" in part[1]
    machine(gflops=80)
    assert 1000 <= plan(tmp_path, LARGE, "6m")[0].data.max_rows < part[0].data.max_rows


def test_the_least_budget_that_a_refusal_names_is_taken(tmp_path):
    with pytest.raises(InputError, match="--budget 20s: that is too little") as refused:
        plan(tmp_path, LARGE, "20s")
    least = re.search(r"at least --budget (\w+)", str(refused.value))[1]
    assert order(plan(tmp_path, LARGE, least)[0])[0] == "small_probe"


def test_no_sample_is_taken_against_the_users_word(tmp_path):
    space, _ = plan(tmp_path, LARGE, "6m", max_rows=None)
    assert space.data.max_rows is None and values(space, "backbone") == {SMALL}


def test_a_card_gets_the_large_backbone_as_far_as_its_memory_goes(tmp_path, machine):
    data = rows("train", range(100), 50, words=60, previous="It was so.")
    assert "large_probe" not in plan(tmp_path, data)[0].variants
    machine(card=(30e12, 40e9))
    space, text = plan(tmp_path, data, "1h")
    assert order(space)[-2:] == ["large_lora", "large_whole"] and "on 1 GPU" in text
    assert "both" in values(space, "input_form") and space.data.max_rows is None
    assert "large_probe" not in plan(tmp_path, data, gpus=0)[0].variants
    machine(card=(30e12, 5e9))
    assert {"large_probe", "large_whole"} & set(plan(tmp_path, data, "1h")[0].variants) == {
        "large_probe"
    }


def test_little_memory_leaves_the_large_backbone_out(tmp_path, machine):
    assert "large_probe" in plan(tmp_path, UNSEEN, "5h")[0].variants
    machine(memory=3.5e9)
    assert "large_probe" not in plan(tmp_path, UNSEEN, "5h")[0].variants


def test_a_cluster_is_planned_for_by_its_nodes_and_not_by_its_head(tmp_path, machine):
    machine(nodes=[Node(0, 0, 4e9), *[Node(8, 2, 60e9)] * 4])
    space, text = plan(tmp_path, LARGE, "15m")
    assert "on 8 GPUs in 4 nodes" in text and "all layers fine-tuned" in text.splitlines()[2]
    assert "on 2 GPUs" in plan(tmp_path, LARGE, "15m", concurrency=2)[1]
    machine(nodes=[Node(16, 0, 60e9)] * 3)
    space, text = plan(tmp_path, LARGE, "15m")
    assert "on 3 nodes of 16 cores" in text and space.data.max_rows is None


def test_what_the_user_sets_stays(tmp_path, backbone):
    given = {"backbone": backbone, "folds": 4, "learning_rate": 0.01, "relatedness": False}
    space, _ = plan(tmp_path, UNSEEN, **given, max_length=64)
    assert space.data.folds == 4 and values(space, "backbone") == {backbone}
    assert values(space, "learning_rate") == {0.01} and max(values(space, "keep_layers")) <= 3
    assert not any(given.keys() & entry.keys() for entry in space.search.try_first)
    assert order(plan(tmp_path, UNSEEN, variant="base_tuned")[0]) == ["base_tuned"]
    assert "small_probe" not in plan(tmp_path, UNSEEN, head="first_token")[0].variants
    space, _ = plan(tmp_path, UNSEEN, folds=None)
    assert (space.data.folds, space.data.hold_out_dev) == (None, False)


def test_a_dry_run_prints_the_plan(tmp_path):
    pd.DataFrame(UNSEEN).to_csv(file := tmp_path / "corpus.csv", index=False)
    search = "search", "--data", file, "--out", tmp_path / "out", "--dry-run", "--budget", "9m"
    printed, as_json = command(*search), json.loads(command(*search, "--json"))
    assert printed.startswith("Auto: 1,600 training rows") and "In 9m on 2 cores:" in printed
    assert as_json["plan"][0] == printed.splitlines()[0] and "Time: at most 9m." in printed


def test_no_row_of_a_holdout_goes_to_training(tmp_path):
    data = TRAIN + rows("train", range(50, 56), 2) + rows("holdout", range(50, 60), 10)
    space, _ = plan(tmp_path, data)
    assert (space.data.setting, space.data.seen_share) == ("zero_shot", 0.6)


@pytest.mark.parametrize("setting", [{}, {"setting": "one_shot"}])
@pytest.mark.parametrize("each", [1, 3])
def test_a_few_rows_of_every_expression_all_go_into_the_folds(tmp_path, each, setting):
    data = rows("train", range(90), each) + rows("dev", range(80), 1) + rows("test", range(90), 1)
    assert plan(tmp_path, data, **setting)[0].data.seen_share == 1


def test_a_large_dev_is_a_test_if_it_is_unlike_the_rows_to_predict_or_the_user_says_so(tmp_path):
    data = TRAIN + rows("dev", range(100, 210), 2)
    space, text = plan(tmp_path, data + rows("test", range(39), 2))
    assert (space.data.folds, space.data.seen_share, space.data.hold_out_dev) == (3, 1, True)
    assert "Dev is kept as a test" in text
    assert plan(tmp_path, data, hold_out_dev=True)[0].data.folds == 3


def test_a_dev_can_be_drawn_from_five_expressions(tmp_path):
    assert plan(tmp_path, rows("train", range(5), 30), hold_out_dev=True)[0].data.folds == 3


def test_rows_that_name_no_language_count_by_their_words(tmp_path):
    def backbones(sentence):
        test = {"split": "test", "mwe": "red door", "target": sentence, "label": "literal"}
        return values(plan(tmp_path, [*rows("train", range(9), 9, "EN"), test])[0], "backbone")

    assert "FacebookAI/roberta-base" in backbones("We saw the red door there.")
    assert SMALL in backbones("Abbiamo visto quella red door ieri pomeriggio.")


def test_a_sample_keeps_thirty_rows_of_a_rare_label(tmp_path):
    data = rows("train", range(100), 50, words=60, literal=0.01)
    with pytest.raises(InputError, match="too little"):
        plan(tmp_path, data, "85s")
    assert plan(tmp_path, LARGE, "85s")[0].data.max_rows
    with pytest.raises(InputError, match="max_rows: a sample of 200 rows has only"):
        plan(tmp_path, data, max_rows=200)


def test_one_shot_examples_count_against_the_budget(tmp_path):
    data = rows("train", range(900), 6, words=60)
    assert plan(tmp_path, data, "65s")[0].data.max_rows
    with pytest.raises(InputError, match="too little"):
        plan(tmp_path, data, "65s", setting="one_shot")


def test_keys_that_rule_out_some_of_the_portfolio(tmp_path):
    space, text = plan(tmp_path, UNSEEN, keep_layers=2, head="ridge")
    assert values(space, "keep_layers") == {2} and "fine-tuned" not in text
    with pytest.raises(InputError, match="--set variant"):
        plan(tmp_path, UNSEEN, variant="small_probe", head="span")
    with pytest.raises(InputError, match="needs one to plan for"):
        load_portfolio({"budget": None}, ())
