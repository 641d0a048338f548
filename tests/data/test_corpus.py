"""Corpora as they are published: each file of `inputs/`, and others of the same kinds."""

import json

import openpyxl
import pytest

from idiomsearch.config.data import DataSettings
from idiomsearch.data.batches import stream_examples
from idiomsearch.data.builder import make_examples
from idiomsearch.data.corpus import read_examples
from idiomsearch.data.splits.checks import report_lookalikes
from idiomsearch.errors import InputError
from tests.data.helpers import INPUTS, load_data, pieces, write


def read(path, **options):
    return read_examples(str(INPUTS / path), DataSettings(**options))


def marked(examples):
    return ["|".join(pieces(example["target"], example["spans"])) for example in examples]


def column(examples, name):
    return [example[name] for example in examples]


def jsonl(path, *rows):
    return write(path, "\n".join(map(json.dumps, rows)))


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    ("name", "language", "expected"),
    [
        ("short-noun.csv", "DE", ["steht vor|Tür"] * 2 + ["nimmt|auf|Arm"] * 2),
        ("stray-preposition.csv", "DE", ["im Regen stehen"] * 2 + ["ins Rennen gehen"]),
        ("across-a-full-stop.csv", "EN", ["big fish"] * 2),
    ],
)
def test_expression_is_located(name, language, named, expected):
    assert marked(read(name, language=language if named else None)) == expected


def test_inflected_expressions_are_found_but_for_hebrew():
    assert marked(read("inflected.csv")) == [
        *("ins Wasser gefallen", "Rechnung|beglichen", ""),
        *("足を洗った", "顔が広くて", "발이 넓어요", "炒|鱿鱼"),
    ]


@pytest.mark.parametrize("span_format", [None, "inline"])
def test_tags_give_the_spans_and_are_removed(span_format, caplog):
    examples = read("inline-tags.tsv", span_format=span_format)
    assert marked(examples) == ["broke the ice"] * 2 + ["spilled the beans"] * 2
    assert examples[1]["target"] == "We broke the ice on the trough with a spade ."
    assert ('the tag "b" marks the expression' in caplog.text) == (span_format is None)


@pytest.mark.parametrize(
    ("sentence", "target", "span"),
    [
        ("Va <idiom>fer</idiom> molt el <idiom>sord</idiom>.", "Va fer molt el sord.", "fer|sord"),
        ("Va <idiom> fer el sord </idiom> ahir", "Va fer el sord ahir", "fer el sord"),
        ("<b1>Fa el sord</b1> i <b>fa el sord</b>", "Fa el sord i fa el sord", "fa el sord"),
        ("<i1>Té mà</i1> i <i2>fa el sord</i2>", "Té mà i fa el sord", "fa el sord"),
        ('<m id="1">Té mà</m> i <m id="2">fa el sord</m>', "Té mà i fa el sord", "fa el sord"),
        ("<p>Ara<br/><e>fa el sord<e>, <i>oi</i></p>", "Ara fa el sord, oi", "fa el sord"),
        ("Ara [MWE]fa el sord[/MWE] [sic]", "Ara fa el sord [sic]", "fa el sord"),
        ("Ara **fa el sord** si 1 < 2 i 3 > 2", "Ara fa el sord si 1 < 2 i 3 > 2", "fa el sord"),
        ("Ara {fa} molt {el sord} [sic]", "Ara fa molt el sord [sic]", "fa|el sord"),
        ("Ara [START] fa el sord [END] bé", "Ara fa el sord bé", "fa el sord"),
        ("Ara <<fa el sord>>.", "Ara fa el sord.", "fa el sord"),
        ("Ara &lt;b&gt;fa el sord&lt;/b&gt;.", "Ara fa el sord.", "fa el sord"),
        ("Ara [[fa el sord]].", "Ara fa el sord.", "fa el sord"),
    ],
)
def test_kinds_of_tags(tmp_path, sentence, target, span):
    rows = [["mwe", "target", "next", "label"], ["fer el sord", sentence, "<b2>Ja</b2>.", "idiom"]]
    [example] = read(write(tmp_path / "a.csv", rows))
    assert (example["target"], example["next"], *marked([example])) == (target, "Ja.", span)
    assert example["spans"][-1][1] == target.rindex("sord") + 4


@pytest.mark.parametrize("sentence", ["<p>A top dog.</p>", "A top dog in <i>Moby Dick</i>."])
def test_other_markup_is_kept_and_reported(tmp_path, caplog, sentence):
    path = write(tmp_path / "a.csv", [["mwe", "target", "label"], ["top dog", sentence, "idiom"]])
    assert column(read(path), "target") == [sentence]
    assert "row 2: the text has markup" in caplog.text


def test_tags_in_half_the_rows_are_used_only_on_request(tmp_path, caplog):
    text = "mwe,target,label\ntop dog,A <b>top dog</b>,idiom\ntop dog,The top dogs,literal\n"
    path = write(tmp_path / "a.csv", text)
    assert read(path)[0]["target"] == "A <b>top dog</b>"
    assert "--span-format inline" in caplog.text
    examples = read(path, span_format="inline")
    assert (examples[0]["target"], marked(examples)) == ("A top dog", ["top dog", "top dogs"])


def test_brackets_round_other_words_are_text(tmp_path):
    path = write(tmp_path / "a.csv", "mwe,target,label\ntop dog,A top dog [sic] *grin*,idiom\n")
    assert column(read(path), "target") == ["A top dog [sic] *grin*"]


def test_tags_can_be_kept_as_text():
    assert "<b>" in read("inline-tags.tsv", columns={"spans": ""})[0]["target"]


def test_marked_words_stand_in_for_a_column_of_expressions(tmp_path):
    path = write(tmp_path / "a.csv", "sentence,label\nA <b>top dog</b>.,idiom\n")
    with pytest.raises(InputError, match="only marks its words, give --span-format"):
        read(path)
    assert column(read(path, span_format="inline"), "mwe") == ["top dog"]


@pytest.mark.parametrize(
    "options",
    [
        {"span_format": "characters"},
        {"span_format": "token_marks"},
        {"span_format": "text"},
        {"columns": {"start": "start_char", "end": "end_char"}},
        {"span_format": "token_marks", "columns": {"spans": "iob_tags", "target": "tokens"}},
    ],
)
def test_each_kind_of_span_column_gives_the_spans(options):
    examples = read("spans-in-other-columns.csv", **options)
    assert marked(examples) == ["broke the ice", "broke the ice", "held no water", "held water"]
    assert not any(column(examples, "located"))


def test_span_columns_that_are_not_used_are_reported(caplog):
    read("spans-in-other-columns.csv")
    for advice in ('characters for "start_char"', 'token_marks for "iob_tags"', 'text for "surf'):
        assert f"--span-format {advice}" in caplog.text


@pytest.mark.parametrize(
    ("span_format", "cells"),
    [
        ("characters", {"start": [4, 17], "end": [10, 24]}),
        ("characters", {"offsets": [[4.0, 10.0], ["17", "24"]]}),
        (
            "token_indices",
            {"words": ["``", "We", "pulled", "''", "some", "strings"], "indices": [2, 5]},
        ),
        ("token_marks", {"tokens": '" we pulled " some strings', "bio": "O O B O O E"}),
        ("text", {"surface": "pulled ... strings"}),
        ("text", {"idiom_words": ["strings", "pulled"]}),
    ],
)
def test_spans_in_pieces(tmp_path, span_format, cells):
    row = {"mwe": "x", "text": '"We pulled" some strings', "label": "idiom"}
    examples = read(jsonl(tmp_path / "a.jsonl", row | cells), span_format=span_format)
    assert marked(examples) == ["pulled|strings"]


@pytest.mark.parametrize(
    ("span_format", "cells", "cause"),
    [
        ("characters", {"start": 2, "end": None}, "each start needs one end"),
        ("text", {"surface": "top cat"}, 'lacks its word "cat"'),
        ("token_marks", {"tokens": ["A", "cat"], "tags": ["O", "B"]}, '"cat" is not at its place'),
    ],
)
def test_span_that_does_not_fit_names_its_row(tmp_path, span_format, cells, cause):
    path = jsonl(tmp_path / "a.jsonl", {"mwe": "x", "text": "A top dog", "label": "lit"} | cells)
    with pytest.raises(InputError, match=f"row 1: .*{cause}"):
        read(path, span_format=span_format)


def test_odd_span_columns(tmp_path):
    path = write(tmp_path / "a.csv", "mwe,text,label,a,b,c\nkop,De koploper kop,lit,-1,-1,kopl\n")
    assert read(path, columns={"start": "a", "end": "b"})[0]["spans"] == [[12, 15]]
    assert marked(read(path, span_format="text", columns={"spans": "c"})) == ["kopl"]
    path = write(tmp_path / "a.csv", "mwe,text,label,a,b\ntop dog,A top dog barks,lit,1,3\n")
    with pytest.raises(InputError, match="start and end columns must count characters"):
        read(path, span_format="token_indices", columns={"start": "a", "end": "b"})


def test_middle_of_a_context_list_is_the_sentence():
    labels = {"i": "idiomatic", "l": "literal"}
    examples = read("context-list.jsonl", labels=labels, span_format="characters")
    assert [examples[0][name] for name in ("previous", "target", "next")] == [
        *("Nobody spoke .", "A joke broke the ice .", "Tea came .")
    ]
    assert marked(examples) == ["broke|ice", "broke|ice", "hold water", "hold water"]
    assert column(examples, "split") == ["train", "train", "dev", "dev"]


def test_context_list_without_a_middle_is_refused(tmp_path):
    row = {"idiom": "top dog", "context": ["It was late.", "He is top dog."], "label": "idiom"}
    with pytest.raises(InputError, match="a list of 2 context sentences has no middle"):
        read(jsonl(tmp_path / "a.jsonl", row))


@pytest.mark.parametrize(
    ("tokens", "sentence"),
    [
        (["A", "top", "dog"], "A top dog"),
        ("['A', 'top', \"dog's\"]", "A top dog's"),
        ("['A' 'top'\n 'dog']", "A top dog"),
        (["他", "吃醋", "了", "。"], "他吃醋了。"),
    ],
)
def test_list_of_tokens_is_joined(tmp_path, tokens, sentence):
    path = jsonl(tmp_path / "a.jsonl", {"mwe": "a", "tokens": tokens, "label": "lit"})
    assert column(read(path), "target") == [sentence]


def test_longer_column_names_are_recognised(tmp_path):
    text = "Idiomatic Expression,Target Sentence,Usage\ntop dog,A top dog,literally\n"
    assert marked(read(write(tmp_path / "a.csv", text))) == ["top dog"]


def test_bio_file_gives_idiomatic_and_literal_examples():
    examples = read("token-per-line.tsv")
    assert column(examples, "target") == [
        "A joke broke the ice .",
        "We broke the ice on the trough .",
    ]
    assert (marked(examples), column(examples, "label")) == (["broke the ice"] * 2, [0, 1])


SENTENCES = ["# O|She O|pulled B|a O|few O|strings I", "They O|pull O|strings O", "Hi O|there O"]
TOKENS = [[token.split() for token in sentence.split("|")] for sentence in SENTENCES]


def token_file(line, head="", between="\n"):
    blocks = (
        "".join(line(s, n, *t) + "\n" for n, t in enumerate(b, 1)) for s, b in enumerate(TOKENS)
    )
    return head + between.join(blocks)


@pytest.mark.parametrize(
    "text",
    [
        token_file(lambda s, n, word, tag: f"{word} {tag}", head="-DOCSTART- O\n\n"),
        token_file(lambda s, n, word, tag: f"{word}\tNN\t{tag}", head="token\tpos\tlabel\n"),
        token_file(lambda s, n, word, tag: f"{n}\t{word}\t{tag}", between=""),
        token_file(lambda s, n, word, tag: f"s{s},{word},{tag}", "sentence_id,word,tag\n", ""),
        token_file(lambda s, n, word, tag: f"{tag.lower()}\t{word}"),
        token_file(lambda s, n, word, tag: f'"{word}";"{tag}"', between=";\n"),
        token_file(lambda s, n, word, tag: f"{word}\t{'O' if tag == 'O' else 'IDIOM'}"),
        "\n".join(
            json.dumps(dict(zip(("tokens", "tags"), zip(*b, strict=True), strict=True)))
            for b in TOKENS
        ),
    ],
)
def test_kinds_of_bio_files(tmp_path, caplog, text):
    examples = read(write(tmp_path / "a.txt", text))
    assert column(examples, "target") == ["# She pulled a few strings", "They pull strings"]
    assert (marked(examples), column(examples, "label")) == (
        ["pulled|strings", "pull strings"],
        [0, 1],
    )
    assert (
        "1 read as literal uses of an idiom that is marked elsewhere in it, and 1 left"
        in caplog.text
    )


@pytest.mark.parametrize(
    "text",
    [
        "# idiom: hot air\n# label: literal\n1\thot\tB\n2\tair\tI\n3\trises\tO\n",
        "hot\tB\tliteral\nair\tI\tliteral\nrises\tO\tliteral\n",
        "hot\tB\tliteral\nair\tI\tliteral\nrises\tO\t_\n",
    ],
)
def test_a_label_beside_the_tags_is_followed(tmp_path, text):
    [example] = read(write(tmp_path / "a.txt", text))
    assert (marked([example]), example["label"]) == (["hot air"], 1)


@pytest.mark.parametrize("options", [{"columns": {"label": "4"}}, {}])
@pytest.mark.parametrize("no_header", [False, True])
def test_commented_token_file_is_read(options, no_header):
    [example] = read("token-per-line-commented.txt", no_header=no_header, **options)
    assert (example["mwe"], example["label"]) == ("atem anhalten", 1)
    assert marked([example]) == ["hielt|Atem an"]


def test_token_file_asks_for_a_label_column_that_it_cannot_tell(tmp_path):
    text = (INPUTS / "token-per-line-commented.txt").read_text().replace("LIT", "X")
    with pytest.raises(InputError, match=r"one token a line, in 4 columns.*--column label=NUMBER"):
        read(write(tmp_path / "a.txt", text))


def test_cupt_folder_is_read_with_its_kinds_as_labels(tmp_path):
    text = (
        "# global.columns = ID FORM LEMMA PARSEME:MWE\n# text = He gave up and lost face\n"
        "1\tHe\the\t*\n2-3\tgaveup\t_\t*\n2\tgave\tgive\t1:VPC\n3\tup\tup\t1\n4\tand\tand\t*\n"
        "5\tlost\tlose\t2:VID\n6\tface\tface\t2\n\n# text = I gave up\n"
        "1\tI\tI\t*\n2\tgave\tgive\t*\n3\tup\tup\t*\n"
    )
    write(tmp_path / "train.cupt", text)
    with pytest.raises(InputError, match=r'"VPC" \(1 row\), "VID" \(1 row\)'):
        read(tmp_path)
    assert marked(read(tmp_path, labels={"VID": "idiomatic", "VPC": "skip"})) == ["lost face"]


NUMBERS = {"no_header": True, "columns": {"mwe": "2", "label": "3", "target": "4"}}


def test_file_with_no_header_is_named_and_then_read():
    with pytest.raises(InputError, match=r"4 tab-separated columns and no header.*--no-header"):
        read("no-header.tsv")
    examples = read("no-header.tsv", **NUMBERS)
    assert (column(examples, "row"), column(examples, "label")) == ([1, 2], [0, 1])
    assert marked(examples) == ["broke the ice"] * 2
    [batch] = stream_examples(INPUTS / "no-header.tsv", DataSettings(**NUMBERS))
    assert batch.examples["target"].to_pylist() == column(examples, "target")


BARE = [
    ["1", "吃醋", "idiomatic", "她又在吃醋了，真是的。"],
    ["2", "吃醋", "literal", "吃饺子要吃醋。"],
]


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.jsonl", "a.xlsx"])
def test_other_formats_with_no_header(tmp_path, name):
    path = tmp_path / name
    if name == "a.xlsx":
        book = openpyxl.Workbook()
        for row in BARE:
            book.active.append(row)
        book.save(path)
    elif name == "a.jsonl":
        jsonl(path, *BARE)
    else:
        write(path, BARE if name == "a.csv" else json.dumps(BARE))
    with pytest.raises(InputError, match=r"4 .*columns and no header"):
        read(path)
    assert column(read(path, **NUMBERS), "label") == [0, 1]


def test_column_number_beyond_the_last_is_refused():
    with pytest.raises(InputError, match="give a number from 1 to 4"):
        read("no-header.tsv", no_header=True, columns={"mwe": "2", "target": "5"})


def test_rows_of_a_third_label_are_skipped_and_counted(caplog):
    examples = read("third-label.csv", labels={"undecidable": "skip", "both": "skip"})
    assert column(examples, "id") == ["1", "2", "4", "5"]
    assert 'skipped by label: "undecidable" (1 row), "both" (1 row)' in caplog.text


def test_unknown_labels_come_at_once_with_no_guessed_meaning():
    with pytest.raises(InputError, match=r'"I" \(2 rows\), "L" \(2 rows\)') as error:
        read("letter-labels.csv")
    assert "I=" not in str(error.value) and "L=" not in str(error.value)
    assert column(read("adverb-labels.csv"), "label") == [0, 1, 0, 1]


def test_unknown_labels_of_a_folder_are_counted_together(tmp_path):
    write(tmp_path / "train.csv", "mwe,target,label\na,a,I\n")
    write(tmp_path / "dev.csv", "id,mwe,target\n1,a,a\n2,b,b\n")
    write(tmp_path / "dev_gold.csv", "id,label\n1,I\n2,L\n")
    with pytest.raises(InputError, match=r'"I" \(2 rows\), "L" \(1 row\)'):
        read(tmp_path)
    assert column(read(tmp_path, labels={"I": "idiomatic", "L": "skip"}), "mwe") == ["a", "a"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("splits-as-keys.json", r"splits as its keys \(train, dev\)"),
        (
            "two-split-words",
            r"TEST-Train.csv: its name has the words of two splits \(test and train",
        ),
    ],
)
def test_layout_that_is_not_read_is_named(name, cause):
    with pytest.raises(InputError, match=cause):
        read(name)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"train": {"mwe": ["a"]}, "dev": {"mwe": ["b"]}}', "splits as its keys"),
        ("idiom\tHe is top dog\ttop dog\nliteral\thot air rises\thot air\n", "no header"),
        ("mwe,text\n顔が広い,顔が広い。\n".encode("iso2022_jp"), "--encoding"),
    ],
)
def test_other_causes_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(write(tmp_path / "a.txt", text))


@pytest.mark.parametrize(
    ("language", "one", "other", "reported"),
    [
        ("KO", "발이 넓다", "발이 넓어요", True),
        ("JA", "足を洗う", "足を洗った", True),
        ("ZH", "炒鱿鱼", "炒了鱿鱼", True),
        ("", "adarra jo", "adarra jotzen", True),
        ("", "red tape", "red tale", False),
        ("ES", "dar pasta", "dar pista", False),
    ],
)
def test_lookalikes_are_reported_only_without_lemmas(caplog, language, one, other, reported):
    rows = make_examples({"mwe": m, "target": m, "language": language} for m in (one, other))
    report_lookalikes(rows.to_pylist(), "a.csv")
    assert ("look like forms of each other" in caplog.text) == reported


def test_forms_of_one_idiom_are_reported_where_no_lemmas_join_them(caplog):
    load_data(str(INPUTS / "forms-of-one-idiom.csv"), DataSettings())
    assert "look like forms of each other, and HE has no lemmas" in caplog.text


def test_bundled_sample_is_read_without_a_warning(caplog):
    load_data("sample", DataSettings())
    assert not caplog.text
