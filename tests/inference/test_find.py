import csv
import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import idiomsearch
from idiomsearch import Predictor
from idiomsearch.data.running_text import split_text
from idiomsearch.errors import InputError
from tests import tiny
from tests.search.helpers import command

TEXT = (
    "=1+1 😀 <script>window.hit=1</script> and red\ntape. Dr. Cafe\u0301 got cold feet, real cold "
    "feet.\n\nA title with red\n\ntape ends here."
)


@pytest.fixture(scope="module")
def model(tmp_path_factory, backbone):
    folder = tmp_path_factory.mktemp("find")
    values = [f"backbone={backbone}", "head=ridge", "input_form=both", "collapse_threshold=0"]
    flags = [word for value in values for word in ("--set", value)]
    command("train", "--data", tiny.write_task(folder / "data"), "--out", folder / "model", *flags)
    return folder / "model"


def find(model, folder, source, name="found.jsonl", *more):
    (lexicon := folder / "idioms.lst").write_text(
        "# mine\nred tape\n\nget cold feet\ncold feet\ngo to\n"
    )
    words = ["--lexicon", lexicon, "--language", "EN", "--out", folder / name, "--json", *more]
    return json.loads(command("find", model, source, *words)), folder / name


def rows_of(file):
    return [json.loads(line) for line in file.read_text("utf-8").splitlines()]


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_ranges_count_in_the_files_own_text(model, tmp_path, encoding, end):
    (book := tmp_path / "book.txt").write_bytes((text := TEXT.replace("\n", end)).encode(encoding))
    result, out = find(model, tmp_path, book)
    rows = rows_of(out)
    wanted = [f"red{end}tape", "got cold feet", "cold feet"]
    assert [text[slice(*span)] for row in rows for span in row["spans"]] == wanted
    assert all(text[row["sentence_start"] :].startswith(row["sentence"]) for row in rows)
    assert rows[1]["sentence"].startswith("Dr. Cafe") and rows[1]["source"] == str(book)
    assert result["left_out"] == ["go to"] and sum(result["unseen"].values()) == 3


def test_find_agrees_with_predict_given_the_neighbours(model, tmp_path):
    predictor, mwe = Predictor.load(model), tiny.task_rows()[0]["mwe"]
    before, sentence, after = "It rained.", f"We saw the {mwe} there.", "Then we left."
    [found] = predictor.find(text := f"{before} {sentence} {after}", language="EN")
    direct = predictor.predict(sentence, mwe, language="EN", previous=before, next=after)
    assert found.idiomatic_probability == pytest.approx(direct.idiomatic_probability, abs=1e-5)
    assert (found.usage, found.seen, text[slice(*found.spans[0])]) == (direct.usage, True, mwe)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text(text)
    (tmp_path / "in/b.csv").write_text(f"sentence,previous,next\n{sentence},{before},{after}\n")
    (tmp_path / "in/empty.txt").write_text("")
    command("find", model, tmp_path / "in", "--language", "EN", "--out", tmp_path / "o.jsonl")
    given = [row["idiomatic_probability"] for row in rows_of(tmp_path / "o.jsonl")]
    assert given == pytest.approx([direct.idiomatic_probability] * 2, abs=1e-5)
    with pytest.raises(InputError, match="--language EN"):
        predictor.find(text)


def test_wrapping_and_emphasis_do_not_change_the_answer(model):
    predictor = Predictor.load(model)
    plain, *others = (
        predictor.find(text, ["red tape"], language="EN")[0].idiomatic_probability
        for text in (
            "It rained all day. We saw the red tape there.",
            "It rained\r\n    all day.  We saw\tthe red\r\n    tape there.\n",
            "It *rained* all day. We saw the _red_ **tape** there.",
        )
    )
    assert others == [plain, plain]


def test_a_list_from_python_is_read_as_a_file_is(model, tmp_path, caplog):
    (file := tmp_path / "idioms.txt").write_text("1. red tape - paperwork\n")
    predictor = Predictor.load(model)
    for lexicon in (file, str(file), ["red tape\n"]):
        assert [each.mwe for each in predictor.find(TEXT, lexicon, language="EN")] == ["red tape"]
    with pytest.raises(InputError, match="no expression"):
        predictor.find(TEXT, [], language="EN")
    predictor.find("一模一样", ["一模一样"], language="ZH")
    assert "no lemmatiser" not in caplog.text
    predictor.find(TEXT, file, language="ENGLSH")
    assert 'no lemmatiser for the language "ENGLSH"' in caplog.text


@pytest.mark.parametrize("name", ["earlier.csv", "earlier.json"])
def test_an_earlier_output_in_the_folder_is_not_text(model, tmp_path, name):
    (folder := tmp_path / "texts").mkdir()
    (folder / "book.txt").write_text("More red tape.")
    find(model, tmp_path, folder, f"texts/{name}")
    assert len(rows_of(find(model, tmp_path, folder)[1])) == 1


def test_a_list_may_be_a_named_column(model, tmp_path):
    (table := tmp_path / "list.csv").write_text("English,Italian\nred tape,burocrazia\n")
    (book := tmp_path / "book.csv").write_text("id,sentence\n1,More red tape.\n")
    words = "--lexicon", table, "--column", "mwe=English", "--language", "EN"
    command("find", model, book, *words, "--out", out := tmp_path / "found.jsonl")
    assert [row["mwe"] for row in rows_of(out)] == ["red tape"]


def test_a_model_of_tagged_text_finds_other_forms_of_its_idioms(tmp_path, backbone):
    sentences = [
        "He spilled/B the/I beans/I .",
        "I spilled the beans on it .",
        "Break/B the/I ice/I .",
    ]
    sentences += [
        "We break the ice here .",
        "She kicked/B the/I bucket/I .",
        "Go kick the bucket .",
    ]
    values = [f"backbone={backbone}", "head=ridge", "ridge_penalty=0.01", "collapse_threshold=0"]
    (data := tmp_path / "data").mkdir()
    for name in ("train", "dev"):
        write_tags(data / f"{name}.bio", *sentences)
    command(
        "train", "--data", data, "--out", tmp_path / "m", *(w for v in values for w in ("--set", v))
    )
    found = Predictor.load(tmp_path / "m").find("Don't spill the beans. He broke the ice.")
    assert [each.mwe for each in found] == ["spilled the beans", "Break the ice"]


def test_a_formula_stays_text_in_csv(model, tmp_path):
    (book := tmp_path / "book.txt").write_text(TEXT, "utf-8")
    with find(model, tmp_path, book, "found.csv")[1].open(encoding="utf-8", newline="") as file:
        assert next(csv.DictReader(file))["sentence"].startswith("'=1+1")


@pytest.mark.cluster
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_has_the_whole_text_as_text(model, tmp_path):
    from playwright.sync_api import sync_playwright

    (book := tmp_path / "book.txt").write_text(TEXT, "utf-8")
    _, out = find(model, tmp_path, book, "found.html")
    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=quiet
        ).new_page()
        page.goto(out.as_uri())
        assert page.locator("p").text_content() == TEXT and page.evaluate("window.hit") is None
        assert page.locator("mark").all_text_contents() == [
            "red\ntape",
            "got cold feet",
            "cold feet",
        ]
        assert page.locator("p").evaluate("p => getComputedStyle(p).whiteSpace") == "pre-wrap"


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.text('Ab. \n\r?"😀。', min_size=1, max_size=30), max_size=4))
def test_sentences_add_up_to_the_text_however_it_is_read(chunks):
    text, passages = "".join(chunks), list(split_text("", chunks, "EN"))
    assert "".join(passage.text for passage in passages) == text
    assert all(text[passage.start :].startswith(passage.text) for passage in passages)


def write_tags(file, *sentences):
    """A word is followed by its tag, as in red/B."""
    tokens = ((word.partition("/") for word in sentence.split()) for sentence in sentences)
    file.write_text("\n\n".join("\n".join(f"{w}\t{tag or 'O'}" for w, _, tag in s) for s in tokens))
    return file


def test_spans_are_scored_exactly_and_by_overlap_for_seen_and_unseen(model, tmp_path):
    one, two = tiny.task_rows()[0]["mwe"].split()
    gold = write_tags(
        tmp_path / "gold.tsv",
        f"A {one}/B {two}/I and red/B tape/I .",
        "He got/B cold/I feet/I .",
        "It is a top dog , over/B the/I moon/I .",
    )
    said = write_tags(
        tmp_path / "said.tsv",
        "He got cold/B feet/I .",
        f"A {one}/B {two}/I and red/B tape/I .",
        "It is a top/B dog/I , over the moon .",
    )
    scores = json.loads(command("score", said, gold, "--model", model, "--json"))["spans"]
    assert {
        (s["match"], s["expressions"]): (s["right"], s["found"], s["gold"]) for s in scores
    } == {
        ("exact", "all"): (2, 4, 4),
        ("exact", "seen"): (1, 1, 1),
        ("exact", "unseen"): (1, 3, 3),
        ("overlap", "all"): (3, 4, 4),
        ("overlap", "seen"): (1, 1, 1),
        ("overlap", "unseen"): (2, 3, 3),
    }
    assert [scores[0][key] for key in ("precision", "recall", "f1")] == [0.5] * 3


@pytest.mark.parametrize("name", ["found.jsonl", "found.csv", "found.parquet", "found.xlsx"])
def test_what_was_found_in_raw_text_is_scored_against_its_tokens(
    model, tmp_path, name, monkeypatch
):
    monkeypatch.setattr("idiomsearch.inference.finding.says_idiomatic", lambda probability: True)
    gold = write_tags(
        tmp_path / "gold.bio", "Yes , it is .", "It 's now red/B tape/I .", "No top/B dog/I ."
    )
    (book := tmp_path / "book.txt").write_bytes(b"Yes, it is. It's\r\nnow\r\nred tape. No top dog.")
    _, out = find(model, tmp_path, book, name)
    exact = json.loads(command("score", out, gold, "--json"))["spans"][0]
    assert idiomsearch.score(out, gold)[0] == exact
    (kinds := tmp_path / "kinds.bio").write_text(
        gold.read_text().replace("\tB", "\tB-VID").replace("\tI", "\tI-VID")
    )
    assert idiomsearch.score(out, kinds, labels={"VID": "idiomatic"})[0] == exact
    assert (exact["precision"], exact["recall"]) == (1, 0.5)
    with pytest.raises(InputError, match="is not in"):
        command("score", out, write_tags(tmp_path / "other.bio", "A top/B dog/I .", "So is she ."))
